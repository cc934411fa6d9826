"""Read no more of a run than a question needs: a small study whole, a large one outward."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Record, matrix, rows_of
from coterie.core.job import Job
from coterie.core.tables import Kind
from coterie.models.types import codec
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.labels import data_of
from coterie.models.types.questions.surroundings import Surroundings, restricted
from coterie.models.types.schema import Schema
from coterie.mrf.graph import components
from coterie.mrf.options import Options
from coterie.mrf.reference_bp import coupling_strengths
from coterie.numerics.arrays import Floats, Mask, log

# All chosen by hand, so that a question takes about a second.
# Up to so many people and linked pairs, a question is answered by inferring again.
_SMALL_STUDY = 10_000
_MOST_LINKS, _MOST_SAMPLED_LINKS, _MOST_STEPS = 1_000, 3_000, 6
# The share of a certainty that may cross to people whose other rows were not read.
_NEGLIGIBLE_INFLUENCE = 0.02
# How far a part that is sampled alone may stray from the stored marginals.
_NEGLIGIBLE_DRIFT = 0.05


class Reader:
    """A run, with what is needed to infer parts of it again."""

    def __init__(self, record: Record) -> None:
        self.record, self.info = record, codec.info(record)
        settings = record.settings.types
        self.schema = Schema.with_names(settings, self.info.types)
        method = "auto" if settings.method == "pgmpy" else settings.method
        self.options = replace(Options.of(settings), method=method)
        self.sampling = replace(self.options, method="sampling")
        self._kinds: list[Kind] = ["beliefs", "relations"]
        if self.schema.ties:
            self._kinds.append("ties")
        self._fields: list[codec.Field] = ["type", "marginals", "known", "method", "neighbours"]
        if self.info.learning:
            self._fields.append("evidence")
        # Once everyone has been read, neighbourhoods are cut from their rows and fields.
        self._whole: tuple[Dataset, pl.DataFrame] | None = None

    @property
    def job(self) -> Job:
        return Job(self.info.seed)

    @property
    def is_small(self) -> bool:
        return self.info.people + self.info.linked_pairs <= _SMALL_STUDY

    def around(self, people: Sequence[str], links: int = _MOST_LINKS) -> Surroundings:
        """Enough for an answer as good as the run's own: about so many links, if that will do."""
        methods = codec.people(self.record, ["method"], people)["method"]
        if self.info.linked_pairs and (self.is_small or self.info.stale):
            return self.components_of(people)
        if (methods == "sampling").any():
            near = self.near(people, max(links, _MOST_SAMPLED_LINKS))
            near = near if near.options else replace(near, options=self.sampling)
            return near if _stands_alone(near, people) else self.components_of(people)
        near = self.near(people, links)
        if near.options or (methods == "propagation").any():
            return near
        if _reaches_rim(near, people):
            return self.components_of(people)
        return replace(near, options=self.options)

    @cached_property
    def everyone(self) -> Surroundings:
        people, data = codec.people(self.record, self._fields), data_of(self.record, self._kinds)
        if not people["id"].equals(data.ids):
            data = restricted(data, data.ids.is_in(people["id"].implode()).to_numpy())
            people = people.filter(pl.col("id").is_in(data.ids.implode()))
        self._whole = data, people
        return self._surroundings(data, people, np.zeros(len(data), np.bool_))

    def components_of(self, people: Sequence[str]) -> Surroundings:
        """Everyone whom these people reach without passing a known type."""
        network, centre = self.everyone.network, self.everyone.data.numbers(people)
        open_ = (network.log_potentials > -np.inf).sum(axis=1) > 1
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
            data = self._declared(self._rows_around(read.to_list()), read)
            found = self._fields_of(data.ids.to_list())
            rim = found.filter(~pl.col("id").is_in(read.implode()) & ~pl.col("known"))
            spent = len(data.relations) + len(data.ties)
            rim = rim.sort("neighbours", "id")
            more = rim.filter(pl.col("neighbours").cum_sum() <= links - spent)["id"]
            if more.is_empty() or step == _MOST_STEPS - 1 or spent > 0.8 * links:
                break
            read = pl.concat([read, more])
        near = self._surroundings(data, found, ~data.ids.is_in(read.implode()).to_numpy())
        if len(rim):
            return replace(near, options=None)
        # Only known people are left on the rim, and their marginals are all that matters of them.
        logs = np.where(near.rim[:, None], log(near.marginals), near.log_potentials)
        return replace(near, log_potentials=logs, rim=np.zeros_like(near.rim))

    def _rows_around(self, ids: Sequence[str]) -> Dataset:
        if self._whole:
            return self._whole[0].around(ids)
        return data_of(self.record, self._kinds if self.info.linked_pairs else ["beliefs"], ids)

    def _fields_of(self, ids: Sequence[str]) -> pl.DataFrame:
        if self._whole:
            return rows_of(self._whole[1], ids)
        return codec.people(self.record, self._fields, ids)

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

    def _surroundings(self, data: Dataset, people: pl.DataFrame, rim: Mask) -> Surroundings:
        schema, data = self.schema, replace(data, ties=self._declared_ties(data))
        logs = declared_logs(data, schema)
        learned = self.info.learning
        logs += matrix(people["evidence"], len(schema)) if learned else log(schema.prior)
        return Surroundings(data, schema, people, logs, rim, self.options, self.job)


def _reach(near: Surroundings, people: Sequence[str]) -> Floats:
    """How much of a certainty about these people crosses the strongest chain to each person."""
    network, strength = near.network, coupling_strengths(near.network)
    reach = np.zeros(len(network))
    reach[near.data.numbers(people)] = 1
    for _ in range(_MOST_STEPS):
        np.maximum.at(reach, network.first, reach[network.second] * strength)
        np.maximum.at(reach, network.second, reach[network.first] * strength)
    return reach


def _reaches_rim(near: Surroundings, people: Sequence[str]) -> bool:
    """Whether news of these people could still matter where the reading stopped."""
    unsure_rim = near.rim & ~near.people["known"].to_numpy()
    return bool(_reach(near, people)[unsure_rim].max() > _NEGLIGIBLE_INFLUENCE)


def _stands_alone(near: Surroundings, people: Sequence[str]) -> bool:
    """Whether this part, when sampled alone, can answer for these people.

    News of them must fade on its way out, and the part must give back their stored marginals.
    """
    if not near.rim.any():
        return True
    doubt = (1 - (near.marginals**2).sum(axis=1)) / (1 - 1 / len(near.schema))
    if (_reach(near, people) * doubt)[near.rim & near.sampled].sum() > 1:
        return False
    drift = (near.unsupposed - near.marginals)[near.data.numbers(people)]
    return bool(np.abs(drift).max() < _NEGLIGIBLE_DRIFT)
