"""A study stored in a released format opens whole. The files in formats/ are never edited.

Each holds every node and relationship of a small study with a run of each model, and the answers
that the release gave. Running this file with a study's name prints one, to be packed with xz.
"""

import base64
import json
import lzma
import sys
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coterie
from coterie.store import schema
from coterie.store.statements import quoted
from coterie.store.values import plain


def answers(study):
    tables = ["types", "relations", "assignment", "memberships", "tastes", "group-count"]
    return {
        **{name: study.export(name) for name in (*tables, "profiles", "cooperation")},
        "together": study.export("together", pairs=[("ann", "bob")]),
        "choice": study.predict("choices", pl.DataFrame({"person": ["ann"], "option": "tea"})),
        **{f"input {table.name}": table.rows for table in study.inputs()[0]},
    }


def encoded(value):
    if isinstance(value, datetime):
        return {"moment": value.isoformat()}
    return {"bytes": base64.b64encode(value).decode()}


def decoded(value):
    if value.keys() == {"moment"}:
        return datetime.fromisoformat(value["moment"])
    return base64.b64decode(value["bytes"]) if value.keys() == {"bytes"} else value


def saved(study):
    database = study._store().database

    def rows(cypher):
        return [plain(list(row)) for row in database.read(cypher, study=study.name)]

    return {
        "nodes": rows("MATCH (n:Coterie {study: $study}) RETURN id(n), labels(n), n"),
        "links": rows("MATCH (a:Coterie {study: $study})-[r]->(b) RETURN id(a), id(b), type(r), r"),
        "answers": {name: frame.to_dict(as_series=False) for name, frame in answers(study).items()},
    }


def restore(study, graph):
    database = study._store().database
    schema.ensure(database)
    places = {}
    for old, labels, properties in graph["nodes"]:
        cypher = f"CREATE (n:{':'.join(map(quoted, sorted(labels)))} $properties) RETURN id(n)"
        values = {"properties": properties | {"study": study.name}}
        places[old] = database.write((cypher, values))[0][0]
    linking = "MATCH (a), (b) WHERE id(a) = $a AND id(b) = $b CREATE (a)-[:{} $properties]->(b)"
    database.write(
        *(
            (linking.format(quoted(type_)), {"a": places[a], "b": places[b], "properties": values})
            for a, b, type_, values in graph["links"]
        )
    )


@pytest.mark.parametrize("name", ["1.json.xz"])
def test_a_released_format_opens_whole(study, name):
    text = lzma.decompress((Path(__file__).parent / "formats" / name).read_bytes())
    graph = json.loads(text, object_hook=decoded)
    restore(study, graph)
    found = answers(study)
    for table, expected in graph["answers"].items():
        frame = found[table].select(list(expected))
        assert_frame_equal(frame, pl.DataFrame(expected, frame.schema), check_row_order=False)
    study.infer("types", joint=True)
    assert_frame_equal(study.export("types"), found["types"])
    study.ingest(ties=pl.DataFrame({"source": ["ann"], "target": ["gone"]}), append=True)
    assert "gone" not in study.dataset().ids


if __name__ == "__main__":
    print(json.dumps(saved(coterie.Study(sys.argv[1])), default=encoded))
