"""What a user may say about their files, where the files alone leave a doubt."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import COLUMNS, KINDS, Kind

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is an option of `coterie ingest`; `kind` is `--as`.

    `columns` maps Coterie's name for a column to the file's. Each of `nominations` is a pattern
    of columns, or `kind=pattern`; None finds columns such as friend1, friend2 by their names.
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

    def __post_init__(self) -> None:
        names = dict.fromkeys(name for columns in COLUMNS.values() for name in columns)
        chosen: list[tuple[str, str | None, Sequence[str]]] = [
            ("--as", self.kind, KINDS),
            ("--decimal", self.decimal, get_args(DecimalMark)),
            ("--date-order", self.date_order, get_args(DateOrder)),
            *(("--column", name, list(names)) for name in self.columns),
        ]
        for option, value, choices in chosen:
            if value is not None and value not in choices:
                raise InputError(f"{option} cannot be {value!r}.{did_you_mean(value, choices)}")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"--separator should be one character, not {self.separator!r}.")
        if isinstance(self.nominations, str):
            object.__setattr__(self, "nominations", [self.nominations])
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Common ones are utf-8, cp1252 and utf-16."
            ) from None
