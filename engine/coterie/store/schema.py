"""Coterie's constraints, and whether someone else in the database uses its labels."""

import re
from functools import cache
from typing import NamedTuple

from coterie.store.database import Database
from coterie.store.statements import CYPHER, statement


class _Constraint(NamedTuple):
    cypher: str
    name: str
    label: str
    properties: str


@cache
def _constraints() -> list[_Constraint]:
    pattern = r"^(CREATE CONSTRAINT (\w+) .*\(n:(\w+)\) REQUIRE \((.*)\) IS UNIQUE);$"
    text = (CYPHER / "schema.cypher").read_text("utf-8")
    return [_Constraint(*found) for found in re.findall(pattern, text, flags=re.MULTILINE)]


def labels() -> list[str]:
    return [constraint.label for constraint in _constraints()]


def index_hint(variable: str, label: str) -> str:
    """Tells a MATCH that names all of the label's keys to seek its index, if it has one.

    Neo4j counts an index only every few seconds. One that was empty then, as on a first ingest,
    seems free to scan, and would be scanned whole for each row of a batch.
    """
    for constraint in _constraints():
        if constraint.label == label:
            keys = constraint.properties.replace("n.", "")
            return statement("seek", variable=variable, label=label, keys=keys)
    return ""


def foreign_labels(database: Database) -> list[str]:
    """Those of Coterie's labels that someone else's nodes or constraints use."""
    ours = labels()
    probes = (statement("foreign-label", label=name, place=str(i)) for i, name in enumerate(ours))
    used = {ours[row["place"]] for row in database.read("\nUNION ALL\n".join(probes))}
    used.update(database.read(statement("foreign-constraints"))[0]["labels"])
    return [label for label in ours if label in used]


def ensure(database: Database) -> None:
    present = _present(database)
    if not (missing := [c for c in _constraints() if c.name not in present]):
        return
    foreign = foreign_labels(database)
    database.write(
        *(
            (statement("plain-index", **c._asdict()) if c.label in foreign else c.cypher, {})
            for c in missing
        )
    )
    made = _present(database) & {constraint.name for constraint in missing}
    database.read(statement("await-indexes"), names=sorted(made))


def remove_if_unused(database: Database) -> None:
    if not database.read(statement("any-study")):
        for kind in ("drop-constraint", "drop-index"):
            database.write(*((statement(kind, name=c.name), {}) for c in _constraints()))


def _present(database: Database) -> set[str]:
    return set(database.read(statement("indexes"))[0]["names"])
