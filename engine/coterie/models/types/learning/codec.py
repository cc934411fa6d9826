"""The names under which a run keeps what it learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LearningInfo:
    kinds: tuple[str, ...]
    summary: tuple[str, ...]


def info(run: Mapping[str, Any]) -> LearningInfo | None:
    if not run.get("learned"):
        return None
    return LearningInfo(tuple(run["learnedKinds"]), tuple(run["learnedSummary"]))
