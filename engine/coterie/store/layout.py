"""Format 1: which relationship holds each kind of input row. docs/graph.md draws it."""

from typing import Any, NamedTuple

from coterie.core.tables import COLUMNS, PERSON_COLUMNS, Kind

FORMAT = 1

File = dict[str, Any]
"""The properties of a File node."""


class RowLayout(NamedTuple):
    """A row is a relationship from the person in column `start` to whatever `end` names."""

    type: str
    start: str
    end: str
    end_labels: tuple[str, ...]


ROWS: dict[Kind, RowLayout] = {
    "features": RowLayout("HAS_FEATURE", "person", "feature", ("Feature",)),
    "beliefs": RowLayout("BELIEVED_TO_BE", "person", "value", ("Type", "Attribute")),
    "relations": RowLayout("BELIEVED_TO_RELATE", "source", "target", ()),
    "ties": RowLayout("TIE", "source", "target", ()),
    "choices": RowLayout("CHOSE", "person", "option", ("Option",)),
    "games": RowLayout("PLAYED", "person", "partner", ("UnnamedPartner",)),
}

DECLINED = "DECLINED"
"""An option that was offered and not chosen, so that no query takes it for a choice."""

ROW_TYPES = [*(layout.type for layout in ROWS.values()), DECLINED]
NAMED_LABELS = [label for layout in ROWS.values() for label in layout.end_labels]
UNNAMED_PARTNER = "unnamed partner"
PERSON_PROPERTIES = ("study", "id", "name", "listedIn", "listedAt")
SHADES = [f"Shade{number}" for number in range(1, 9)]


def row_types(kind: Kind) -> list[str]:
    return [ROWS[kind].type, *[DECLINED] * (kind == "choices")]


def ends_at_person(kind: Kind) -> bool:
    return ROWS[kind].end in PERSON_COLUMNS[kind]


def row_properties(kind: Kind) -> dict[str, str]:
    """The property for each of a kind's own columns that its two ends do not give."""
    on_nodes = (ROWS[kind].start, ROWS[kind].end, "variable")
    return {
        column: "partnerMove" if column == "partner_move" else column
        for column in COLUMNS[kind]
        if column not in on_nodes
    }


def other_property(column: str) -> str:
    """The property for one of the user's own columns, kept clear of Coterie's."""
    return f"{column}_" if column.rstrip("_") in ("file", "partnerMove") else column
