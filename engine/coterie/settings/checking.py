"""Settings as people type them, and messages that lead to the line."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from coterie.core.errors import did_you_mean

_DEEPEST = 20


def absurdity(value: Any, path: Sequence[str] = (), depth: int = 0) -> str | None:
    """The first thing that no setting could hold, and that later steps could not even print."""
    if depth > _DEEPEST:
        return f"{'.'.join(path[:2])} is nested more than {_DEEPEST} deep."
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return f"{'.'.join(path)} is too large; whole numbers end at 2^63 - 1."
    inner = [(item, path) for item in value] if isinstance(value, list | tuple) else []
    if isinstance(value, Mapping):
        inner = [(item, [*path, str(key)]) for key, item in value.items()]
    return next(filter(None, (absurdity(item, at, depth + 1) for item, at in inner)), None)


def respelled(value: Any, annotation: Any) -> Any:
    """Keys and keywords in the spelling that the model declares, whatever their letter case."""
    if isinstance(value, list | tuple):
        return [respelled(item, annotation) for item in value]
    if isinstance(value, str):
        words = {_plain(word): word for word in _keywords(annotation)}
        return words.get(_plain(value), value) if words else value
    if isinstance(value, Mapping) and (fields := _fields(annotation)):
        keys = {_plain(key): key for key in fields}
        spelt: dict[str, Any] = {}
        for given, item in value.items():
            key = keys.get(_plain(given), str(given))
            key = str(given) if key in value or key in spelt else key
            spelt[key] = respelled(item, fields.get(key))
        return spelt
    return value


def explained(error: ErrorDetails, model: type[BaseModel], text: str) -> str:
    """One fault, with its line if the settings came from this TOML text."""
    # pydantic adds to the path the name of each alternative that it tried.
    path = [part for part in error["loc"] if isinstance(part, str) and "[" not in part]
    places = [part + 1 for part in error["loc"] if isinstance(part, int)]
    name = ".".join(path) + "".join(f", item {place}" for place in places)
    if error["type"] == "extra_forbidden":
        said = f"there is no setting {name}.{_hint(path, model)}"
    elif error["type"] == "missing":
        said = f"{name} is missing."
    elif error["type"] == "value_error":
        said = f"{name}: {error['msg'].removeprefix('Value error, ')}."
    else:
        expected = re.sub(
            r"^\w+ should|(valid )|, unable to .*| after validation.*", "", error["msg"]
        )
        expected = re.sub("dictionary.*", "table", expected)
        expected = expected.replace("tuple", "list").replace("integer", "whole number")
        said = f"{name} should {expected.strip()}, but is {error['input']!r:.60}."
    line = _line(text, path)
    return f"line {line}: {said}" if line else said


def _hint(path: Sequence[str], model: type[BaseModel]) -> str:
    sections = fields = _fields(model)
    for key in path[:-1]:
        fields = _fields(fields.get(key))
    if homes := [f"[{name}]" for name, held in sections.items() if path[-1] in _fields(held)]:
        return f" It belongs under {' or '.join(homes)}."
    return did_you_mean(path[-1], fields)


def _line(text: str, path: Sequence[str]) -> int | None:
    """The last line that names a part of the path, each part being sought after the one before."""
    found, lines = None, text.split("\n")
    for key in path:
        spelled = "[-_ ]?".join(map(re.escape, key.split("_")))
        named = re.compile(rf"""^[^#]*?(?<![\w-])["']?{spelled}["']?\s*[=.\]]""", re.IGNORECASE)
        start = found or 1
        found = next((n for n in range(start, len(lines) + 1) if named.match(lines[n - 1])), found)
    return found


def explained_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    said = f"{error}: {line!r:.100}." if line else f"{error}."
    if re.search("[“”‘’]", line):
        return f'{said} Use straight quotation marks, as in "this".'
    if re.search(r"= *\[? *[^\W\d]", line):
        return f'{said} Text needs quotation marks, as in "this"; true and false are in lower case.'
    return f"{said} Numbers take a decimal point." if re.search(r"= *\d+,\d", line) else said


def _plain(word: str) -> str:
    return re.sub(r"[-_ ]", "", str(word).casefold())


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _keywords(annotation: Any) -> list[str]:
    literals = [part for part in _parts(annotation) if get_origin(part) is Literal]
    return [word for literal in literals for word in get_args(literal)]


def _fields(annotation: Any) -> dict[str, Any]:
    """The keys of a section, and what each holds; empty for anything else."""
    if get_origin(annotation) is dict:
        return {}
    for part in _parts(annotation):
        if isinstance(part, type) and get_origin(part) is None and issubclass(part, BaseModel):
            return {f.alias or name: f.annotation for name, f in part.model_fields.items()}
    return {}
