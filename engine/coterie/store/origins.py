"""A stored file is known by where it came from: its path, its name and its kind.

The name tells a workbook's sheets apart, and a survey from its nominations. A data frame has no
path, so its name and kind alone identify it.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import Kind, Table
from coterie.core.words import listed
from coterie.store.database import Database
from coterie.store.layout import File
from coterie.store.statements import statement

# What the readers add to a frame's name for the further tables that it gives.
_OFFSHOOTS = {
    "people": "ties|answers",
    "features": "people",
    "choices": "people",
    "ties": "alone|people",
    "relations": "alone|people",
}


class Origin(NamedTuple):
    path: str | None
    name: str
    kind: Kind

    @classmethod
    def of(cls, source: Table | File) -> "Origin":
        if isinstance(source, Table):
            return cls(source.path, source.name, source.kind)
        return cls(source.get("path"), source["name"], source["kind"])

    def gives(self, other: "Origin") -> bool:
        """Whether reading this file or frame again would also give the other table, if anything."""
        if self.path or other.path:
            return self.path == other.path
        if self == other or self.kind not in _OFFSHOOTS:
            return self == other
        offshoot = rf"{re.escape(self.name)} \(({_OFFSHOOTS[self.kind]})\)( \(ties\))?"
        return bool(re.fullmatch(offshoot, other.name))

    def __str__(self) -> str:
        if not self.path:
            return self.name
        return self.path if Path(self.path).name == self.name else f"{self.name} in {self.path}"


def by_origin(files: Iterable[File]) -> dict[Origin, list[File]]:
    """An origin has several File nodes once rows were appended to it. The oldest comes first."""
    groups: dict[Origin, list[File]] = {}
    for file in sorted(files, key=lambda file: file["number"]):
        groups.setdefault(Origin.of(file), []).append(file)
    return groups


def is_there(path: str | Path) -> bool:
    """False also where another user's folder may not be looked into, at which pathlib raises."""
    return os.path.exists(path)  # noqa: PTH110


def folder_of(file: File) -> str | None:
    """Release 0.1.0 did not record the folder, which differs from the path's only for a link."""
    return file.get("folder") or (str(Path(file["path"]).parent) if file.get("path") else None)


def designated(word: str | Path, stored: Sequence[File]) -> list[File]:
    """The stored files that a user means by a path, a folder, a name or a number."""
    word, groups = str(word), by_origin(stored)
    place = str(Path(word).expanduser().resolve()) if word else ""
    if found := [file for file in stored if place in (file.get("path"), folder_of(file))]:
        return found
    named = [o for o in groups if word in (o.name, o.path and Path(o.path).name)]
    named = named or [o for o, files in groups.items() if word == str(files[0]["number"])]
    if not named:
        hint = did_you_mean(Path(word).name, [origin.name for origin in groups])
        raise InputError(
            f"The study has no file {word!r}.{hint if hint.endswith('?') else ''} "
            "`coterie files` lists those that it has."
        )
    if len({origin.path or origin for origin in named}) > 1:
        choices = listed(f"{groups[o][0]['number']} for {o} ({o.kind})" for o in named)
        raise InputError(f"Several files are called {word!r}. Give a path or a number: {choices}.")
    meant = [origin for origin in groups if not named[0].path and named[0].gives(origin)] or named
    return [file for origin in meant for file in groups[origin]]


def designation(origin: Origin, among: Collection[Origin], stored: Sequence[File]) -> str:
    """The widest word for a stored file that takes in nothing beyond `among`, ready for a shell."""
    first = by_origin(stored)[origin][0]
    for word in (folder_of(first), origin.path):
        reached = (file for file in stored if word in (file.get("path"), folder_of(file)))
        if word and all(Origin.of(file) in among for file in reached):
            return shlex.quote(word)
    return str(first["number"])


def require_no_input(database: Database, output: Path) -> None:
    """Refuse an existing file if a study has it as an input, by whichever link or spelling."""
    for study, path in database.read(statement("input-paths")):
        settings = Path(path).with_name("model.toml")
        if any(is_there(file) and output.samefile(file) for file in (path, settings)):
            raise InputError(
                f"{output} is an input of the study {study!r}, and is not overwritten. "
                "Choose another name."
            )
