"""What an ingest does with each table, and with each file that the study has already."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from coterie.core.clocks import require_one_order
from coterie.core.errors import InputError
from coterie.core.overlap import Overlaps, repeated
from coterie.core.tables import Table
from coterie.core.words import listed
from coterie.store import repeats
from coterie.store.forgotten import without_forgotten
from coterie.store.ingested import Ingested
from coterie.store.layout import File
from coterie.store.origins import Origin, by_origin, designated, folder_of, is_there
from coterie.store.row_columns import declared_since
from coterie.store.state import State

log = logging.getLogger("coterie")

IfChanged = Literal["refuse", "replace", "append"]
Action = Literal["added", "appended", "replaced", "moved", "unchanged", "removed"]


@dataclass(frozen=True)
class Request:
    """`folders` were given whole, and `links` has the folder in which each linked file was found.

    `instead_of` names stored files from elsewhere that a replacement takes away too.
    """

    if_changed: IfChanged = "refuse"
    folders: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    instead_of: Sequence[str | Path] = ()

    def whereabouts(self, table: Table) -> File:
        folder = table.path and self.links.get(table.path, str(Path(table.path).parent))
        return {"name": table.name, "path": table.path, "folder": folder}


@dataclass
class Entry:
    """One table of the ingest. Either a stored file is `kept` for it, or `loading` is stored."""

    table: Table
    state: State
    action: Action = "added"
    kept: File | None = None
    loading: Table | None = None
    added: int | None = None
    """How many rows are new, if not all of them."""
    place: int | None = None
    extends: Sequence[int] = ()
    """The files that hold the table's other rows, when only its end is loaded."""

    @cached_property
    def origin(self) -> Origin:
        return Origin.of(self.table)

    @cached_property
    def digest(self) -> str:
        return self.table.digest()

    @cached_property
    def allowed(self) -> Table:
        return without_forgotten(self.table, self.state)


class Plan:
    """`entries` follow the tables, and `gone` are the stored files whose rows are deleted."""

    def __init__(
        self, tables: Sequence[Table], people: Ingested, state: State, request: Request
    ) -> None:
        self.request, self.stored = request, people.files()
        self.entries = [Entry(table, state) for table in tables]
        self.gone: list[File] = []
        self.next_number = 1 + max((max(f["number"], f["place"]) for f in self.stored), default=0)
        self._tables, self._rows = tables, repeats.StoredRows(people, self.stored, tables)
        self._unfound: list[Origin] = []
        self._files = [self._where_now(file) for file in self.stored]
        self._versions = by_origin(self._files)
        self._reached = self._within_reach()
        if request.if_changed == "replace":
            self._replace()
        else:
            self._add()
        if request.if_changed != "append":
            self._require_no_repeats()
        self._require_one_order()

    def report(self) -> list[tuple[str, str, int, Action]]:
        """The name, kind, number of rows and action of each table, then of each that is removed."""
        rows: list[tuple[str, str, int, Action]] = [
            (e.table.name, e.table.kind, e.added or len(e.table.rows), e.action)
            for e in self.entries
        ]
        stay = {entry.origin for entry in self.entries}
        stay |= {Origin.of(e.kept) for e in self.entries if e.kept and e.action == "moved"}
        left = [*self.gone, *(entry.kept for entry in self.entries if entry.kept)]
        return rows + [
            (origin.name, origin.kind, sum(file["rows"] for file in files), "removed")
            for origin, files in by_origin(left).items()
            if origin not in stay and self.request.if_changed == "replace"
        ]

    def moves(self) -> list[File]:
        """The new properties of stored files that stay, but elsewhere or in another order."""
        now = {file["number"]: file for file in self._files}
        for entry in self.entries:
            if file := entry.kept:
                moved = {"place": entry.place or file["place"]}
                if Origin.of(file) != entry.origin or "folder" in file:
                    moved |= self.request.whereabouts(entry.table)
                now[file["number"]] = file | moved
        moves = []
        for file in self.stored:
            if new := {k: v for k, v in now[file["number"]].items() if v != file.get(k)}:
                moves.append(new | {"number": file["number"], "kind": file["kind"]})
        return moves

    def _where_now(self, file: File) -> File:
        """Release 0.1.0 knew a file by its name, so its files are followed when they move."""
        old = Origin.of(file)
        if not old.path or "filled" in file or is_there(old.path):
            return file
        groups = by_origin(self.stored)
        namesakes = [e for e in self.entries if e.origin[1:] == old[1:] and e.origin not in groups]
        digests = [version["digest"] for version in groups[old]]
        same = [entry for entry in namesakes if entry.digest in digests]
        # Waves of one network repeat each other too, so with several the user must say.
        if not same and len(namesakes) == sum(origin[1:] == old[1:] for origin in groups) == 1:
            same = [e for e in namesakes if file["number"] in self._rows.repeated_by(e.table)]
        if same:
            return file | {"path": same[0].origin.path}
        self._unfound.append(old)
        return file

    def _within_reach(self) -> list[File]:
        """The stored files that came from the places which this ingest reads."""
        named = [f for word in self.request.instead_of for f in designated(word, self.stored)]
        numbers = {file["number"] for file in named}
        return [
            file
            for file in self._files
            if file["number"] in numbers
            or folder_of(file) in self.request.folders
            or any(entry.origin.gives(Origin.of(file)) for entry in self.entries)
        ]

    def _replace(self) -> None:
        self.gone = list(self._reached)
        # Rows that are stored already stay: first under their own name, then under a new one.
        for own_name in (True, False):
            for entry in self.entries:
                for file in self.gone:
                    fits = file["digest"] == entry.digest and not file.get("extends")
                    if fits and not entry.kept and (Origin.of(file) == entry.origin) == own_name:
                        entry.kept = file
                        self.gone.remove(file)
                        break
        changed = by_origin(self.gone)
        for entry in self.entries:
            if entry.kept and Origin.of(entry.kept) == entry.origin:
                entry.action = "replaced" if entry.origin in changed else "unchanged"
            elif entry.origin in self._versions:
                entry.action = "replaced"
            elif entry.kept and entry.kept["name"] == entry.table.name:
                entry.action = "moved"
            entry.loading = None if entry.kept else entry.allowed
        self._put_in_order(changed)

    def _put_in_order(self, changed: Mapping[Origin, list[File]]) -> None:
        """The tables share out their forerunners' places, which order games that have no time."""
        places: list[int] = []
        for spare, entry in enumerate(self.entries, self.next_number):
            before = [entry.kept] if entry.kept else changed.get(entry.origin, [])
            places.append(min({file["place"] for file in before} - {*places}, default=spare))
        for entry, place in zip(self.entries, sorted(places), strict=True):
            entry.place = place

    def _add(self) -> None:
        given = {entry.origin for entry in self.entries}
        lost = [origin for origin in by_origin(self._reached) if origin not in given]
        for entry in self.entries:
            versions = self._versions.get(entry.origin, [])
            entry.kept = next((file for file in versions if self._holds(file, entry)), None)
            if self.request.if_changed == "refuse" and (
                (versions and not entry.kept) or any(map(entry.origin.gives, lost))
            ):
                raise InputError(
                    f"{entry.table.name} has changed since it was ingested. Say --replace to put "
                    "it in place of the old rows, or --append to keep them too."
                )
            if entry.kept:
                entry.action = "unchanged"
            elif versions:
                self._append(entry, versions)
            else:
                entry.loading = entry.allowed
        if lost:
            names = listed(origin.name for origin in lost)
            log.info(f"No longer there, but still in the study until you say --replace: {names}.")

    def _holds(self, file: File, entry: Entry) -> bool:
        if file["digest"] == entry.digest:
            return True
        # A column that was text when the file was stored gives another digest now.
        if not declared_since(file) or file["rows"] != len(entry.table.rows):
            return False
        return bool(repeated(entry.allowed.rows, self._rows.near(file).rows).all())

    def _append(self, entry: Entry, versions: Sequence[File]) -> None:
        """Of a file that has only grown, add the new rows; of one written anew, add them all."""
        entry.action, entry.loading = "appended", entry.allowed
        rows, last = entry.allowed.rows, versions[-1]
        latest = [
            file for file in versions if file is last or file["number"] in last.get("extends", ())
        ]
        half = sum(file["rows"] for file in latest) / 2
        if len(entry.table.rows) <= half:
            return
        # Once someone is forgotten, a file may have far fewer rows than it says.
        if "forgotten" not in entry.state.study and self._rows.is_plainly_new(entry.table, half):
            return
        stored = self._rows.whole(versions)
        for files in (versions, latest):
            old = repeats.joined([t for f, t in zip(versions, stored, strict=True) if f in files])
            known = repeated(rows, old.rows)
            if known.sum() == len(old.rows):
                entry.place, entry.added = files[0]["place"], len(rows) - len(old.rows)
                if not entry.added:
                    entry.action, entry.loading = "unchanged", None
                elif known.head(len(old.rows)).all():
                    entry.loading = replace(entry.allowed, rows=rows.filter(~known))
                    entry.extends = [file["number"] for file in files]
                else:  # the old rows have moved to other lines
                    self.gone += files
                return
        if 2 * (shared := Overlaps([old]).shared_with(entry.allowed)[0]) > len(old.rows):
            raise InputError(
                f"{entry.table.name} still has {shared:,} of its {len(old.rows):,} stored rows, "
                "but it has not only grown. Say --replace to store it as it is now. If all of its "
                "rows are new, give it another name and say --append."
            )

    def _require_no_repeats(self) -> None:
        """A table from a new place must not be one that the study has under another name."""
        replacing = self.request.if_changed == "replace"
        leaving = by_origin(self._reached if replacing else [])
        staying = {o: files for o, files in self._versions.items() if o not in leaving}
        known = {origin[1:] for origin in leaving if self.request.instead_of}
        new = [e for e in self.entries if e.loading and e.action == "added"]
        new = [entry for entry in new if entry.origin[1:] not in known]
        for entry in list(new):
            if self._stored_by_first_release(entry):
                entry.action, entry.loading = "unchanged", None
                new.remove(entry)
        doubts = []
        for entry in new:
            numbers = self._rows.repeated_by(entry.table) if staying else set()
            found = [o for o, files in staying.items() if files[0]["number"] in numbers]
            found += [o for o in self._unfound if o in staying and o[1:] == entry.origin[1:]]
            if found:
                doubts.append((entry.table, min(found, key=lambda o: o.name != entry.table.name)))
        if doubts:
            raise repeats.same_or_new(doubts, self._tables, self._files, self._reached, replacing)
        digests = [(entry.table, entry.digest) for entry in self.entries]
        repeats.require_no_copies(digests, [entry.table for entry in new], replacing)

    def _stored_by_first_release(self, entry: Entry) -> bool:
        """It took a file of the same name and content to be unchanged, wherever that was."""
        return any(
            "filled" not in file and file["name"] == entry.table.name and self._holds(file, entry)
            for file in self._files
            if file["kind"] == entry.table.kind and file not in self.gone
        )

    def _require_one_order(self) -> None:
        loading = [e for e in self.entries if e.loading and e.table.kind == "games"]
        if not loading:
            return
        moved = {e.kept["number"]: e.place for e in self.entries if e.kept}
        placed = [
            (moved.get(file["number"]) or file["place"], self._rows.near(file))
            for file in self._files
            if file["kind"] == "games" and file not in self.gone
        ]
        placed += [(entry.place or self.next_number, entry.allowed) for entry in loading]
        in_order = [table for _, table in sorted(placed, key=lambda pair: pair[0])]
        require_one_order(in_order, [entry.allowed for entry in loading])
