"""How rows are shared among batches and lanes, and how columns come back."""

import numpy as np
import polars as pl
import pytest

from coterie.store import batches
from coterie.store.batches import Sheet, Step, frame_of, link_phases


@pytest.mark.parametrize("seed", range(12))
def test_every_link_is_sent_once_and_no_two_lanes_meet(seed, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 20)
    rng = np.random.default_rng(seed)
    ends = (rng.integers(1, 200, (2, 1)) * rng.random((2, 300)) ** (1 + seed % 3 * 4)).astype(int)
    links = pl.DataFrame({"start": ends[0], "end": ends[1]})
    links = (links.cast(pl.String) if seed % 2 else links).with_row_index()

    def steps_of(sheet, lane):
        return sheet.steps("", lane)

    sent = []
    for phase in link_phases(links, steps_of):
        nodes = [set(), set()]
        for step in phase:
            rows = links[step.rows["c0"]]
            nodes[step.lane].update(rows["start"], rows["end"])
            sent += rows["index"].to_list()
        assert not nodes[0] & nodes[1]
    assert sorted(sent) == list(range(300))


@pytest.mark.parametrize("rows", [0, 1, 20, 21, 41, 100])
def test_batches_hold_every_row_in_order_and_load_the_lanes_evenly(rows, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 20)
    steps: list[Step] = Sheet(pl.DataFrame({"n": range(rows)})).steps("")
    assert [n for step in steps for n in step.rows["c0"]] == list(range(rows))
    assert all(step.values["n"] == len(step.rows) <= 20 for step in steps)
    loads = [sum(len(step.rows) for step in steps if step.lane == lane) for lane in (0, 1)]
    assert rows <= 20 or abs(loads[0] - loads[1]) <= len(steps)


@pytest.mark.parametrize(
    "lists",
    [[], [None], [[], []], [[1.0, 2.0], [3.0, 4.0]], [None, [1.0], None, [2.0]], [[1.0], [], None]],
)
def test_lists_come_back_as_they_were(lists):
    frame = frame_of([lists], {"chances": pl.List(pl.Float64)})
    assert frame.schema == {"chances": pl.List(pl.Float64)}
    assert frame["chances"].to_list() == lists
