"""A finished run's network, read again to judge pairs in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.core.dataset import Dataset, places_in
from coterie.core.findings import Record
from coterie.core.job import Job
from coterie.core.tables import Kind
from coterie.encoding.ties import TieGraph, Ties
from coterie.models.ties import codec, positions
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.predictor import Predictor
from coterie.models.ties.traits import Traits
from coterie.numerics.arrays import Floats

READS: tuple[Kind, ...] = ("features", "ties")


@dataclass(frozen=True)
class StoredRun:
    record: Record

    @cached_property
    def predictor(self) -> Predictor:
        return codec.predictor(self.record)

    def whole(self) -> tuple[Dataset, Network]:
        data = self.record.data(READS)
        return data, self.network(data)

    def around(self, people: Sequence[str]) -> tuple[Dataset, Network]:
        """Enough to judge any pair of these people: their rows, and those of their neighbours."""
        near = self.record.data(("ties",), around=people).ids.to_list()
        data = self.record.data(READS, around=near)
        return data, self.network(data, people)

    def network(self, data: Dataset, asked: Sequence[str] | None = None) -> Network:
        """With the signals of those `asked` about, or else everyone's, newcomers included."""
        record, info = self.record, codec.info(self.record)
        directed = [kind.name for kind in info.kinds if kind.directed]
        found = TieGraph.of(data, directed, [kind.name for kind in info.kinds]).ties
        ties = {kind.name: found.get(kind.name, Ties.none(kind.directed)) for kind in info.kinds}
        graph, geometry = TieGraph.from_ties(len(data), ties), codec.geometry(record)
        ids, known = codec.signals(record, asked, geometry.width)
        places, present = (part.to_numpy() for part in places_in(data.ids, ids))
        signals, is_new = (
            np.zeros((len(data), geometry.width), np.float16),
            np.ones(len(data), bool),
        )
        signals[places[present]], is_new[places[present]] = known[present], False
        adjacency = graph.adjacency(np.float32)
        if asked is None and is_new.any():
            signals = positions.extended(geometry, signals, adjacency, np.flatnonzero(is_new))
        traits = Traits.like(
            codec.recipe(record), codec.scales(record), data, record.settings.features
        )
        return Network(graph, adjacency, traits, codec.totals(record), geometry, signals)

    def log_rates(self, network: Network, pairs: Pairs) -> Floats:
        """Infinite for a recorded tie, and minus infinity from a person to themselves."""
        rates = np.where(pairs.source == pairs.target, -np.inf, np.inf)
        asked = pairs.are_open(network.graph)
        rates[asked] = self.predictor.log_rates(network, pairs[asked], Job())
        return rates
