"""Read no more of a run than a question needs: a small study whole, a large one outward."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings, MemoryRecord, Record, matrix
from coterie.core.job import Job
from coterie.core.tables import Kind
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.questions.messages import strengths
from coterie.models.types.questions.surroundings import Surroundings, restricted
from coterie.models.types.schema import Schema
from coterie.mrf.graph import components
from coterie.mrf.solution import Aim
from coterie.numerics.arrays import Flags, log

SMALL_STUDY = 10_000
"""People and linked pairs, up to which a question is answered by inferring again."""

_MOST_LINKS, _MOST_STEPS = 1_000, 6
_FAINT = 0.02


class Reader:
    def __init__(self, record: Record) -> None:
        self.record = self._nearest = record
        self.schema = Schema.with_names(record.settings.types, record.run["types"])
        own = record.settings.types
        self._aim = Aim("auto" if own.method == "pgmpy" else own.method, own.tolerance)
        self._kinds: list[Kind] = ["beliefs", "relations"]
        if self.schema.ties:
            self._kinds.append("ties")
        self._properties = [
            "type",
            "typeProbabilities",
            "typeKnown",
            "typeMethod",
            "typeNeighbours",
        ]
        self._properties += ["typeEvidence"] * ("learned" in record.run)

    @property
    def is_small(self) -> bool:
        return bool(self.record.run["people"] + self.record.run["linkedPairs"] <= SMALL_STUDY)

    def around(self, people: Sequence[str], links: int = _MOST_LINKS) -> Surroundings:
        """Enough for an answer as good as the run's own: about so many links, if that will do."""
        run = self.record.run
        methods = self.record.people(people, ["typeMethod"])["typeMethod"]
        if run["linkedPairs"] and (self.is_small or run["stale"]):
            return self.components_of(people)
        near = self.near(people, links)
        if (methods != "propagation").all() and near.aim is None and _reaches_rim(near, people):
            return self.components_of(people)
        return near

    @cached_property
    def everyone(self) -> Surroundings:
        people, data = self.record.people(None, self._properties), self.record.data(self._kinds)
        if not people["id"].equals(data.ids):
            data = restricted(data, data.ids.is_in(people["id"].implode()).to_numpy())
            people = people.filter(pl.col("id").is_in(data.ids.implode()))
        # From now on, neighbourhoods are cut from these rows without asking the store.
        findings, seed = Findings({}, people), self.record.run["seed"]
        self._nearest = MemoryRecord("types", findings, data, self.record.settings, seed)
        return self._surroundings(data, people, np.zeros(len(data), np.bool_))

    def components_of(self, people: Sequence[str]) -> Surroundings:
        """Everyone whom these people reach without passing a known type."""
        network, centre = self.everyone.network, self.everyone.data.numbers(people)
        open_ = (network.logs > -np.inf).sum(axis=1) > 1
        open_[centre] = True
        component = components(network.with_edges(open_[network.first] & open_[network.second]))
        inside = np.isin(component, component[centre])
        touched = inside[network.first] | inside[network.second]
        inside[network.first[touched]] = inside[network.second[touched]] = True
        return self.everyone.among(inside)

    def near(self, people: Sequence[str], links: int = _MOST_LINKS) -> Surroundings:
        """Step outward, through those with fewest neighbours first, until the links are spent."""
        read = pl.Series(sorted(set(people)))
        for step in range(_MOST_STEPS):
            kinds = self._kinds if self.record.run["linkedPairs"] else self._kinds[:1]
            data = self._nearest.data(kinds, read.to_list())
            data = self._declared(data, read)
            found = self._nearest.people(data.ids.to_list(), self._properties)
            rim = found.filter(~pl.col("id").is_in(read.implode()) & ~pl.col("typeKnown"))
            spent = len(data.relations) + len(data.ties)
            rim = rim.sort("typeNeighbours", "id")
            more = rim.filter(pl.col("typeNeighbours").cum_sum() <= links - spent)["id"]
            if more.is_empty() or step == _MOST_STEPS - 1 or spent > 0.8 * links:
                break
            read = pl.concat([read, more])
        near = self._surroundings(data, found, ~data.ids.is_in(read.implode()).to_numpy())
        if len(rim):
            return replace(near, aim=None)
        # Only known people are left on the rim, and their marginals are all that matters of them.
        logs = np.where(near.rim[:, None], log(near.marginals), near.logs)
        return replace(near, logs=logs, rim=np.zeros_like(near.rim))

    def _declared(self, data: Dataset, read: pl.Series) -> Dataset:
        """Without the people whom only learned ties or other rows brought in."""
        linked = data.ids.is_in(read.implode()).to_numpy().copy()
        for rows in (data.relations, self._declared_ties(data)):
            linked[rows["source"]] = linked[rows["target"]] = True
        return restricted(data, linked)

    def _declared_ties(self, data: Dataset) -> pl.DataFrame:
        kinds = tie_kinds(data.ties, self.schema)
        words = [word for kind in self.schema.ties for word in kinds.get(kind, ())]
        return data.ties.filter(pl.col("kind").is_in(words))

    def _surroundings(self, data: Dataset, people: pl.DataFrame, rim: Flags) -> Surroundings:
        schema, data = self.schema, replace(data, ties=self._declared_ties(data))
        logs = declared_logs(data, schema)
        learned = "typeEvidence" in people.columns
        logs += matrix(people["typeEvidence"], len(schema)) if learned else log(schema.prior)
        job = Job(self.record.run["seed"])
        return Surroundings(data, schema, people, logs, rim, self._aim, job)


def _reaches_rim(near: Surroundings, people: Sequence[str]) -> bool:
    """Whether news of these people could still matter where the reading stopped."""
    network, strength = near.network, strengths(near.network)
    reach = np.zeros(len(network))
    reach[near.data.numbers(people)] = 1
    for _ in range(_MOST_STEPS):
        np.maximum.at(reach, network.first, reach[network.second] * strength)
        np.maximum.at(reach, network.second, reach[network.first] * strength)
    return bool(reach[near.rim & ~near.people["typeKnown"].to_numpy()].max() > _FAINT)
