"""One report of everything that is wrong with the input."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl

from coterie.core.errors import InputError
from coterie.core.words import counted, plural

_SPELT_OUT = 50
_MOST_RANGES = 200
_SCHEMA = {"file": pl.String, "line": pl.Int64, "problem": pl.String}


class BadRowsError(InputError):
    """`rows` has the `file`, `line` and `problem` of every bad row, however many there are."""

    def __init__(self, message: str, rows: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.rows = rows


@dataclass
class Report:
    """Gathers faults, which stop the job once all is read, and notices, which do not."""

    notices: list[str] = field(default_factory=list)
    _errors: list[str] = field(default_factory=list)
    _rows: list[pl.DataFrame] = field(default_factory=list)

    def bad_rows(self, file: str, rows: pl.DataFrame | Iterable[tuple[int, str]]) -> None:
        """Take rows of `line` and `problem`."""
        if not isinstance(rows, pl.DataFrame):
            rows = pl.DataFrame(list(rows), ["line", "problem"], orient="row")
        if len(rows):
            self._rows.append(rows.select(pl.lit(file).alias("file"), "line", "problem"))

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Note a fault of a whole file, so that the other files are still read."""
        try:
            yield
        except InputError as error:
            self._errors.append(str(error))

    def raise_faults(self) -> None:
        if not self._errors and not self._rows:
            return
        rows = pl.concat([pl.DataFrame(schema=_SCHEMA), *self._rows], how="vertical_relaxed")
        rows = rows.sort("file", "line", maintain_order=True)
        said = list(self._errors)
        if count := rows.n_unique(["file", "line"]):
            said.append(f"{counted(count, 'row')} cannot be used:")
        for (file,), faults in rows.group_by("file", maintain_order=True):
            said += [f"  {file}, line {n}: {why}" for _, n, why in faults[:_SPELT_OUT].iter_rows()]
            if len(faults) > _SPELT_OUT:
                said.append(f"  {file}, also {on_lines(faults['line'][_SPELT_OUT:], _MOST_RANGES)}")
        raise BadRowsError("\n".join(map(printable, said)), rows)


def printable(text: str) -> str:
    """Escape codes and line breaks in a user's text are shown, not obeyed."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quoted(cell: pl.Expr) -> pl.Expr:
    """A cell as a message shows it."""
    cut = pl.when(cell.str.len_chars() > 60).then(cell.str.head(57) + "...").otherwise(cell)
    return "'" + cut + "'"


def on_lines(lines: pl.Series, most: int = 20) -> str:
    """Such as "lines 4, 7-9"."""
    lines = lines.unique().sort()
    starts = (lines.diff() != 1).fill_null(True)
    first, last = lines.filter(starts), lines.filter(starts.shift(-1, fill_value=True))
    shown = list(zip(first[:most], last[:most], strict=True))
    ranges = ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in shown)
    rest = len(lines) - sum(b - a + 1 for a, b in shown)
    return f"{plural(len(lines), 'line')} {ranges}" + (f" and {rest:,} more" if rest else "")


@contextmanager
def unreadable() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        said = getattr(error, "strerror", None) or error
        raise InputError(f"it cannot be read: {said}.") from None


@contextmanager
def damaged(format: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        said = str(error).partition("\n")[0]
        raise InputError(f"it is damaged, or is no {format} file ({said}).") from None
