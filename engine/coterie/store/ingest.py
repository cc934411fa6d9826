"""Adding files to a study, all or nothing.

Every row carries the number of its file, and a file counts once its node is marked ready. Until
then readers wait, and if the writer dies the next command sweeps its rows away.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from coterie.core.dataset import cells
from coterie.core.errors import InputError
from coterie.core.tables import Kind, Table
from coterie.settings import Settings
from coterie.store import erase
from coterie.store.batches import Sheet, Step, Tally, link_phases
from coterie.store.forgotten import without_forgotten
from coterie.store.ingested import Ingested
from coterie.store.layout import (
    ROWS,
    UNNAMED_PARTNER,
    File,
    ends_at_person,
    other_property,
    row_properties,
)
from coterie.store.statements import as_map, statement
from coterie.store.writer import Writer, step, update

IfChanged = Literal["refuse", "replace", "append"]


@dataclass(frozen=True)
class Plan:
    """What an ingest will do with one table."""

    table: Table
    digest: str
    action: Literal["added", "appended", "replaced", "unchanged"]
    replaces: Sequence[File] = ()
    is_new: bool = True


def plan(tables: Sequence[Table], stored: Sequence[File], if_changed: IfChanged) -> list[Plan]:
    digests = [table.digest() for table in tables]
    plans: list[Plan] = []
    for table, digest in zip(tables, digests, strict=True):
        namesakes = [f for f in stored if (f["name"], f["kind"]) == (table.name, table.kind)]
        known = any(file["digest"] == digest for file in namesakes)
        # Files of one name from several folders are told apart by their path, where it matches.
        versions = [f for f in namesakes if f.get("path") == table.path]
        versions = versions or ([] if known else namesakes)
        outdated = [file for file in versions if file["digest"] not in digests]
        is_new = digest not in [f["digest"] for f in stored] + [p.digest for p in plans]
        if outdated and if_changed == "replace":
            plans.append(Plan(table, digest, "replaced", outdated, is_new))
        elif outdated and not known and if_changed == "refuse":
            raise InputError(
                f"{table.name} has changed since it was ingested. Say --replace to put it in "
                "place of the old rows, or --append to keep them too."
            )
        elif is_new:
            plans.append(Plan(table, digest, "appended" if outdated else "added"))
        else:
            plans.append(Plan(table, digest, "unchanged", is_new=False))
    return plans


def store_tables(
    writer: Writer, tables: Sequence[Table], settings: Settings | None, if_changed: IfChanged
) -> list[Plan]:
    state, people = writer.state(), Ingested(writer.database, writer.study, writer.progress)
    stored = people.files()
    plans = plan(tables, stored, if_changed)
    changes = {}
    if settings is not None and settings.to_toml() != state.study.get("settings"):
        changes = {"settings": settings.to_toml(), "inPlace": settings.graph is not None}
    if not changes and all(each.action == "unchanged" for each in plans):
        return plans

    first = max((file["number"] for file in stored), default=0) + 1
    new = dict(enumerate((each for each in plans if each.is_new), first))
    loading = {number: without_forgotten(each.table, state) for number, each in new.items()}
    files = [_file(number, each, loading[number]) for number, each in new.items()]
    writer.commit(update(pending="ingest"), step("create-files", files=files))
    roster = _add_people(writer, people, loading, any_yet=bool(stored))
    for number, table in loading.items():
        _add_rows(writer, number, table, roster)
    if any(map(_gives_names, loading.values())):
        erase.refresh_names(writer, roster["node"])
    replaced = [file["number"] for each in plans for file in each.replaces]
    writer.commit(step("switch-files", replaced=replaced), update(**changes), step("data-changed"))
    erase.sweep(writer)
    return plans


def _file(number: int, planned: Plan, table: Table) -> File:
    return {
        "number": number,
        # A replacement keeps its forerunner's place, which orders games that have no time.
        "place": min((file["place"] for file in planned.replaces), default=number),
        "name": table.name,
        "path": table.path,
        "kind": table.kind,
        "digest": planned.digest,
        "rows": len(table.rows),
        "columns": table.other_columns,
        "filled": table.later_filled,
    }


def _gives_names(table: Table) -> bool:
    if table.kind == "features":
        return bool((table.rows["feature"].unique().str.to_lowercase() == "name").any())
    return table.kind == "people" and "name" in map(str.lower, table.other_columns)


def _add_people(
    writer: Writer, people: Ingested, tables: dict[int, Table], *, any_yet: bool
) -> pl.DataFrame:
    """Create whoever is new, and note the lines that list each person. Gives their roster."""
    ids = pl.concat([pl.Series("id", [], pl.String), *(t.people() for t in tables.values())])
    ids = ids.unique().sort()
    lines = [
        table.rows.select(id="person", listedIn=pl.lit(number, pl.Int64), listedAt="line")
        for number, table in tables.items()
        if table.kind == "people"
    ]
    everyone = ids.to_frame()
    known = people.roster(ids if any_yet else ids.clear())
    if lines:
        listed = pl.concat(lines).group_by("id").agg("listedIn", "listedAt")
        everyone = everyone.join(listed, on="id", how="left", maintain_order="left")
        sheet = Sheet(known.join(listed, on="id").drop("id"))
        writer.commit_each(sheet.steps(statement("list-people", **sheet.cells)))
    new = everyone.join(known, on="id", how="anti", maintain_order="left")
    sheet = Sheet(new)
    properties = as_map(sheet.filled() | {"name": sheet.cells["id"]})
    steps = sheet.steps(statement("create-people", properties=properties))
    nodes = _made_nodes(writer, steps, Tally(writer.progress, "Storing people", len(new)))
    return pl.concat([known, new.select("id", node=nodes)])


def _made_nodes(writer: Writer, steps: Sequence[Step], tally: Tally) -> pl.Series:
    """The internal ids of the nodes that the steps make, one for each of their rows."""
    batches = [
        pl.DataFrame(dict(rows[0])).sort("row")["node"] for rows in writer.commit_each(steps, tally)
    ]
    return pl.concat([pl.Series("node", [], pl.Int64), *batches])


def _named_ends(writer: Writer, kind: Kind, rows: pl.DataFrame) -> pl.Series:
    """For each row, the node of its option, feature, type or attribute value."""
    names = rows.select(
        name=ROWS[kind].end, variable="variable" if kind == "beliefs" else pl.lit("")
    )
    distinct = names.unique(maintain_order=True)
    parts = [(ROWS[kind].end_labels[0], distinct, ["name"])]
    if kind == "beliefs":
        is_type = pl.col("variable").str.to_lowercase() == "type"
        parts = [
            ("Type", distinct.filter(is_type), ["name"]),
            ("Attribute", distinct.filter(~is_type), ["variable", "name"]),
        ]
    found = [part.with_columns(_merged(writer, label, part[keys])) for label, part, keys in parts]
    return names.join(pl.concat(found), on=names.columns, how="left", maintain_order="left")["node"]


def _merged(writer: Writer, label: str, keys: pl.DataFrame) -> pl.Series:
    sheet = Sheet(keys)
    steps = sheet.steps(statement("merge-named", label=label, properties=as_map(sheet.cells)), 0)
    return _made_nodes(writer, steps, Tally(writer.progress, "Storing names", len(keys)))


def _add_rows(writer: Writer, number: int, table: Table, roster: pl.DataFrame) -> None:
    kind, rows, others = table.kind, table.rows, table.other_columns
    if kind == "people":
        kind, rows, others = "features", cells(table), []
    layout, numbered = ROWS[kind], pl.Enum(roster["id"])

    def nodes_of(column: str) -> pl.Series:
        return roster["node"].gather(rows[column].cast(numbered).to_physical())

    ends = nodes_of(layout.end) if ends_at_person(kind) else _named_ends(writer, kind, rows)
    if ends.null_count():
        nobody = _merged(writer, "UnnamedPartner", pl.DataFrame({"name": [UNNAMED_PARTNER]}))
        ends = ends.fill_null(nobody[0])
    links = rows.select(
        "line",
        **{name: column for column, name in row_properties(kind).items()},
        start=nodes_of(layout.start),
        end=ends,
    )
    if others:
        # As a map, so that the user's column names never become part of a statement.
        links = links.with_columns(
            others=rows.select(pl.col(c).alias(other_property(c)) for c in others).to_struct()
        )

    def steps_of(sheet: Sheet, lane: int) -> list[Step]:
        cypher = statement(
            "create-rows",
            type=layout.type,
            start=sheet.cells["start"],
            end=sheet.cells["end"],
            properties=as_map({"file": "$file"} | sheet.filled("start", "end", "others")),
            others=f"SET r += {sheet.cells['others']}" if others else "",
        )
        return sheet.steps(cypher, lane, file=number)

    tally = Tally(writer.progress, f"Storing {table.name}", len(links))
    for phase in link_phases(links, steps_of):
        writer.commit_each(phase, tally)
