"""What a finished run of ties answers."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.models.model import Fitted, Selection
from coterie.models.ties import codec, questions
from coterie.models.ties.answers import Beliefs, Explanation, RunInfo
from coterie.models.ties.stored_run import StoredRun


class FittedTies(Fitted[RunInfo, Beliefs, Explanation]):
    """A run of ties."""

    model = "ties"

    @cached_property
    def info(self) -> RunInfo:
        return codec.info(self.record)

    @cached_property
    def likely_ties(self) -> pl.DataFrame:
        """`source, target, kind, probability` of the likeliest pairs with no tie, in that order."""
        return codec.likely_ties(self.record)

    @cached_property
    def _stored(self) -> StoredRun:
        return StoredRun(self.record)

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        return self.likely_ties[: selection.top]

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Beliefs:
        if given:
            raise InputError("A run of ties takes no supposed facts.")
        if len(people) == 2:
            return Beliefs(people, questions.between(self._stored, people))
        codec.degrees(self.record, people)  # It refuses whoever is not in the run.
        return Beliefs(people, codec.likely_ties(self.record, people).with_columns(recorded=False))

    def explain(self, person: str) -> Explanation:
        """Of the person's likeliest missing tie."""
        if (likely := self.query([person]).ties).is_empty():
            raise InputError(f"The run found no tie that {person} could be missing.")
        return self.explain_pair(*likely.row(0)[:2])

    def explain_pair(self, person: str, other: str) -> Explanation:
        """As data, why the likeliest tie that two people lack has its probability."""
        return questions.explain(self._stored, [person, other])

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        """`person`, a newcomer, and then the columns of `likely-ties` for their likeliest ties."""
        return questions.score(self._stored, newcomers)

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        if what != "ties":
            return super().predict(what, rows, new=new)
        return pl.Series("probability", questions.predict(self._stored, rows))
