"""All that one view of the labels believes, and the terms of evidence that follow from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from coterie.models.types.arrays import Reals, Wholes, normalised
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.network import Network
from coterie.models.types.learning.terms import PULL_POWER, Term, blocks_term, neighbour_terms

_SPREAD_STEPS = 12
_SPREAD_REACH = 0.9
_MOST_TYPES_WITH_BIASES = 8


@dataclass(frozen=True)
class View:
    """Weights are (columns, K); `their_features` and `who_they_are` have one such per channel.

    `spread` is the evidence of label spreading, which gives the first rounds a long reach.
    `voice` is each person's log evidence after the last round.
    """

    number: int
    features: Reals
    imitation: Reals
    activity: Reals
    their_features: Reals
    who_they_are: Reals
    blocks: Blocks
    states: Reals
    spread: Reals | None
    voice: Reals

    def beliefs(self, material: Material) -> Reals:
        return normalised(self.voice + material.declared_in(self.number))

    def terms(self, material: Material, people: Wholes | None) -> Iterator[tuple[str, Reals]]:
        """Each term's value for these people, or for everyone."""
        examples, network = material.examples, material.network
        rows = slice(None) if people is None else people
        shape, prior = self.voice[rows].shape, examples.prior(self.number)
        for name, constant in constants(prior).items():
            yield name, np.broadcast_to(constant, shape)
        if material.features.shape[1]:
            features = material.features if people is None else material.features[people]
            yield "features", features @ self.features
            yield "imitation", features @ self.imitation
        if not network.channels:
            return
        yield "activity", material.activity[rows] @ self.activity
        yield "blocks", blocks_term(normalised(self.states[rows]) @ self.blocks.belongs, prior)
        if self.spread is not None:
            yield "spread", self.spread[rows]
        listeners = [c if people is None else c.heard_by(people) for c in network.channels]
        for term in self._tie_terms(material):
            yield term.name, term.value(listeners)

    def evidence(self, material: Material, weights: Mapping[str, float]) -> Reals:
        total = np.zeros_like(self.voice)
        for name, value in self.terms(material, None):
            total += weights[name] * value
        return total

    def pulls(self, material: Material) -> dict[str, list[Reals]]:
        """By channel, what a tie to each person says before anything is believed about them."""
        pulls = {"who they are": list(self.who_they_are)}
        if material.features.shape[1]:
            pulls["their features"] = [material.features @ own for own in self.their_features]
        return pulls

    def _tie_terms(self, material: Material) -> Iterator[Term]:
        network, declared = material.network, material.declared_in(self.number)
        for name, voices in self.pulls(material).items():
            yield Term(name, dict(enumerate(voices)), PULL_POWER)
        beliefs, known = normalised(self.voice + declared), known_types(declared) >= 0
        tables = network.facing(network.affinities(self.blocks.type_counts))
        usual = usual_neighbour(network, beliefs)
        yield from neighbour_terms(beliefs, known, network.degree, usual, tables)


def constants(prior: Reals) -> dict[str, Reals]:
    """The terms that are the same for everyone."""
    biases = np.eye(len(prior), dtype=np.float32) if len(prior) <= _MOST_TYPES_WITH_BIASES else []
    return {"prior": np.log(prior)} | {f"bias:{k}": bias for k, bias in enumerate(biases)}


def usual_neighbour(network: Network, beliefs: Reals) -> Reals:
    usual: Reals = network.degree @ beliefs + np.float32(0.5)
    return usual / usual.sum()


def spread_labels(material: Material, view: int) -> Reals:
    """Label spreading (Zhou and others, 2004), as log evidence relative to the labels' shares."""
    network, examples = material.network, material.examples
    known = known_types(material.declared_in(view))
    seeds = (known[:, None] == np.arange(examples.count)).astype(np.float32)
    if examples.background is not None:
        seeds[:, examples.background] = (known < 0) * seeds.sum() / len(known)
    scale = np.maximum(network.degree, 1)[:, None] ** np.float32(-0.5)
    reached = np.zeros_like(seeds)
    for _ in range(_SPREAD_STEPS):
        said = scale * (seeds + reached)
        reached = (
            _SPREAD_REACH * scale * np.sum([c.matrix @ said for c in network.channels], axis=0)
        )
    usual = reached.mean(axis=0) + np.float32(0.5 / len(known))
    return np.log(0.1 + reached / usual)
