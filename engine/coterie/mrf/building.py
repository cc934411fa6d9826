"""Make a network from unary log potentials and any number of terms on pairs of nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coterie.mrf.factors import shared_factors
from coterie.mrf.network import BACKWARD, FORWARD, UNQUERIED, Network
from coterie.numerics.arrays import Floats, Integers, pair_keys, pair_of, starts_of_runs


class PairTerms(NamedTuple):
    """Each term adds `scale * tables[table]` to the log potential of a source and a target.

    tables: (K, K) log weights of at most 0, with the source's state choosing the row.
    queried: whether the marginal of each source's relation to its target is wanted.
    """

    source: Integers
    target: Integers
    tables: Sequence[Floats]
    table: Integers | int
    scale: Floats
    queried: bool = False


class _Oriented(NamedTuple):
    """Terms as the lower node of each pair sees them."""

    keys: Integers
    basis: Integers
    scale: Floats
    queried: Integers


def network_of(log_potentials: Floats, terms: Sequence[PairTerms], relations: Integers) -> Network:
    """The terms of one pair make one edge. No term may join a node to itself."""
    bases: list[Floats] = []
    parts = []
    for some in terms:
        parts.append(_oriented(some, first_table=len(bases)))
        bases += some.tables
    parts = [part for part in parts if len(part.keys)] or [_no_terms()]
    joined = parts[0]
    if len(parts) > 1:
        joined = _Oriented._make(map(np.concatenate, zip(*parts, strict=True)))
    if (joined.keys[1:] < joined.keys[:-1]).any():
        order = np.argsort(joined.keys)
        joined = _Oriented._make(column[order] for column in joined)
    starts, n_states = starts_of_runs(joined.keys), log_potentials.shape[1]
    factors, factor = shared_factors(bases, n_states, starts, joined.basis, joined.scale)
    queried = joined.queried[starts]
    if joined.queried.any():
        queried = np.bitwise_or.reduceat(joined.queried, starts)
        # A pair that is queried both ways is read forward.
        queried[queried == FORWARD | BACKWARD] = FORWARD
    first, second = pair_of(joined.keys[starts])
    return Network(log_potentials, first, second, factor, queried, factors, relations)


def _oriented(terms: PairTerms, first_table: int) -> _Oriented:
    source, target = terms.source, terms.target
    keys = pair_keys(np.minimum(source, target), np.maximum(source, target))
    basis = (source > target).astype(np.int32)
    basis += 2 * (first_table + terms.table)
    queried = np.full(len(keys), UNQUERIED, np.int8)
    if terms.queried:
        queried[:] = np.where(source < target, FORWARD, BACKWARD)
    return _Oriented(keys, basis, terms.scale, queried)


def _no_terms() -> _Oriented:
    return _Oriented(
        np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.int8)
    )
