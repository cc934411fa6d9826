"""A few people and their neighbours as a run left them, read without touching anyone else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.models.types.evidence import declared_logs
from coterie.models.types.learning.blocks import exchange, tempered
from coterie.models.types.learning.material import network_of, satisfiable
from coterie.models.types.learning.model import Model
from coterie.models.types.learning.network import Listeners, Network
from coterie.models.types.learning.regression import chances
from coterie.models.types.learning.table import SIGNALS
from coterie.models.types.learning.terms import Signals
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals

_SETTLING_ROUNDS = 60


@dataclass(frozen=True)
class Neighbourhood:
    """`network` has all the ties of the people in the centre, and no others."""

    model: Model
    data: Dataset
    network: Network
    signals: Signals
    declared: Reals

    @classmethod
    def around(cls, record: Record, model: Model, centre: Sequence[str]) -> "Neighbourhood":
        schema = Schema.with_names(record.settings.types, record.run["types"])
        data = record.data(("features", "ties"), around=centre)
        ids = data.ids.to_list()
        believed = record.data(("beliefs",), around=ids)
        declared = satisfiable(declared_logs(believed, schema)[believed.numbers(ids)])
        network = network_of(data, schema, model.weightings).weighted(model.weightings)
        lists = _signals(record, ids) if network.ties else pl.Series([None] * len(ids))
        return cls(model, data, network, model.unpacked(lists), declared)

    def number(self, person: str) -> int:
        return int(self.data.numbers([person])[0])

    def listener(self, person: int) -> Listeners:
        return self.network.listeners(np.array([person]))

    def block_messages(self, person: int, extra: Reals) -> list[Reals]:
        """By channel, (ties, S): the log messages to a person, were log beliefs raised by `extra`.

        Messages are not stored, but those of a tie follow from the beliefs at its two ends.
        """
        blocks, logs = self.model.blocks, []
        beliefs = chances((self.signals.states + self.declared[:, blocks.owner]).T)
        tables = self.network.facing(self.network.affinities(blocks.counts))
        for matrix, table in zip(self.listener(person).matrices, tables, strict=True):
            others, strengths = matrix.indices, matrix.data
            own, theirs = beliefs[:, [person]], beliefs[:, others]
            messages = np.ones((2, *theirs.shape), np.float32)
            for _ in range(_SETTLING_ROUNDS):
                _, without = exchange(own, theirs, table, messages)
                tempered(messages, strengths)
            without = chances(np.log(without) + extra[others][:, blocks.owner].T)
            logs.append(tempered(table @ without, strengths).T)
        return logs


def _signals(record: Record, ids: list[str]) -> pl.Series:
    try:
        return record.people(ids, [SIGNALS])[SIGNALS]
    except InputError:
        # A neighbour has come since the run, and has no signals.
        everyone = record.people(properties=[SIGNALS])
        found = pl.DataFrame({"id": ids}).join(everyone, on="id", how="left", maintain_order="left")
        return found[SIGNALS]
