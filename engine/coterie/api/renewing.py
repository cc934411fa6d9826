"""A stored run whose answers never mix what it found with inputs that it did not see."""

from collections.abc import Callable
from functools import cached_property, wraps
from inspect import ismethod
from typing import Any, TypeVar

from coterie.api.result import Result
from coterie.core.findings import OutdatedError, Record
from coterie.models import MODELS
from coterie.store.runs import StoredRecord

Reply = TypeVar("Reply")

_AS_WRITTEN = ("summary", "probabilities", "place", "predict", "score")


class StoredResult(Result):
    """A question that needs the inputs, when they have changed, goes whole to a new run.

    `as_written` reads today's inputs regardless, to apply the stored parameters to them.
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

    def _with_inputs(self) -> Result:
        """The stored run if it still has its inputs, or else a new one."""

        def checked(result: Result) -> Result:
            if result.run["stale"]:
                result.record.data(MODELS[result.model].reads)
            return result

        return self._ask(checked)

    def _repr_html_(self) -> str:
        return self._with_inputs()._repr_html_()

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
