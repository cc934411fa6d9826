"""Learn from the labels: fit each kind of evidence, then blend and pass on beliefs in rounds.

Everything that depends on labels is computed once per view. Only the few weights of the blend
are shared, and they are fitted to the labels that each view has not seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from coterie.job import Job
from coterie.models.types.arrays import Reals, normalised
from coterie.models.types.learning.blend import Blend, blend
from coterie.models.types.learning.block_fitting import fit_blocks, owners
from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.examples import MOST_EXAMPLES
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.model import Model, Signals
from coterie.models.types.learning.network import Sparse, Weighting
from coterie.models.types.learning.regression import imitate, regress
from coterie.models.types.learning.terms import PULL_POWER
from coterie.models.types.learning.views import View, constants, spread_labels, usual_neighbour

Answer = TypeVar("Answer")

_ROUNDS = 4
_EXPONENTS = (0.25, 0.5, 1.0, -0.5)
# In nats of the hidden labels: what an exponent must gain, since several are tried.
_WORTHWHILE = 2.0


@dataclass(frozen=True)
class Fit:
    model: Model
    signals: Signals
    evidence: Reals
    blend: Blend


def fit(material: Material, job: Job) -> Fit:
    views, blended = _rounds(material, job)
    weightings = _weightings(material, views, blended, job)
    if weightings:
        del views
        material = replace(material, network=material.network.weighted(weightings))
        views, blended = _rounds(material, job)
    return _finished(material, views[-1], blended)


def _each(work: Callable[[View], Answer], views: Sequence[View], job: Job) -> list[Answer]:
    """A view of a large graph takes a second or so, and Ctrl-C waits only for those begun."""
    return job.map(work, views, shared_memory=True)


def _rounds(material: Material, job: Job) -> tuple[list[View], Blend]:
    views = _first_views(material, job)
    rounds = _ROUNDS if material.network.channels else 1
    sample = np.sort(job.rng(2).permutation(len(material.declared))[:MOST_EXAMPLES])
    features = material.features[sample]
    for done in range(1, rounds):
        job.progress("Weighing the evidence", done / rounds)
        weights = blend(_held_terms(material, views, job), material.examples).weights
        advance = partial(_advanced, material, weights, done + 1 < rounds)
        views = _each(advance, views, job)
        if features.shape[1]:
            beliefs = np.array([view.beliefs(material)[sample] for view in views])
            imitations = imitate(features, beliefs, np.array([view.imitation for view in views]))
            views = [replace(v, imitation=own) for v, own in zip(views, imitations, strict=True)]
    return views, blend(_held_terms(material, views, job), material.examples)


def _advanced(material: Material, weights: dict[str, float], spread: bool, view: View) -> View:
    """The last round does without label spreading, which no stored signal could explain."""
    voice = view.evidence(material, weights)
    return replace(view, voice=voice, spread=view.spread if spread else None)


def _held_terms(material: Material, views: Sequence[View], job: Job) -> dict[str, Reals]:
    examples = material.examples

    def of_hidden(view: View) -> dict[str, Reals]:
        return dict(view.terms(material, examples.people[examples.hidden(view.number)]))

    terms = _each(of_hidden, views[:-1], job)
    return {name: np.concatenate([own[name] for own in terms]) for name in terms[0]}


def _regression_rows(material: Material) -> list[Sparse]:
    """For each example: their features, their activity, their neighbours' features, and whom."""
    people, network = material.examples.people, material.network
    scale = sparse.diags_array(np.maximum(network.degree[people], 1) ** -PULL_POWER)
    ties = [scale @ channel.matrix[people] for channel in network.channels]
    nothing = sparse.csr_array((len(people), 0))
    return [
        material.features[people],
        sparse.csr_array(material.activity[people]),
        sparse.hstack([nothing, *(own @ material.features for own in ties)], format="csr"),
        sparse.hstack([nothing, *ties], format="csr"),
    ]


def _first_views(material: Material, job: Job) -> list[View]:
    examples, network = material.examples, material.network
    own, activity, theirs, whom = job.map(
        partial(regress, examples=examples), _regression_rows(material), "Learning from features"
    )

    def features(view: int) -> Reals:
        logs: Reals = material.features @ own[view]
        return logs

    if network.channels:
        blocks = fit_blocks(network, examples, features, material.declared_in, job)
        spread: Sequence[Reals | None] = job.map(
            partial(spread_labels, material), examples.views, "Spreading labels", shared_memory=True
        )
    else:
        owner, none = owners(examples), np.zeros(0)
        unused = Blocks(owner, none, np.zeros((0, len(owner), len(owner))), none, none)
        blocks = [(unused, np.zeros((network.people, len(owner))))] * len(own)
        spread = [None] * len(own)
    channels, count = len(network.channels), examples.count
    return [
        View(
            view,
            own[view],
            np.zeros_like(own[view]),
            activity[view],
            theirs[view].reshape(channels, material.features.shape[1], count),
            whom[view].reshape(channels, network.people, count),
            *blocks[view],
            spread[view],
            np.log(examples.prior(view)) + features(view),
        )
        for view in examples.views
    ]


def _weightings(
    material: Material, views: Sequence[View], blended: Blend, job: Job
) -> dict[str, Weighting]:
    """The kinds whose weights tell more about the hidden labels than counting ties does."""
    network, best = material.network, blended.gain
    chosen: dict[str, Weighting] = {}
    for kind, ties in network.ties.items():
        needed = best + _WORTHWHILE
        for exponent in _EXPONENTS if np.ptp(ties.weight) else ():
            job.progress("Learning how much weights matter", None)
            tried = chosen | {kind: Weighting.of(exponent, ties.weight)}
            terms = _held_terms(replace(material, network=network.weighted(tried)), views, job)
            if (gain := blend(terms, material.examples).gain) > needed:
                chosen, best, needed = tried, gain, gain
    return chosen


def _finished(material: Material, whole: View, blended: Blend) -> Fit:
    network, weights = material.network, blended.weights
    prior, evidence = material.examples.prior(whole.number), whole.evidence(material, weights)
    shift = _shift_to_prior(material, evidence)

    def weighed(name: str, values: Reals) -> Reals:
        return weights.get(name, 0.0) * values

    pull = np.zeros((network.people, len(network.channels), len(prior)), np.float32)
    for name, voices in whole.pulls(material).items():
        for at, voice in enumerate(voices):
            pull[:, at] += weighed(name, voice)
    model = Model(
        prior=prior,
        base=shift + sum(weighed(name, value) for name, value in constants(prior).items()),
        usual=usual_neighbour(network, whole.beliefs(material)),
        feature_knots=material.feature_knots,
        feature_weights=weighed("features", whole.features) + weighed("imitation", whole.imitation),
        block_weights=whole.features,
        pull_weights=weighed("their features", whole.their_features),
        activity_knots=material.activity_knots,
        activity_weights=weighed("activity", whole.activity),
        term_weights=weights,
        weightings=network.weightings,
        blocks=whole.blocks,
    )
    signals = Signals(whole.voice, whole.states, pull, network.degree)
    return Fit(model, signals, evidence + shift, blended)


def _shift_to_prior(material: Material, evidence: Reals) -> Reals:
    """Examples of one type cannot tell how common it is, so the declared prior must come true."""
    examples = material.examples
    shift = np.zeros(examples.count, np.float32)
    if examples.background is None:
        return shift
    every = 1 + len(evidence) // 100_000
    logs, prior = evidence[::every] + material.declared[::every], examples.prior(0)
    for _ in range(50):
        shift += np.log(prior / (normalised(logs + shift).mean(axis=0) + 1e-9))
    # The labels alone may exceed a share, and then no shift would be enough.
    return np.clip(shift - shift[examples.background], -3, 3)
