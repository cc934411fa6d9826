"""Deleting what Coterie made. Each function can be run again after a kill."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from coterie.store import schema
from coterie.store.batches import LANES, Sheet, Step, Tally, link_phases, pages, read_paged
from coterie.store.layout import NAMED_LABELS, ROW_TYPES, ROWS, SHADES, row_types
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.shades import unshade
from coterie.store.statements import any_of, quoted, statement
from coterie.store.writer import Writer, step, update

log = logging.getLogger("coterie")

_BOOKKEEPING = ["HAS_FILE", "HAS_RUN"]
MOST_DELETED = 20_000
"""Nodes or relationships in one transaction."""
MOST_ARRAY_PARTS = 8


def sweep(writer: Writer) -> None:
    """End an ingest: remove the files that are not ready, and whatever only they named."""
    people = writer.ingested
    if dead := [file for file in people.files() if file["status"] != "ready"]:
        numbers = [file["number"] for file in dead]
        kinds = {file["kind"] for file in dead}
        types = {
            type_ for kind in kinds for type_ in row_types(kind if kind in ROWS else "features")
        }
        nodes = people.roster()["node"]
        _delete_rows(writer, nodes, sorted(types), which="r.file IN $files", files=numbers)
        if "people" in kinds:
            _for_pages(writer, statement("unlist-people"), nodes, files=numbers)
        if kinds & {"people", "features"}:
            refresh_names(writer, nodes)
        unnamed = statement("unnamed-people", types=any_of(ROW_TYPES))
        orphans = read_paged(writer.database, unnamed, {"node": pl.Int64}, nodes.alias("nodes"), {})
        if len(orphans):
            writer.commit(update(lostSomeone=True))
        delete_nodes(writer, orphans["node"])
        delete_unused_names(writer)
        delete_nodes(writer, _nodes(writer, "dead-files", files=numbers))
    writer.commit(update(pending=None))


def refresh_names(writer: Writer, nodes: pl.Series) -> None:
    _for_pages(writer, statement("name-people"), nodes)


def until_done(writer: Writer, batch: Step, most: int | None = None) -> None:
    """Repeat a statement that does at most `$most` things, and counts them, until it runs out."""
    most = most or MOST_DELETED
    batch = replace(batch, values={**batch.values, "most": most})
    while writer.commit(batch)[0]["done"] == most:
        pass


def delete_unused_names(writer: Writer, labels: Iterable[str] = NAMED_LABELS) -> None:
    for label in labels:
        until_done(writer, Step(statement("delete-unused", label=quoted(label))))


def withdraw(writer: Writer, people: Population, model: str, manifest: Manifest) -> None:
    """Remove all results of the kinds that a run wrote."""
    everyone = people.marked()
    named = {label: _labelled(writer, label) for label in manifest.labels}
    for type_, (start, _) in manifest.ends.items():
        delete_links(writer, people, named.get(start, everyone), [type_], direction=">")
    clear(writer, everyone, map(people.property_for, manifest.people))
    for label, properties in manifest.nodes.items():
        clear(
            writer, named[label], [*properties, "model", "place"], "p.model = $model", model=model
        )
    delete_unused_names(writer, manifest.labels)
    until_done(writer, step("delete-arrays", model=model), MOST_ARRAY_PARTS)
    writer.commit(unshade())


def delete_links(
    writer: Writer, people: Population, nodes: pl.Series, types: Sequence[str], direction: str = ""
) -> None:
    """Delete relationships that are results, which may end at the user's own nodes."""
    if types:
        _delete_rows(writer, nodes, types, direction=direction, which=people.wrote("r"), label="")


def clear(
    writer: Writer, nodes: pl.Series, properties: Iterable[str], which: str = "true", **values: Any
) -> None:
    cypher = statement("clear-properties", which=which)
    _for_pages(writer, cypher, nodes, nulls=dict.fromkeys(properties), **values)


def delete_study(writer: Writer) -> None:
    people = writer.ingested.roster()["node"]
    types = _our_types(writer)
    # Going one way only, each relationship is met once.
    _delete_rows(writer, people, types)
    others = _nodes(writer, "other-nodes")
    _delete_rows(writer, others, types, direction="")
    delete_nodes(writer, people)
    delete_nodes(writer, others)
    writer.database.write(step("delete-study").query(writer.study))


def delete_nodes(writer: Writer, nodes: pl.Series) -> None:
    """Delete nodes with those of their relationships that Coterie made."""
    if nodes.is_empty():
        return
    state = writer.state()
    _delete_rows(writer, nodes, _our_types(writer), direction="")
    found = [label for manifest in state.manifests.values() for label in manifest.nodes]
    labels = ":".join(sorted({*schema.labels(), *NAMED_LABELS, *SHADES, *found}))
    answers = _for_pages(writer, statement("delete-nodes", labels=labels), nodes)
    if emptied := sum(rows[0]["emptied"] for rows in answers):
        log.warning(
            f"{emptied:,} nodes hold relationships that Coterie did not make. "
            "They were emptied instead of deleted, and keep only the label Coterie."
        )


def _our_types(writer: Writer) -> list[str]:
    return [*ROW_TYPES, *_BOOKKEEPING, *writer.state().link_types]


def _nodes(writer: Writer, name: str, **values: Any) -> pl.Series:
    return pl.Series(writer.read(name, **values)[0]["node"], dtype=pl.Int64)


def _labelled(writer: Writer, label: str) -> pl.Series:
    cypher = statement("nodes-labelled", label=quoted(label))
    return pl.Series(writer.database.read(cypher, study=writer.study)[0]["node"], dtype=pl.Int64)


def _for_pages(writer: Writer, cypher: str, nodes: pl.Series, **values: Any) -> list[Any]:
    """The statement must change only the nodes that it is given, as pages run side by side."""
    steps = [
        Step(cypher, {"n": len(page), **values}, page.to_frame("nodes"), lane=place % LANES)
        for place, page in enumerate(pages(nodes))
    ]
    return writer.commit_each(steps, Tally(writer.progress, "Updating nodes", len(nodes)))


def _delete_rows(
    writer: Writer,
    nodes: pl.Series,
    types: Sequence[str],
    *,
    direction: str = ">",
    which: str = "true",
    label: str = ":Coterie",
    **values: Any,
) -> None:
    """Listed first, so that two lanes can delete them without waiting for each other's nodes."""
    slots = {"types": any_of(types), "which": which, "label": label}
    listing = statement("rows-to-delete", direction=direction, **slots)
    columns = dict.fromkeys(("link", "start", "end"), pl.Int64)
    values["study"] = writer.study
    links = read_paged(writer.database, listing, columns, nodes.sort().alias("nodes"), values)
    if not direction:
        links = links.unique("link")

    def steps_of(sheet: Sheet, lane: int) -> list[Step]:
        cypher = statement("delete-rows", link=sheet.cells["link"], **slots)
        return sheet.steps(cypher, lane, **values)

    done = Tally(writer.progress, "Deleting", len(links))
    for steps in link_phases(links, steps_of):
        writer.commit_each(steps, done)
