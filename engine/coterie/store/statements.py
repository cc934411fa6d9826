"""The store's Cypher, read from the files that ship in `coterie.cypher`."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

CYPHER = files("coterie.cypher")


@cache
def _statements() -> dict[str, str]:
    found: dict[str, str] = {}
    for file in (CYPHER / "store").iterdir():
        _, *parts = re.split(r"^// name: (\S+)\n", file.read_text("utf-8"), flags=re.MULTILINE)
        found |= dict(zip(parts[::2], parts[1::2], strict=True))
    return found


def statement(name: str, /, **slots: str) -> str:
    """A statement with its `<<slots>>` filled. Names from users must come through `quoted`."""
    return re.sub(r"<<(\w+)>>", lambda slot: slots[slot[1]], _statements()[name]).strip()


def quoted(name: str) -> str:
    """Any text as a label, relationship type or property name."""
    # Neo4j decodes \uXXXX before it parses, so a backslash could smuggle in a backtick.
    return "`" + name.replace("\\u", "\\u005Cu").replace("`", "``") + "`"


def as_map(expressions: Mapping[str, str]) -> str:
    return ", ".join(f"{quoted(name)}: {value}" for name, value in expressions.items())


def as_assignments(variable: str, expressions: Mapping[str, str]) -> str:
    return ", ".join(f"{variable}.{quoted(name)} = {value}" for name, value in expressions.items())


def as_columns(properties: Iterable[str]) -> str:
    """Further RETURN items: for each property, the list of its values over `rs`."""
    return "".join(f", [r IN rs | r.{quoted(name)}] AS c{i}" for i, name in enumerate(properties))


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(quoted, names))
