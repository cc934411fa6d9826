"""One question, put to each run of a study."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from coterie.api.result import Answer, Result
from coterie.core.errors import InputError
from coterie.present.sections import Section

log = logging.getLogger("coterie")

Reply = TypeVar("Reply")
Format = Literal["text", "json"]


def ask_each(
    results: Iterable[Result],
    question: Callable[[Result], Reply],
    tell: Callable[[str], None] = log.info,
) -> dict[str, Reply]:
    """The replies by model. A run that cannot take the question is passed over, unless all are."""
    replies, refusals = {}, {}
    for result in results:
        try:
            replies[result.model] = result.ask(question)
        except InputError as refusal:
            refusals[result.model] = refusal
    if not replies:
        raise InputError(" ".join(dict.fromkeys(map(str, refusals.values()))))
    for name, reason in refusals.items():
        tell(f"Nothing from the run of {name}. {reason}")
    return replies


def in_words(results: Iterable[Result], question: Callable[[Result], Sequence[Section]]) -> Answer:
    return Answer(part for parts in ask_each(results, question).values() for part in parts)


def is_json(format: Format) -> bool:
    if format not in ("text", "json"):
        raise InputError(f'The format is "text" or "json", not {format!r}.')
    return format == "json"
