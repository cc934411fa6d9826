"""Questions with several answers: a column for each tick box, or all ticks in one cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import polars as pl

from coterie.core.tables import Table
from coterie.core.words import listed
from coterie.files.faults import Report

_MARKS = {"x", "checked", "selected", "ticked", "✓", "✔", "on"}
_YES = {"1", "1.0", "y", "yes", "true", *_MARKS}
_NO = {"0", "0.0", "n", "no", "false"}
_BLANKS = {None, "NA"}
_STEM = re.compile(r"(.+?)(?: - .+| ?\[.+\]|: .+|[_./]+[^_./]+)")
_WRITTEN_IN = re.compile(r".*(_text|\[other\]|\(please specify\):?)", re.IGNORECASE)
_MOST_CODES = 10
"""A feature with more whole numbers than this is taken to measure something."""
_MOST_CELLS_JUDGED = 2_000


def with_blanks_filled(people: Table, report: Report) -> Table:
    """Tick boxes as 1 and 0. They stay blank for someone who broke off before them."""
    rows, names = people.rows, people.other_columns
    few = rows.select(pl.exclude("line", "person").unique().head(4).implode())
    seen = {column.name: set(column[0]) for column in few}
    answered = [name for name in names if seen[name] - _BLANKS]
    boxes = {name for name in _tick_boxes(answered, seen) if seen[name] & _BLANKS}
    if not boxes:
        return people
    filled = []
    went_on, asked_later = pl.repeat(False, len(rows), eager=True), False
    for is_box, run in groupby(reversed(names), key=boxes.__contains__):
        given = [(rows[name] != "NA").fill_null(False) for name in run]
        for column in given:
            went_on |= column
        if is_box:
            broke_off = ~went_on & asked_later
            filled += [ticks.cast(pl.Int8).cast(pl.String).set(broke_off, None) for ticks in given]
        else:  # A question that most people skip shows nothing.
            asked_later |= any(column.sum() > 0.8 * len(rows) for column in given)
    ordered = listed(name for name in names if name in boxes)
    report.notices.append(f"{people.name}: took a blank as not ticked in {ordered}.")
    return replace(people, rows=rows.with_columns(filled))


def _tick_boxes(names: Sequence[str], seen: dict[str, set[str | None]]) -> Iterator[str]:
    """Columns of one value, if it is a tick or their neighbours are like them.

    A lone column of 1s and blanks is no tick box: it may mark those who are known to be something.
    """
    values = {name: {str(cell).lower() for cell in seen[name] - _BLANKS} for name in names}
    names = [name for name in names if not _WRITTEN_IN.fullmatch(name)]
    stems = {name: found[1] if (found := _STEM.fullmatch(name)) else None for name in names}
    answers_no = {stems[name] for name in names if values[name] & _NO}
    for stem, run in groupby(names, key=stems.__getitem__):
        family = list(run)
        options = {value for name in family for value in values[name]}
        single = all(len(values[name]) == 1 for name in family)
        blank = sum(bool(seen[name] & _BLANKS) for name in family)
        # Each column holds the text or the code of its own option.
        if stem and single and len(options) == len(family) > 1 and 2 * blank > len(family):
            yield from family

    def ticked(name: str) -> bool:
        ticks = values[name] <= _YES or values[name] == {name.lower()}
        return ticks and not (stems[name] and stems[name] in answers_no)

    for is_ticked, run in groupby(names, key=ticked):
        family = list(run)
        several = sum(bool(seen[name] & _BLANKS) for name in family) > 1
        yield from (name for name in family if is_ticked and (several or values[name] <= _MARKS))


def with_lists_split(people: Table, report: Report) -> tuple[Table, Table | None]:
    """The table without its cells of several answers, and a row of features for each answer."""
    rows, parts = people.rows, {}
    marked = rows.select(pl.exclude("line", "person").str.contains_any([",", ";", "|"]).any())
    for name in (column.name for column in marked if column[0] and column.name.lower() != "name"):
        cells = rows.select("line", "person", cell=rows[name]).filter(pl.col("cell") != "NA")
        counts = cells["cell"].value_counts().sort("count", "cell", descending=True)
        judged = dict(counts.head(_MOST_CELLS_JUDGED).iter_rows())
        if mark := next((mark for mark in ";|," if _are_lists(judged, mark)), None):
            parts[name] = _answers(name, cells, mark)
    if not parts:
        return people, None
    report.notices.append(f"{people.name}: split the cells of {listed(parts)} into their answers.")
    answers = pl.concat(parts.values()).sort("line", maintain_order=True)
    table = Table.of("features", f"{people.name} (answers)", answers, people.path)
    return replace(people, rows=rows.drop(parts)), table


def _split(cell: str, mark: str) -> list[str]:
    """A comma in brackets, as in "Pets (cats, dogs)", belongs to its option."""
    parts = re.findall(rf"(?:\([^()]*\)|[^{mark}])+", cell)
    return [part.strip() for part in parts if part.strip()]


def _are_lists(counts: dict[str, int], mark: str) -> bool:
    """Options recur, and move up when an earlier one is not ticked. "Yes, often" does neither."""
    if any(cell.startswith(("[", "{")) for cell in counts):
        return False
    mentions, later, places = Counter[str](), Counter[str](), defaultdict(set)
    lists = [_split(cell, mark) for cell in counts]
    for parts, count in zip(lists, counts.values(), strict=True):
        for place, part in enumerate(parts):
            mentions[part] += count
            later[part] += count * (place > 0)
            places[part].add(place)
    moving = sum(count for part, count in later.items() if len(places[part]) > 1)
    recurring = sum(count for count in mentions.values() if count > 1)
    # A ranking lists the same options for everyone, and a decimal comma comes once in a cell.
    ranked = len({frozenset(parts) for parts in lists}) == 1
    codes = [[int(part) for part in parts] for parts in lists if all(map(_is_code, parts))]
    decimals = max(map(len, lists), default=0) == 2 and any(
        a >= b for c in codes for a, b in pairwise(c)
    )
    common = recurring >= 0.8 * mentions.total()
    return 2 * moving > later.total() and common and not ranked and not decimals


def _is_code(part: str) -> bool:
    return part.isdecimal() and len(part) < 10


def _answers(name: str, cells: pl.DataFrame, mark: str) -> pl.DataFrame:
    distinct = cells["cell"].unique(maintain_order=True)
    lists = _rejoined([_split(cell, mark) for cell in distinct], mark)
    values = pl.DataFrame({"cell": distinct, "value": pl.Series(lists, dtype=pl.List(pl.String))})
    rows = cells.join(values, on="cell", maintain_order="left").explode("value")
    rows = rows.drop_nulls("value").select("line", "person", feature=pl.lit(name), value="value")
    options = rows["value"].unique()
    if len(options) > _MOST_CODES and all(map(_is_code, options)):
        return rows.with_columns(
            feature=name + "=" + pl.col("value"), value=pl.lit(None, pl.String)
        )
    return rows


def _rejoined(lists: list[list[str]], mark: str) -> list[list[str]]:
    """Parts that never come without each other are one option, such as "Film, TV and radio"."""
    mentions = Counter(part for parts in lists for part in parts)
    pairs = Counter(pair for parts in lists for pair in pairwise(parts))
    whole = {(a, b) for (a, b), n in pairs.items() if mentions[a] == mentions[b] == n > 2}
    rejoined = []
    for parts in lists:
        options = parts[:1]
        for pair in pairwise(parts):
            if pair in whole:
                options[-1] += f"{mark} {pair[1]}"
            else:
                options.append(pair[1])
        rejoined.append(list(dict.fromkeys(options)))
    return rejoined
