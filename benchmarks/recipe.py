"""The usual way to move data in and out of Neo4j, as its manual gives it.

Batches of 10,000 dicts go through UNWIND, nodes are matched by a unique key, everything is
written with MERGE, and reading takes a record for each row.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import neo4j
import numpy as np

from coterie.server import locate

_BATCH = 10_000


class Recipe:
    """Its people have a label of their own, so that several can share a server."""

    def __init__(self, label: str) -> None:
        server = locate()
        self._label = label
        self._driver = neo4j.GraphDatabase.driver(
            server.uri, auth=(server.username, str(server.password))
        )
        self._run(f"CREATE CONSTRAINT FOR (p:{label}) REQUIRE p.id IS UNIQUE")

    def _run(self, cypher: str, **values: Any) -> list[neo4j.Record]:
        return self._driver.execute_query(cypher, values, database_="neo4j").records

    def _unwind(self, cypher: str, rows: Sequence[dict[str, Any]]) -> None:
        for first in range(0, len(rows), _BATCH):
            self._run(f"UNWIND $rows AS row {cypher}", rows=rows[first : first + _BATCH])

    def ingest(self, folder: Path) -> None:
        label, beliefs = self._label, _rows(folder / "beliefs.csv")
        links = _rows(next(p for p in folder.glob("*.csv") if p.name != "beliefs.csv"))
        ids = {row[end] for row in links for end in ("source", "target")}
        self._unwind(f"MERGE (:{label} {{id: row.id}})", [{"id": id} for id in ids])
        self._unwind(
            f"MERGE (p:{label} {{id: row.person}}) "
            "SET p.believed = row.value, p.weight = toFloat(row.weight)",
            beliefs,
        )
        self._unwind(
            f"MATCH (a:{label} {{id: row.source}}) MATCH (b:{label} {{id: row.target}}) "
            "MERGE (a)-[r:LINKED]->(b) "
            "SET r.relation = row.relation, r.weight = toFloat(row.weight)",
            links,
        )

    def extract(self) -> tuple[list[neo4j.Record], list[neo4j.Record]]:
        """People with their beliefs, and links."""
        return (
            self._run(f"MATCH (p:{self._label}) RETURN p.id, p.believed, p.weight"),
            self._run(f"MATCH (a:{self._label})-[r]->(b) RETURN a.id, b.id, r.relation, r.weight"),
        )

    def write(self, ids: Sequence[str], names: Sequence[str], marginals: np.ndarray) -> None:
        rows = [
            {"id": id, "type": names[row.index(max(row))], "best": max(row), "all": row}
            for id, row in zip(ids, marginals.tolist(), strict=True)
        ]
        self._unwind(
            f"MATCH (p:{self._label} {{id: row.id}}) "
            "SET p.type = row.type, p.typeProbability = row.best, p.typeProbabilities = row.all",
            rows,
        )

    def close(self) -> None:
        self._driver.close()


def _rows(path: Path) -> list[dict[str, Any]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
