"""Where EM begins: at random, or from another fit with groups split or taken away."""

import numpy as np
from scipy.sparse import csr_array, hstack

from coterie.mixture.e_step import Patterns
from coterie.mixture.model import Mixture
from coterie.mixture.params import Stats
from coterie.numerics.arrays import Floats, softmax

# Set by hand: enough to find a direction in which a group holds two.
_POWER_STEPS = 8


def random_starts(
    mixture: Mixture, patterns: Patterns, starts: int, groups: int, rng: np.random.Generator
) -> Stats:
    """Each group begins at a random size, as three random people and some of everyone."""
    weights = patterns.weights[:, 0]
    seeds = rng.choice(np.flatnonzero(weights), (starts, groups, 3))
    blend = 0.9 * rng.dirichlet([0.7, 0.7, 0.7, 0.5], (starts, groups))
    resp = (blend[..., 3:] + 0.1) * weights
    start, group, _ = np.indices(seeds.shape)
    np.add.at(resp, (start, group, seeds), blend[..., :3] * weights.sum())
    resp *= rng.dirichlet(np.full(groups, 2.0), starts)[..., None]
    return patterns.statistics(mixture.initial(groups), resp)


def halved(mixture: Mixture, memberships: Floats, rng: np.random.Generator) -> Floats:
    """Memberships of twice the groups: each is cut across the direction in which it varies most.

    The halves of group k of K are the groups k and K + k.
    """
    people, groups = memberships.shape
    parts = [family.coordinates() for family in mixture.families.values()]
    points = hstack([csr_array((people, 0)), *(p for p in parts if p is not None)], format="csr")
    weights = memberships * mixture.weights[:, None]
    weights /= weights.sum(axis=0) + 1e-300
    along = rng.normal(size=(people, groups))
    for _ in range(_POWER_STEPS if points.shape[1] > 1 else 0):
        along = points @ (points.T @ (weights * (along - (weights * along).sum(axis=0))))
        along /= np.abs(along).max(axis=0) + 1e-300
    upper = along > (weights * along).sum(axis=0)
    return np.hstack([memberships * upper, memberships * ~upper])


def one_split(halves: Floats, group: int) -> Floats:
    """From the memberships that `halved` gives, those in which only this group is cut."""
    first, second = np.split(halves, 2, axis=1)
    whole = first + second
    whole[:, group] = first[:, group]
    return np.column_stack([whole, second[:, group]])


def pruned(log_joint: Floats, weights: Floats, groups: int) -> Floats:
    """Memberships of so many groups, after dropping one by one those that are missed least.

    `log_joint` has the shape (groups, people).
    """
    people = np.arange(len(weights))
    while len(log_joint) > groups:
        resp = softmax(log_joint, axis=0)
        loss = -np.log1p(-np.minimum(resp, 0.5))
        # Where a group has nearly all the probability, only logarithms tell how near the next is.
        second, first = np.partition(log_joint, -2, axis=0)[-2:]
        loss[log_joint.argmax(axis=0), people] = np.logaddexp(0, first - second)
        # The other groups take over its share.
        shares = np.minimum(resp @ weights / weights.sum(), 1 - 1e-9)
        missed = loss @ weights + weights.sum() * np.log1p(-shares)
        log_joint = np.delete(log_joint, missed.argmin(), axis=0)
    return softmax(log_joint, axis=0).T
