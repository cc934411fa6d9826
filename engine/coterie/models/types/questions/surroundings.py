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
from coterie.models.types.potentials import declared_network
from coterie.models.types.questions.facts import Facts
from coterie.models.types.schema import Schema
from coterie.mrf.constraints import ClashError, make_consistent
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.reference_bp import Messages, messages_of
from coterie.mrf.solve import solve
from coterie.numerics.arrays import Floats, Mask, log, softmax

_CELLS_AT_ONCE = 2**24
_UNSEEN = 1e-3  # Sampled probabilities below this are too rough to divide by.
_PAIRS: tuple[Kind, ...] = ("relations", "ties")


@dataclass(frozen=True)
class Surroundings:
    """Some people, and the rows among them.

    people: their stored fields, as `codec.people` names them, in the order of `data.ids`.
    log_potentials: their prior or learned evidence, times their own beliefs.
    rim: those whose other rows were not read. Their stored marginals stand in for those.
    options: how to infer again. Without one, messages are passed on from the stored marginals.
    """

    data: Dataset
    schema: Schema
    people: pl.DataFrame
    log_potentials: Floats
    rim: Mask
    options: Options | None
    job: Job

    def number(self, person: str) -> int:
        return int(self.data.numbers([person])[0])

    @cached_property
    def marginals(self) -> Floats:
        return matrix(self.people["marginals"], len(self.schema))

    @cached_property
    def network(self) -> Network:
        return declared_network(self.log_potentials, self.data, self.schema)

    @cached_property
    def sampled(self) -> Mask:
        return (self.people["method"] == "sampling").to_numpy()

    @cached_property
    def held(self) -> Mask:
        """Those whose stored marginals propagation would leave, or the rim could not give back."""
        propagated = (self.people["method"] == "propagation").to_numpy()
        return self.rim | ~propagated if self.rim.any() else self.sampled

    @cached_property
    def messages(self) -> Messages:
        return messages_of(self.network, self.marginals, self.held)

    @cached_property
    def unsupposed(self) -> Floats:
        """The marginals that inferring again gives, under no facts."""
        return self._side_by_side([Facts()])

    @cached_property
    def cut_off_potentials(self) -> Floats:
        """`log_potentials`, which on the rim also hold what everyone further away says."""
        if not self.rim.any():
            return self.log_potentials
        beyond = log(self.marginals) - self.messages.incoming
        return np.where(self.rim[:, None], beyond, self.log_potentials)

    def among(self, inside: Mask) -> "Surroundings":
        data, people = restricted(self.data, inside), self.people.filter(inside)
        return replace(
            self,
            data=data,
            people=people,
            log_potentials=self.log_potentials[inside],
            rim=self.rim[inside],
        )

    def under(self, cases: Sequence[Facts]) -> Floats:
        """(cases, people, K): the marginals under each case, or NaN if its facts cannot hold."""
        cells = (len(self.data) + self.network.n_edges) * len(self.schema) ** 2
        size = max(_CELLS_AT_ONCE // cells, 1)
        answers = np.full((len(cases), *self.log_potentials.shape), np.nan)
        for start in range(0, len(cases), size):
            possible = list(range(len(cases))[start : start + size])
            while possible:
                try:
                    marginals = self._side_by_side([cases[case] for case in possible])
                except ClashError as clash:
                    del possible[clash.nodes[0] // len(self.data)]
                else:
                    answers[possible] = marginals.reshape(-1, *self.log_potentials.shape)
                    break
        if (self.held & ~self.rim).any() and (self.rim.any() or self.options is None):
            # A part does not quite give the whole's marginals, so only its change is believed.
            answers *= (self.marginals + _UNSEEN) / (self.unsupposed + _UNSEEN)
            answers /= answers.sum(axis=2, keepdims=True)
        return answers

    def _side_by_side(self, cases: Sequence[Facts]) -> Floats:
        """Solve one network that holds a copy of these people for each case."""
        size, logs = len(self.data), np.tile(self.cut_off_potentials, (len(cases), 1))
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
        network = declared_network(logs, Dataset.of(self.data.ids, frames), self.schema)
        if self.options:
            return solve(network, self.options, self.job).marginals
        network = make_consistent(network, logs, self.job)[0]
        start = np.tile(self.marginals, (len(cases), 1))
        incoming = messages_of(network, start, np.zeros(len(logs), np.bool_)).incoming
        return softmax(network.log_potentials + incoming)


def restricted(data: Dataset, inside: Mask) -> Dataset:
    """These people, numbered afresh, with their beliefs and the relations and ties among them."""
    number, within = pl.Series(np.cumsum(inside, dtype=np.int32) - 1), pl.Series(inside)
    frames: dict[Kind, pl.DataFrame] = {}
    for kind in ("beliefs", *_PAIRS):
        rows = getattr(data, kind)
        ends = ["person"] if kind == "beliefs" else ["source", "target"]
        rows = rows.filter(*(within.gather(rows[end]) for end in ends))
        frames[kind] = rows.with_columns(number.gather(rows[end]).alias(end) for end in ends)
    return Dataset.of(data.ids.filter(inside), frames)
