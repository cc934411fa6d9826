"""Read a user's tables, and report all that is wrong with them at once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from coterie.core import near_misses
from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import KINDS, Kind, Table
from coterie.files import columns, rows
from coterie.files.faults import Report, printable
from coterie.files.headers import (
    NO_COLUMN,
    REQUIRED,
    find_column,
    match,
    require_columns,
    spellings,
)
from coterie.files.inputs import Inputs
from coterie.files.networks import matrices, neo4j_admin, ties
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet
from coterie.files.sources import Source, about, existing, files_at, is_path, sheets_in
from coterie.files.surveys import ticks, visits
from coterie.files.surveys.nominations import is_nominating, nominations

if TYPE_CHECKING:
    from coterie.settings import Settings

Check = Callable[[Table, "Settings | None"], list[tuple[int, str]]]
"""Finds further bad rows, as lines and problems."""

_DEFAULTS = ReadOptions()
_QUESTIONS: dict[str, Kind] = {
    "choices": "choices",
    "rewards": "choices",
    "moves": "games",
    "ties": "ties",
}


def read(
    *sources: Source,
    options: ReadOptions = _DEFAULTS,
    check: Check | None = None,
    **by_kind: Source,
) -> Inputs:
    """Read files, folders, frames and graphs. A keyword gives the kind: `read(ties=frame)`."""
    reading = _Reading(options)
    given = list(reading.expand(sources, by_kind))
    options.require_files([source for source, _, _ in given if is_path(source)])
    for source, name, kind in given:
        with reading.report.gathering():
            reading.add(source, name, kind or (options.kind if len(given) == 1 else None))
    return reading.finish(check)


def read_settings(path: str | Path) -> "Settings":
    from coterie.settings import Settings

    path = existing(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path.name} is not in the encoding UTF-8. Save it as that.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return Settings.from_toml(text, path.name)


def read_cells(source: Source, options: ReadOptions = _DEFAULTS) -> Sheet:
    """One table as text, whatever its columns are."""
    report = Report()
    sheet = _only_sheet(source, options, report)
    report.raise_faults()
    return sheet


def read_questions(
    source: Source, what: str, options: ReadOptions = _DEFAULTS
) -> tuple[pl.DataFrame, Table]:
    """The rows to predict `choices`, `rewards`, `moves` or `ties` for: as given, and as a table."""
    if what not in _QUESTIONS:
        raise InputError(f"Coterie cannot predict {what!r}.{did_you_mean(what, _QUESTIONS)}")
    kind, report = _QUESTIONS[what], Report()
    required = ("person",) if kind == "games" else REQUIRED[kind]
    sheet = _only_sheet(source, replace(options, kind=kind), report)
    with about(sheet.name):
        found = match(kind, spellings(sheet.header), options.columns)
        require_columns(kind, sheet.header, found, required)
        table, _ = rows.table_of(sheet, kind, found, required, options, report)
    report.raise_faults()
    if kind == "ties":  # A question without a kind is about any kind, and not the default one.
        stated = sheet.cells[found["kind"]].is_not_null() if "kind" in found else False
        table = replace(table, rows=table.rows.with_columns(pl.when(stated).then("kind")))
    if isinstance(source, pl.DataFrame):
        return source[sheet.cells["line"] - 1], table
    return sheet.cells.drop("line"), table


def _only_sheet(source: Source, options: ReadOptions, report: Report) -> Sheet:
    sheet, *others = sheets_in(source, "the data frame", options)
    if others:
        raise InputError(f"Expected one table, but found {sheet.name} and {others[0].name}.")
    report.bad_rows(sheet.name, sheet.faults)
    return sheet


class _Reading:
    def __init__(self, options: ReadOptions) -> None:
        self.options, self.report, self.inputs = options, Report(), Inputs()
        self.headers: list[str] = []
        self.sheets: list[tuple[Sheet, Table]] = []
        self.surveys: list[tuple[int, dict[str, str | None], list[str]]] = []

    def expand(
        self, sources: tuple[Source, ...], by_kind: Mapping[str, Source]
    ) -> Iterator[tuple[Source, str, Kind | None]]:
        """Each source of tables once, with its name and its stated kind. Takes the settings."""
        for name in by_kind:
            if name not in KINDS:
                raise InputError(f"There is no kind of table {name!r}.{did_you_mean(name, KINDS)}")
        stated: list[tuple[Source, str, Kind | None]] = [
            *((source, f"data frame {n}", None) for n, source in enumerate(sources, 1)),
            *((by_kind[kind], kind, kind) for kind in KINDS if by_kind.get(kind) is not None),
        ]
        seen = set()
        for source, name, kind in stated:
            if not is_path(source):
                yield source, name, kind
                continue
            for path in files_at(source, self.report):
                if path.resolve() in seen:
                    continue
                seen.add(path.resolve())
                if path.suffix.lower() == ".toml":
                    self._take_settings(path)
                else:
                    yield path, path.name, kind

    def _take_settings(self, path: Path) -> None:
        """A fault here stops the reading, because tables are checked against the settings."""
        settings = read_settings(path)
        if self.inputs.settings not in (None, settings):
            raise InputError(f"{path} differs from the other settings given. Give only one.")
        self.inputs.settings = settings

    def add(self, source: Source, name: str, kind: Kind | None) -> None:
        if isinstance(source, Table):
            self.inputs.tables.append(source)
            return
        path = str(source.resolve()) if is_path(source) else None
        # A file without a header needs its kind while it is read.
        options = replace(self.options, kind=kind) if kind else self.options
        sheets = sheets_in(source, name, options)
        for sheet in sheets:
            self.report.bad_rows(sheet.name, sheet.faults)
            self.headers += sheet.header
        # Of a graph's two sheets, only the edges can be of another kind.
        graph = sheets[0].kind == "people"
        stated = kind if len(sheets) == 1 or (graph and kind == "relations") else None
        for sheet in matrices.unfolded(sheets, stated, self.options):
            with self.report.gathering(), about(sheet.name):
                self._add_sheet(sheet, stated, path)

    def _add_sheet(self, sheet: Sheet, stated: Kind | None, path: str | None) -> None:
        options, report = self.options, self.report
        neo4j_admin.rename_columns(sheet, stated)
        kind, found, header, metadata = columns.settle(sheet, sheet.kind or stated, options)
        self.headers += header
        if kind == "beliefs" and len(unlabelled := rows.take_unlabelled(sheet, found)):
            self._add_alone(sheet.name, unlabelled, path)
        table, roles = rows.table_of(sheet, kind, found, REQUIRED[kind], options, report)
        table = replace(table, path=path)
        self.sheets.append((sheet, table))
        report.notices += [f"{sheet.name}: {notice}" for notice in sheet.notices]
        if not len(sheet.cells) and not sheet.kind:
            report.notices.append(f"{sheet.name}: it has a header but no rows.")

        meanings: dict[str, str | None] = dict.fromkeys(header, "not stored")
        meanings |= roles | dict.fromkeys(metadata, "not stored: the survey's metadata")
        self.inputs.meanings.append((table.name, kind, meanings))

        if kind == "people":
            self.surveys.append((len(self.inputs.tables), meanings, metadata))
            table = replace(table, rows=visits.once_each(table, report))
        elif kind == "games":
            table = replace(table, rows=rows.played(table, options.both_sides, report))
        elif kind in ("ties", "relations"):
            links = ties.tied(table.name, table.rows, report) if kind == "ties" else table.rows
            links = rows.without_self_links(replace(table, rows=links), report)
            if len(unnamed := rows.left_alone(table, links)):
                self._add_alone(table.name, unnamed, path)
            table = replace(table, rows=links)
        self.inputs.tables.append(table)

    def _add_alone(self, name: str, people: pl.Series, path: str | None) -> None:
        """People stay in the study though the rows that named them were left out."""
        self.inputs.tables.append(Table.of("people", f"{name} (alone)", people.to_frame(), path))

    def finish(self, check: Check | None) -> Inputs:
        inputs, report = self.inputs, self.report
        people = [table for table in inputs.tables if table.kind == "people"]
        for place, meanings, metadata in self.surveys:
            with report.gathering():
                self._finish_survey(place, meanings, metadata, people)
        if check:
            with report.gathering():
                for table in inputs.tables:
                    report.bad_rows(table.name, check(table, inputs.settings))
        report.raise_faults()
        self._require_options_used()
        self._require_names_meant()
        report.notices += near_misses.within(inputs.tables)
        inputs.notices = [printable(notice) for notice in report.notices]
        return inputs

    def _finish_survey(
        self, place: int, meanings: dict[str, str | None], metadata: list[str], people: list[Table]
    ) -> None:
        """Once all files are read, because a nomination may name anyone in them."""
        tables, report = self.inputs.tables, self.report
        survey, named, kinds = nominations(tables[place], people, self.options, report)
        meanings |= {column: f"ties of the kind {kind}" for column, kind in kinds.items()}
        survey, answers = replace(survey, rows=survey.rows.drop(metadata, strict=False)), None
        if survey.other_columns:
            survey, answers = ticks.with_lists_split(
                ticks.with_blanks_filled(survey, report), report
            )
        tables[place] = survey
        tables += [table for table in (named, answers) if table]

    def _require_names_meant(self) -> None:
        """A graph's people go by their names, which is wrong if other files use its ids."""
        for sheet, graph in self.sheets:
            others = [t for t in self.inputs.tables if t.path != graph.path]
            if sheet.former_ids is not None and others:
                named = pl.concat(table.people() for table in others).implode()
                used = sheet.former_ids.filter(sheet.former_ids.is_in(named))
                if len(used) > graph.rows["person"].is_in(named).sum():
                    raise InputError(
                        f"The people in {sheet.name.removesuffix(' (people)')} go by their names, "
                        f"but other files use the ids of its nodes, such as {used[0]!r}. "
                        "To keep those ids, say --column person=node"
                    )

    def _require_options_used(self) -> None:
        if self.options.liked is not None and not any(sheet.rated for sheet, _ in self.sheets):
            raise InputError(
                "--liked needs choices with ratings. Name their column with --column reward=COLUMN."
            )
        spelled = spellings(self.headers)
        stated = [c for c in self.options.named_columns.values() if c != NO_COLUMN]
        absent = [("--column", c) for c in stated if not find_column(c, spelled)]
        for given in self.options.nominations or ():
            pattern = given.rpartition("=")[2]
            if not any(is_nominating(column, pattern) for column in self.headers):
                absent.append(("--nominations", pattern))
        for option, name in absent:
            hint = did_you_mean(name, self.headers)
            raise InputError(f"{option} names {name!r}, but no table has such a column.{hint}")
