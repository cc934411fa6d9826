"""The steps that turn one run's results into the next one's, touching only what differs."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.findings import Findings, Links
from coterie.store.batches import Sheet, Step, link_phases
from coterie.store.erase import MOST_ARRAY_PARTS, MOST_DELETED
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.shades import shade
from coterie.store.statements import as_assignments, as_map, quoted, statement
from coterie.store.writer import step
from coterie.store.written import End, Written, ends_of

_ARRAY_PART_BYTES = 2_000_000


@dataclass(frozen=True)
class Rewrite:
    """From what `old` holds to `findings`. Before a model's first run, its manifest is empty."""

    old: Written
    findings: Findings
    roster: pl.DataFrame

    @property
    def _people(self) -> Population:
        return self.old.population

    def phases(self) -> Iterator[Sequence[Step]]:
        new, old = Manifest.of(self.findings), self.old.manifest
        for label in dict.fromkeys([*new.nodes, *old.nodes]):
            yield self._set_nodes(label)
        yield self._set_people(new)
        if not self._people.marks:
            yield shade(self.findings)
        for type_ in old.links:
            if old.ends[type_] != new.ends.get(type_):
                yield from self._change_links(type_, self.old.links(type_)["start", "end", "link"])
        for type_, links in self.findings.links.items():
            yield from self._set_links(type_, links, new)
        unused = (statement("delete-unused", label=quoted(label)) for label in old.labels)
        yield [Step(cypher, {"most": MOST_DELETED}) for cypher in unused]
        yield [*self._delete_arrays(), *store_arrays(self.old.model, self.findings.arrays)]

    def _set_nodes(self, label: str) -> list[Step]:
        """A node that the run no longer has loses its properties, and is deleted once unused."""
        rows = self.findings.nodes.get(label, pl.DataFrame(schema={"name": pl.String}))
        rows = rows.with_columns(model=pl.lit(self.old.model), place=pl.int_range(pl.len()))
        if label in self.old.manifest.nodes:
            gone = self.old.nodes(label).select("name").join(rows, on="name", how="anti")
            rows = pl.concat([rows, gone], how="diagonal")
        sheet = Sheet(rows)
        cells = dict.fromkeys(self.old.manifest.nodes.get(label, ()), "null") | sheet.cells
        name = cells.pop("name")
        cypher = statement(
            "set-nodes", label=quoted(label), name=name, assignments=as_assignments("n", cells)
        )
        return sheet.steps(cypher, 0)

    def _set_people(self, new: Manifest) -> list[Step]:
        rows, old = self.findings.people, self.old.manifest.people
        if old != new.people:
            dropped = (pl.lit(None).alias(name) for name in old if name not in new.people)
            return set_people(self._people, rows.with_columns(dropped), self.roster)
        before, working = self.old.everyone(list(old)), self.findings.working
        before = rows.select("id").join(before, on="id", how="left", maintain_order="left")
        moved = differs(rows.drop("id", *working), before, self.findings.tolerance)
        stirred = rows.select("id", *working).filter(~moved & differs(rows.select(working), before))
        parts = rows.filter(moved), stirred
        return [each for part in parts for each in set_people(self._people, part, self.roster)]

    def _set_links(self, type_: str, links: Links, new: Manifest) -> Iterator[list[Step]]:
        rows = links.rows.with_columns(pl.col("start", "end").cast(pl.String))
        old = self.old.manifest
        if old.ends.get(type_) == new.ends[type_]:
            # A pair may have several links; the nth of the old becomes the nth of the new.
            nth = pl.int_range(pl.len()).over("start", "end").alias("#")
            keys = ["start", "end", "#"]
            rows, before = rows.with_columns(nth), self.old.links(type_).sort("link")
            before = before.with_columns(nth)
            gone = before.join(rows, on=keys, how="anti")
            yield from self._change_links(type_, gone["start", "end", "link"])
            kept = rows.join(before[[*keys, "link"]], on=keys)
            if old.links[type_] == new.links[type_]:
                before = kept.select("link").join(before, on="link", maintain_order="left")
                changed = differs(kept.drop(*keys, "link"), before, self.findings.tolerance)
                kept = kept.filter(changed)
            dropped = (pl.lit(None).alias(p) for p in old.links[type_] if p not in new.links[type_])
            yield from self._change_links(type_, kept.drop("#").with_columns(dropped), delete=False)
            rows = rows.join(before, on=keys, how="anti").drop("#")
        yield from self._create_links(type_, rows, ends_of(self._people, new.ends[type_]))

    def _change_links(
        self, type_: str, rows: pl.DataFrame, *, delete: bool = True
    ) -> Iterator[list[Step]]:
        start, end = ends_of(self._people, self.old.manifest.ends[type_])

        def steps_of(sheet: Sheet, lane: int) -> list[Step]:
            cells = dict(sheet.cells)
            link = cells.pop("link")
            ends = f"{start.is_named(cells.pop('start'))} AND {end.is_named(cells.pop('end'))}"
            change = "DELETE r" if delete else f"SET {as_assignments('r', cells)}"
            cypher = statement(
                "change-links", type=quoted(type_), link=link, ends=ends, change=change
            )
            return sheet.steps(cypher, lane)

        return link_phases(rows, steps_of)

    def _create_links(
        self, type_: str, rows: pl.DataFrame, ends: tuple[End, End]
    ) -> Iterator[list[Step]]:
        sides = dict(zip(("start", "end"), ends, strict=True))
        for side, end in sides.items():
            if end.is_person:
                nodes = self.roster.rename({"id": side, "node": f"#{side}"})
                rows = rows.join(nodes, on=side, maintain_order="left")
            else:
                names = Sheet(rows.select(pl.col(side).unique()))
                cypher = statement("merge-ends", label=quoted(end.label), name=names.cells[side])
                yield names.steps(cypher, 0)

        def steps_of(sheet: Sheet, lane: int) -> list[Step]:
            slots = {}
            for side, end in sides.items():
                seek = (
                    f"id({end.variable}) = {sheet.cells[f'#{side}']} AND " if end.is_person else ""
                )
                slots[side] = seek + end.is_named(sheet.cells[side])
                slots[f"{side}_labels"] = end.labels
                slots[f"{side}_hint"] = end.hint
            properties = sheet.filled("start", "end", "#start", "#end") | self._people.marks
            cypher = statement(
                "create-links", type=quoted(type_), properties=as_map(properties), **slots
            )
            return sheet.steps(cypher, lane)

        yield from link_phases(rows, steps_of)

    def _delete_arrays(self) -> list[Step]:
        batch = step("delete-arrays", model=self.old.model, most=MOST_ARRAY_PARTS)
        return [batch for _ in self.old.array_parts()[::MOST_ARRAY_PARTS]]


def store_arrays(model: str, arrays: Mapping[str, NDArray[Any]]) -> list[Step]:
    schema = {"name": pl.String, "part": pl.Int64, "bytes": pl.Binary}
    sheet = Sheet(pl.DataFrame(list(_parts(arrays)), schema, orient="row"))
    return sheet.steps(statement("create-array", properties=as_map(sheet.cells)), 0, model=model)


def set_people(people: Population, rows: pl.DataFrame, roster: pl.DataFrame) -> list[Step]:
    """Steps that give each person in `rows` its other columns as result properties."""
    properties = [name for name in rows.columns if name != "id"]
    if not properties:
        return []
    sheet = Sheet(rows.join(roster.rename({"node": "#node"}), on="id").sort("#node"))
    cells = {people.property_for(name): sheet.cells[name] for name in properties} | people.marks
    cypher = statement(
        "set-people",
        labels=people.labels,
        seek=f"id(p) = {sheet.cells['#node']} AND {people.is_still('p', sheet.cells['id'])}",
        assignments=as_assignments("p", cells),
    )
    return sheet.steps(cypher)


def differs(new: pl.DataFrame, old: pl.DataFrame, tolerance: float = 0) -> pl.Series:
    """For each row, whether any of the new columns is further than the tolerance from the old."""
    changed = pl.repeat(False, len(old), eager=True)
    for column in new.iter_columns():
        before = old[column.name]
        after = column.cast(before.dtype)
        unequal = after.ne_missing(before)
        if before.dtype == pl.Float64:
            unequal &= ~((after - before).abs() <= tolerance).fill_null(False)
        elif before.dtype == pl.List(pl.Float64) and tolerance:
            lengths = after.list.len()
            alike = ((lengths == before.list.len()) & (lengths > 0)).fill_null(False) & unequal
            one, other = (lists.filter(alike).explode().to_numpy() for lists in (after, before))
            firsts = (lengths.filter(alike).cum_sum() - lengths.filter(alike)).to_numpy()
            far = ~np.isclose(one, other, rtol=0, atol=tolerance, equal_nan=True)
            unequal.scatter(alike.arg_true(), np.logical_or.reduceat(far, firsts))
        changed |= unequal
    return changed


def _parts(arrays: Mapping[str, NDArray[Any]]) -> Iterator[tuple[str, int, bytes]]:
    for name, array in arrays.items():
        packed = io.BytesIO()
        np.save(packed, array, allow_pickle=False)
        content = packed.getvalue()
        for part, first in enumerate(range(0, len(content), _ARRAY_PART_BYTES)):
            yield name, part, content[first : first + _ARRAY_PART_BYTES]
