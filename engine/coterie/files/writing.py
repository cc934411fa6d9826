"""Write tables and graphs, each either whole or not at all."""

import errno
import gzip
import io
import os
import re
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

import polars as pl

from coterie.core.errors import InputError, LimitError, did_you_mean
from coterie.core.limits import require_at_most
from coterie.core.tables import Table
from coterie.files import typeset
from coterie.files.faults import printable
from coterie.files.formats import READERS, format_of
from coterie.files.formulas import guarded
from coterie.files.frames import as_text
from coterie.files.headers import REQUIRED, kinds_named
from coterie.files.sources import SETTINGS_FILE

if TYPE_CHECKING:
    from coterie.settings import Settings

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_ROWS_AT_ONCE = 200_000
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_table(frame: pl.DataFrame, path: str | Path | None, format: str | None = None) -> None:
    """To the file, in the format of its suffix unless one is given; or to standard output."""
    format = format or (format_of(Path(path)) if path else None) or "csv"
    if format not in _WRITERS:
        hint = did_you_mean(format, _WRITERS)
        raise InputError(f"Coterie cannot write the format {format!r}.{hint} Use --format.")
    write = _WRITERS[format]
    frame = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.Object)
    if format != "parquet":
        frame = frame.with_columns(pl.col(pl.Binary).bin.encode("hex"))
    if path:
        with _replacing(Path(path)) as file:
            write(frame, file)
        return
    if sys.stdout.isatty():
        if format in ("parquet", "xlsx"):
            raise InputError(f"A terminal cannot show {format}. Name a file with -o.")
        frame = _flat(frame).with_columns(pl.col(pl.String).map_elements(printable, pl.String))
    with _explained("standard output"):
        sys.stdout.flush()
        write(frame, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def write_inputs(
    tables: Sequence[Table], settings: "Settings | None", folder: str | Path
) -> list[Path]:
    """A new folder that can be ingested as it is. Returns its files."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already there. Name a new or an empty folder.")
    tables = _without_twins(tables)
    names = _file_names(tables)
    with _explained(str(folder)):
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_beside(target) as scratch:
            scratch.mkdir()
            for table, name in zip(tables, names, strict=True):
                with (scratch / name).open("wb") as file:
                    _delimited(",")(_as_input(table), file)
            if settings:
                names.append(SETTINGS_FILE)
                (scratch / SETTINGS_FILE).write_text(settings.to_toml(), encoding="utf-8")
            if target.exists():  # it may be somebody's working directory
                for name in names:
                    (scratch / name).rename(target / name)
            else:
                scratch.rename(target)
    return [folder / name for name in names]


def require_html_name(path: Path) -> None:
    """Any other suffix would promise another format, and may well be a file of the user's."""
    if format_of(path) not in ("html", "htm", ""):
        raise InputError(
            f"A report is a web page, so it cannot be called {path.name}. End the name in .html. "
            "A browser can print the page as a PDF."
        )


def require_no_table(path: Path) -> None:
    """For output that must not ask the database whether the file is a study's input."""
    if (suffix := format_of(path)) and suffix in (*READERS, "toml"):
        raise InputError(f"{path} may be an input, and is not overwritten. Choose another name.")


def write_text(text: str, path: str | Path) -> None:
    with _replacing(Path(path)) as file:
        file.write(text.encode())


def write_graphml(graph: Any, path: str | Path) -> None:
    """Lists become JSON text, and an attribute without a value is left out."""
    import networkx as nx

    graph = graph.copy()
    attributed = [graph.graph, *graph.nodes.values(), *(e[2] for e in graph.edges(data=True))]
    for attributes in attributed:
        for key, value in list(attributes.items()):
            if value is None:
                del attributes[key]
            elif not isinstance(value, str | int | float):
                attributes[key] = as_text(pl.Series([value], dtype=pl.Object))[0]
    texts = [*graph, *(text for held in attributed for pair in held.items() for text in pair)]
    for text in texts:
        if isinstance(text, str) and _NOT_IN_XML.search(text):
            raise InputError(f"GraphML cannot hold the control codes in {text!r}. Export CSV.")
    with _replacing(Path(path)) as file:
        nx.write_graphml(graph, file, infer_numeric_types=True, named_key_ids=False)


def _without_twins(tables: Sequence[Table]) -> list[Table]:
    """An ingest would take a table that equals another for a copy, so it joins the one before."""
    kept: list[Table] = []
    for table in tables:
        earlier = [place for place, other in enumerate(kept) if other.kind == table.kind]
        if not any(table.rows.drop("line").equals(kept[p].rows.drop("line")) for p in earlier):
            kept.append(table)
        elif table.kind != "people":
            last = kept[earlier[-1]]
            rows = pl.concat([last.rows, table.rows], how="diagonal")
            kept[earlier[-1]] = replace(last, rows=rows)
    return kept


def _file_names(tables: Sequence[Table]) -> list[str]:
    """Each says its kind, and they sort in the order of the tables, which games depend on."""
    counts, seen, names = Counter(table.kind for table in tables), Counter[str](), []
    for table in tables:
        seen[table.kind] += 1
        name = str(table.kind)
        if counts[table.kind] > 1:
            words = re.findall(r"[^\W_]+", re.sub(r"(\.\w+)+$", "", table.name))
            place = str(seen[table.kind]).zfill(len(str(counts[table.kind])))
            name = "-".join([name, place, *(word for word in words if not kinds_named(word))])[:60]
        names.append(f"{name}.csv")
    return names


def _as_input(table: Table) -> pl.DataFrame:
    rows = table.rows.drop("line")
    # Without these, the reader would ask whether another column is the weight or a rating.
    settled = {"ties": ["weight"], "choices": ["reward"]}.get(table.kind, [])
    kept = [*REQUIRED[table.kind], *(settled if table.other_columns else [])]
    return rows.select(c for c in rows if c.count() or c.name in kept)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise LimitError(f"The disk is full, so {name} was not written.") from None
        raise InputError(f"Cannot write {name}: {error.strerror or error}.") from None


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    scratch = path.with_name(f".coterie-{uuid.uuid4().hex}")
    try:
        yield scratch
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete."""
    with _explained(str(path)):
        if path.exists() and not path.is_file():  # a device or a pipe
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        with _scratch_beside(target) as scratch:
            with scratch.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, scratch)
                if path.suffix.lower() == ".gz":
                    with gzip.open(file, "wb", compresslevel=3) as packed:
                        yield cast(IO[bytes], packed)
                else:
                    yield file
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """For formats whose cells hold only text, numbers and truths."""
    return frame.with_columns(
        as_text(c) for c in frame if not c.dtype.is_numeric() and c.dtype != pl.Boolean
    )


# Each writer hands the file bytes, because polars would hide the system's reason for a failure.


def _delimited(separator: str) -> Callable[[pl.DataFrame, IO[bytes]], None]:
    def write(frame: pl.DataFrame, file: IO[bytes]) -> None:
        if not frame.width:
            return
        header = pl.DataFrame(
            [frame.columns], dict.fromkeys(frame.columns, pl.String), orient="row"
        )
        for part in (header, *frame.iter_slices(_ROWS_AT_ONCE)):
            part, text = _flat(part).with_columns(guarded(pl.col(pl.String))), io.BytesIO()
            part.write_csv(text, separator=separator, include_header=False)
            file.write(text.getbuffer())

    return write


def _json_lines(frame: pl.DataFrame, file: IO[bytes]) -> None:
    for part in frame.iter_slices(_ROWS_AT_ONCE):
        file.write(part.write_ndjson().encode())


def _json(frame: pl.DataFrame, file: IO[bytes]) -> None:
    file.write(f"{frame.write_json()}\n".encode())


def _parquet(frame: pl.DataFrame, file: IO[bytes]) -> None:
    frame.write_parquet(packed := io.BytesIO())
    file.write(packed.getbuffer())


def _workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    frame = _flat(frame)
    lengths = [c.str.len_chars().max() or 0 for c in frame if c.dtype == pl.String]
    require_at_most(len(frame), _SHEET_ROWS, "rows for one sheet of a workbook")
    require_at_most(frame.width, _SHEET_COLUMNS, "columns for one sheet of a workbook")
    require_at_most(cast(int, max(lengths, default=0)), _CELL_LENGTH, "characters for one cell")
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(frame):
            sheet.write_string(0, place, column.name, book.add_format({"bold": True}))
            write = sheet.write_string if column.dtype == pl.String else sheet.write
            for row, value in enumerate(column.to_list(), 1):
                if value is not None:
                    write(row, place, value)
    file.write(packed.getbuffer())


def _typeset(write: Callable[[pl.DataFrame], str]) -> Callable[[pl.DataFrame, IO[bytes]], None]:
    def written(frame: pl.DataFrame, file: IO[bytes]) -> None:
        file.write(write(_flat(frame)).encode())

    return written


_WRITERS: dict[str, Callable[[pl.DataFrame, IO[bytes]], None]] = {
    "csv": _delimited(","),
    "tsv": _delimited("\t"),
    "jsonl": _json_lines,
    "json": _json,
    "parquet": _parquet,
    "xlsx": _workbook,
    **dict.fromkeys(["markdown", "md"], _typeset(typeset.markdown)),
    **dict.fromkeys(["latex", "tex"], _typeset(typeset.latex)),
}
