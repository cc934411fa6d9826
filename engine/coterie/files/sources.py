"""What a user may hand over: files, folders, frames and graphs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.words import listed
from coterie.files.faults import Report
from coterie.files.formats import READERS, format_of, read_sheets
from coterie.files.frames import frame_sheet, graph_sheets, pandas_sheet
from coterie.files.headers import kinds_named
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet

Source = Any
"""A path, a polars or pandas frame, a NetworkX graph, or a `Table`."""

SETTINGS_FILE = "model.toml"
_NO_DATA = ("toml", "md", "py")


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the file's name before a message about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Source) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        beside = [entry.name for entry in path.parent.glob("*")]
        hint = did_you_mean(path.name, beside)
        raise InputError(f"There is no file or folder {path}.{hint if hint.endswith('?') else ''}")
    return path


def files_at(source: Source, report: Report) -> list[Path]:
    """The file itself, or a folder's tables and its model.toml."""
    path = existing(source)
    if not path.is_dir():
        return [path]
    shown = sorted(p for p in path.iterdir() if p.is_file() and not p.name.startswith((".", "~$")))
    files = [file for file in shown if _belongs(file)]
    if not files:
        raise InputError(
            f"The folder {path} holds no table or graph that Coterie knows by its name. "
            "To read a text or JSON file, name the file itself."
        )
    if others := [p.name for p in shown if p not in files and format_of(p) not in _NO_DATA]:
        report.notices.append(f"Not read from {path}: {listed(others)}.")
    return files


def _belongs(file: Path) -> bool:
    """Text and JSON files are often no tables, so their names must say that they are."""
    if format_of(file) in ("txt", "tab", "dat", "", "json"):
        return bool(kinds_named(file.name))
    return format_of(file) in READERS or file.name.lower() == SETTINGS_FILE


def sheets_in(source: Source, name: str, options: ReadOptions) -> list[Sheet]:
    """`name` is for a source that is no file."""
    if is_path(source):
        path = existing(source)
        with about(path.name):
            return read_sheets(path, options)
    with about(name):
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return [frame_sheet(name, source.lazy().collect())]
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            return [pandas_sheet(name, source)]
        if hasattr(source, "is_multigraph"):
            return graph_sheets(name, source)
        raise InputError(
            f"expected a path, a data frame or a NetworkX graph, but got {type(source).__name__}."
        )
