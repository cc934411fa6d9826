"""A stored run whose answers never mix what it found with inputs that it did not see."""

from collections.abc import Callable
from functools import cached_property, wraps
from inspect import ismethod
from typing import Any, TypeVar

from coterie.api.result import Result
from coterie.core.findings import OutdatedError, Record
from coterie.store.runs import StoredRecord

Reply = TypeVar("Reply")

_AS_WRITTEN = ("summary", "probabilities", "place", "predict", "score", "_repr_html_")


class StoredResult(Result):
    """A question that needs the inputs, when they have changed, goes whole to a new run.

    `as_written` reads today's inputs regardless. It is for applying the stored parameters to
    them, and for pictures that are marked as out of date.
    """

    def __init__(self, record: StoredRecord, rerun: Callable[[], Record]) -> None:
        self.as_written = Result(record)
        self._strict, self._rerun = Result(record.strict()), rerun

    @cached_property
    def _today(self) -> Result:
        return Result(self._rerun())

    def _ask(self, question: Callable[[Result], Reply]) -> Reply:
        try:
            return question(self._strict)
        except OutdatedError:
            return question(self._today)

    def __getattribute__(self, name: str) -> Any:
        """Whatever `Result` offers, or comes to offer, is covered."""
        if name in _AS_WRITTEN:
            return getattr(self.as_written, name)
        if name.startswith("_") or name == "as_written":
            return object.__getattribute__(self, name)
        found = self._ask(lambda result: getattr(result, name))
        if not ismethod(found):
            return found

        @wraps(found)
        def asking(*arguments: Any, **keywords: Any) -> Any:
            return self._ask(lambda result: getattr(result, name)(*arguments, **keywords))

        return asking
