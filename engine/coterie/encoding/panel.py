"""A panel as a dataset of its own, which has a row for each person at each wave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.limits import require_at_most, require_memory
from coterie.core.waves import WAVE
from coterie.core.words import listed
from coterie.encoding.answers import NOT_AVAILABLE, meaning
from coterie.encoding.codebook import reads_features
from coterie.encoding.columns import natural
from coterie.numerics.arrays import Mask
from coterie.settings import Settings

MOST_WAVES = 1_000
"""Everyone has a place at every wave, whether or not they were there."""

_KEY = pl.col("feature").str.to_lowercase()


def has_waves(data: Dataset, settings: Settings) -> bool:
    """Whether anyone is seen at two waves. Otherwise `wave` is a feature like any other."""
    ignored = WAVE in map(str.lower, settings.features.ignore)
    found = WAVE in data.features.columns and not ignored and reads_features(settings.groups)
    if found:
        rows = data.features.select("person", WAVE).drop_nulls().unique()
        found = rows["person"].is_duplicated().any()
    if settings.groups.waves and not found:
        raise InputError(
            "groups.waves is set, but nobody has features at two waves. Ingest a table of people "
            "with a row for each person and `wave`, or remove the setting."
        )
    return found


@dataclass(frozen=True)
class Panel:
    """Person i at the wave t is number `i * len(waves) + t` of the `occasions`.

    `present`, shape (people, waves), says where a person has a row. What is known of a person
    without a wave stands at each of those.
    """

    occasions: Dataset
    waves: list[str]
    present: Mask

    @classmethod
    def of(cls, data: Dataset, declared: Sequence[str], known: Sequence[str] = ()) -> "Panel":
        """`declared` are the waves in order, if the user gave them. `known` are a run's waves.

        Someone who has no wave at all is taken to be at the first.
        """
        cells = data.features
        if WAVE not in cells.columns:
            cells = cells.with_columns(wave=pl.lit(None, pl.String))
        given = cells[WAVE].drop_nulls().unique().sort().to_list()
        waves = list(declared) or _in_order([*known, *given])
        require_at_most(len(waves), MOST_WAVES, "waves")
        require_memory(200 * len(data) * len(waves), "The waves")
        places = {answer: place for place, answer in enumerate(_answers(waves))}
        place_of = dict(zip(given, map(places.get, _answers(given)), strict=True))
        if unknown := [wave for wave, place in place_of.items() if place is None]:
            raise InputError(f"groups.waves lacks the wave {unknown[0]!r}. Add it in its place.")
        place = pl.col(WAVE).replace_strict(place_of, default=None, return_dtype=pl.Int32)
        cells = cells.with_columns(place)
        rows = cells.select("person", WAVE).drop_nulls().unique()
        timeless = cells.filter(pl.col(WAVE).is_null()).drop(WAVE)
        timeless = timeless.join(rows, on="person", how="left").with_columns(
            pl.col(WAVE).fill_null(0)
        )
        cells = pl.concat([cells.drop_nulls(WAVE), timeless])
        occasion = (pl.col("person") * len(waves) + pl.col(WAVE)).cast(pl.Int32)
        cells = cells.with_columns(person=occasion).drop(WAVE)
        present = np.zeros(len(data) * len(waves), bool)
        present[cells["person"].to_numpy()] = True
        ids = data.ids.gather(np.repeat(np.arange(len(data)), len(waves)))
        return cls(Dataset.of(ids, {"features": cells}), waves, present.reshape(len(data), -1))

    def unchanging(self) -> list[str]:
        """The features that some have at several waves, and that nobody's waves differ in."""
        cells = self.occasions.features.with_columns(**meaning(pl.col("value")))
        cells = cells.filter(~NOT_AVAILABLE.fill_null(False))
        occasion = pl.col("person").alias("occasion")
        held = cells.group_by(_KEY, occasion).agg(pl.col("answer").hash().sum())
        own = held.group_by("feature", pl.col("occasion") // len(self.waves)).agg(
            repeated=pl.len() > 1, changes=pl.col("answer").n_unique() > 1
        )
        found = own.group_by("feature").agg(pl.any("repeated", "changes"))
        return found.filter("repeated", ~pl.col("changes"))["feature"].sort().to_list()


def _answers(waves: Sequence[str]) -> list[str]:
    """The same for 1 and 1.0, and for Pre and pre."""
    spelled = pl.lit(pl.Series(waves, dtype=pl.String))
    return pl.select(meaning(spelled)["answer"]).to_series().to_list()


def _in_order(spellings: Sequence[str]) -> list[str]:
    """Numbers, dates that begin with the year, and names that differ only in a number."""
    waves = dict(reversed(list(zip(_answers(spellings), spellings, strict=True))))
    if not pl.Series(list(waves), dtype=pl.String).cast(pl.Float64, strict=False).has_nulls():
        return [waves[answer] for answer in sorted(waves, key=float)]
    forms = {re.sub(r"\d+", "0", answer) for answer in waves}
    by_year = all(re.match(r"\d{4}\D", answer) for answer in waves)
    if len(forms) > 1 or not (by_year or forms.pop().count("0") == 1):
        raise InputError(
            f"The names of the waves do not tell their order: {listed(sorted(waves.values()))}. "
            "List them in groups.waves, from the first to the last."
        )
    return [waves[answer] for answer in sorted(waves, key=natural)]
