"""People tables in which a person has several rows, as REDCap gives one for each visit."""

import re
import shlex
from collections.abc import Sequence

import polars as pl

from coterie.core.tables import Table
from coterie.core.waves import wave_column
from coterie.core.words import listed
from coterie.files.faults import Report, quoted
from coterie.files.headers import id_column, squashed
from coterie.files.sheet import unused

_VISIT = re.compile("(redcap)?(eventname|repeatinstrument|repeatinstance)|visit|event|timepoint")


def visit_columns(header: Sequence[str]) -> list[str]:
    return [name for name in header if _VISIT.fullmatch(squashed(name))]


def _check_waves(name: str, rows: pl.DataFrame, wave: str, report: Report) -> None:
    blank, first = (pl.col(wave) == "NA").fill_null(True), pl.first("line").over("person", wave)
    again = pl.format("{} is also on line {}, in the same wave", quoted(pl.col("person")), first)
    problem = (
        pl.when(blank).then(pl.lit(f"{wave} is empty")).when(pl.col("line") != first).then(again)
    )
    report.bad_rows(name, rows.select("line", problem=problem).drop_nulls())
    count = rows.filter(~blank)[wave].n_unique()
    report.notices.append(f"{name}: took it as a panel of {count:,} waves.")


def once_each(people: Table, report: Report) -> pl.DataFrame:
    """A row for each person, or in a panel for each person and wave.

    Otherwise answers may differ only between visits, and then get a column each.
    """
    rows, person = people.rows, pl.col("person")
    if rows["person"].n_unique() == len(rows):
        return rows
    rows = rows.filter(pl.struct(pl.exclude("line")).is_first_distinct())
    if rows["person"].n_unique() == len(rows):
        return rows
    wave = wave_column(people.other_columns)
    if wave and rows.drop_nulls(wave).unique(["person", wave])["person"].is_duplicated().any():
        _check_waves(people.name, rows, wave, report)
        return rows
    visits = visit_columns(people.other_columns)
    visit = pl.concat_str(pl.lit(None), *visits, separator=" ", ignore_nulls=True)
    keys = rows.select("line", "person", visit=visit.fill_null(""))
    columns, spread, rival = {}, [], id_column(people.other_columns)
    for name in (name for name in people.other_columns if name not in visits):
        cells = keys.with_columns(cell=rows[name])
        given = cells.filter(pl.col("cell") != "NA")
        differs = pl.col("cell") != pl.first("cell").over("person", "visit")
        first = pl.first("line").over("person", "visit")
        problem = pl.format("{} is also on line {}, with another ", quoted(person), first) + name
        if name == rival and rows[name].is_unique().all():
            problem += f". If {name} names the people, say --column person={shlex.quote(name)}"
        report.bad_rows(people.name, given.with_columns(problem=problem).filter(differs))
        if not visits or given.n_unique(["person", "cell"]) == given["person"].n_unique():
            columns[name] = given
            continue
        spread.append(name)
        for (label,), part in given.group_by("visit", maintain_order=True):
            columns[unused(f"{name} ({label})" if label else name, set(columns))] = part
    merged = keys.unique("person", keep="first", maintain_order=True).select("line", "person")
    answers = [
        merged["person"]
        .replace_strict(
            *given.unique("person", keep="first").select("person", "cell"),
            default=None,
            return_dtype=pl.String,
        )
        .alias(name)
        for name, given in columns.items()
    ]
    said = f"{people.name}: joined the rows of each person"
    if visits:
        said += f", and left out {listed(visits)}"
    if spread:
        said += f". Answers that change have a column for each visit: {listed(spread)}"
    report.notices.append(f"{said}.")
    return merged.with_columns(answers)
