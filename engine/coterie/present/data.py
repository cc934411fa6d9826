"""Any model's answers as JSON, made from its typed records, field by field."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from coterie.models.model import AnyFitted

Data = dict[str, Any]
"""Only dicts, lists, text, finite numbers, truth values and None."""


def of_run(fitted: AnyFitted) -> Data:
    return _answer(fitted, info=fitted.info, notices=fitted.run.get("notices") or [])


def of_beliefs(fitted: AnyFitted, people: Sequence[str], given: Sequence[str]) -> Data:
    return _answer(fitted, beliefs=fitted.query(people, given))


def of_explanation(fitted: AnyFitted, person: str) -> Data:
    return _answer(fitted, explanation=fitted.explain(person))


def of_pair(fitted: Any, person: str, other: str) -> Data:
    """The explanation of a missing tie, from a run of ties."""
    return _answer(fitted, explanation=fitted.explain_pair(person, other))


def _answer(fitted: AnyFitted, **parts: Any) -> Data:
    answer: Data = plain({"stale": fitted.run["stale"], "names": fitted.names, **parts})
    return answer


def plain(value: Any) -> Any:
    """A record becomes an object, and a table a list of its rows."""
    match value:
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case float() if not math.isfinite(value):
            # JSON has no such numbers. JavaScript's Number and Python's float read these words.
            return None if math.isnan(value) else json.dumps(value)
        case None | str() | int() | float():
            return value
        case date():
            return value.isoformat()
        case pl.DataFrame():
            return plain(value.to_dicts())
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_asdict"):
            return plain(value._asdict())
        case _ if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return [plain(item) for item in value]


def as_json(data: Data) -> str:
    """In ASCII, so that nothing in users' text can act on a terminal."""
    return json.dumps(data, indent=2, allow_nan=False)
