"""Lists without a header, as SNAP, KONECT, Matrix Market and NetworkX write them."""

import re
from collections.abc import Sequence

from coterie.core.errors import InputError
from coterie.core.tables import KINDS, Kind
from coterie.files.headers import REQUIRED, Row, is_number, kinds_named
from coterie.files.options import ReadOptions

MOST_COLUMNS = 4
"""Two ends, a weight and a time."""

_ORDER: dict[Kind, tuple[str, ...]] = {
    **REQUIRED,
    "features": ("person", "feature", "value"),
    "beliefs": (*REQUIRED["beliefs"], "weight"),
    "relations": (*REQUIRED["relations"], "weight"),
    "ties": ("source", "target", "weight"),
}
_KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
_KONECT_RATINGS = ("weighted", "multiweighted", "signed", "multisigned")
_UNIX_TIME = re.compile(r"([3-9][0-9]{8}|1[0-9]{9})(\.[0-9]+)?")  # 1979 to 2033
_NETWORKX_DATA = re.compile(r" \{(?:'weight':( [^,{}]+))?\}")
_BLANKS = re.compile(r" {2,}")
_MARGINS = re.compile(r"^ | (?=[\r\n]|\Z)", re.MULTILINE)


def single_spaced(text: str) -> str:
    """Cells between runs of spaces and tabs, with one space between them."""
    text = text.replace("\t", " ")
    if " {" in text:
        text = _NETWORKX_DATA.sub(r"\1", text)
    if "  " in text and '"' not in text:
        text = _BLANKS.sub(" ", text)
    ragged = text.startswith(" ") or text.endswith(" ")
    if ragged or any(margin in text for margin in (" \n", " \r", "\n ")):
        text = _MARGINS.sub("", text)
    return text


def require_readable(comments: Sequence[str], first_line: str) -> None:
    """Refuse what only looks like a list of ties."""
    if re.match(r"\s*dl(\s*$|[\s,]+(n[rcm]?\b|format))", first_line, re.IGNORECASE):
        raise InputError(
            "it is in UCINET's DL language, which Coterie does not read. Export it from UCINET "
            "as an Excel matrix or for Pajek."
        )
    if re.match(r"\s*\*(vertices|network)\b", first_line, re.IGNORECASE):
        raise InputError("it is a file of Pajek's. Give it the suffix .net.")
    if comments and (konect := _KONECT.match(comments[0])) and konect[2] == "dynamic":
        raise InputError(
            "it is a dynamic network of KONECT's, in which -1 removes a tie. Keep only the ties "
            "that stand at one time."
        )


def has_line_of_sizes(comments: Sequence[str]) -> bool:
    return bool(comments) and comments[0].lstrip("%").startswith("MatrixMarket")


def header_for(
    rows: Sequence[Row], name: str, options: ReadOptions, comments: Sequence[str] = ()
) -> tuple[list[str], str]:
    """Names for the columns of a file whose first rows these are, and a notice that gives them.

    A number in `options.columns` places a column. The others come in their usual order.
    """
    width = max(map(len, rows[:1]), default=2)
    placed = {int(at) - 1: ours for ours, at in options.columns.items() if at.isdecimal()}
    if beyond := [at + 1 for at in placed if not 0 <= at < width]:
        raise InputError(f"--column names column {beyond[0]}, but it has {width} columns.")
    if not placed and _is_bare_matrix(rows, width):
        return [str(place + 1) for place in range(width)], "numbered the people from 1."

    konect = _KONECT.match(comments[0]) if comments else None
    order = _ORDER[_kind(name, options)]
    if konect and konect[1] == "bip":
        order = ("person", "option", "rating" if konect[2] in _KONECT_RATINGS else "count")
    unplaced = [ours for ours in order if ours not in options.columns or ours in order[:2]]
    usual = iter(ours for ours in unplaced if ours not in placed.values())
    header: list[str] = []
    for place in range(width):
        cells = [cell for row in rows if place < len(row) and (cell := row[place])]
        ours = placed.get(place) or _judged(next(usual, ""), cells, bool(konect), order)
        taken = ours in header or (ours in placed.values() and place not in placed)
        header.append(ours if ours and not taken else f"column {place + 1}")
    what = "a network of KONECT's" if konect else "a list with no header"
    return header, f"read it as {what}, with the columns {', '.join(header[:12])}."


def _kind(name: str, options: ReadOptions) -> Kind:
    given = options.columns.keys()
    by_columns = [kind for kind in reversed(KINDS) if given >= set(REQUIRED[kind])]
    return options.kind or next(iter(kinds_named(name) + by_columns), "ties")


def _judged(usual: str, cells: Sequence[str], konect: bool, order: Sequence[str]) -> str:
    """After the two ends, seconds since 1970 are a time and words are a kind of tie."""
    if usual not in ("weight", "") or order[1:2] not in (("target",), ("option",)) or not cells:
        return usual
    if all(_UNIX_TIME.fullmatch(cell) for cell in cells) or (konect and not usual):
        return "time"
    words = not any(map(is_number, cells)) and order == _ORDER["ties"]
    return "kind" if usual and words else usual


def _is_bare_matrix(rows: Sequence[Row], width: int) -> bool:
    if width < 3 or len(rows) > width or any(len(row) != width for row in rows):
        return False
    diagonal = {row[place] for place, row in enumerate(rows)}
    binary = {cell for row in rows for cell in row} <= {"0", "1"}
    return len(rows) > 2 and len(diagonal) == 1 and (binary or width > MOST_COLUMNS)
