"""All that is known of each person alone: features, choices, and what is worked out from rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.encoding import conduct, derived
from coterie.encoding.answers import choose, meaning, survey
from coterie.encoding.columns import Column
from coterie.encoding.features import Features, encode
from coterie.encoding.measures import Clock, Measure, Measured
from coterie.numerics.arrays import Floats, pair_keys
from coterie.settings.features import FeatureSettings

CHOSE = "(chose)"
"""The feature whose tags are the options that a person chose."""

# A budget. An option that only one person chose says nothing about anybody else.
_MOST_OPTIONS, _FEWEST_CHOOSERS = 30_000, 2
_BY_THE_USER = ("in features.ignore", "not in features.use")
_DATES = "dates or times"
_MANY_VALUES = ("more than", "text that differs", "identifying numbers")


@dataclass(frozen=True)
class Recipe:
    """What a run made of its rows, so that other rows are encoded alike."""

    columns: Sequence[Column]
    derived: Sequence[Measure] = ()
    conduct: Sequence[Measure] = ()


@dataclass(frozen=True)
class Attributes:
    """`derived` come from the features, and `conduct` from ties and choices.

    `tag_counts` follows the features' `tag_indices`. It is 1 but for options chosen repeatedly.
    """

    features: Features
    tag_counts: Floats
    derived: Measured
    conduct: Measured
    clock: Clock

    @classmethod
    def of(
        cls,
        data: Dataset,
        settings: FeatureSettings,
        clock: Clock,
        directed: Collection[str] = (),
        declared: Collection[str] = (),
    ) -> "Attributes":
        """With whatever is evidence. The `declared` kinds of tie are not."""
        columns, left = choose([survey(data, settings)], settings)
        sizes = derived.vector_sizes(data.features)
        sizes = {name: size for name, size in sizes.items() if left.get(name) not in _BY_THE_USER}
        columns = [column for column in columns if column.name not in sizes]
        comparable = [column.name for column in columns if column.numeric or column.values[2:]]
        comparable += [
            n for n, why in left.items() if why.startswith(_MANY_VALUES) and n not in sizes
        ]
        dated = [name for name, why in left.items() if why == _DATES and name not in sizes]
        features = _features(data, settings, [*columns, *_options(data)])
        measures = derived.choose(data.features, features, dated, comparable)
        measures += [Measure(derived.VECTOR, name) for name in sizes for _ in range(sizes[name])]
        acts, held = conduct.choose(data, directed, declared), np.diff(features.tag_indptr)
        if any(column.kind == "tag" for column in columns) and np.ptp(held):
            acts.append(conduct.TAG_COUNT)
        used = {m.subject for m in measures if m.statistic in (derived.DATE, derived.VECTOR)}
        return cls(
            replace(features, left={name: why for name, why in left.items() if name not in used}),
            _tag_counts(data, features),
            derived.measured(data.features, features, measures, clock),
            conduct.measured(data, features, acts, clock),
            clock,
        )

    @classmethod
    def like(
        cls, recipe: Recipe, data: Dataset, settings: FeatureSettings, clock: Clock
    ) -> "Attributes":
        features = _features(data, settings, recipe.columns)
        return cls(
            features,
            _tag_counts(data, features),
            derived.measured(data.features, features, recipe.derived, clock),
            conduct.measured(data, features, recipe.conduct, clock),
            clock,
        )

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.features.columns, self.derived.measures, self.conduct.measures)

    @property
    def measured(self) -> bool:
        """Whether there are numbers, dates, amounts or times, and not just tags and categories."""
        acts = {*self.conduct.measures} - {conduct.TAG_COUNT}
        return bool(self.features.numeric or self.derived or acts)

    def __bool__(self) -> bool:
        return bool(self.features.columns or self.derived or self.conduct)


def _chosen(data: Dataset) -> pl.DataFrame:
    """`person, value, answer, count`, where `answer` is the same for all spellings of an option."""
    made = data.choices.select("person", pl.col("count").fill_null(1), value="option")
    return made.filter(pl.col("count") > 0).join(_answers(made["value"].unique()), on="value")


def _answers(options: pl.Series) -> pl.DataFrame:
    return options.to_frame("value").with_columns(answer=meaning(pl.col("value"))["answer"])


def _options(data: Dataset) -> list[Column]:
    by_option = _chosen(data).group_by("answer")
    counts = by_option.agg(pl.col("value").min(), choosers=pl.col("person").n_unique())
    counts = counts.filter(pl.col("choosers") >= _FEWEST_CHOOSERS)
    popular = counts.sort("choosers", "value", descending=[True, False])["value"][:_MOST_OPTIONS]
    return [Column(CHOSE, "tag", tuple(popular.sort()))] if len(popular) else []


def _features(data: Dataset, settings: FeatureSettings, columns: Sequence[Column]) -> Features:
    if any(column.name == CHOSE for column in columns):
        tags = _chosen(data).select("person", feature=pl.lit(CHOSE), value="value").unique()
        data = replace(data, features=pl.concat([data.features, tags], how="diagonal"))
    return encode(data, settings, columns)


def _tag_counts(data: Dataset, features: Features) -> Floats:
    counts = np.ones(len(features.tag_indices), np.float32)
    if features.used[-1:] == [CHOSE]:
        options = pl.Series(features.columns[-1].values)
        tags = _answers(options).with_row_index("tag", len(features.tags) - len(options))
        made = _chosen(data).join(tags, on="answer").group_by("person", "tag").agg(pl.sum("count"))
        holders = np.repeat(np.arange(len(data)), np.diff(features.tag_indptr))
        keys = pair_keys(made["person"].to_numpy(), made["tag"].to_numpy())
        held = pair_keys(holders, features.tag_indices)
        found = np.isin(keys, held)
        counts[held.searchsorted(keys[found])] = made["count"].to_numpy()[found]
    return counts
