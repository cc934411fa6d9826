"""What was read, and how each column was understood."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Kind, Table
from coterie.core.words import counted, listed

if TYPE_CHECKING:
    from coterie.settings import Settings


@dataclass
class Inputs:
    """`meanings` has, for each file or sheet, its name, its kind and what each column means.

    None stands for a feature: what sort it is takes work, which only `understood` does.
    """

    tables: list[Table] = field(default_factory=list)
    settings: "Settings | None" = None
    notices: list[str] = field(default_factory=list)
    meanings: list[tuple[str, Kind, dict[str, str | None]]] = field(default_factory=list)

    @cached_property
    def understood(self) -> pl.DataFrame:
        """Rows of `file, kind, column, understood_as`."""
        features = self._features()
        rows = [
            (name, kind, column, meaning or features.get(column.lower(), "no values"))
            for name, kind, columns in self.meanings
            for column, meaning in columns.items()
        ]
        schema = dict.fromkeys(["file", "kind", "column", "understood_as"], pl.String)
        return pl.DataFrame(rows, schema, orient="row")

    def _features(self) -> dict[str, str]:
        from coterie.core.dataset import Dataset
        from coterie.encoding.features import encode
        from coterie.settings.features import FeatureSettings

        data = Dataset.from_tables(t for t in self.tables if t.kind in ("people", "features"))
        features = encode(data, FeatureSettings())
        if self.settings:
            # The settings may name features of files that the study already holds.
            with suppress(InputError):
                features = encode(data, self.settings.features)
        said = {name: f"kept, but no evidence: {why}" for name, why in features.left.items()}
        for column in features.columns:
            values = f"{counted(len(column.values), 'value')} ({listed(column.values, 6)})"
            said[column.name] = f"{column.kind} feature" + (f", {values}" if column.values else "")
        return {name.lower(): meaning for name, meaning in said.items()}
