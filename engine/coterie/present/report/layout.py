"""Where to draw people, and whom to draw when there are too many."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from coterie.present.report.marks import Reals

Wholes = NDArray[np.int64]

_PIVOTS, _ROUNDS, _NUDGES = 30, 100, 40
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_GROWTH = 0.2


def adjacency(pairs: Wholes, people: int) -> sparse.csr_array:
    """Who is linked to whom, whatever the direction, kind or weight."""
    ones = np.ones(len(pairs), np.float32)
    linked = sparse.csr_array((ones, (pairs[:, 0], pairs[:, 1])), (people, people))
    return (linked + linked.T).sign()


def sunflower(count: int) -> Reals:
    """Evenly spaced points in the unit disc, from the middle outwards."""
    turn = np.arange(count)
    angle = turn * _GOLDEN_ANGLE
    return np.column_stack(np.sqrt((turn + 0.5) / count) * [np.cos(angle), np.sin(angle)])


def excerpt(linked: sparse.csr_array, likeliest: Wholes, most: int) -> Wholes:
    """About `most` people: a close-knit neighbourhood around a member of each type or group.

    A random sample of a large network would hold hardly a tie.
    """
    degree = np.diff(linked.indptr)
    sizes = np.bincount(likeliest[degree > 0])
    # Square roots leave room for the rare types, which are often the ones of interest.
    quotas = most * np.sqrt(sizes) // np.sqrt(sizes).sum()
    luck = 1 + 0.01 * np.random.default_rng(0).random(len(degree))
    taken = np.zeros(len(degree), bool)
    for own, quota in enumerate(quotas.astype(np.int64).tolist()):
        seeds = np.flatnonzero((likeliest == own) & (degree > 0))
        # A hub would fill the picture with its followers; a well-connected member does not.
        seeds = np.roll(seeds[np.argsort(degree[seeds], kind="stable")], len(seeds) // 10 + 1)
        grown = np.zeros(0, np.int64)
        while len(grown) < quota:
            near, ties = np.unique(linked[grown].indices, return_counts=True)
            near, ties = near[~taken[near]], ties[~taken[near]]
            closest = near[np.argsort(-ties / np.sqrt(degree[near]) * luck[near], kind="stable")]
            step = min(1 + int(_GROWTH * len(grown)), quota - len(grown))
            added = closest[:step] if len(near) else seeds[~taken[seeds]][:1]
            if not len(added):
                break
            taken[added], grown = True, np.r_[grown, added]
    return np.flatnonzero(taken)


def arranged(linked: sparse.csr_array, aspect: float, room: float) -> Reals:
    """Positions, shape (people, 2), in a box about `aspect` wide and 1 high.

    Types and groups play no part, so a cluster of one colour is a fact about the ties. `room` is
    the least gap between people, as a share of the gap on an even grid.
    """
    count = linked.shape[0]
    with threadpool_limits(1, "blas"):
        places = _balanced(linked, aspect)
    # Ranks draw stragglers in, which would otherwise squeeze everyone else into a corner.
    low, high = np.quantile(places, [0.01, 0.99], axis=0)
    ranks = places.argsort(axis=0).argsort(axis=0) / (count - 1)
    places = 0.65 * ((places - low) / (high - low)).clip(0, 1) + 0.35 * ranks
    return _parted(places * [aspect, 1], room * np.sqrt(aspect / count))


def _balanced(linked: sparse.csr_array, aspect: float) -> Reals:
    """Ties pull, and everyone pushes everyone away (Jacomy and others' ForceAtlas2, 2014)."""
    count = linked.shape[0]
    places = ((_unfolded(linked) + 0.3 * sunflower(count)) * np.sqrt(count)).astype(np.float32)
    scale = sparse.diags_array(np.maximum(linked.sum(axis=1), 1) ** -0.5)
    springs = scale @ linked @ scale
    stiffness = springs.sum(axis=1)[:, None]
    gravity = np.array([1 / aspect, aspect], np.float32) * 0.04
    motion, ones = np.zeros_like(places), np.ones(count, np.float32)
    for heat in np.linspace(1, 0.1, _ROUNDS, dtype=np.float32):
        squares = (places**2).sum(axis=1)
        # Every squared distance, softened, as one matrix product.
        distances = np.c_[places, squares, ones] @ np.c_[-2 * places, ones, squares + 0.05].T
        sums = np.reciprocal(distances, out=distances) @ np.c_[places, ones]
        push = 0.08 * (places * sums[:, 2:] - sums[:, :2])
        force = push + springs @ places - (stiffness + gravity) * places
        motion = 0.7 * motion + heat * force / (stiffness + 0.5)
        places += motion
    return np.asarray(places, np.float64)


def _parted(places: Reals, gap: float) -> Reals:
    """Nudge people apart until few marks overlap."""
    for _ in range(_NUDGES):
        first, second = KDTree(places).query_pairs(gap, output_type="ndarray").T
        apart = places[first] - places[second]
        lengths = np.linalg.norm(apart, axis=1, keepdims=True) + 1e-9
        nudges = 0.4 * (gap - lengths) * apart / lengths
        np.add.at(places, np.r_[first, second], np.r_[nudges, -nudges])
    return places


def _unfolded(linked: sparse.csr_array) -> Reals:
    """A first guess with unit spread, by pivot MDS (Brandes and Pich, 2006)."""
    count = linked.shape[0]
    pivots = np.unique(np.linspace(0, count - 1, _PIVOTS).astype(np.int64))
    hops = csgraph.shortest_path(linked, "D", unweighted=True, indices=pivots).T
    squares = np.minimum(hops, hops[np.isfinite(hops)].max() + 1) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    return np.asarray(np.linalg.svd(squares, full_matrices=False)[0][:, :2] * np.sqrt(count))
