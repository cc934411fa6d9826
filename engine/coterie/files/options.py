"""What a user may say about their files, where the files alone leave a doubt."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import COLUMNS, KINDS, Kind
from coterie.core.times import DateOrder
from coterie.core.waves import WAVE

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is an option of `coterie ingest`; `kind` is `--as`.

    `columns` maps Coterie's name for a column to the file's. Each of `nominations` is a pattern
    of columns, or `kind=pattern`; None finds columns such as friend1, friend2 by their names.
    `encodings` has the encoding of single files, by name or path; `encoding` is for the others.
    """

    kind: Kind | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    both_sides: bool = False
    nominations: Sequence[str] | None = None
    match_by: str | None = None
    encodings: Mapping[str, str] = field(default_factory=dict)
    no_header: bool = False
    liked: float | None = None

    def __post_init__(self) -> None:
        names = dict.fromkeys(name for columns in COLUMNS.values() for name in columns)
        names[WAVE] = None
        chosen: list[tuple[str, str | None, Sequence[str]]] = [
            ("--as", self.kind, KINDS),
            ("--decimal", self.decimal, get_args(DecimalMark)),
            ("--date-order", self.date_order, get_args(DateOrder)),
            *(("--column", name, list(names)) for name in self.columns),
        ]
        for option, value, choices in chosen:
            if value is not None and value not in choices:
                raise InputError(f"{option} cannot be {value!r}.{did_you_mean(value, choices)}")
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n'
        ):
            raise InputError(f"--separator should be one character, not {self.separator!r}.")
        if self.liked is not None and not math.isfinite(self.liked):
            raise InputError(f"--liked should be a number, not {self.liked}.")
        if isinstance(self.nominations, str):
            object.__setattr__(self, "nominations", [self.nominations])
        for encoding in (self.encoding, *self.encodings.values()):
            try:
                "".encode(encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"There is no encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16."
                ) from None

    @property
    def named_columns(self) -> dict[str, str]:
        """`columns`, without those that give a place in a file with no header."""
        return {k: v for k, v in self.columns.items() if not (self.no_header and v.isdecimal())}

    def encoding_of(self, path: Path) -> str:
        stated = (name for file, name in self.encodings.items() if _names(file, path))
        return next(stated, self.encoding)

    def require_files(self, paths: Sequence[Path]) -> None:
        """Each file that an option names must be among those read."""
        for file in self.encodings:
            if not any(_names(file, path) for path in paths):
                hint = did_you_mean(str(file), map(str, paths))
                raise InputError(f"--encoding names {str(file)!r}, which is not being read.{hint}")


def _names(file: str, path: Path) -> bool:
    """A path stands for that one file, and a bare name for any file so called."""
    stated = Path(file).expanduser()
    return stated.resolve() == path.resolve() if stated.is_file() else file == path.name
