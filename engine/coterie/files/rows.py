"""A sheet as a table of its kind: columns named, values checked, odd rows reported."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from coterie.core import limits
from coterie.core.errors import InputError, did_you_mean
from coterie.core.spelling import loosely
from coterie.core.tables import COLUMNS, PERSON_COLUMNS, Kind, Table
from coterie.core.words import listed
from coterie.files.faults import Report, on_lines
from coterie.files.headers import ROW_NAMES
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet, unused
from coterie.files.values import convert

_NAMES = {"beliefs": ("variable", "value"), "relations": ("relation",), "ties": ("kind",)}
_KEEP_OTHER_COLUMNS = ("people", "ties", "choices", "games")


def table_of(
    sheet: Sheet,
    kind: Kind,
    found: Mapping[str, str],
    required: Sequence[str],
    options: ReadOptions,
    report: Report,
) -> tuple[Table, dict[str, str | None]]:
    """The good rows, and what each column that is kept means. The bad rows go to the report.

    `found` gives the sheet's name for each of the kind's columns.
    """
    converted = convert(sheet, kind, found, options)
    cells, lines = sheet.cells, sheet.cells["line"]
    faults = [converted[ours].faults(cells[found[ours]], lines) for ours in converted]
    for ours in required:
        empty = lines.filter(cells[found[ours]].is_null()).to_frame()
        faults.append(empty.with_columns(problem=pl.lit(f"{found[ours]} is empty")))
    faults += _too_long(sheet, kind, found)
    columns = {"line": lines}
    meanings: dict[str, str | None] = {}
    for ours, theirs in found.items():
        columns[ours], meanings[theirs] = cells[theirs], f"{ours}, as text"
        if ours in converted:
            columns[ours] = converted[ours].values
            meanings[theirs] = converted[ours].meaning(cells[theirs])
    for name in _other_columns(sheet, kind, found):
        meanings[name] = None if kind == "people" else "kept as a property"
        clashes = name in COLUMNS[kind]
        columns[unused(name, [*COLUMNS[kind], *sheet.header]) if clashes else name] = cells[name]
    rows = pl.DataFrame(columns)
    if len(bad := pl.concat(faults)):
        report.bad_rows(sheet.name, bad)
        rows = rows.filter(~pl.col("line").is_in(bad["line"].implode()))
    rows = rows.with_columns(_in_one_spelling(rows[c]) for c in _NAMES.get(kind, ()) if c in found)
    return Table.of(kind, sheet.name, rows), meanings


def _too_long(sheet: Sheet, kind: Kind, found: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    """Names become keys in the database, which holds only so much in one."""
    most = limits.LONGEST_NAME
    if long := [name for name in sheet.header if len(name.encode()) > most]:
        raise InputError(f"the column {long[0][:40]!r}... has a name of more than {most:,} bytes.")
    for ours in (*PERSON_COLUMNS[kind], *_NAMES.get(kind, ()), "option", "feature"):
        if ours in found and (over := sheet.cells[found[ours]].str.len_bytes() > most).any():
            problem = f"{found[ours]} is longer than the limit of {most:,} bytes"
            yield sheet.cells["line"].filter(over).to_frame().with_columns(problem=pl.lit(problem))


def _other_columns(sheet: Sheet, kind: Kind, found: Mapping[str, str]) -> list[str]:
    others = [name for name in sheet.header if name not in (*found.values(), ROW_NAMES)]
    if ROW_NAMES in sheet.header and ROW_NAMES not in found.values():
        sheet.notices.append("left out the first column, which has no header.")
    absent = [ours for ours in COLUMNS[kind] if ours not in found]
    hints = {name: did_you_mean(name, absent) for name in others} if absent else {}
    close = {name: hint for name, hint in hints.items() if hint.endswith("?")}
    if kind in _KEEP_OTHER_COLUMNS:
        sheet.notices += [f"{name!r} is kept, but is no evidence.{h}" for name, h in close.items()]
        return others
    if kind == "features" and not absent:
        sheet.notices += [f"left out the column {name!r}." for name in others]
    elif others:
        raise InputError(
            f"a {kind} table has only the columns {', '.join(COLUMNS[kind])}, but this one has "
            f"{listed([repr(name) for name in others])}.{next(iter(close.values()), '')} "
            "Remove it, or say what it is with --column NAME=COLUMN."
        )
    return []


def _in_one_spelling(names: pl.Series) -> pl.Series:
    """Pays and pays are one kind of tie, under the commoner spelling."""
    name = pl.col("name")
    counts = names.drop_nulls().alias("name").value_counts()
    counts = counts.sort("count", name.str.len_bytes(), name, descending=[True, False, True])
    usual = counts.select(name.first().over(loosely(name)))["name"]
    return names if usual.equals(counts["name"]) else names.replace(counts["name"], usual)


def take_unlabelled(beliefs: Sheet, found: Mapping[str, str]) -> pl.Series:
    """Take out the rows whose type is blank, as pandas writes NA, and return their people."""
    cells = beliefs.cells
    blank = cells[found["variable"]].str.to_lowercase().eq_missing("type")
    for ours in found.keys() & {"person", "value", "weight"}:
        blank &= cells[found[ours]].is_null() != (ours == "person")
    beliefs.leave_out(pl.lit(blank), "no type is given")
    return cells[found["person"]].filter(blank).unique().sort().alias("person")


def without_self_links(table: Table, report: Report) -> pl.DataFrame:
    """The ties or relations between two people."""
    rows = table.rows
    own = rows.filter(pl.col("source") == pl.col("target"))
    if not len(own):
        return rows
    what = "a tie" if table.kind == "ties" else "a relation"
    report.notices.append(
        f"{table.name}: left out {on_lines(own['line'])}: {what} from a person to themselves."
    )
    return rows.filter(pl.col("source") != pl.col("target"))


def left_alone(table: Table, kept: pl.DataFrame) -> pl.Series:
    """The people whom only the table's other rows name."""
    if len(kept) == len(table.rows):
        return pl.Series("person", [], pl.String)
    gone = table.rows.filter((pl.col("source") == pl.col("target")) | (pl.col("weight") == 0))
    lost = pl.concat([gone["source"], gone["target"]]).unique().sort().alias("person")
    for end in ("source", "target"):
        named = kept[end].filter(kept[end].is_in(lost.implode()))
        lost = lost.filter(~lost.is_in(named.implode()))
    return lost


def played(games: Table, both_sides: bool, report: Report) -> pl.DataFrame:
    """The games, each followed by the same game as the partner lived it if `both_sides`."""
    rows, partner = games.rows, pl.col("partner")

    def refuse(wrong: pl.DataFrame, problem: str) -> None:
        report.bad_rows(games.name, wrong.select("line", problem=pl.lit(problem)).head(len(wrong)))

    refuse(rows.filter(partner == pl.col("person")), "the person is their own partner")
    if not both_sides:
        return rows
    refuse(rows.filter(partner.is_null()), "--both-sides needs the partner, who is not named")
    mirrored = rows.with_columns(
        person=partner, partner="person", move="partner_move", partner_move="move"
    )
    when = ["time", "match", "round"]
    dated = rows.filter(pl.any_horizontal(pl.col("time", "round").is_not_null()))
    same = ["person", "partner", "move", "partner_move", *when, *games.other_columns]
    if len(dated) and len(dated.join(mirrored, on=same, how="semi", nulls_equal=True)) == len(rows):
        raise InputError("it already has every game from both sides. Leave out --both-sides.")
    return pl.concat([rows, mirrored.drop_nulls("person")]).sort("line", maintain_order=True)
