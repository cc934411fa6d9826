"""From a study's rows to evidence, in a way that can be repeated on shards and on newcomers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.core import limits
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.encoding.columns import Column, from_lists, to_lists
from coterie.encoding.features import Features, encode
from coterie.models.groups.evidence import (
    Answers,
    Evidence,
    Floats,
    Numbers,
    Rewards,
    Shares,
    Tags,
    Ties,
    Utility,
)
from coterie.settings import Settings
from coterie.settings.features import FeatureSettings
from coterie.settings.groups import GroupsSettings, Taste

MOST_UTILITY_OPTIONS = 20
_CONCENTRATION_PER_OPTION = 10.0
_TRIALS_AT_OVERALL_RATE = 4.0
_ARRAYS = ("centres", "scales", "popularity", "reward_base")


def usable(data: Dataset, settings: GroupsSettings) -> Dataset:
    """The dataset without the choices and ties that `use` leaves out."""
    unused = {"choices", "ties"} - set(settings.use or ("choices", "ties"))
    return replace(data, **{kind: getattr(data, kind).clear() for kind in unused})


def reads_features(settings: GroupsSettings) -> bool:
    return settings.use is None or "features" in settings.use


def features_of(data: Dataset, settings: Settings) -> Features:
    return encode(data, settings.features, None if reads_features(settings.groups) else ())


@dataclass(frozen=True)
class Totals:
    """What a codebook needs to know of some people. `numbers` is count, mean and scatter."""

    weight: float
    numbers: Floats
    options: pl.DataFrame

    @classmethod
    def of(cls, data: Dataset, features: Features) -> "Totals":
        weights = ~np.isnan(features.numbers) * features.weights[:, None]
        values, count = np.nan_to_num(features.numbers), weights.sum(axis=0)
        mean = (weights * values).sum(axis=0) / np.where(count, count, 1)
        scatter = (weights * (values - mean) ** 2).sum(axis=0)
        rows = _counted(data.choices)
        weight = pl.col("weight")
        options = (
            rows.with_columns(weight=features.weights[rows["person"].to_numpy()])
            .group_by("option")
            .agg(
                people=(weight * (pl.col("chosen", "hits", "losses").pipe(_any))).sum(),
                hits=(weight * pl.col("hits")).sum(),
                losses=(weight * pl.col("losses")).sum(),
            )
        )
        return cls(float(features.weights.sum()), np.stack([count, mean, scatter]), options)


def _any(counts: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal(counts) > 0


def _counted(choices: pl.DataFrame) -> pl.DataFrame:
    """A row for each person and option, with its choices without a reward, hits and losses."""
    count, reward = pl.col("count").fill_null(1).cast(pl.Float64), pl.col("reward")
    return (
        choices.select(
            "person",
            "option",
            chosen=count * reward.is_null(),
            hits=count * reward.fill_null(False),
            losses=count * ~reward.fill_null(True),
        )
        .group_by("person", "option")
        .sum()
        .sort("person", "option")
    )


@dataclass(frozen=True)
class Codebook:
    """The meaning of each column of the evidence. `reward_base` is empty without rewards."""

    columns: Sequence[Column]
    centres: Floats
    scales: Floats
    taste: Taste | None
    options: pl.Series
    popularity: Floats
    reward_base: Floats

    @classmethod
    def of(
        cls, columns: Sequence[Column], totals: Sequence[Totals], settings: GroupsSettings
    ) -> "Codebook":
        count, mean, scatter = np.stack([part.numbers for part in totals], axis=1)
        measured = np.maximum(count.sum(axis=0), 1e-300)
        centres = (count * mean).sum(axis=0) / measured
        scales = np.sqrt((scatter + count * (mean - centres) ** 2).sum(axis=0) / measured)

        declared = pl.DataFrame({"option": settings.options}, {"option": pl.String})
        options = pl.concat([*(part.options for part in totals), declared], how="diagonal")
        options = options.group_by("option", maintain_order=True).sum().sort("option")
        if settings.use and "choices" not in settings.use:
            options = options.clear()
        limits.require_at_most(len(options), limits.MOST_OPTIONS, "options")
        people, hits, losses = (options[name].to_numpy() for name in ("people", "hits", "losses"))
        rewarded = bool((hits + losses).any())
        overall = (hits.sum() + 1) / (hits.sum() + losses.sum() + 2)
        odds = (hits + _TRIALS_AT_OVERALL_RATE * overall) / (
            losses + _TRIALS_AT_OVERALL_RATE * (1 - overall)
        )
        taste: Taste = "utility" if rewarded and len(options) <= MOST_UTILITY_OPTIONS else "shares"
        return cls(
            columns,
            centres,
            np.where(scales > 0, scales, 1),
            (settings.taste or taste) if len(options) else None,
            options["option"],
            (people + 0.5) / (people + 0.5).sum(),
            np.log(odds) if rewarded else np.empty(0),
        )

    def run_properties(self) -> dict[str, Any]:
        return {**to_lists(self.columns), "taste": self.taste, "options": len(self.options)}

    def arrays(self) -> dict[str, NDArray[Any]]:
        names = np.frombuffer(json.dumps(self.options.to_list()).encode(), np.uint8)
        return {"options": names} | {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def stored(cls, record: Record) -> "Codebook":
        return cls(
            from_lists(record.run),
            taste=record.run.get("taste"),
            options=pl.Series("option", json.loads(record.array("options").tobytes()), pl.String),
            **{name: record.array(name) for name in _ARRAYS},
        )

    def features(self, data: Dataset, settings: FeatureSettings) -> Features:
        return encode(data, settings, self.columns)

    def places(self, options: pl.Series) -> pl.Series:
        """Each option's number, or null for one that the run does not know."""
        return options.cast(pl.Enum(self.options), strict=False).to_physical().cast(pl.Int32)

    def evidence(self, data: Dataset, features: Features, spread: float) -> Evidence:
        """Choices of options that are not in the codebook are left out, and so are ties."""
        people = len(data)
        kinds: dict[str, Any] = {}
        if features.categorical:
            first = np.cumsum([0, *(len(column.values) for column in features.categorical)])
            answered = features.codes >= 0
            levels = (features.codes + first[:-1].astype(np.int32))[answered]
            starts = np.r_[0, np.cumsum(answered.sum(axis=1))]
            given = csr_array((np.ones(len(levels)), levels, starts), (people, first[-1]))
            kinds["answers"] = Answers(given, first)
        if tags := len(features.tags):
            held = (np.ones(len(features.tag_indices)), features.tag_indices, features.tag_indptr)
            kinds["tags"] = Tags(csr_array(held, (people, tags)))
        if features.numeric:
            kinds["numbers"] = Numbers((features.numbers - self.centres) / self.scales)
        if self.taste:
            kinds |= self._choices(data, spread)
        return Evidence(features.weights, **kinds)

    def shift(self, evidence: Evidence) -> float:
        """What standardising the numbers took from the log-likelihood."""
        if evidence.numbers is None:
            return 0.0
        return -float(evidence.weights @ ~np.isnan(evidence.numbers.values) @ np.log(self.scales))

    def counts(self, data: Dataset) -> list[csr_array]:
        """Choices without a reward, hits and losses, each of shape (people, options)."""
        shape = len(data), len(self.options)
        rows = data.choices.with_columns(option=self.places(data.choices["option"]))
        rows = _counted(rows.drop_nulls("option"))
        return [
            _sparse(rows.filter(pl.col(name) > 0).select("person", "option", name), shape)
            for name in ("chosen", "hits", "losses")
        ]

    def _choices(self, data: Dataset, spread: float) -> dict[str, Any]:
        chosen, hits, losses = self.counts(data)
        shape = chosen.shape
        if self.taste == "utility":
            limits.require_memory(200.0 * shape[0] * shape[1], 'taste = "utility"')
            return {"utility": Utility(chosen.toarray(), hits.toarray(), losses.toarray(), spread)}
        prior = self.popularity * shape[1]
        return {
            "shares": Shares(chosen + hits + losses, prior, _CONCENTRATION_PER_OPTION * shape[1]),
            "rewards": Rewards(hits, losses, self.reward_base) if len(self.reward_base) else None,
        }


def _sparse(entries: pl.DataFrame, shape: tuple[int, int]) -> csr_array:
    row, column, value = (series.to_numpy() for series in entries)
    return csr_array((value, (row, column)), shape)


def ties_of(data: Dataset) -> Ties | None:
    """Who is tied to whom, whatever the kind, direction or weight. A weight of 0 is no tie."""
    rows = data.ties.filter(pl.col("weight").fill_null(1) > 0, pl.col("source") != pl.col("target"))
    if rows.is_empty():
        return None
    typed = _sparse(rows.select("source", "target", pl.lit(1.0)), (len(data), len(data)))
    linked = typed + typed.T
    linked.data[:] = 1
    return Ties(linked, np.diff(linked.indptr).astype(np.float64))


def prepare(data: Dataset, settings: Settings) -> tuple[Codebook, Evidence, dict[str, str]]:
    """The codebook and evidence of a whole study, and why each unused feature was left."""
    data = usable(data, settings.groups)
    features = features_of(data, settings)
    codebook = Codebook.of(features.columns, [Totals.of(data, features)], settings.groups)
    evidence = codebook.evidence(data, features, settings.groups.spread)
    ties = ties_of(data)
    if ties and (evidence.weights != 1).any():
        raise InputError(
            "Frequency weights cannot be combined with ties, which join single people. "
            'Remove features.weight, or set groups.use = ["features", "choices"].'
        )
    return codebook, replace(evidence, ties=ties), features.left
