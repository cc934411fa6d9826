"""Whether a run on the user's own graph was made from what that graph holds now.

Coterie is not told of changes there. So a run keeps a digest of its inputs, and a seal: the
database's last commit at a moment when the graph gave that digest.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import DatabaseError, InputError
from coterie.core.reads import Reads, with_extra_columns
from coterie.core.tables import Kind
from coterie.store.commits import Commit, last_commit
from coterie.store.in_place import InPlace
from coterie.store.writer import Writer, step

# A graph that is this small, or was read this soon, is read again just to check a run.
_QUICK_ROWS, _QUICK_SECONDS = 50_000, 2.0


def provenance(data: Dataset, kinds: Sequence[Kind]) -> dict[str, Any]:
    """The properties by which a run knows its inputs again."""
    return {
        "inputKinds": list(kinds),
        "inputKindsWithExtras": sorted(with_extra_columns(kinds)),
        "inputDigest": _digest(data),
        "inputPeople": len(data),
        "inputRows": len(data) + sum(len(getattr(data, kind)) for kind in kinds),
        # Set now, since the first use of a property's name is a commit of its own.
        "inputSeal": "",
    }


class Check:
    """Compares one run with the graph. Once the graph has been read and matches, `data` has it."""

    def __init__(self, people: InPlace, run: Mapping[str, Any]) -> None:
        self._people, self._run = people, run
        self._differs = False
        self.data: Dataset | None = None

    @property
    def is_quick(self) -> bool:
        few = self._run.get("inputRows", 0) <= _QUICK_ROWS
        return bool(few or self._run["readSeconds"] <= _QUICK_SECONDS)

    def is_sealed(self) -> bool:
        return str(last_commit(self._people.database)) == self._run.get("inputSeal")

    def matches(self) -> bool | None:
        """Read the graph, once. None if there is no telling, as for a run of Coterie 0.1."""
        if "inputDigest" not in self._run:
            return None
        if self.data is None and not self._differs:
            kinds = Reads(self._run["inputKinds"], self._run["inputKindsWithExtras"])
            try:
                data = self._people.reread(kinds)
            except DatabaseError:
                return None
            except InputError:
                data = None  # The run could read the graph, so it has changed.
            self._differs = data is None or _digest(data) != self._run["inputDigest"]
            self.data = None if self._differs else data
        return not self._differs


def seal(writer: Writer, people: InPlace, run: Mapping[str, Any], expected: Commit | None) -> None:
    """Seal a run that has just been written.

    `expected` is the last commit if all since the run began to read were its own. It is None if
    others are known to have written, and then a large graph is not worth reading again.
    """
    if (now := last_commit(writer.database)) is None:
        return
    if now != expected or people.reads_results:
        check = Check(people, run)
        if not ((expected or check.is_quick) and check.matches()):
            return
    # The seal is itself a commit. If another gets in first, it will never match.
    writer.commit(step("set-run", number=run["number"], run={"inputSeal": str(now.after(1))}))


def _digest(data: Dataset) -> str:
    digest = hashlib.sha256(data.ids.to_frame("id").write_csv().encode())
    for kind in ROW_KINDS:
        rows = getattr(data, kind)
        rows = rows.select(column for column in rows if column.null_count() < len(rows))
        if rows.width:
            digest.update(kind.encode())
            # Only among games does the order mean anything.
            for part in (rows if kind == "games" else rows.sort(pl.all())).iter_slices(500_000):
                digest.update(part.write_csv().encode())
    return digest.hexdigest()
