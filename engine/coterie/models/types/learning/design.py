"""Design matrices: what is known of each person alone, as the rows of a regression.

Rows are scaled to about unit length, so that one path of ridge penalties suits every study.
"""

from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from scipy import sparse

from coterie.encoding import conduct, derived
from coterie.encoding.attributes import Attributes
from coterie.encoding.features import Features
from coterie.encoding.measures import Measure, Measured
from coterie.encoding.ties import Sparse, TieGraph
from coterie.numerics.arrays import Floats, Integers, Mask

# Stored coefficients refer to these, so they are part of the stored format.
LEVELS = np.array([0.002, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.998])
BASIS_SIZE = 4
CONSTANT, _MOST_SDS = 0.25, 6
_BEND, _BEND_ENDS = 0.25, 3
_REPEATS = 4
"""Set by hand: choosing an option again counts nearly in full up to about so many times."""

_NORMAL_SCORES = [NormalDist().inv_cdf(level) for level in LEVELS]


def knots_of(numbers: Floats) -> Floats:
    """(columns, levels): the quantiles of each column, leaving out what is missing."""
    filled = (column[~np.isnan(column)] for column in numbers.T)
    knots = [np.quantile(values if len(values) else [0.0], LEVELS) for values in filled]
    return np.array(knots).reshape(-1, len(LEVELS))


def rank_basis(numbers: Floats, knots: Floats) -> Floats:
    """(people, columns × BASIS_SIZE): smooth functions of each number's rank; 0 if it is missing.

    Ranks make units and outliers harmless. The first function is the normal score. The others are
    ever fainter cosines, so that a ridge penalty admits a bend only where the labels insist on it.
    """
    rows = np.zeros((len(numbers), len(knots), BASIS_SIZE), np.float32)
    for place, rank in _ranks(numbers, knots):
        rows[:, place, 0] = np.interp(rank, LEVELS, _NORMAL_SCORES)
        for wave in range(2, BASIS_SIZE + 1):
            rows[:, place, wave - 1] = np.cos(np.pi * wave * rank) / wave
    return np.nan_to_num(rows, copy=False).reshape(len(numbers), -1)


def normal_scores(numbers: Floats, knots: Floats) -> Floats:
    """(people, columns): the first function of `rank_basis` alone."""
    scores = np.zeros(numbers.shape, np.float32)
    for place, rank in _ranks(numbers, knots):
        scores[:, place] = np.interp(rank, LEVELS, _NORMAL_SCORES)
    return np.nan_to_num(scores, copy=False)


def _ranks(numbers: Floats, knots: Floats) -> Iterator[tuple[int, Floats]]:
    """From 0 to 1, for each column that is not constant."""
    for place, own in enumerate(knots):
        values, level = np.unique(own, return_inverse=True)
        if len(values) > 1:
            levels = np.bincount(level, LEVELS) / np.bincount(level)
            yield place, np.interp(numbers[:, place], values, levels)


def column_scale(features: Features) -> float:
    """The factor that gives the categorical and numeric part of a row about unit length."""
    return float(max(len(features.categorical) + len(features.numeric), 1) ** -0.5)


def derived_scale(attributes: Attributes) -> Floats:
    """The same for each derived column. A whole vector is as long as all the other columns."""
    sizes, features = Counter(attributes.derived.measures), attributes.features
    single = len(features.categorical) + len(features.numeric) + list(sizes.values()).count(1)
    shared = [
        size if size > 1 else single for size in map(sizes.__getitem__, attributes.derived.measures)
    ]
    return np.array(shared, np.float32) ** -0.5


def feature_matrix(attributes: Attributes, knots: Floats, derived_knots: Floats) -> Sparse:
    """Columns: the values of categories, the bases of numbers, tags, derived ones, a constant."""
    features, people = attributes.features, len(attributes.features.codes)
    if not (features.columns or attributes.derived):
        return sparse.csr_array((people, 0), dtype=np.float32)
    firsts = np.cumsum([0, *(len(column.values) for column in features.categorical)])
    given = features.codes >= 0
    places = (features.codes + firsts[:-1].astype(np.int32))[given]
    starts = np.concatenate([[0], given.sum(axis=1).cumsum()])
    scale, held = column_scale(features), np.diff(features.tag_indptr)
    values = np.full(len(places), scale, np.float32), places, starts
    counts = np.log1p(attributes.tag_counts / _REPEATS) / np.log1p(np.float32(1 / _REPEATS))
    holders = np.repeat(np.arange(people), held)
    counts = counts * np.bincount(holders, counts)[holders] ** -0.5
    tags = counts, features.tag_indices, features.tag_indptr
    parts = [
        sparse.csr_array(values, (people, firsts[-1])),
        sparse.csr_array(rank_basis(features.numbers, knots) * np.float32(scale)),
        sparse.csr_array(tags, (people, len(features.tags))),
        sparse.csr_array(
            normal_scores(attributes.derived.values, derived_knots) * derived_scale(attributes)
        ),
        sparse.csr_array(np.full((people, 1), CONSTANT, np.float32)),
    ]
    return sparse.hstack(parts, format="csr", dtype=np.float32)


def is_level(attributes: Attributes) -> Mask:
    """The columns of `feature_matrix` that are a categorical feature's value, or a tag."""
    features = attributes.features
    values = sum(len(column.values) for column in features.categorical)
    rest = len(attributes.derived) + bool(features.columns or attributes.derived)
    sizes = [values, BASIS_SIZE * len(features.numeric), len(features.tags), rest]
    return np.repeat([True, False, True, False], sizes)


def holders(matrix: Sparse, attributes: Attributes) -> Integers:
    """For each column of a `feature_matrix`, how many people have it, or 0 if it is no level."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1]) * is_level(attributes)


def largest(sizes: Integers, most: int) -> Integers:
    """The places of the largest sizes above 0, in falling order."""
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]


def derived_name(measure: Measure) -> str:
    between = " to " if measure.statistic == derived.DAYS_BETWEEN else " and "
    return between.join(filter(None, measure[1:]))


def feature_names(attributes: Attributes) -> list[tuple[str, str | None]]:
    """The feature and the value of each column of `feature_matrix`, but for the constant."""
    features = attributes.features
    tags = (column for column in features.columns if column.kind == "tag")
    return [
        *((column.name, value) for column in features.categorical for value in column.values),
        *((name, None) for name in features.numeric for _ in range(BASIS_SIZE)),
        *((column.name, value) for column in tags for value in column.values or [None]),
        *((derived_name(measure), None) for measure in attributes.derived.measures),
    ]


def activity(graph: TieGraph) -> Floats:
    """(people, 2 × channels): how many ties each person has, and how heavy they are."""
    counts = [np.diff(channel.matrix.indptr) for channel in graph.channels]
    weights = [channel.mean_log_weight() for channel in graph.channels]
    return np.array(counts + weights, np.float32).reshape(-1, graph.people).T


def activity_matrix(numbers: Floats, knots: Floats) -> Floats:
    return rank_basis(numbers, knots) / np.float32(2)


def conduct_scales(measured: Measured) -> Floats:
    """(measures, 3): a unit, and the mean and standard deviation of log(1 + value / unit).

    Risk grows with the log of activity. Ranks would hide that, as most people are hardly active.
    """
    scales = np.ones((len(measured), 3))
    for place, (measure, values) in enumerate(
        zip(measured.measures, measured.values.T, strict=True)
    ):
        values = values[~np.isnan(values)].astype(np.float64)
        if values.any():
            unit = _unit(measure, values[values > 0])
            logs = np.log1p(values / unit)
            scales[place] = unit, logs.mean(), logs.std() or 1
    return scales


def _unit(measure: Measure, values: Floats) -> float:
    """The log of a value is about linear below its unit."""
    if measure == conduct.TAG_COUNT:
        # Tags are about Poisson in number, and then log odds are linear in that number.
        return float(values.max())
    return 1.0 if measure.statistic in conduct.COUNTS else float(np.quantile(values, 0.1))


def conduct_matrix(numbers: Floats, scales: Floats) -> Floats:
    """Each measure's standard score, and then each one's square, which is fainter.

    The square stops growing where examples run out, so that no bend is extrapolated.
    """
    unit, mean, sd = scales.reshape(-1, 3).T
    scores = np.nan_to_num((np.log1p(numbers / unit) - mean) / sd).clip(-_MOST_SDS, _MOST_SDS)
    scores = np.hstack([scores, _BEND * (np.minimum(scores**2, _BEND_ENDS**2) - 1)])
    return np.asarray(scores / max(len(unit), 1) ** 0.5, np.float32)


def side_by_side(blocks: list[Sparse], scale: Floats) -> Sparse:
    """Blocks of columns joined, with each row multiplied by its `scale`."""
    return sparse.diags_array(scale) @ sparse.hstack(blocks, format="csr")
