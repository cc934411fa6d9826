"""The loop of exact inference: one bucket for each person, one row for each case of its scope.

People go by their place in the elimination order. A bucket's scope is the neighbours that its
person has left, latest first, so every table that enters a bucket has that person's type as its
last axis. Going up, a row's K log weights are summed into one entry of the bucket's message.
Going down, the probability of the row is shared out over them, and added to each table that
entered. Only logs are ever multiplied, so no weight is too large or too small.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.models.types.arrays import Reals, Wholes
from coterie.models.types.factors import Factors
from coterie.models.types.network import Readings
from coterie.models.types.tiers import exp, helper


class Buckets(NamedTuple):
    """Each `*_starts` has one entry for each bucket, and one for the end.

    children: the buckets whose messages enter, but for those about this person alone.
    edges: (edges, 3), the other person, their side of the factor, and the place in `Readings`
        as they see it.
    """

    row_starts: Wholes
    scope_starts: Wholes
    scopes: Wholes
    child_starts: Wholes
    children: Wholes
    edge_starts: Wholes
    edges: Wholes


class Tables(NamedTuple):
    """own: (people, K), their logs and the messages about them alone.

    logs: every message by row, then room for the edge tables of one bucket.
    mass: the probability of each entry of `logs`.
    at, strides: for each table that enters the bucket, its entry for the row and each axis's step.
    """

    own: Reals
    marginals: Reals
    logs: Reals
    mass: Reals
    at: Wholes
    strides: Wholes


def pass_rows(
    buckets: Buckets,
    factors: Factors,
    tables: Tables,
    readings: Readings,
    begin: int,
    end: int,
    downward: bool,
    maximise: bool,
) -> None:
    """Work through the rows from `begin` to `end`, which are numbered across all buckets."""
    own, marginals, logs, mass, at, strides = tables
    count = own.shape[1]
    cells, digits = np.empty(count), np.empty(len(strides), np.int64)
    low = np.searchsorted(buckets.row_starts, begin + 1) - 1
    high = np.searchsorted(buckets.row_starts, end)
    for turn in range(high - low):
        bucket = int(high - 1 - turn if downward else low + turn)
        origin = buckets.row_starts[bucket]
        width = buckets.scope_starts[bucket + 1] - buckets.scope_starts[bucket]
        parent = buckets.scopes[buckets.scope_starts[bucket]] if width == 1 else -1
        inputs = _lay_out(buckets, factors, tables, bucket, width)
        first = rest = max(begin - origin, 0)
        for axis in range(width - 1, -1, -1):
            digits[axis], rest = rest % count, rest // count
            for table in range(inputs):
                at[table] += digits[axis] * strides[axis, table]
        for row in range(first, min(end, buckets.row_starts[bucket + 1]) - origin):
            share = 1.0
            if downward and width:
                share = marginals[parent, row] if width == 1 else mass[origin + row]
            if share > 0:
                for type_ in range(count):
                    cells[type_] = own[bucket, type_]
                for table in range(inputs):
                    start = max(at[table], 0)  # Known not to be negative, the loop vectorises.
                    for type_ in range(count):
                        cells[type_] += logs[start + type_]
                if downward:
                    _share_out(cells, logs[origin + row], share, maximise)
                    for type_ in range(count):
                        marginals[bucket, type_] += cells[type_]
                    for table in range(inputs):
                        start = max(at[table], 0)
                        for type_ in range(count):
                            mass[start + type_] += cells[type_]
                else:
                    logs[origin + row] = _total(cells, maximise)
                    if width == 1:
                        own[parent, row] += logs[origin + row]
            for axis in range(width - 1, -1, -1):
                step = 1 if digits[axis] < count - 1 else 1 - count
                digits[axis] += step
                for table in range(inputs):
                    at[table] += step * strides[axis, table]
                if step == 1:
                    break
        if downward:
            _read_relations(buckets, tables, readings, bucket)


@helper
def _total(cells: Reals, maximise: bool) -> float:
    top = -math.inf
    for type_ in range(len(cells)):
        top = cells[type_] if cells[type_] > top else top
    if maximise or top == -math.inf:
        return top
    total = 0.0
    for type_ in range(len(cells)):
        total += exp(cells[type_] - top)
    return top + math.log(total)


@helper
def _share_out(cells: Reals, total: float, share: float, maximise: bool) -> None:
    if maximise:
        best = 0
        for type_ in range(len(cells)):
            best = type_ if cells[type_] > cells[best] + 1e-9 else best
        for type_ in range(len(cells)):
            cells[type_] = share if type_ == best else 0.0
    else:
        for type_ in range(len(cells)):
            cells[type_] = share * exp(cells[type_] - total)


@helper
def _lay_out(buckets: Buckets, factors: Factors, tables: Tables, bucket: int, width: int) -> int:
    """Point `at` and `strides` to the edge tables and messages that enter; count them."""
    count, scope, inputs = tables.own.shape[1], buckets.scope_starts[bucket], 0
    for edge in range(buckets.edge_starts[bucket], buckets.edge_starts[bucket + 1]):
        start = tables.at[inputs] = buckets.row_starts[-1] + inputs * count * count
        _write_table(factors, buckets.edges[edge, 1], tables, max(start, 0))
        for axis in range(width):
            enters = buckets.scopes[scope + axis] == buckets.edges[edge, 0]
            tables.strides[axis, inputs] = count if enters else 0
        inputs += 1
    for place in range(buckets.child_starts[bucket], buckets.child_starts[bucket + 1]):
        child = buckets.children[place]
        tables.at[inputs] = buckets.row_starts[child]
        theirs, stride = buckets.scope_starts[child + 1] - 2, count
        for axis in range(width - 1, -1, -1):
            tables.strides[axis, inputs] = 0
            inside = theirs >= buckets.scope_starts[child]
            if inside and buckets.scopes[theirs] == buckets.scopes[scope + axis]:
                tables.strides[axis, inputs] = stride
                theirs, stride = theirs - 1, stride * count
        inputs += 1
    return inputs


@helper
def _write_table(factors: Factors, side: int, tables: Tables, start: int) -> None:
    count = tables.own.shape[1]
    for cell in range(count * count):
        tables.logs[start + cell] = tables.mass[start + cell] = 0.0
    for term in range(factors.starts[side >> 1], factors.starts[(side >> 1) + 1]):
        base, scale = factors.bases[factors.basis[term] ^ (side & 1)].flat, factors.scale[term]
        for cell in range(count * count):
            tables.logs[start + cell] += scale * base[cell]


@helper
def _read_relations(buckets: Buckets, tables: Tables, readings: Readings, bucket: int) -> None:
    count, first = tables.own.shape[1], buckets.edge_starts[bucket]
    for edge in range(first, buckets.edge_starts[bucket + 1]):
        place = buckets.edges[edge, 2]
        if place >= 0:
            start = max(buckets.row_starts[-1] + (edge - first) * count * count, 0)
            relations, chances = readings.relations[place & 1].flat, readings.chances[place >> 1]
            for cell in range(count * count):
                chances[relations[cell]] += tables.mass[start + cell]
