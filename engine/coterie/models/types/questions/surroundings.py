"""The part of a study that bears on a question, and its marginals under supposed facts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import matrix
from coterie.core.job import Job
from coterie.core.tables import Kind
from coterie.models.types.evidence import merged_ties
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.messages import Messages, messages_of
from coterie.models.types.schema import Schema
from coterie.mrf.constraints import ClashError, settle
from coterie.mrf.network import Network
from coterie.mrf.solution import Aim
from coterie.mrf.solve import solve
from coterie.numerics.arrays import Flags, Reals, log, normalised

_CELLS_AT_ONCE = 2**24
_PAIRS: tuple[Kind, ...] = ("relations", "ties")


@dataclass(frozen=True)
class Surroundings:
    """Some people, and the rows among them.

    people: their stored properties, in the order of `data.ids`.
    logs: their prior or learned evidence, times their own beliefs.
    rim: those whose other rows were not read. Their stored marginals stand in for those.
    aim: how to infer again. Without one, messages are passed on from the stored marginals.
    """

    data: Dataset
    schema: Schema
    people: pl.DataFrame
    logs: Reals
    rim: Flags
    aim: Aim | None
    job: Job

    def number(self, person: str) -> int:
        return int(self.data.numbers([person])[0])

    @cached_property
    def marginals(self) -> Reals:
        return matrix(self.people["typeProbabilities"], len(self.schema))

    @cached_property
    def network(self) -> Network:
        return self._network(self.data, self.logs)

    @cached_property
    def messages(self) -> Messages:
        return messages_of(self.network, self.marginals, self.rim)

    def _network(self, data: Dataset, logs: Reals) -> Network:
        return Network.of(logs, data.relations, merged_ties(data, self.schema), self.schema)

    def among(self, inside: Flags) -> "Surroundings":
        data, people = restricted(self.data, inside), self.people.filter(inside)
        return replace(self, data=data, people=people, logs=self.logs[inside], rim=self.rim[inside])

    def under(self, cases: Sequence[Facts]) -> Reals:
        """(cases, people, K): the marginals under each case, or NaN if its facts cannot hold."""
        cells = (len(self.data) + self.network.edges) * len(self.schema) ** 2
        size = max(_CELLS_AT_ONCE // cells, 1)
        answers = np.full((len(cases), *self.logs.shape), np.nan)
        for start in range(0, len(cases), size):
            possible = list(range(len(cases))[start : start + size])
            while possible:
                try:
                    marginals = self._side_by_side([cases[case] for case in possible])
                except ClashError as clash:
                    del possible[clash.people[0] // len(self.data)]
                else:
                    answers[possible] = marginals.reshape(-1, *self.logs.shape)
                    break
        return answers

    def _side_by_side(self, cases: Sequence[Facts]) -> Reals:
        """Solve one network that holds a copy of these people for each case."""
        size, own = len(self.data), self.logs
        if self.rim.any():
            own = np.where(self.rim[:, None], log(self.marginals) - self.messages.heard, own)
        logs = np.tile(own, (len(cases), 1))
        named = sorted({person for case in cases for person in case.people()})
        number = dict(zip(named, self.data.numbers(named).tolist(), strict=True))
        supposed, unlinked = [], []
        for origin, case in zip(range(0, len(logs), size), cases, strict=True):
            for person, types in case.types:
                logs[origin + number[person], ~types] = -np.inf
            supposed += [
                (origin + number[a], origin + number[b], r, None) for a, b, r in case.relations
            ]
            if case.unlinked:
                pair = (origin + self.data.numbers(case.unlinked)).tolist()
                unlinked += [pair, pair[::-1]]
        origins = pl.DataFrame({"origin": np.arange(0, len(logs), size, dtype=np.int32)})
        cut = pl.DataFrame(unlinked, dict.fromkeys(("source", "target"), pl.Int32), orient="row")
        frames = {
            kind: getattr(self.data, kind)
            .join(origins, how="cross")
            .with_columns(pl.col("source", "target") + pl.col("origin"))
            .drop("origin")
            .join(cut, on=cut.columns, how="anti")
            for kind in _PAIRS
        }
        added = pl.DataFrame(supposed, frames["relations"].schema, orient="row")
        frames["relations"] = pl.concat([frames["relations"], added])
        network = self._network(Dataset.of(self.data.ids, frames), logs)
        if self.aim:
            return solve(network, self.aim, self.job).marginals
        network = settle(network, logs, self.job)[0]
        start = np.tile(self.marginals, (len(cases), 1))
        heard = messages_of(network, start, np.zeros(len(logs), np.bool_)).heard
        return normalised(network.logs + heard)


def restricted(data: Dataset, inside: Flags) -> Dataset:
    """These people, numbered afresh, with their beliefs and the relations and ties among them."""
    number, within = pl.Series(np.cumsum(inside, dtype=np.int32) - 1), pl.Series(inside)
    frames: dict[Kind, pl.DataFrame] = {}
    for kind in ("beliefs", *_PAIRS):
        rows = getattr(data, kind)
        ends = ["person"] if kind == "beliefs" else ["source", "target"]
        rows = rows.filter(*(within.gather(rows[end]) for end in ends))
        frames[kind] = rows.with_columns(number.gather(rows[end]).alias(end) for end in ends)
    return Dataset.of(data.ids.filter(inside), frames)
