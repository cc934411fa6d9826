"""Columns of a survey in which respondents name other people."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import Table
from coterie.core.words import counted, listed
from coterie.files.faults import Report, on_lines
from coterie.files.headers import find_column, spellings
from coterie.files.options import ReadOptions

_NOMINATING = re.compile(
    r"((?:best|close)?[ _]?(?:friend|friendship|nominee|nomination|alter|advice|advis[eo]r"
    r"|colleague|contact|peer)s?)[ _.#-]*[0-9]+",
    re.IGNORECASE,
)
_MOST_LISTED = 50


def nominations(
    survey: Table, people: Sequence[Table], options: ReadOptions, report: Report
) -> tuple[Table, Table | None, dict[str, str]]:
    """The survey without its nominations, the ties, and the kind of tie in each column.

    A nomination may name anyone in `people`.
    """
    kinds: dict[str, str] = {}
    ties = []
    for kind, columns in _families(survey.other_columns, options.nominations).items():
        named = pl.concat(
            survey.rows.select("line", source="person", said=survey.rows[c], column=pl.lit(c))
            for c in columns
        ).drop_nulls("said")
        ways = [options.match_by] if options.match_by else ["person", "name"]
        rosters = [roster for by in ways if len(roster := _roster(people, by))]
        if not rosters:
            known = [column for table in people for column in table.other_columns]
            hint = did_you_mean(ways[0], known)
            raise InputError(f"--match-by names {ways[0]!r}, but no people table has it.{hint}")
        matched = max((_matched(named, r) for r in rosters), key=lambda m: m["target"].count())
        asked = options.nominations is not None or options.match_by
        if not asked and not _name_people(matched, len(survey.rows)):
            report.notices.append(
                f"{survey.name}: took {listed(columns)} as features. If they name people, "
                "say so with --nominations, and --match-by COLUMN unless they hold ids."
            )
            continue
        kinds |= dict.fromkeys(columns, kind)
        _report_unused(survey.name, matched, report)
        good = matched.filter(pl.col("target") != pl.col("source"))
        good = good.unique(["source", "target"], keep="first", maintain_order=True)
        ties.append(good.select("line", "source", "target", kind=pl.lit(kind)))
    if not ties:
        return survey, None, kinds
    rows = pl.concat(ties).sort("line", maintain_order=True)
    table = Table.of("ties", f"{survey.name} (ties)", rows, survey.path)
    return replace(survey, rows=survey.rows.drop(kinds)), table, kinds


def _families(columns: Sequence[str], patterns: Sequence[str] | None) -> dict[str, list[str]]:
    """The columns that hold each kind of tie."""
    families: dict[str, list[str]] = {}
    for column in columns:
        if patterns is None and (found := _NOMINATING.fullmatch(column)):
            families.setdefault(found[1].lower(), []).append(column)
        for given in patterns or ():
            kind, _, pattern = given.rpartition("=")
            if is_nominating(column, pattern):
                stem = re.sub(r"[\W_]*[0-9]*$", "", column) or column
                families.setdefault(kind or stem.lower(), []).append(column)
                break
    return families


def is_nominating(column: str, pattern: str) -> bool:
    name, pattern = column.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern)


def _roster(people: Sequence[Table], by: str) -> pl.DataFrame:
    """What each person may be called."""
    parts = [pl.DataFrame(schema={"target": pl.String, "said": pl.String})]
    for table in people:
        if column := find_column(by, spellings(table.rows.columns[1:])):
            parts.append(table.rows.select(target="person", said=table.rows[column]))
    return pl.concat(parts).drop_nulls().unique()


def _matched(named: pl.DataFrame, roster: pl.DataFrame) -> pl.DataFrame:
    """With how many `people` each nomination fits, and the `target` if that is one."""
    said = pl.col("said")
    loose = (
        said.str.to_lowercase().str.replace_all(r"\s+", " ").str.replace(r"^([0-9]+)\.0$", "${1}")
    )
    known = loose.is_in(roster.select(loose).to_series().implode())
    # A question that allows several answers puts them in one cell.
    several = said.str.extract_all(r"[^,;\s]([^,;]*[^,;\s])?")
    named = named.with_columns(said=pl.when(known).then(pl.concat_list(said)).otherwise(several))
    named = named.explode("said").drop_nulls("said")
    for suffix, key in (("", said), ("_loosely", loose)):
        fits = roster.group_by(key=key).agg(pl.first("target"), people=pl.n_unique("target"))
        named = named.with_columns(key=key).join(
            fits, on="key", how="left", suffix=suffix, maintain_order="left"
        )
    people = pl.coalesce("people", "people_loosely", 0)
    target = pl.when(people == 1).then(pl.coalesce("target", "target_loosely"))
    return named.select("line", "source", "column", "said", people=people, target=target)


def _name_people(matched: pl.DataFrame, respondents: int) -> bool:
    """friend1..friend5 may be a rating scale, whose points are few and repeat within a row."""
    said = matched["said"]
    if not len(said) or 2 * (matched["people"] > 0).sum() <= len(said):
        return False
    if said.cast(pl.Float64, strict=False).has_nulls():
        return True
    repeats = len(said) - matched.n_unique(["line", "said"])
    return said.n_unique() > min(11, respondents / 2) and repeats < 0.1 * len(said)


def _report_unused(name: str, matched: pl.DataFrame, report: Report) -> None:
    unused = matched.filter((pl.col("target") == pl.col("source")).fill_null(True)).sort(
        "line", "column"
    )
    if not len(unused):
        return
    why = {0: "matches nobody", 1: "is the respondent"}
    report.notices.append(f"{name}: {counted(len(unused), 'nomination')} made no tie.")
    for line, _, column, said, people, _ in unused.head(_MOST_LISTED).iter_rows():
        fault = why.get(people, f"matches {people} people")
        report.notices.append(f"{name}, line {line}: {column} {said[:60]!r} {fault}.")
    if len(unused) > _MOST_LISTED:
        report.notices.append(
            f"{name}: the others are on {on_lines(unused['line'][_MOST_LISTED:], 200)}."
        )
