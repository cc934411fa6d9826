"""Deleting what Coterie made. Each function can be run again after a kill."""

import logging
from collections.abc import Sequence
from typing import Any

import polars as pl

from coterie.store import schema
from coterie.store.batches import LANES, Step, Tally, pages, read_paged
from coterie.store.ingested import Ingested
from coterie.store.layout import NAMED_LABELS, ROW_TYPES, ROWS, SHADES
from coterie.store.statements import any_of, statement
from coterie.store.writer import Writer, step, update

log = logging.getLogger("coterie")

_BOOKKEEPING = ["HAS_FILE", "HAS_RUN"]
_MOST_DELETED = 40_000


def sweep(writer: Writer) -> None:
    """End an ingest: remove the files that are not ready, and whatever only they named."""
    people = Ingested(writer.database, writer.study, writer.progress)
    if dead := [file for file in people.files() if file["status"] != "ready"]:
        numbers = [file["number"] for file in dead]
        kinds = {file["kind"] for file in dead}
        types = {ROWS.get(kind, ROWS["features"]).type for kind in kinds}
        nodes = people.roster()["node"]
        _delete_rows(writer, nodes, sorted(types), which="r.file IN $files", files=numbers)
        if "people" in kinds:
            _for_pages(writer, statement("unlist-people"), nodes, files=numbers)
        if kinds & {"people", "features"}:
            refresh_names(writer, nodes)
        unnamed = statement("unnamed-people", types=any_of(ROW_TYPES))
        orphans = read_paged(writer.database, unnamed, {"node": pl.Int64}, nodes.alias("nodes"), {})
        delete_nodes(writer, orphans["node"])
        delete_unused_names(writer)
        delete_nodes(writer, _nodes(writer, "dead-files", files=numbers))
    writer.commit(update(pending=None))


def refresh_names(writer: Writer, nodes: pl.Series) -> None:
    _for_pages(writer, statement("name-people"), nodes)


def delete_unused_names(writer: Writer) -> None:
    writer.commit(*(Step(statement("delete-unused", label=label)) for label in NAMED_LABELS))


def delete_study(writer: Writer) -> None:
    people = Ingested(writer.database, writer.study, writer.progress).roster()["node"]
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
    **values: Any,
) -> None:
    cypher = statement("delete-rows", types=any_of(types), direction=direction, which=which)
    size = 2_000
    for place, page in enumerate(pages(nodes.sort(), size)):
        batch = Step(cypher, {"nodes": page.to_list(), "most": _MOST_DELETED, **values})
        while writer.commit(batch)[0]["deleted"] == _MOST_DELETED:
            pass
        writer.progress("Deleting", min((place + 1) * size / len(nodes), 1.0))
