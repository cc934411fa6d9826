"""What people are called in a figure."""

import re
from collections.abc import Container, Mapping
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

    def within(self, text: str, person: str) -> str:
        """Text that is known to mention the person, with their name for their id.

        An id such as 7 may be there twice, once as a number. Then the text is left as it is.
        """
        parts = re.split(rf"(?<![\w.]){re.escape(person)}(?![\w%]|\.\d)", text)
        return self[person].join(parts) if len(parts) == 2 else text


def neighbour_and_tie(evidence: str, ids: Container[str]) -> tuple[str, str]:
    """The id in a group's evidence such as "→ Ann (pays)", and the rest as "→ pays"."""
    if evidence not in ids:
        for arrow in (arrow for arrow in ("→ ", "← ", "") if evidence.startswith(arrow)):
            for bracket in re.finditer(r" \(", evidence):
                if (person := evidence[len(arrow) : bracket.start()]) in ids:
                    return person, arrow + evidence[bracket.end() : -1]
    return evidence, ""
