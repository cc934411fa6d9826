"""What the other columns of a list of ties say: its kinds, its signs, and which pairs are tied."""

import re
import shlex
from collections.abc import Mapping

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import DEFAULT_TIE_KIND
from coterie.core.words import counted, listed
from coterie.files.faults import Report
from coterie.files.headers import NO_COLUMN, ROW_NAMES, find_column, spellings, squashed
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet

_KIND_COLUMNS = ("type", "edge_type", "tie_type", "network_canvas_type", "label", "edge_label")
_DIRECTIONS = {"directed", "undirected", "mutual", "mixed"}
_MOST_KINDS = 50
"""More labels than this are captions or amounts."""
_RATING = re.compile("rating|score|value|vote|trust")
_NO = r"(?i)^(0([.,]0+)?|no|n|false|f)$"
_YES = r"(?i)^(1([.,]0+)?|yes|y|true|t|x)$"
_AMOUNT = r"^[-−]?[0-9]+([.,][0-9]+)?$"
_SIGNS = {
    "positive": r"(?i)^(\+|\+?1(\.0+)?|p|pos|positive)$",
    "negative": r"(?i)^([-−–](1(\.0+)?)?|n|neg|negative)$",
    "neutral": r"(?i)^(0(\.0+)?|neutral)$",
}
_LEAST_CENSUS = 0.8
"""The share of pairs that a census lists. Some people do not answer."""


def settled(sheet: Sheet, found: Mapping[str, str], options: ReadOptions) -> dict[str, str]:
    """`found`, with the column that gives the kind. Refuses where it is unclear who is tied."""
    found = dict(found)
    _require_header(sheet, found, options)
    weight, declined = options.columns.get("weight", ""), options.columns.get("kind") == NO_COLUMN
    if "weight" not in found and weight != NO_COLUMN:
        _require_all_tied(sheet, found)
    elif "weight" in found and find_column(weight, spellings(sheet.header)):
        _blanks_as_no_tie(sheet, found["weight"])
    if "kind" not in found and not declined and (kind := _kinds(sheet, found)):
        sheet.notices.append(f"took the kind of each tie from {kind}.")
        found["kind"] = kind
    return found


def _require_header(sheet: Sheet, found: Mapping[str, str], options: ReadOptions) -> None:
    """pandas calls unnamed columns 0 and 1. Other names that are also ids were a first tie."""
    ends = [found["source"], found["target"]]
    named = all(options.columns.get(end) == found[end] for end in ("source", "target"))
    if named and ends != ["0", "1"] and any(sheet.cells[end].is_in(ends).any() for end in ends):
        raise InputError(
            f"its first line, {ends[0]} and {ends[1]}, is a tie and no header. "
            "Say --no-header in place of --column."
        )


def _kinds(sheet: Sheet, found: Mapping[str, str]) -> str | None:
    spelled = spellings([name for name in sheet.header if name not in found.values()])
    for name in filter(None, (find_column(name, spelled) for name in _KIND_COLUMNS)):
        values = sheet.cells[name].drop_nulls().unique()
        if len(values) > _MOST_KINDS:
            sheet.notices.append(
                f"{name} has {len(values):,} values, so it is kept but is no kind of tie. "
                f"If it is, say --column kind={shlex.quote(name)}"
            )
        elif set(values.str.to_lowercase()) - _DIRECTIONS:
            return name
    return None


def _blanks_as_no_tie(sheet: Sheet, name: str) -> None:
    """In a column that says which pairs are tied, a pair with no answer is not."""
    cells = sheet.cells[name].replace("NA", None)
    values = cells.drop_nulls().unique()
    if values.str.contains(_NO).any() or (len(values) and values.str.contains(_YES).all()):
        sheet.cells = sheet.cells.with_columns(cells.fill_null("0"))


def _require_all_tied(sheet: Sheet, found: Mapping[str, str]) -> None:
    """Without a weight every row is a tie, which is wrong for a census and for distrust."""
    deciding, signed = [], []
    for name in sheet.header:
        if name in (*found.values(), ROW_NAMES) or squashed(name) in ("sign", "id"):
            continue
        cells = sheet.cells[name]
        if not cells.head(100).str.contains(f"{_NO}|{_YES}|{_AMOUNT}|^NA$").all():
            continue
        values = cells.drop_nulls().unique()
        ticks = values.str.contains(_YES).all() and cells.has_nulls()
        if len(values) and (ticks or (len(values) > 1 and values.str.contains(_NO).any())):
            deciding.append(name)
        if _RATING.fullmatch(squashed(name)) and values.str.contains("^[-−]").any():
            signed.append(name)
    if signed:
        why, names = f"{signed[0]} holds negative numbers, so some ties may be hostile", signed
    elif deciding and _is_census(sheet.cells[found["source"]], sheet.cells[found["target"]]):
        why, names = "it lists nearly every pair of people, so some may not be tied", deciding
    else:
        return
    choices = listed((f"--column weight={shlex.quote(name)}" for name in names), 6)
    raise InputError(
        f"{why}. Name the column that says so: {choices}. "
        "If all rows are ties alike, say --column weight=none"
    )


def _is_census(source: pl.Series, target: pl.Series) -> bool:
    """Whether nearly all pairs are listed, of everyone or within groups such as classrooms."""
    a, b = pl.col("a"), pl.col("b")
    pairs = pl.DataFrame({"a": source, "b": target}).filter(a != b)
    pairs = pl.concat([pairs, pairs.select(a=b, b=a)]).unique()
    # In a complete group, everyone finds the same first member among their own pairs.
    firsts = pairs.group_by("a").agg(first=pl.min_horizontal(a.first(), b.min()))
    sizes = firsts["first"].value_counts()["count"].cast(pl.Int64)
    within = pairs.join(firsts, on="a").join(firsts.select(b=a, first="first"), on=["b", "first"])
    possible = int((sizes * (sizes - 1)).sum())
    listed_nearly_all = len(within) >= _LEAST_CENSUS * max(possible, len(pairs))
    return listed_nearly_all and possible >= 3 * len(firsts) > 0  # groups of four or more


def tied(name: str, rows: pl.DataFrame, report: Report) -> pl.DataFrame:
    """The rows without those of weight 0, and with negative ties as a kind of their own."""
    weight, kind = pl.col("weight"), pl.col("kind")
    if untied := (rows["weight"] == 0).sum():
        report.notices.append(f"{name}: left out {counted(int(untied), 'pair')} with no tie.")
        rows = rows.filter(weight.ne_missing(0))
    negative, sign = (rows["weight"] < 0).any(), pl.lit("positive")
    if column := _sign_column(rows):
        for word, pattern in _SIGNS.items():
            sign = (
                pl.when(pl.lit(rows[column]).str.contains(pattern))
                .then(pl.lit(word))
                .otherwise(sign)
            )
    elif not negative:
        return rows
    sign = pl.when(weight < 0).then(pl.lit("negative")).otherwise(sign)
    marked = pl.when(sign == "positive").then(kind).otherwise(pl.format("{} ({})", kind, sign))
    kinds = pl.when(kind == DEFAULT_TIE_KIND).then(sign).otherwise(marked)
    rows = rows.with_columns(kind=kinds, weight=weight.abs()).drop([column] if column else [])
    names = listed(rows["kind"].unique().sort())
    report.notices.append(f"{name}: the ties have signs, so their kinds are {names}.")
    return rows


def _sign_column(rows: pl.DataFrame) -> str | None:
    if name := find_column("sign", spellings(rows.columns)):
        values = rows[name].drop_nulls().unique()
        if len(values) and values.str.contains("|".join(_SIGNS.values())).all():
            return name
    return None
