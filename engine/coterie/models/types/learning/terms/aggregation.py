"""Terms that add up a message from each neighbour, as a layer of a graph network does."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from coterie.models.types.learning.batch import DEGREE, Batch, Contributions, owners
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import Term, Weights
from coterie.models.types.learning.weight_priors import OF_A_HAZARD, Role
from coterie.numerics.arrays import Floats

# Stored weights refer to these two, so they are part of the stored format. Both were set by hand.
NOISE = 0.1
"""The share of ties that are taken to be made at random, which bounds what one tie can say."""
FLOOR = 0.02
"""The least likelihood ratio that a whole neighbourhood can give to a type."""


@dataclass(frozen=True)
class Aggregate:
    """`outgoing` holds, by channel, each person's message to their neighbours: (people, K).

    A receiver multiplies the incoming sum by their `scale`, because many ties are not as many
    independent witnesses. With a `floor`, the logit is log(1 + that / floor).
    """

    name: str
    role: Role
    outgoing: Mapping[int, Floats]
    scale: Floats
    floor: float | None = None

    def logits(self, batch: Batch) -> Floats:
        incoming = self._incoming(batch)
        return incoming if self.floor is None else np.log1p(incoming / self.floor)

    def by_tie(self, batch: Batch) -> dict[int, Floats]:
        """By channel, (ties, K): the share of each tie in its person's logits."""
        slope, parts = self.scale[batch.people, None], {}
        if self.floor is not None:
            slope = slope * self.logits(batch) / np.maximum(self._incoming(batch), 1e-30)
        for at, sent in self.outgoing.items():
            ties = batch.ties[at]
            parts[at] = slope[owners(ties)] * ties.data[:, None] * sent[ties.indices]
        return parts

    def _incoming(self, batch: Batch) -> Floats:
        incoming = np.asarray(sum(batch.ties[at] @ sent for at, sent in self.outgoing.items()))
        incoming *= self.scale[batch.people, None]
        return incoming


class NeighbourTerm(Term):
    """A subclass says what neighbours send, and its columns and explanations follow."""

    @abstractmethod
    def aggregates(self, batch: Batch) -> Iterator[Aggregate]: ...

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_ties

    def columns(self, batch: Batch) -> Iterator[Column]:
        for aggregate in self.aggregates(batch):
            yield Column(aggregate.name, aggregate.role, aggregate.logits(batch))

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        for aggregate in self.aggregates(batch):
            for at, part in aggregate.by_tie(batch).items():
                into.neighbours[at] += weights[aggregate.name] * part


class BeliefTerm(NeighbourTerm):
    """One whose messages are the neighbours' current beliefs."""

    @classmethod
    def suits(cls, data: TrainingData) -> bool:
        """Being found out soon is no type that neighbours share.

        On three periods of the traders' network, these terms lowered the AUC by 0.01 to 0.03.
        """
        return data.weight_priors is not OF_A_HAZARD


def degree_scale(degree: Floats, power: float = 0.5) -> Floats:
    """A power of 1 turns a sum into a mean, and ½ keeps the variance of a sum of noise at 1."""
    return np.maximum(degree, 1) ** np.float32(-power)


def on_every_channel(batch: Batch, message: Floats) -> dict[int, Floats]:
    return dict.fromkeys(range(len(batch.inputs.graph.channels)), message)


def pooled_and_by_channel(
    batch: Batch,
    name: str,
    outgoing: Mapping[int, Floats],
    power: float,
    floor: float | None = None,
) -> Iterator[Aggregate]:
    """One aggregate over all channels, and if there are several, a correction for some."""
    scale = degree_scale(batch.signals[DEGREE], power)
    yield Aggregate(name, Role.NEIGHBOURS, outgoing, scale, floor)
    for at in batch.apart:
        scale = degree_scale(batch.inputs.graph.degrees[at], power)
        yield Aggregate(f"{name}:{at}", Role.CORRECTION, {at: outgoing[at]}, scale, floor)
