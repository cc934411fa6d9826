"""Tables of people drawn from the priors of the sampled families, and read as a user's would be.

A prior must not depend on the rows that are drawn from it. So they are read as newcomers are, by
the levels, questions, centres and scales of one fixed study.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtr

from benchmarks.simulated_groups import Simulated
from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.encoding.codebook import Encoded
from coterie.mixture.families.normal import SCALE, SHAPE, STRENGTH
from coterie.mixture.params import Arrays, Params
from coterie.mixture.registry import mixture_of
from coterie.models.groups.inference import prepare
from coterie.numerics.arrays import Floats
from coterie.numerics.scales import Bounded
from coterie.settings import Settings

Labels = NDArray[np.int64]
Drawn = tuple[Arrays, dict[str, Floats]]
"""The groups' parameters, and columns of a table with NaN for a missing cell."""

_MISSING = 0.1
# Far from zero, so that every cube root is positive.
_CENTRE = 50.0
# The scale of a bounded column, so small that no share is rounded to 1.
_PROBITS = 0.2


def _levels(rng: np.random.Generator, labels: Labels, count: int) -> tuple[Floats, Floats]:
    chances = rng.dirichlet(np.ones(count), labels.max() + 1)
    level = rng.multinomial(1, chances[labels]).argmax(axis=1)
    return chances, np.where(rng.random(len(labels)) < _MISSING, np.nan, level)


def _answers(rng: np.random.Generator, labels: Labels) -> Drawn:
    chances, levels = zip(*(_levels(rng, labels, count) for count in (3, 4)), strict=True)
    return {"probability": np.hstack(chances)}, {"q1": levels[0], "q2": levels[1]}


def _dummies(rng: np.random.Generator, labels: Labels) -> Drawn:
    """The fourth level is a no in all three columns."""
    chances, level = _levels(rng, labels, 4)
    columns = {f"region{n}": np.where(np.isnan(level), np.nan, level == n) for n in range(3)}
    return {"probability": chances}, columns


def _tags(rng: np.random.Generator, labels: Labels) -> Drawn:
    chances = rng.random((labels.max() + 1, 3))
    held = np.where(rng.random((len(labels), 3)) < chances[labels], 1.0, np.nan)
    return {"probability": chances}, {f"tag{n}": held[:, n] for n in range(3)}


def _numbers(
    name: str, back: Callable[[Floats], Floats]
) -> Callable[[np.random.Generator, Labels], Drawn]:
    def draw(rng: np.random.Generator, labels: Labels) -> Drawn:
        sd = np.sqrt(SCALE / rng.gamma(SHAPE, size=(labels.max() + 1, 1)))
        mean = rng.normal(0, sd / np.sqrt(STRENGTH))
        values = back(_CENTRE + rng.normal(mean[labels, 0], sd[labels, 0]))
        return {"mean": mean, "sd": sd}, {
            name: np.where(rng.random(len(labels)) < _MISSING, np.nan, values)
        }

    return draw


FEATURES = {
    "answers": ("answers", _answers),
    "dummies": ("dummies", _dummies),
    "tags": ("tags", _tags),
    "numeric": ("numbers", _numbers("x1", np.asarray)),
    "skewed": ("numbers", _numbers("x2", lambda x: x**3)),
    "lognormal": ("numbers", _numbers("x3", np.exp)),
    "bounded": ("numbers", _numbers("x4", lambda x: ndtr(_PROBITS * (x - _CENTRE)))),
}
"""Each kind of feature, with its block and the function that draws it."""


def _drawn(
    rng: np.random.Generator, labels: Labels, kinds: tuple[str, ...]
) -> tuple[Params, Dataset]:
    truth: Params = {}
    columns: dict[str, Floats] = {}
    for block, draw in map(FEATURES.__getitem__, kinds):
        parameters, own = draw(rng, labels)
        columns |= own
        for name, values in parameters.items():
            before = truth.setdefault(block, {}).get(name, values[:, :0])
            truth[block][name] = np.hstack([before, values])
    ids = pl.DataFrame({"person": [f"p{number:04}" for number in range(len(labels))]})
    rows = ids.hstack(pl.DataFrame(columns, nan_to_null=True))
    rows = rows.unpivot(index="person", variable_name="feature").drop_nulls()
    value = pl.when(~pl.col("feature").str.starts_with("tag")).then("value")
    rows = rows.with_columns(value=value.cast(pl.String).str.strip_suffix(".0"))
    tables = Table.of("people", "people", ids), Table.of("features", "features", rows)
    return truth, Dataset.from_tables(tables)


@cache
def _fixed_study(kinds: tuple[str, ...]) -> Encoded:
    declared = {
        kind: [name] for kind, name in (("skewed", "x2"), ("lognormal", "x3")) if kind in kinds
    }
    if plain := [name for kind, name in (("numeric", "x1"), ("bounded", "x4")) if kind in kinds]:
        declared |= {"numeric": plain, "keep_strays": plain}
    settings = Settings.of({"groups": {"method": "sampling"}, "features": declared})
    source = prepare(_drawn(np.random.default_rng(0), np.arange(600) % 20, kinds)[1], settings)[0]
    columns = [
        replace(column, bounded=Bounded(0, 0, 1, 1)) if column.name == "x4" else column
        for column in source.codebook.columns
    ]
    bounded = np.array([column.name == "x4" for column in columns if column.numeric], bool)
    centres, scales = np.where(bounded, 0, _CENTRE), np.where(bounded, _PROBITS, 1)
    codebook = replace(source.codebook, columns=columns, centres=centres, scales=scales)
    return replace(source, codebook=codebook)


def with_features(rng: np.random.Generator, labels: Labels, kinds: tuple[str, ...]) -> Simulated:
    """`kinds` are keys of `FEATURES`, in their order there."""
    fixed, (truth, data) = _fixed_study(kinds), _drawn(rng, labels, kinds)
    return Simulated(mixture_of(Encoded.of(data, fixed.settings, fixed.codebook)), labels, truth)
