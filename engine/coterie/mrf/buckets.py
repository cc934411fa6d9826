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

from coterie.mrf.factors import Factors
from coterie.mrf.network import Readings
from coterie.numerics.arrays import Reals, Wholes
from coterie.numerics.tiers import exp, helper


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


class Strip(NamedTuple):
    """Room for the rows that differ only in their last axis, which make loops long enough to pay.

    A table that has that axis holds its entries for them end to end, just as `cells` does.
    """

    cells: Reals
    by_type: Reals
    by_row: Reals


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
    """Work through the strips that start in these rows, which are numbered across all buckets."""
    own, marginals, logs, mass, at, strides = tables
    count = own.shape[1]
    strip = Strip(np.empty(count * count), np.empty(count), np.empty(count))
    digits = np.empty(len(strides), np.int64)
    low = np.searchsorted(buckets.row_starts, begin + 1) - 1
    high = np.searchsorted(buckets.row_starts, end)
    for turn in range(high - low):
        bucket = int(high - 1 - turn if downward else low + turn)
        origin = buckets.row_starts[bucket]
        width = buckets.scope_starts[bucket + 1] - buckets.scope_starts[bucket]
        parent = buckets.scopes[buckets.scope_starts[bucket]] if width == 1 else -1
        inputs, rows = _lay_out(buckets, factors, tables, bucket, width), count if width else 1
        first = rest = (max(begin - origin, 0) + rows - 1) // rows
        for axis in range(width - 2, -1, -1):
            digits[axis], rest = rest % count, rest // count
            for table in range(inputs):
                at[table] += digits[axis] * strides[axis, table]
        for top in range(origin + first * rows, min(end, buckets.row_starts[bucket + 1]), rows):
            if downward:
                whole = 0.0
                for row in range(rows):
                    share = mass[top + row] if width > 1 else marginals[parent, row]
                    strip.by_row[row] = share if width else 1.0
                    whole += strip.by_row[row]
                if whole > 0:
                    _gather(tables, strip, bucket, width, inputs, rows)
                    _share_out(strip, logs, top, rows, maximise)
                    _scatter(tables, strip, bucket, width, inputs, rows)
            else:
                _gather(tables, strip, bucket, width, inputs, rows)
                _sum_out(strip, logs, top, rows, maximise)
                for row in range(rows if width == 1 else 0):
                    own[parent, row] += logs[top + row]
            for axis in range(width - 2, -1, -1):
                step = 1 if digits[axis] < count - 1 else 1 - count
                digits[axis] += step
                for table in range(inputs):
                    at[table] += step * strides[axis, table]
                if step == 1:
                    break
        if downward:
            _read_relations(buckets, tables, readings, bucket)


@helper
def _add(target: Reals, into: int, source: Reals, start: int, length: int) -> None:
    into, start = max(into, 0), max(start, 0)  # Known not to be negative, the loop vectorises.
    for cell in range(length):
        target[into + cell] += source[start + cell]


@helper
def _gather(tables: Tables, strip: Strip, bucket: int, width: int, inputs: int, rows: int) -> None:
    """Set the cells to the sums of all that enters. What the rows have in common is added once."""
    cells, by_type, count = strip.cells, strip.by_type, len(strip.by_type)
    for type_ in range(count):
        by_type[type_] = tables.own[bucket, type_]
    for table in range(inputs):
        if not tables.strides[width - 1, table]:
            _add(by_type, 0, tables.logs, tables.at[table], count)
    for row in range(rows):
        start = max(row * count, 0)
        for type_ in range(count):
            cells[start + type_] = by_type[type_]
    for table in range(inputs):
        if tables.strides[width - 1, table]:
            _add(cells, 0, tables.logs, tables.at[table], rows * count)


@helper
def _scatter(tables: Tables, strip: Strip, bucket: int, width: int, inputs: int, rows: int) -> None:
    """Add the cells' probabilities to the person's marginal and to all that entered."""
    cells, by_type, count = strip.cells, strip.by_type, len(strip.by_type)
    for type_ in range(count):
        by_type[type_] = 0.0
    for row in range(rows):
        _add(by_type, 0, cells, row * count, count)
    for type_ in range(count):
        tables.marginals[bucket, type_] += by_type[type_]
    for table in range(inputs):
        if tables.strides[width - 1, table]:
            _add(tables.mass, tables.at[table], cells, 0, rows * count)
        else:
            _add(tables.mass, tables.at[table], by_type, 0, count)


@helper
def _sum_out(strip: Strip, logs: Reals, top: int, rows: int, maximise: bool) -> None:
    """Write the log of each row's total weight, or of its largest, from entry `top` on."""
    cells, count = strip.cells, len(strip.by_type)
    for row in range(rows):
        start, largest = max(row * count, 0), -math.inf
        for type_ in range(count):
            largest = cells[start + type_] if cells[start + type_] > largest else largest
        logs[top + row] = largest
    if not maximise:
        _weigh(strip, logs, top, rows)
        for row in range(rows):
            start, total = max(row * count, 0), 0.0
            for type_ in range(count):
                total += cells[start + type_]
            strip.by_row[row] = total
        for row in range(rows):
            logs[top + row] += math.log(max(strip.by_row[row], 1.0))


@helper
def _weigh(strip: Strip, logs: Reals, top: int, rows: int) -> None:
    """Turn the cells into weights, relative to their row's entry of `logs`."""
    cells, count = strip.cells, len(strip.by_type)
    for row in range(rows):
        start, unit = max(row * count, 0), logs[top + row] if logs[top + row] > -math.inf else 0.0
        for type_ in range(count):
            cells[start + type_] -= unit
    for cell in range(rows * count):
        cells[cell] = exp(cells[cell])


@helper
def _share_out(strip: Strip, logs: Reals, top: int, rows: int, maximise: bool) -> None:
    """Share each row's probability among its cells, or give it all to the best."""
    cells, count = strip.cells, len(strip.by_type)
    if not maximise:
        _weigh(strip, logs, top, rows)
    for row in range(rows):
        start, share = max(row * count, 0), strip.by_row[row]
        if maximise:
            best = start
            for cell in range(start, start + count):
                best = cell if cells[cell] > cells[best] + 1e-9 else best
            for cell in range(start, start + count):
                cells[cell] = share if cell == best else 0.0
        else:
            for type_ in range(count):
                cells[start + type_] *= share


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
