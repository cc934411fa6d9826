"""The permutations of states that clusters of nodes may take together, and the bonds for each.

A move is a group of permutations. It splits each log table into a *bond*, which is at least 0 and
stays the same when both nodes take the same permutation, and the *rest*. Two nodes are joined with
probability 1 - exp(-bond). Given the joins, a cluster's permutation changes only the rest and the
nodes' own potentials, so it can be drawn exactly. Any such split is valid (Higdon, 1998).

The bond here is what a pair gains by moving together rather than apart. For Potts tables that
gives Swendsen and Wang's move, and for a swap of states it gives Wolff's embedded Ising model.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from coterie.core.limits import require_memory
from coterie.numerics.arrays import Floats, Integers, Mask

# Chosen by hand. They bear on the Monte Carlo error, which is measured, and not on the target.
_MOST_SWAPS, _MOST_CANDIDATES, _ALL_SWAPS_UP_TO = 10, 240, 7
_ALWAYS = 1e30


class Moves(NamedTuple):
    """choices: (moves,), how many permutations each move has.

    images: (moves, K, K), the state that each state becomes under each permutation.
    bonds, rest: (moves, bases, K, K), the two parts of each log table.
    uneven: (moves, bases + 1), whether the rest is not constant; lastly, whether any is not.
    strongest: (moves,), the largest bond of any term, or 0 if none may be capped.
    turns: the moves, each as often as it deserves to be picked.
    """

    choices: Integers
    images: Integers
    bonds: Floats
    rest: Floats
    uneven: Mask
    strongest: Floats
    turns: Integers


def moves_for(tables: Floats, scales: Floats, relations: Integers) -> Moves:
    """For finite log tables, (bases, K, K), with the largest scale that each is given."""
    n_states = tables.shape[1]
    require_memory(16 * (_MOST_SWAPS + 2) * tables.size, "Sampling")
    group = _transitive_group(n_states, relations)
    groups, bonds, turns = [group], [_bonds(tables, group)], [0]
    if _uneven(tables - bonds[0]).any():
        swaps, asymmetry = _likeliest_swaps(tables, group)
        pairs = [np.array([np.arange(n_states), swap]) for swap in swaps]
        # With every bond in place, a whole component takes one permutation.
        groups += [group, *pairs]
        bonds += [np.full(tables.shape, _ALWAYS), *(_bonds(tables, pair) for pair in pairs)]
        shares = [len(swaps) * int(bonds[0].any()), 1, *np.where(asymmetry == 0, 6, 2).tolist()]
        turns = np.repeat(np.arange(len(groups)), shares).tolist()
    split = np.where(np.array(bonds) < _ALWAYS, bonds, 0)
    rest, strongest = tables - split, (split.max(axis=(2, 3)) * scales).max(axis=1)
    images = np.zeros((len(groups), n_states, n_states), np.int16)
    for own, permutations in zip(images, groups, strict=True):
        own[:, : len(permutations)] = permutations.T
    uneven = _uneven(rest)
    uneven = np.column_stack([uneven, uneven.any(axis=1)])
    choices = np.array([len(permutations) for permutations in groups])
    return Moves(choices, images, np.array(bonds), rest, uneven, strongest, np.array(turns))


def _uneven(tables: Floats) -> Mask:
    uneven: Mask = np.ptp(tables, axis=(-2, -1)) > 1e-9
    return uneven


def _permuted(tables: Floats, permutation: Integers) -> Floats:
    return tables[:, permutation][:, :, permutation]


def _bonds(tables: Floats, group: Integers) -> Floats:
    together, apart = np.zeros_like(tables), np.full_like(tables, -np.inf)
    for permutation in group:
        together += _permuted(tables, permutation) / len(group)
    for permutation in group[1:]:
        # Either node may be the one that moves, so that both ends see the same bond.
        apart = np.maximum(apart, np.maximum(together[:, permutation], together[:, :, permutation]))
    return np.where(together - apart > 1e-9, together - apart, 0)


def _transitive_group(n_states: int, relations: Integers) -> Integers:
    """K permutations, the identity first, that take each state to every other.

    They are those that keep all relations, if there are such; otherwise the rotations.
    """
    each = np.arange(n_states)
    if relations.size and (np.sort(relations, axis=1) == each).all():
        group = np.argsort(relations, axis=1)[:, relations[0]]
        if all(np.array_equal(relations[np.ix_(one, one)], relations) for one in group):
            return group
    return (each[:, None] + each) % n_states


def _likeliest_swaps(tables: Floats, group: Integers) -> tuple[Integers, Floats]:
    """The involutions that change the tables least, with the size of that change."""
    n_states = tables.shape[1]
    each, rng = np.arange(n_states), np.random.default_rng(0)
    candidates = [each[::-1], *group, *tables.argmax(axis=2)]
    if n_states <= _ALL_SWAPS_UP_TO:
        candidates += _involutions(each.tolist())
    for _ in range(_MOST_CANDIDATES * (n_states > _ALL_SWAPS_UP_TO)):
        one, other = rng.permutation(n_states)[: n_states // 2 * 2].reshape(2, -1)
        candidates.append(each.copy())
        candidates[-1][one], candidates[-1][other] = other, one
    swaps = (tuple(one) for one in candidates if (one[one] == each).all() and (one != each).any())
    distinct = np.array(list(islice(dict.fromkeys(swaps), _MOST_CANDIDATES)))
    # Compared on a bounded scale, so that zeros do not drown all else.
    weights = np.exp2(tables)
    change = np.array([np.abs(_permuted(weights, swap) - weights).sum() for swap in distinct])
    best = np.lexsort((-(distinct != each).sum(axis=1), change.round(9)))[:_MOST_SWAPS]
    return distinct[best], change[best].round(9)


def _involutions(states: list[int], size: int | None = None) -> Iterator[Integers]:
    """Every permutation that swaps some pairs of these states, and leaves the others alone."""
    size = len(states) if size is None else size
    if not states:
        yield np.arange(size)
    for partner in states:
        for swap in _involutions([state for state in states[1:] if state != partner], size):
            swap[[states[0], partner]] = partner, states[0]
            yield swap
