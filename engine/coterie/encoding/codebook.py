"""What groups learn of a study's rows before fitting, so that shards and newcomers read alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from coterie.core import limits
from coterie.core.dataset import Dataset
from coterie.encoding.columns import Column
from coterie.encoding.features import Features, encode
from coterie.encoding.shapes import choose_for_groups
from coterie.numerics.arrays import Floats
from coterie.numerics.scales import by_column
from coterie.settings import Settings
from coterie.settings.groups import GroupsSettings, Taste

# Set by hand: `utility` holds a number for every person and option, so it suits short menus.
MOST_UTILITY_OPTIONS = 20
# Set by hand: an option's own rate of reward starts from this many trials at the overall one.
_TRIALS_AT_OVERALL_RATE = 4.0


def usable(data: Dataset, settings: GroupsSettings) -> Dataset:
    """The dataset without the choices and ties that `use` leaves out."""
    unused = {"choices", "ties"} - set(settings.use or ("choices", "ties"))
    return replace(data, **{kind: getattr(data, kind).clear() for kind in unused})


def reads_features(settings: GroupsSettings) -> bool:
    return settings.use is None or "features" in settings.use


def features_of(data: Dataset, settings: Settings) -> Features:
    like = None if reads_features(settings.groups) else ()
    return encode(data, settings.features, like, partial(choose_for_groups, settings.groups))


def as_modelled(columns: Sequence[Column], numbers: Floats) -> Floats:
    """Each column on its own scale, with NaN for a number that the scale does not take."""
    return by_column("forward", [column.scale for column in columns], numbers)


@dataclass(frozen=True)
class Totals:
    """What a codebook needs to know of some people. `numbers` is count, mean and scatter."""

    weight: float
    numbers: Floats
    options: pl.DataFrame

    @classmethod
    def of(cls, data: Dataset, features: Features) -> "Totals":
        numbers = as_modelled([c for c in features.columns if c.numeric], features.numbers)
        weights = ~np.isnan(numbers) * features.weights[:, None]
        values, count = np.nan_to_num(numbers), weights.sum(axis=0)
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
    """`centres` and `scales` are the mean and standard deviation of the numbers `as_modelled`.

    `popularity` sums to 1 over the options, and `reward_base`, their log-odds of a reward, is empty
    without rewards. `totals` has the sums that each family asked for.
    """

    columns: Sequence[Column]
    centres: Floats
    scales: Floats
    taste: Taste | None
    options: pl.Series
    popularity: Floats
    reward_base: Floats
    totals: dict[str, dict[str, Floats]] = field(default_factory=dict)
    attributes: Sequence[Column] = ()
    """Those of the offers in choice sets. With any, there is no `taste` for options."""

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
        if settings.attributes or (settings.use and "choices" not in settings.use):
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

    def places(self, options: pl.Series) -> pl.Series:
        """Each option's number, or null for one that the run does not know."""
        return options.cast(pl.Enum(self.options), strict=False).to_physical().cast(pl.Int32)

    def counts(self, data: Dataset) -> list[csr_array]:
        """Choices without a reward, hits and losses, each of shape (people, options).

        Options that the codebook lacks are left out.
        """
        shape = len(data), len(self.options)
        rows = data.choices.with_columns(option=self.places(data.choices["option"]))
        rows = _counted(rows.drop_nulls("option"))
        return [
            _sparse(rows.filter(pl.col(name) > 0).select("person", "option", name), shape)
            for name in ("chosen", "hits", "losses")
        ]


class Numbers(NamedTuple):
    """Columns of numbers, their `values` (people, columns), and their means and deviations."""

    columns: list[Column]
    values: Floats
    centres: Floats
    scales: Floats


@dataclass(frozen=True)
class Encoded:
    """Some people's rows, read as the codebook says: what a family is built from."""

    data: Dataset
    settings: Settings
    codebook: Codebook
    features: Features

    @classmethod
    def of(cls, data: Dataset, settings: Settings, codebook: Codebook) -> "Encoded":
        return cls(data, settings, codebook, encode(data, settings.features, codebook.columns))

    @cached_property
    def choices(self) -> list[csr_array]:
        return self.codebook.counts(self.data)

    def numbers_of(self, *kinds: str) -> Numbers:
        columns = [column for column in self.features.columns if column.numeric]
        places = [place for place, column in enumerate(columns) if column.kind in kinds]
        arrays = self.features.numbers, self.codebook.centres, self.codebook.scales
        return Numbers([columns[n] for n in places], *(a.take(places, axis=-1) for a in arrays))


def _sparse(entries: pl.DataFrame, shape: tuple[int, int]) -> csr_array:
    row, column, value = (series.to_numpy() for series in entries)
    return csr_array((value, (row, column)), shape)
