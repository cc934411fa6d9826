"""The slow, obvious answer: weigh every assignment. It shares no code with the model."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from hypothesis import strategies as st

from coterie import Result
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.core.tables import COLUMNS, Table
from coterie.models import types as model
from coterie.models.types.fitting import problem_of
from coterie.settings import Settings

TWO = {"names": ["x", "y"], "relations": [["same", "other"], ["other", "same"]]}
ALIKE = {"names": ["x", "y"], "ties": {"tie": [[2, 1], [1, 2]]}}


def alike_or_not(count):
    table = [["same" if a == b else "other" for b in range(count)] for a in range(count)]
    return {"names": list("abcdefgh"[:count]), "relations": table}


@dataclass
class Case:
    """Rows as tuples in the order of their columns. Each tie is its own pair and direction."""

    settings: dict
    beliefs: list = field(default_factory=list)
    relations: list = field(default_factory=list)
    ties: list = field(default_factory=list)

    def data(self):
        kinds = {"beliefs": self.beliefs, "relations": self.relations, "ties": self.ties}
        return Dataset.from_tables(
            Table.of(
                kind, kind, pl.DataFrame(rows, dict([*COLUMNS[kind].items()][:4]), orient="row")
            )
            for kind, rows in kinds.items()
        )

    def network(self):
        return problem_of(self.data(), Settings.of({"types": self.settings}), Job()).network

    def infer(self, job=None, previous=None, **options):
        data, settings = self.data(), Settings.of({"types": self.settings | options})
        findings = model.fit(data, settings, job or Job(), previous and previous.record)
        return Result(MemoryRecord("types", findings, data, settings, 0))


def marginals(result):
    return result.record.people()["typeProbabilities"].to_numpy()


class Enumeration:
    def __init__(self, case):
        self.ids, self.names = case.data().ids.to_list(), case.settings["names"]
        self.table, count = np.array(case.settings.get("relations", [])), len(self.names)
        self.all = np.indices((count,) * len(self.ids), np.int8).reshape(len(self.ids), -1)
        self.of = dict(zip(self.ids, self.all, strict=True))
        with np.errstate(divide="ignore"):
            self.logs = np.log(case.settings.get("prior", np.ones(count)))[self.all].sum(axis=0)
            for person, _, value, weight in case.beliefs:
                self._weigh(self.of[person] == self.names.index(value), weight)
            for source, target, relation, weight in case.relations:
                self._weigh((self.table == relation)[self.of[source], self.of[target]], weight)
            for source, target, kind, weight in case.ties:
                logs = np.log(np.array(case.settings["ties"][kind], float))
                self.logs += (weight or 1) * logs[self.of[source], self.of[target]]
        self.possible = np.isfinite(self.logs.max())
        if self.possible:
            self.chances = np.exp(self.logs - self.logs.max())
            self.chances /= self.chances.sum()

    def _weigh(self, holds, weight):
        self.logs += np.log(1.0 * holds if weight is None else np.where(holds, weight, 1.0))

    def marginals(self):
        return np.array([np.bincount(own, self.chances, len(self.names)) for own in self.all])

    def relation(self, source, target, name):
        return self.chances[(self.table == name)[self.of[source], self.of[target]]].sum()

    def log_weight(self, types):
        places = [self.names.index(name) for name in types]
        return self.logs[np.ravel_multi_index(places, (len(self.names),) * len(places))]


@st.composite
def cases(draw, tree=False):
    count, size = draw(st.integers(2, 4)), draw(st.integers(2, 6))
    names, people = list("abcd"[:count]), [f"p{number}" for number in range(size)]

    def square(cells):
        row = st.lists(st.sampled_from(cells), min_size=count, max_size=count)
        return draw(st.lists(row, min_size=count, max_size=count))

    weights = st.sampled_from([None, 0.0, 1e-90, 0.2, 0.7, 1.0, 1.5, 3.0, 40.0, 1e70])
    table, ties = square(["r", "s", "t"]), {"tie": square([0, 0.3, 1, 1, 2, 5])}
    prior = draw(st.lists(st.floats(0.05, 1), min_size=count, max_size=count))
    case = Case({"names": names, "relations": table, "ties": ties, "prior": prior})
    case.settings["directed"] = ["tie"]
    belief = st.tuples(st.sampled_from(people), st.just("type"), st.sampled_from(names), weights)
    case.beliefs = [(p, "type", "a", 1.0) for p in people] + draw(st.lists(belief, max_size=4))
    if tree:
        pairs = [(people[draw(st.integers(0, at - 1))], people[at]) for at in range(1, size)]
    else:
        pairs = [pair for pair in itertools.combinations(people, 2) if draw(st.integers(0, 3))]
    relations = st.sampled_from(sorted({name for row in table for name in row}))
    for pair in pairs:
        for _ in range(draw(st.integers(0, 2))):
            case.relations.append((*draw(st.permutations(pair)), draw(relations), draw(weights)))
        if draw(st.integers(0, 2)) == 0:
            weight = draw(st.sampled_from([None, 0.5, 3.0]))
            case.ties.append((*draw(st.permutations(pair)), "tie", weight))
    return case
