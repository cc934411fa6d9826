"""The Markov network of a study: log weights for each person, and a factor for each linked pair."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.models.types.evidence import Ties, pair_keys, pair_of
from coterie.models.types.schema import Schema
from coterie.mrf.factors import Factors, shared_factors
from coterie.numerics.arrays import Flags, Reals, Wholes, log, starts_of_runs

UNASKED, FORWARD, BACKWARD = 0, 1, 2


@dataclass(frozen=True)
class Network:
    """Edges are distinct pairs with `first` below `second`, in sorted order.

    logs: (people, K) log weights, the prior included.
    asked: for each edge, whether its relation is wanted, and read from which end.
    relations: (K, K), the number of the relation between two types; empty if there are none.
    """

    logs: Reals
    first: Wholes
    second: Wholes
    factor: Wholes
    asked: Wholes
    factors: Factors
    relations: Wholes

    def __len__(self) -> int:
        return len(self.logs)

    @property
    def types(self) -> int:
        return int(self.logs.shape[1])

    @property
    def edges(self) -> int:
        return len(self.first)

    @classmethod
    def of(
        cls, logs: Reals, relations: pl.DataFrame, ties: Mapping[str, Ties], schema: Schema
    ) -> "Network":
        """From relation beliefs, and those of the ties that have a declared table."""
        bases: list[Reals] = []
        parts = [
            _relation_terms(relations.filter(pl.col("source") != pl.col("target")), schema, bases)
        ]
        parts += [_tie_terms(ties[k], schema.ties[k], bases) for k in ties if k in schema.ties]
        parts = [part for part in parts if len(part.keys)] or parts[:1]
        terms = (
            parts[0]
            if len(parts) == 1
            else _Terms._make(map(np.concatenate, zip(*parts, strict=True)))
        )
        if (terms.keys[1:] < terms.keys[:-1]).any():
            order = np.argsort(terms.keys)
            terms = _Terms._make(column[order] for column in terms)
        starts = starts_of_runs(terms.keys)
        factors, factor = shared_factors(bases, len(schema), starts, terms.basis, terms.scale)
        # A pair typed both ways is read forward.
        ways = (
            np.bitwise_or.reduceat(terms.asked, starts) if len(relations) else terms.asked[starts]
        )
        ways[ways == FORWARD | BACKWARD] = FORWARD
        return cls(logs, *pair_of(terms.keys[starts]), factor, ways, factors, schema.relations)

    def degrees(self) -> Wholes:
        size = len(self)
        return np.bincount(self.first, minlength=size) + np.bincount(self.second, minlength=size)

    def with_edges(self, edges: Wholes | Flags) -> "Network":
        factor, factors = self.factor[edges], self.factors
        if len(factor) < factors.size:
            used, places = np.unique(factor, return_inverse=True)
            factor, factors = places.astype(np.int32), factors.only(used)
        ends = self.first[edges], self.second[edges]
        return Network(self.logs, *ends, factor, self.asked[edges], factors, self.relations)

    def part(self, people: Wholes, edges: Wholes | Flags) -> "Network":
        """These people, given in order and numbered afresh, with these edges among them."""
        number = np.empty(len(self), np.int32)
        number[people] = np.arange(len(people))
        kept = self.with_edges(edges)
        return replace(
            kept, logs=self.logs[people], first=number[kept.first], second=number[kept.second]
        )

    def among(self, inside: Flags) -> "Network":
        return self.part(np.flatnonzero(inside), inside[self.first] & inside[self.second])

    def tables(self) -> Reals:
        """(edges, K, K) log weights, by the first person's type. For small networks only."""
        return self.factors.tables()[self.factor]

    def readings(self) -> "Readings":
        asked = self.asked != UNASKED
        rows = np.cumsum(asked, dtype=np.int32) - 1
        place = np.where(asked, 2 * rows + (self.asked == BACKWARD), -1).astype(np.int32)
        table = self.relations if self.relations.size else np.zeros((0, 0), np.int32)
        return Readings(place, np.array([table, table.T]), self.no_chances())

    def no_chances(self) -> Reals:
        """(asked edges, relations) of zeros."""
        return np.zeros((np.count_nonzero(self.asked), self.relations.max(initial=-1) + 1))


class Readings(NamedTuple):
    """How a compiled loop adds a pair of types to the chances of an edge's relations.

    place: for each edge -1, or twice its row of `chances`, plus 1 if it is read backward.
    relations: (2, K, K), the relation table and its transpose.
    """

    place: Wholes
    relations: Wholes
    chances: Reals


class _Terms(NamedTuple):
    keys: Wholes
    basis: Wholes
    scale: Reals
    asked: Wholes


def _oriented(source: Wholes, target: Wholes, base: Wholes | int, scale: Reals) -> _Terms:
    keys = pair_keys(np.minimum(source, target), np.maximum(source, target))
    basis = (source > target).astype(np.int32)
    basis += 2 * base
    return _Terms(keys, basis, scale, np.zeros(len(keys), np.int8))


def _tie_terms(ties: Ties, table: Reals, bases: list[Reals]) -> _Terms:
    bases.append(log(table / (table.max() or 1)))
    return _oriented(ties.source, ties.target, len(bases) - 1, ties.weight)


def _relation_terms(beliefs: pl.DataFrame, schema: Schema, bases: list[Reals]) -> _Terms:
    """A belief pushes down the other relations, or with a weight below 1 its own; perhaps to 0."""
    source, target = beliefs["source"].to_numpy(), beliefs["target"].to_numpy()
    words = beliefs["relation"].unique().sort()
    numbers = np.array([schema.relation_number(word) for word in words], np.int64)
    relation = numbers[beliefs["relation"].cast(pl.Enum(words)).to_physical().to_numpy()]
    pull = log(beliefs["weight"].fill_null(np.inf).to_numpy())
    absolute = np.isinf(pull)
    shape = 4 * relation + 2 * (pull < 0) + absolute
    used = np.bincount(shape) > 0
    bases.extend(_relation_bases(np.flatnonzero(used), schema))
    base = (np.cumsum(used) - 1)[shape]
    terms = _oriented(source, target, base, np.where(absolute, 1.0, np.abs(pull)))
    terms.asked[:] = np.where(source < target, FORWARD, BACKWARD)
    return terms


def _relation_bases(shapes: Wholes, schema: Schema) -> Iterator[Reals]:
    for shape in shapes:
        lowered = (schema.relations == shape // 4) == bool(shape & 2)
        yield np.where(lowered, -np.inf if shape & 1 else -1.0, 0.0)
