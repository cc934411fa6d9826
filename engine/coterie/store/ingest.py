"""Adding files to a study and taking them out, all or nothing.

Every row carries the number of its file, and a file counts once its node is marked ready. Until
then readers wait, and if the writer dies the next command sweeps its rows away.
"""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from coterie.core import near_misses
from coterie.core.dataset import cells
from coterie.core.tables import Kind, Table
from coterie.settings import Settings
from coterie.store import erase
from coterie.store.batches import Sheet, Step, Tally, link_phases
from coterie.store.ingested import Ingested
from coterie.store.layout import (
    DECLINED,
    ROWS,
    UNNAMED_PARTNER,
    File,
    ends_at_person,
    other_property,
    row_properties,
)
from coterie.store.origins import designated
from coterie.store.planning import Entry, Plan, Request
from coterie.store.statements import as_map, statement
from coterie.store.writer import Writer, step, update

log = logging.getLogger("coterie")


def store_tables(
    writer: Writer, tables: Sequence[Table], settings: Settings | None, request: Request
) -> Plan:
    state, people = writer.state(), writer.ingested
    plan = Plan(tables, people, state, request)
    changes = {}
    if settings is not None and settings.to_toml() != state.study.get("settings"):
        changes = {"settings": settings.to_toml(), "inPlace": settings.graph is not None}
    new = dict(enumerate((entry for entry in plan.entries if entry.loading), plan.next_number))
    moves = plan.moves()
    reordered = {move["kind"] for move in moves if "place" in move}
    if not (changes or new or plan.gone or reordered & {"games", "people", "features"}):
        if moves:
            writer.commit(step("move-files", files=moves), update())
        return plan

    loading = {number: entry.loading for number, entry in new.items() if entry.loading}
    files = [_file(number, entry, loading[number], request) for number, entry in new.items()]
    writer.commit(update(pending="ingest"), step("create-files", files=files))
    ids = pl.concat([pl.Series("id", [], pl.String), *(t.people() for t in loading.values())])
    ids = ids.unique().sort()
    known = people.roster(ids if plan.stored else ids.clear())
    roster = _add_people(writer, ids, known, loading)
    for number, table in loading.items():
        _add_rows(writer, number, table, roster)
    if any(map(_gives_names, loading.values())):
        erase.refresh_names(writer, roster["node"])
    _switch(writer, plan.gone, step("move-files", files=moves), update(**changes))
    if reordered & {"people", "features"}:
        erase.refresh_names(writer, people.roster()["node"])
    if loading and len(plan.stored) > len(plan.gone) + sum(bool(e.kept) for e in plan.entries):
        _name_near_misses(people, tables, any_newcomer=len(known) < len(ids))
    return plan


def remove_files(writer: Writer, words: Sequence[str | Path]) -> list[File]:
    """Take out the files that the words name, with whatever only they gave."""
    stored = writer.ingested.files()
    gone = {file["number"]: file for word in words for file in designated(word, stored)}
    _switch(writer, list(gone.values()), update(pending="ingest"))
    return list(gone.values())


def _switch(writer: Writer, gone: Sequence[File], *also: Step) -> None:
    """The one transaction that decides, and then the deleting that it calls for."""
    replaced = [file["number"] for file in gone]
    writer.commit(step("switch-files", replaced=replaced), *also, step("data-changed"))
    erase.sweep(writer)


def _name_near_misses(people: Ingested, tables: Sequence[Table], *, any_newcomer: bool) -> None:
    for what, given in near_misses.names_in(tables).items():
        if what == "people" and not any_newcomer:
            continue
        stored = people.roster()["id"] if what == "people" else people.options()
        for notice in near_misses.across(what, given, stored):
            log.info(notice)


def _file(number: int, entry: Entry, loading: Table, request: Request) -> File:
    return {
        "number": number,
        "place": entry.place or number,
        **request.whereabouts(entry.table),
        "kind": loading.kind,
        "digest": entry.digest,
        "extends": entry.extends or None,
        "rows": len(loading.rows),
        "columns": loading.other_columns,
        "filled": loading.later_filled,
    }


def _gives_names(table: Table) -> bool:
    if table.kind == "features":
        return bool((table.rows["feature"].unique().str.to_lowercase() == "name").any())
    return table.kind == "people" and "name" in map(str.lower, table.other_columns)


def _add_people(
    writer: Writer, ids: pl.Series, known: pl.DataFrame, tables: dict[int, Table]
) -> pl.DataFrame:
    """Create whoever is new, and note the lines that list each person. Gives their roster."""
    lines = [
        table.rows.select(id="person", listedIn=pl.lit(number, pl.Int64), listedAt="line")
        for number, table in tables.items()
        if table.kind == "people"
    ]
    everyone = ids.to_frame()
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

    def steps_of(type_: str, sheet: Sheet, lane: int) -> list[Step]:
        cypher = statement(
            "create-rows",
            type=type_,
            start=sheet.cells["start"],
            end=sheet.cells["end"],
            properties=as_map({"file": "$file"} | sheet.filled("start", "end", "others")),
            others=f"SET r += {sheet.cells['others']}" if others else "",
        )
        return sheet.steps(cypher, lane, file=number)

    tally = Tally(writer.progress, f"Storing {table.name}", len(links))
    parts = {layout.type: links}
    if "chosen" in table.later_filled:
        declined = pl.col("chosen").eq_missing(False)
        parts = {layout.type: links.filter(~declined), DECLINED: links.filter(declined)}
    for type_, part in parts.items():
        for phase in link_phases(part, partial(steps_of, type_)):
            writer.commit_each(phase, tally)
