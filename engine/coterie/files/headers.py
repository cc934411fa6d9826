"""Which row is the header, which kind of table it heads, and which column is which."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import COLUMNS, KINDS, Kind
from coterie.core.words import listed, plural

Row = Sequence[str | None]

ROWS_SEARCHED = 50
ROW_NAMES = "column 1"
"""A first column without a header, as R and pandas write one."""
NO_COLUMN = "none"
"""`--column weight=none` says that no column of another name holds the weight."""
REQUIRED: dict[Kind, tuple[str, ...]] = {
    "people": ("person",),
    "features": ("person", "feature"),
    "beliefs": ("person", "variable", "value"),
    "relations": ("source", "target", "relation"),
    "ties": ("source", "target"),
    "choices": ("person", "option"),
    "games": ("person", "move", "partner_move"),
}
_ALSO_CALLED = {
    "person": ("person_id", "participant", "participant_id", "respondent", "respondent_id"),
    "source": ("from", "from_node_id", "src", "node_1"),
    "target": ("to", "to_node_id", "dst", "tgt", "node_2"),
}
# In any other table, a column called id numbers the rows.
_ALSO_CALLED_AMONG_PEOPLE = ("id", "response_id", "record_id")
_NO_IDS = " If there are no ids, --column person=line uses the line numbers."
_NO_HEADER = " If the first line is data and no header, say --no-header."
_NUMBER = re.compile(r"[-+−]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_KIND_WORDS: dict[str, Kind] = {"nodes": "people", "edges": "ties", **{k: k for k in KINDS}}


@lru_cache(maxsize=1024)
def squashed(name: str) -> str:
    """The same for partner_move, Partner Move and partnerMove."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def spellings(header: Row) -> dict[str, str]:
    """The header's names, by their lower-case and their squashed forms."""
    names = [name for name in reversed(header) if name]
    return {squashed(name): name for name in names} | {name.casefold(): name for name in names}


def find_column(name: str, spelled: Mapping[str, str]) -> str | None:
    return spelled.get(name.casefold()) or spelled.get(squashed(name) or name)


def match(kind: Kind, spelled: Mapping[str, str], mapped: Mapping[str, str]) -> dict[str, str]:
    """The file's name for each column of this kind that it has."""
    wanted = [(ours, mapped[ours]) for ours in COLUMNS[kind] if ours in mapped]
    wanted += [(ours, ours) for ours in COLUMNS[kind]]
    wanted += [(ours, other) for ours in COLUMNS[kind] for other in _ALSO_CALLED.get(ours, ())]
    if kind == "people":
        wanted += [("person", other) for other in _ALSO_CALLED_AMONG_PEOPLE]
    found: dict[str, str] = {}
    for ours, name in wanted:
        if (theirs := find_column(name, spelled)) and theirs not in found.values():
            found.setdefault(ours, theirs)
    return found


def id_column(header: Row) -> str | None:
    """The column whose name says that it holds the people's ids."""
    return match("people", spellings(header), {}).get("person")


def fitting(header: Row, mapped: Mapping[str, str]) -> dict[Kind, int]:
    """The kinds whose required columns are all there, and how many columns each recognises."""
    spelled = spellings(header)
    matches = {kind: match(kind, spelled, mapped) for kind in KINDS}
    return {kind: len(m) for kind, m in matches.items() if m.keys() >= set(REQUIRED[kind])}


def recognised(row: Row, mapped: Mapping[str, str]) -> int:
    """How many of the row's cells name a column, under the kind that fits best."""
    return max(fitting(row, mapped).values(), default=0)


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell.strip()))


def starts_with_numbers(row: Row) -> bool:
    return len(row) > 1 and is_number(row[0]) and is_number(row[1])


def find_header(rows: Sequence[Row], mapped: Mapping[str, str]) -> tuple[int, tuple[int, int]]:
    """The header's place among a file's first rows, and a score of how much it looks like one."""
    filled = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    alone = None
    for place, row in enumerate(rows):
        known = recognised(row, mapped)
        # One familiar word under a row that is just as full is somebody's answer.
        if known > 1 or (known and (place == 0 or filled[place - 1] < filled[place])):
            if filled[place] > 1:
                return place, (known, filled[place])
            alone = place if alone is None else alone
    if alone is not None:
        return alone, (1, 1)
    half = max(filled) / 2
    place = next((place for place, count in enumerate(filled) if count > half), 0)
    return place, (0, filled[place])


def kinds_named(name: str) -> list[Kind]:
    """The kinds that a file's or a sheet's name mentions, the last first."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return [_KIND_WORDS[word.lower()] for word in reversed(words) if word.lower() in _KIND_WORDS]


def choose_kind(label: str, header: Row, mapped: Mapping[str, str], said: Kind | None) -> Kind:
    """The kind by the table's name, else as the user said, else by its columns."""
    fits, named = fitting(header, mapped), kinds_named(label)
    # A table that lacks one column must not slip into a kind that asks for less.
    telling = [kind for kind in fits if kind not in ("people", "ties")]
    meant = [*named, said] if said else named
    for kind in meant:
        if kind in fits:
            return kind
    if len(telling) > 1:
        raise InputError(f"it could hold {' or '.join(telling)}. Say which with --as.")
    if telling or meant:
        return (telling or meant)[0]
    if not fits:
        _require_header(header)
        raise InputError(
            f"no column is called person, or source and target. Its header is {_shown(header)}. "
            "Name the column with --column person=COLUMN; for ties, name both ends with "
            f"--column source=COLUMN --column target=COLUMN.{_NO_IDS}{_NO_HEADER}"
        )
    return "ties" if "ties" in fits else "people"


def require_columns(
    kind: Kind, header: Sequence[str], found: Mapping[str, str], required: Sequence[str]
) -> None:
    if absent := [ours for ours in required if ours not in found]:
        _require_header(header)
        naming = " ".join(f"--column {ours}=COLUMN" for ours in absent)
        free = [name for name in header if name not in found.values()]
        hint = did_you_mean(absent[0], free)
        raise InputError(
            f"a {kind} table needs the columns {', '.join(required)}, and it lacks "
            f"{', '.join(absent)}. Its header is {_shown(header)}."
            f"{hint if hint.endswith('?') else ''} Name the {plural(len(absent), 'column')} with "
            f"{naming}, or the kind of table with --as.{_NO_IDS * (kind == 'people')}"
            f"{_NO_HEADER * (not found)}"
        )


def _require_header(header: Row) -> None:
    """Naming the columns by the cells of a first row would lose that row."""
    if starts_with_numbers(header):
        raise InputError(
            f"its first line holds numbers and no names of columns: {_shown(header)}.{_NO_HEADER} "
            "The columns are then source, target and weight, unless --as or the file's name "
            "gives another kind of table."
        )


def _shown(header: Row) -> str:
    return listed([repr(name[:60]) for name in header if name])
