"""All that one view of the labels believes, and the terms of evidence that follow from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.slices import Steps
from coterie.models.types.learning.terms import Signals, Usual, blocks_term, tie_terms
from coterie.numerics.arrays import Flags, Reals, Wholes

_MOST_TYPES_WITH_BIASES = 8


@dataclass(frozen=True)
class View:
    """Weights are (columns, K). `circle` has one such for the person, then one for each channel.

    `features` were fitted to the labels, and `imitation` to everyone's beliefs.
    """

    number: int
    features: Reals
    imitation: Reals
    circle: Reals
    activity: Reals
    blocks: Blocks
    signals: Signals
    adrift: Flags

    def terms(self, material: Material, people: Wholes | slice) -> Iterator[tuple[str, Reals]]:
        """Each term's value for these people."""
        network, signals = material.network, self.signals
        shape, prior = signals.voice[people].shape, material.examples.prior(self.number)
        for name, constant in constants(prior).items():
            yield name, np.broadcast_to(constant, shape)
        features = material.features if isinstance(people, slice) else material.features[people]
        if features.shape[1]:
            yield "features", features @ self.features
            yield "imitation", features @ self.imitation
        if not network.channels:
            return
        yield "activity", material.activity[people] @ self.activity
        yield "blocks", blocks_term(signals.states[people], self.blocks.belongs, prior)
        declared, listeners = material.declared_in(self.number), network.listeners(people)
        tables = network.facing(network.affinities(self.blocks.type_counts))
        for term in tie_terms(network, signals, declared, Usual.of(signals, declared), tables):
            value = term.value(listeners)
            if term.name == "circle":
                value += features @ self.circle[0] * signals.circle_scale[people, None]
            yield term.name, value

    def evidence(self, material: Material, weights: Mapping[str, float]) -> Steps[Reals]:
        total = np.zeros_like(self.signals.voice)
        for done, (name, value) in enumerate(self.terms(material, slice(None))):
            total += weights[name] * value
            yield done / len(weights)
        return total


def constants(prior: Reals) -> dict[str, Reals]:
    """The terms that are the same for everyone."""
    count = len(prior) if len(prior) <= _MOST_TYPES_WITH_BIASES else 0
    biases = np.eye(count, dtype=np.float32)
    return {"prior": np.log(prior)} | {f"bias:{k}": bias for k, bias in enumerate(biases)}
