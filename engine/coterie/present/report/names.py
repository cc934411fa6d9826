"""What people are called in a figure."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from coterie.present.report.charts import Label


@dataclass(frozen=True)
class Names:
    """A person's name, or their id if they have none."""

    by_id: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, named: pl.DataFrame) -> "Names":
        """From `id` and `name`. Those who share a name are told apart by their ids."""
        shared = pl.col("name").is_duplicated()
        shown = pl.when(shared).then(pl.format("{} ({})", "name", "id")).otherwise("name")
        return cls(dict(named.select("id", shown).iter_rows()))

    def __getitem__(self, person: str) -> str:
        return self.by_id.get(person, person)

    def label(self, person: str, note: str = "") -> Label:
        return Label(self[person], person=person, note=note)
