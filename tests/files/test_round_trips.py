"""Through a real study and out again."""

import polars as pl
import pytest
from files.names import FORMULAS, ORDINARY

import coterie
from coterie.core.dataset import ROW_KINDS


@pytest.fixture
def copy(study):
    copy = coterie.Study(f"{study.name}-copy")
    yield copy
    copy.drop()


def test_exported_inputs_make_the_same_study(study, copy, folder):
    names = FORMULAS + ORDINARY
    ring = {"source": names, "target": names[1:] + names[:1]}
    study.ingest(
        folder.save("lab.csv", "person;move;partner move;partner;arm\nb;D;C;a;=x\nb;C;C;c;\n"),
        folder.save("a first.csv", "person,move,partner_move,time\nc,C,D,14 Mar 2026\nb,D,D,\n"),
        folder.save("class.csv", "id;height;friend1\na;1,75;b\nb;;\nalone;1,125;nobody\n"),
        people=pl.DataFrame({"person": names, "=hat": names[::-1]}),
        features=pl.DataFrame({"person": "a", "feature": ["@tag", "size"], "value": [None, "-1"]}),
        beliefs=pl.DataFrame(
            {"person": names[:2], "variable": "type", "value": "-x", "weight": [None, 1 / 3]}
        ),
        relations=pl.DataFrame({**ring, "relation": "=same", "weight": 1.5}),
        ties=pl.DataFrame({**ring, "kind": "+pays", "weight": 1e-12, "note": names}),
        choices=pl.DataFrame({"person": "a", "option": names, "reward": True, "count": 2}),
        settings={
            "types": {
                "names": ["-x", "y"],
                "relations": [["=same", "other"], ["other", "=same"]],
                "ties": {"+pays": [[2, 1], [1, 2]], "friend": [[2, 1], [1, 2]]},
            }
        },
    )
    study.export_inputs(folder.path / "out")
    copy.ingest(folder.path / "out")

    before, after = study.dataset(), copy.dataset()
    assert before.ids.to_list() == after.ids.to_list() == sorted([*names, "a", "b", "c", "alone"])
    assert before.games.rows() == after.games.rows()
    for kind in ROW_KINDS:
        first, second = (getattr(data, kind).sort(pl.all()) for data in (before, after))
        assert len(first)
        assert first.equals(second), kind
    assert copy.inputs()[1] == study.inputs()[1]
