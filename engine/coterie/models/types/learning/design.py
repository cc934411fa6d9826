"""What is known of each person alone, as the rows of a regression."""

from statistics import NormalDist

import numpy as np
from scipy import sparse

from coterie.encoding.features import Features
from coterie.models.types.learning.network import Network, Sparse
from coterie.numerics.arrays import Reals

LEVELS = np.array([0.002, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.998])
CURVES = 4
_NORMAL_SCORES = [NormalDist().inv_cdf(level) for level in LEVELS]
_CONSTANT = 0.25
_ENTRIES_AT_ONCE = 10_000_000


def knots_of(numbers: Reals) -> Reals:
    """(columns, levels): the quantiles of each column, leaving out what is missing."""
    filled = (column[~np.isnan(column)] for column in numbers.T)
    knots = [np.quantile(values if len(values) else [0.0], LEVELS) for values in filled]
    return np.array(knots).reshape(-1, len(LEVELS))


def curves(numbers: Reals, knots: Reals) -> Reals:
    """(people, columns × CURVES): smooth functions of each number's rank; 0 where it is missing.

    Ranks make units and outliers harmless. The first curve rises steadily; the others are ever
    fainter waves, so that a ridge penalty admits a bend only where the labels insist on it.
    """
    rows = np.zeros((len(numbers), len(knots), CURVES), np.float32)
    for place, own in enumerate(knots):
        values, level = np.unique(own, return_inverse=True)
        if len(values) > 1:
            levels = np.bincount(level, LEVELS) / np.bincount(level)
            rank = np.interp(numbers[:, place], values, levels)
            rows[:, place, 0] = np.interp(rank, LEVELS, _NORMAL_SCORES)
            for wave in range(2, CURVES + 1):
                rows[:, place, wave - 1] = np.cos(np.pi * wave * rank) / wave
    return np.nan_to_num(rows, copy=False).reshape(len(numbers), -1)


def column_scale(features: Features) -> float:
    """The factor that gives the categorical and numeric part of a row about unit length."""
    return float(max(len(features.categorical) + len(features.numeric), 1) ** -0.5)


def feature_rows(features: Features, knots: Reals) -> Sparse:
    """Columns: the values of categorical features, curves of numeric ones, tags, a constant."""
    people = len(features.codes)
    if not features.columns:
        return sparse.csr_array((people, 0), dtype=np.float32)
    firsts = np.cumsum([0, *(len(column.values) for column in features.categorical)])
    given = features.codes >= 0
    places = (features.codes + firsts[:-1].astype(np.int32))[given]
    starts = np.concatenate([[0], given.sum(axis=1).cumsum()])
    scale, held = column_scale(features), np.diff(features.tag_indptr)
    values = np.full(len(places), scale, np.float32), places, starts
    tags = np.repeat(np.maximum(held, 1) ** -0.5, held), features.tag_indices, features.tag_indptr
    parts = [
        sparse.csr_array(values, (people, firsts[-1])),
        sparse.csr_array(curves(features.numbers, knots) * np.float32(scale)),
        sparse.csr_array(tags, (people, len(features.tags))),
        sparse.csr_array(np.full((people, 1), _CONSTANT, np.float32)),
    ]
    return sparse.hstack(parts, format="csr", dtype=np.float32)


def feature_names(features: Features) -> list[tuple[str, str | None]]:
    """The feature and the value of each column of `feature_rows`, but for the constant."""
    tags = (column for column in features.columns if column.kind == "tag")
    return [
        *((column.name, value) for column in features.categorical for value in column.values),
        *((name, None) for name in features.numeric for _ in range(CURVES)),
        *((column.name, value) for column in tags for value in column.values or [None]),
    ]


def activity(network: Network) -> Reals:
    """(people, 2 × channels): how many ties each person has, and how heavy they are."""
    counts = [np.diff(channel.matrix.indptr) for channel in network.channels]
    weights = [channel.mean_log_weight() for channel in network.channels]
    return np.array(counts + weights, np.float32).reshape(-1, network.people).T


def activity_rows(numbers: Reals, knots: Reals) -> Reals:
    return curves(numbers, knots) / np.float32(2)


def circle_scale(network: Network, features: Sparse) -> Reals:
    """(people,): what gives unit length to the sum of a person's and their neighbours' features."""
    squares = np.ones(network.people, np.float32)
    if not features.nnz or not network.channels:
        return squares
    entries = features.nnz * (1 + 2 * len(network) / network.people)
    for people in np.array_split(np.arange(network.people), 1 + int(entries // _ENTRIES_AT_ONCE)):
        sums = features[people] + sum(network.listeners(people).matrices) @ features
        sums.data **= 2
        squares[people] = sums.sum(axis=1)
    return squares ** np.float32(-0.5)


def said_to_circle(features: Sparse, circle_weights: Reals) -> Reals:
    """(people, channels, K): what each person's features say about those who are tied to them."""
    by_channel = circle_weights[1:] if features.shape[1] else circle_weights[:0]
    channels, columns, types = by_channel.shape
    said: Reals = features @ by_channel.swapaxes(0, 1).reshape(columns, channels * types)
    return said.reshape(len(said), channels, types)
