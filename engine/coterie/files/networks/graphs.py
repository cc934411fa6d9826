"""The graph in a file as people and ties: known by their names, and without the drawing."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from coterie.core.errors import InputError
from coterie.core.words import counted, listed, people
from coterie.files.frames import graph_sheets
from coterie.files.headers import find_column, spellings
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet, numbers_the_rows

_OWN_IDS = "node"
"""`--column person=node` keeps the ids that the file gives its nodes."""

_SERIAL = r"^(n[0-9]+(::n[0-9]+)*|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$"
_WHOLE = r"^[0-9]+(\.0)?$"
_ALWAYS_DRAWN = re.compile(
    r"viz|(label)?graphics|labelanchor|shape_?type|(node|edge)graphics|.+_screenspace[xy]"
    r"|edge id|timeset|networkcanvas(ego|source|target)?uuid"
)
_BESIDE_A_LAYOUT = re.compile(r"z|size|colou?r|shape|fill|(frame|label)\.\w+")
_POINT = r"[0-9][, ]+-?[0-9]"
_COLOUR = r"(?i)^(#[0-9a-f]{3,8}|rgba?\(.*\))$"


def sheets_of(
    name: str, graph: Any, format: str, options: ReadOptions, notices: Sequence[str] = ()
) -> list[Sheet]:
    """A sheet of people and one of ties, from a NetworkX graph that was read from this format."""
    nodes, edges = graph_sheets(name, graph)
    drawn = [*_without_drawing(nodes), *_without_drawing(edges)]
    by = _go_by_names(nodes, edges, options)
    edges.notices += [
        f"read it as {format}, with {people(len(nodes.cells))}"
        f"{f', who go by their {by},' if by else ''} and {counted(len(edges.cells), 'tie')}.",
        *notices,
    ]
    if drawn:
        edges.notices.append(f"left out the drawing: {listed(dict.fromkeys(drawn))}.")
    return [nodes, edges]


def _without_drawing(sheet: Sheet) -> list[str]:
    """A size or a colour may be a real attribute, unless there are coordinates too."""
    names = {name.lower(): name for name in sheet.header}
    stems = [name[:-1] for name in names if re.fullmatch("(.+_)?x", name)]
    layout = [stem + axis for stem in stems if stem + "y" in names for axis in "xy"]
    layout += ["r", "g", "b"] * ({"r", "g", "b"} <= names.keys())
    drawn = [
        name
        for key, name in names.items()
        if key in layout
        or _ALWAYS_DRAWN.fullmatch(key)
        or (layout and _BESIDE_A_LAYOUT.fullmatch(key))
        or (key in ("pos", "_pos") and sheet.cells[name].str.contains(_POINT).all())
        or (key in ("color", "colour") and sheet.cells[name].str.contains(_COLOUR).all())
    ]
    sheet.cells = sheet.cells.drop(drawn)
    return drawn


def _go_by_names(nodes: Sheet, edges: Sheet, options: ReadOptions) -> str | None:
    """Replace ids that a program made up, and return the attribute whose values took their place.

    Namesakes and people without a name keep their ids.
    """
    ids, asked = nodes.cells["person"], options.columns.get("person", "")
    copies = [n for n in nodes.header if n.lower() == "label" and (nodes.cells[n] == ids).all()]
    nodes.cells = nodes.cells.drop(copies)
    spelled = spellings(nodes.header[1:])
    if by := find_column(asked, spelled):
        distinct = nodes.cells[by].drop_nulls().is_unique().all()
        if not (distinct and _replace_ids(nodes, edges, by)):
            raise InputError(f"--column names {by}, but two nodes have the same {by}.")
        nodes.cells = nodes.cells.rename({"person": by})
        return by
    present = filter(None, (find_column(name, spelled) for name in ("name", "label", "id")))
    column = next((name for name in present if _tells_apart(nodes.cells[name])), None)
    if asked == _OWN_IDS:
        nodes.cells = nodes.cells.rename({"person": _OWN_IDS})
    if column is None:
        return None
    names, is_label = nodes.cells[column], column.lower() == "label"
    whole = ids.str.contains(_WHOLE).all() and (is_label or numbers_the_rows(ids))
    made_up = asked != _OWN_IDS and (whole or ids.str.contains(_SERIAL).all())
    replaced = made_up and _replace_ids(nodes, edges, column)
    if replaced and len(shared := names.filter(names.is_duplicated()).drop_nulls()):
        nodes.cells = nodes.cells.with_columns(names)
        namesakes = listed(shared.unique().sort())
        nodes.notices.append(f"people who share a name keep their nodes' ids: {namesakes}.")
    if is_label and column in nodes.header and "name" not in spelled:
        nodes.cells = nodes.cells.rename({column: "name"})
    return column if replaced else None


def _replace_ids(nodes: Sheet, edges: Sheet, column: str) -> bool:
    """Unless somebody's name is the id that another keeps."""
    ids, names = nodes.cells["person"], nodes.cells[column]
    new = names.zip_with(names.is_unique() & names.is_not_null(), ids)
    if not (new.is_unique().all() and ids.is_unique().all()):
        return False
    nodes.former_ids = ids.filter(~ids.is_in(new.implode()))
    same = [name for name in nodes.header[1:] if nodes.cells[name].equals(names)]
    nodes.cells = nodes.cells.drop(same).with_columns(person=new)
    edges.cells = edges.cells.with_columns(pl.col("source", "target").replace(ids, new))
    return True


def _tells_apart(names: pl.Series) -> bool:
    """A label may also be a class that many people share."""
    return 2 * (names.is_unique() & names.is_not_null()).sum() > len(names)
