"""The loop of bucket elimination: a bucket for each node, a row for each state of its scope.

Nodes go by their place in the elimination order. A bucket's scope is the neighbours that its
node has left, latest first, so every table that enters a bucket has that node's state as its
last axis. Going up, a row's K log weights are summed into one entry of the bucket's message.
Going down, the probability of the row is shared out over them, and added to each table that
entered. Only logs are ever multiplied, so no weight is too large or too small.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.mrf.factors import Factors
from coterie.mrf.network import RelationSums
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.tiers import exp, helper


class Buckets(NamedTuple):
    """Each `*_starts` has one entry for each bucket, and one for the end.

    children: the buckets whose messages enter, but for those about this node alone.
    edges: (edges, 3), the other node, its side of the factor, and the place in `RelationSums`
        as that node sees it.
    """

    row_starts: Integers
    scope_starts: Integers
    scopes: Integers
    child_starts: Integers
    children: Integers
    edge_starts: Integers
    edges: Integers


class Tables(NamedTuple):
    """own: (nodes, K), each node's log potential plus the messages about it alone.

    logs: every message by row, then room for the edge tables of one bucket.
    mass: the probability of each entry of `logs`.
    at, strides: for each table that enters the bucket, its entry for the row and each axis's step.
    """

    own: Floats
    marginals: Floats
    logs: Floats
    mass: Floats
    at: Integers
    strides: Integers


class Strip(NamedTuple):
    """Room for the rows that differ only in their last axis, which make loops long enough to pay.

    A table that has that axis holds its entries for them end to end, just as `cells` does.
    """

    cells: Floats
    by_state: Floats
    by_row: Floats


def pass_rows(
    buckets: Buckets,
    factors: Factors,
    tables: Tables,
    relation_sums: RelationSums,
    begin: int,
    end: int,
    downward: bool,
    maximise: bool,
) -> None:
    """Work through the strips that start in these rows, which are numbered across all buckets."""
    own, marginals, logs, mass, at, strides = tables
    n_states = own.shape[1]
    strip = Strip(np.empty(n_states * n_states), np.empty(n_states), np.empty(n_states))
    digits = np.empty(len(strides), np.int64)
    low = np.searchsorted(buckets.row_starts, begin + 1) - 1
    high = np.searchsorted(buckets.row_starts, end)
    for turn in range(high - low):
        bucket = int(high - 1 - turn if downward else low + turn)
        origin = buckets.row_starts[bucket]
        width = buckets.scope_starts[bucket + 1] - buckets.scope_starts[bucket]
        parent = buckets.scopes[buckets.scope_starts[bucket]] if width == 1 else -1
        inputs, rows = _lay_out(buckets, factors, tables, bucket, width), n_states if width else 1
        first = rest = (max(begin - origin, 0) + rows - 1) // rows
        for axis in range(width - 2, -1, -1):
            digits[axis], rest = rest % n_states, rest // n_states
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
                step = 1 if digits[axis] < n_states - 1 else 1 - n_states
                digits[axis] += step
                for table in range(inputs):
                    at[table] += step * strides[axis, table]
                if step == 1:
                    break
        if downward:
            _read_relations(buckets, tables, relation_sums, bucket)


@helper
def _add(target: Floats, into: int, source: Floats, start: int, length: int) -> None:
    into, start = max(into, 0), max(start, 0)  # Known not to be negative, the loop vectorises.
    for cell in range(length):
        target[into + cell] += source[start + cell]


@helper
def _gather(tables: Tables, strip: Strip, bucket: int, width: int, inputs: int, rows: int) -> None:
    """Set the cells to the sums of all that enters. What the rows have in common is added once."""
    cells, by_state, n_states = strip.cells, strip.by_state, len(strip.by_state)
    for state in range(n_states):
        by_state[state] = tables.own[bucket, state]
    for table in range(inputs):
        if not tables.strides[width - 1, table]:
            _add(by_state, 0, tables.logs, tables.at[table], n_states)
    for row in range(rows):
        start = max(row * n_states, 0)
        for state in range(n_states):
            cells[start + state] = by_state[state]
    for table in range(inputs):
        if tables.strides[width - 1, table]:
            _add(cells, 0, tables.logs, tables.at[table], rows * n_states)


@helper
def _scatter(tables: Tables, strip: Strip, bucket: int, width: int, inputs: int, rows: int) -> None:
    """Add the cells' probabilities to the node's marginal and to all that entered."""
    cells, by_state, n_states = strip.cells, strip.by_state, len(strip.by_state)
    for state in range(n_states):
        by_state[state] = 0.0
    for row in range(rows):
        _add(by_state, 0, cells, row * n_states, n_states)
    for state in range(n_states):
        tables.marginals[bucket, state] += by_state[state]
    for table in range(inputs):
        if tables.strides[width - 1, table]:
            _add(tables.mass, tables.at[table], cells, 0, rows * n_states)
        else:
            _add(tables.mass, tables.at[table], by_state, 0, n_states)


@helper
def _sum_out(strip: Strip, logs: Floats, top: int, rows: int, maximise: bool) -> None:
    """Write the log of each row's total weight, or of its largest, from entry `top` on."""
    cells, n_states = strip.cells, len(strip.by_state)
    for row in range(rows):
        start, largest = max(row * n_states, 0), -math.inf
        for state in range(n_states):
            largest = cells[start + state] if cells[start + state] > largest else largest
        logs[top + row] = largest
    if not maximise:
        _weigh(strip, logs, top, rows)
        for row in range(rows):
            start, total = max(row * n_states, 0), 0.0
            for state in range(n_states):
                total += cells[start + state]
            strip.by_row[row] = total
        for row in range(rows):
            logs[top + row] += math.log(max(strip.by_row[row], 1.0))


@helper
def _weigh(strip: Strip, logs: Floats, top: int, rows: int) -> None:
    """Turn the cells into weights, relative to their row's entry of `logs`."""
    cells, n_states = strip.cells, len(strip.by_state)
    for row in range(rows):
        start, unit = (
            max(row * n_states, 0),
            logs[top + row] if logs[top + row] > -math.inf else 0.0,
        )
        for state in range(n_states):
            cells[start + state] -= unit
    for cell in range(rows * n_states):
        cells[cell] = exp(cells[cell])


@helper
def _share_out(strip: Strip, logs: Floats, top: int, rows: int, maximise: bool) -> None:
    """Share each row's probability among its cells, or give it all to the best."""
    cells, n_states = strip.cells, len(strip.by_state)
    if not maximise:
        _weigh(strip, logs, top, rows)
    for row in range(rows):
        start, share = max(row * n_states, 0), strip.by_row[row]
        if maximise:
            best = start
            for cell in range(start, start + n_states):
                best = cell if cells[cell] > cells[best] + 1e-9 else best
            for cell in range(start, start + n_states):
                cells[cell] = share if cell == best else 0.0
        else:
            for state in range(n_states):
                cells[start + state] *= share


@helper
def _lay_out(buckets: Buckets, factors: Factors, tables: Tables, bucket: int, width: int) -> int:
    """Point `at` and `strides` to the edge tables and messages that enter; count them."""
    n_states, scope, inputs = tables.own.shape[1], buckets.scope_starts[bucket], 0
    for edge in range(buckets.edge_starts[bucket], buckets.edge_starts[bucket + 1]):
        start = tables.at[inputs] = buckets.row_starts[-1] + inputs * n_states * n_states
        _write_table(factors, buckets.edges[edge, 1], tables, max(start, 0))
        for axis in range(width):
            enters = buckets.scopes[scope + axis] == buckets.edges[edge, 0]
            tables.strides[axis, inputs] = n_states if enters else 0
        inputs += 1
    for place in range(buckets.child_starts[bucket], buckets.child_starts[bucket + 1]):
        child = buckets.children[place]
        tables.at[inputs] = buckets.row_starts[child]
        theirs, stride = buckets.scope_starts[child + 1] - 2, n_states
        for axis in range(width - 1, -1, -1):
            tables.strides[axis, inputs] = 0
            inside = theirs >= buckets.scope_starts[child]
            if inside and buckets.scopes[theirs] == buckets.scopes[scope + axis]:
                tables.strides[axis, inputs] = stride
                theirs, stride = theirs - 1, stride * n_states
        inputs += 1
    return inputs


@helper
def _write_table(factors: Factors, side: int, tables: Tables, start: int) -> None:
    n_states = tables.own.shape[1]
    for cell in range(n_states * n_states):
        tables.logs[start + cell] = tables.mass[start + cell] = 0.0
    for term in range(factors.starts[side >> 1], factors.starts[(side >> 1) + 1]):
        base, scale = factors.bases[factors.basis[term] ^ (side & 1)].flat, factors.scale[term]
        for cell in range(n_states * n_states):
            tables.logs[start + cell] += scale * base[cell]


@helper
def _read_relations(
    buckets: Buckets, tables: Tables, relation_sums: RelationSums, bucket: int
) -> None:
    n_states, first = tables.own.shape[1], buckets.edge_starts[bucket]
    for edge in range(first, buckets.edge_starts[bucket + 1]):
        place = buckets.edges[edge, 2]
        if place >= 0:
            start = max(buckets.row_starts[-1] + (edge - first) * n_states * n_states, 0)
            relations = relation_sums.relations[place & 1].flat
            sums = relation_sums.marginals[place >> 1]
            for cell in range(n_states * n_states):
                sums[relations[cell]] += tables.mass[start + cell]
