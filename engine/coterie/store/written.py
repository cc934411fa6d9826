"""Reading back what a run wrote."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.store.batches import frame_of, read_paged
from coterie.store.manifest import Manifest, dtypes
from coterie.store.population import Population
from coterie.store.schema import index_hint
from coterie.store.statements import as_columns, quoted, statement


@dataclass(frozen=True)
class End:
    """Fragments of Cypher for one end of a result's relationship: a person, or a named node."""

    people: Population
    label: str
    variable: str

    @property
    def is_person(self) -> bool:
        return self.label == "Person"

    @property
    def labels(self) -> str:
        return self.people.labels if self.is_person else f"Coterie:{quoted(self.label)}"

    @property
    def hint(self) -> str:
        """People need none, as they are found by internal id."""
        return "" if self.is_person else index_hint(self.variable, self.label)

    @property
    def key(self) -> str:
        return self.people.id(self.variable) if self.is_person else f"{self.variable}.name"

    def is_named(self, key: str) -> str:
        if self.is_person:
            return self.people.is_still(self.variable, key)
        return f"{self.variable}.study = $study AND {self.key} = {key}"


@dataclass(frozen=True)
class Written:
    """One model's results in the graph. Reads of everyone are kept, as a rerun needs them twice."""

    population: Population
    model: str
    manifest: Manifest
    _columns: dict[str, pl.Series] = field(default_factory=dict, init=False)
    _expected: list[str] = field(default_factory=list, init=False)

    def people(self, roster: pl.DataFrame, properties: Sequence[str]) -> pl.DataFrame:
        """`id` and the properties, in the order of the roster."""
        people = self.population
        kinds = dtypes(self.manifest.people)
        cypher = statement(
            "read-people",
            id=people.id("r"),
            properties=as_columns(map(people.property_for, properties)),
        )
        found = read_paged(
            people.database,
            cypher,
            {"id": pl.String} | {name: kinds[name] for name in properties},
            roster["node"].alias("nodes"),
            {},
            progress=people.progress,
            stage="Reading results",
        )
        return roster.select("id").join(found, on="id", how="left", maintain_order="left")

    def expect_all(self) -> None:
        """Have the first read of everyone take all their results, as each pass has a price."""
        self._expected.extend(self.manifest.people)

    def everyone(self, properties: Sequence[str]) -> pl.DataFrame:
        wanted = dict.fromkeys([*properties, *self._expected])
        missing = [name for name in wanted if name not in self._columns]
        if missing or not self._columns:
            self._columns.update(self.people(self.population.roster(), missing).to_dict())
        return pl.DataFrame(self._columns[name] for name in ("id", *properties))

    def nodes(self, label: str) -> pl.DataFrame:
        kinds, people = dtypes(self.manifest.nodes[label]), self.population
        cypher = statement("read-nodes", label=quoted(label), properties=as_columns(kinds))
        record = people.database.read(cypher, study=people.study, model=self.model)[0]
        return frame_of(record, {"name": pl.String} | kinds)

    def links(self, type_: str, roster: pl.DataFrame | None = None) -> pl.DataFrame:
        """`start`, `end`, the internal id as `link`, and the properties."""
        people, kinds = self.population, dtypes(self.manifest.links[type_])
        start, end = ends_of(people, self.manifest.ends[type_])
        schema = {"start": pl.String, "end": pl.String, "link": pl.Int64} | kinds
        values = {"study": people.study}

        def cypher(anchor: str) -> str:
            return statement(
                "read-links",
                anchor=anchor,
                type=quoted(type_),
                start_labels=start.labels,
                end_labels=end.labels,
                ours=people.wrote("r"),
                start=start.key,
                end=end.key,
                properties=as_columns(kinds),
            )

        anchors = [each for each in (start, end) if each.is_person]
        if roster is None and not start.is_person:
            query = cypher(statement("from-named", labels=start.labels, hint=start.hint))
            return frame_of(people.database.read(query, **values)[0], schema)
        if roster is None:
            roster, anchors = people.roster(), [start]
        parts = [
            read_paged(
                people.database,
                cypher(statement("from-people", node=anchor.variable)),
                schema,
                roster["node"].alias("nodes"),
                values,
                progress=people.progress,
                stage="Reading results",
            )
            for anchor in anchors
        ]
        return parts[0] if len(parts) == 1 else pl.concat(parts).unique("link")

    def array_parts(self) -> list[str]:
        """The name of each array, once for each of the parts in which it is kept."""
        people = self.population
        parts = people.database.read(statement("array-parts"), study=people.study, model=self.model)
        return [part["name"] for part in parts]

    def array(self, name: str) -> NDArray[Any]:
        people = self.population
        parts = people.database.read(
            statement("read-array"), study=people.study, model=self.model, name=name
        )
        if not parts:
            raise KeyError(name)
        array: NDArray[Any] = np.load(io.BytesIO(b"".join(part["bytes"] for part in parts)))
        return array


def ends_of(people: Population, labels: Sequence[str]) -> tuple[End, End]:
    return End(people, labels[0], "a"), End(people, labels[1], "b")
