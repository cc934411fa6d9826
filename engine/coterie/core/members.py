"""A run without those who have come to its study since."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.findings import MemoryRecord, Record
from coterie.core.tables import Kind


@dataclass(frozen=True)
class _AmongMembers:
    record: Record

    def __getattr__(self, name: str) -> Any:
        return getattr(self.record, name)

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        data = self.record.data(kinds, around)
        return data.among(self.record.knows(data.ids))


def among_members(record: Record) -> Record:
    """The same record, whose `data` have no row that names someone outside the run."""
    return record if isinstance(record, MemoryRecord) else cast("Record", _AmongMembers(record))
