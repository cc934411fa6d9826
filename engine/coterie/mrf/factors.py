"""Pair factors as short sums of shared tables, so that no pair needs a K×K table of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, Integers, offsets, ranges, starts_of_runs
from coterie.numerics.tiers import helper

# Past this many distinct values, looking each one up costs more than sharing saves.
_MOST_SHARED = 2**16


class Factors(NamedTuple):
    """The log table of factor f is the sum of `scale[t] * bases[basis[t]]` over its terms t.

    bases: (B, K, K) log weights of at most 0. Each even one is followed by its transpose.
    starts: (F + 1,), where each factor's terms begin.

    A *side* is a factor as one of its two nodes sees it, with its own state choosing the row:
    2f for the first node and 2f + 1 for the second.
    """

    bases: Floats
    starts: Integers
    basis: Integers
    scale: Floats

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def only(self, wanted: Integers) -> "Factors":
        lengths = self.starts[wanted + 1] - self.starts[wanted]
        terms = ranges(self.starts[wanted], lengths)
        return Factors(self.bases, offsets(lengths), self.basis[terms], self.scale[terms])

    def tables(self) -> Floats:
        """(F, K, K): every log table. For a few factors only."""
        terms = self.bases[self.basis] * self.scale[:, None, None]
        return np.add.reduceat(terms, self.starts[:-1])

    def depths(self) -> Floats:
        """(F,): a bound on how far below 0 each log table reaches; infinite if it has a zero."""
        deepest = -self.bases.min(axis=(1, 2))
        return np.add.reduceat(deepest[self.basis] * self.scale, self.starts[:-1])


@helper
def log_weight(factors: Factors, side: int, own: int, other: int) -> float:
    total = 0.0
    for term in range(factors.starts[side >> 1], factors.starts[(side >> 1) + 1]):
        total += factors.scale[term] * factors.bases[factors.basis[term] ^ (side & 1), own, other]
    return total


def shared_factors(
    bases: Sequence[Floats], n_states: int, starts: Integers, basis: Integers, scale: Floats
) -> tuple[Factors, Integers]:
    """The distinct factors of pairs whose terms begin at `starts`, and the factor of each pair."""
    stack = np.array([view for base in bases for view in (base, base.T)]).reshape(
        -1, n_states, n_states
    )
    scales, term = _numbered(scale)
    term *= len(stack)
    term += basis
    codes, term = _numbered(term)
    single = Factors(
        stack,
        np.arange(len(codes) + 1),
        (codes % max(len(stack), 1)).astype(np.int32),
        scales[codes // max(len(stack), 1)],
    )
    if len(starts) == len(term):
        return single, term.astype(np.int32)
    lengths = np.diff(starts, append=len(term))
    several = np.flatnonzero(lengths > 1)
    rows = ranges(starts[several], lengths[several])
    pairs = np.repeat(several, lengths[several])
    sums = (
        pl.DataFrame({"pair": pairs, "term": term[rows], "basis": basis[rows], "by": scale[rows]})
        .sort("pair", "basis", "by")
        .group_by("pair", maintain_order=True)
        .agg("term")
        .group_by("term", maintain_order=True)
        .agg("pair")
    )
    factor = term[starts].astype(np.int32)
    numbers = np.repeat(np.arange(len(sums)), sums["pair"].list.len().to_numpy())
    factor[sums["pair"].explode().to_numpy()] = len(codes) + numbers
    terms = np.concatenate([np.arange(len(codes)), sums["term"].explode().to_numpy()])
    ends = len(codes) + offsets(sums["term"].list.len().to_numpy())
    every_start = np.concatenate([single.starts[:-1], ends])
    return Factors(stack, every_start, single.basis[terms], single.scale[terms]), factor


def _numbered(values: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    """Values and each one's place among them: shared, unless there are too many to be worth it."""
    ordered = np.sort(values)
    distinct = ordered[starts_of_runs(ordered)]
    if len(distinct) > _MOST_SHARED:
        return values, np.arange(len(values))
    return distinct, np.searchsorted(distinct, values)
