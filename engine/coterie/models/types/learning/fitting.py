"""Learn from the labels: blend the kinds of evidence, and pass on beliefs, in rounds.

Everything that depends on labels is computed once per view. Only the few weights of the blend
are shared, and they are fitted to the labels that each view has not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.blend import WORTHWHILE, Blend, blend
from coterie.models.types.learning.examples import MOST_EXAMPLES
from coterie.models.types.learning.first_views import first_views
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.model import Model
from coterie.models.types.learning.network import Weighting
from coterie.models.types.learning.regression import imitate
from coterie.models.types.learning.slices import Steps, in_slices
from coterie.models.types.learning.terms import Signals, Usual
from coterie.models.types.learning.views import View, constants
from coterie.numerics.arrays import Reals, normalised

_ROUNDS = 4
_FEW = 0.01
_EXPONENTS = (0.25, 0.5, 1.0, -0.5)


@dataclass(frozen=True)
class Fit:
    model: Model
    signals: Signals
    evidence: Reals
    blend: Blend


def fit(material: Material, job: Job) -> Fit:
    views, blended = _rounds(material, job)
    if weightings := _weightings(material, views, blended, job):
        del views
        material = replace(material, network=material.network.weighted(weightings))
        views, blended = _rounds(material, job)
    return _finished(material, views[-1], blended, job)


def _rounds(material: Material, job: Job) -> tuple[list[View], Blend]:
    views = first_views(material, job)
    rounds = _ROUNDS if material.network.channels else 1
    sample = np.sort(job.rng(2).permutation(len(material.declared))[:MOST_EXAMPLES])
    features = material.features[sample]
    for done in range(1, rounds):
        weights, stage = _blended(material, views, job).weights, f"Passing on beliefs, round {done}"
        views = in_slices([_advanced(material, weights, view) for view in views], job, stage)
        if features.shape[1]:
            logs = [(v.signals.voice + material.declared_in(v.number))[sample] for v in views]
            before = np.array([view.imitation for view in views])
            after = imitate(features, normalised(np.array(logs)), before)
            views = [replace(view, imitation=own) for view, own in zip(views, after, strict=True)]
    return views, _blended(material, views, job)


def _advanced(material: Material, weights: Mapping[str, float], view: View) -> Steps[View]:
    evidence = yield from view.evidence(material, weights)
    voice = np.where(view.adrift[:, None], view.signals.voice, evidence)
    return replace(view, signals=replace(view.signals, voice=voice))


def _blended(material: Material, views: Sequence[View], job: Job) -> Blend:
    examples = material.examples

    def of_hidden(view: View) -> dict[str, Reals]:
        return dict(view.terms(material, examples.people[examples.hidden(view.number)]))

    terms = job.map(of_hidden, views[:-1], shared_memory=True)
    return blend({name: np.vstack([own[name] for own in terms]) for name in terms[0]}, examples)


def _weightings(
    material: Material, views: Sequence[View], blended: Blend, job: Job
) -> dict[str, Weighting]:
    """The kinds whose weights tell more about the hidden labels than counting ties does."""
    network, best = material.network, blended.gain
    chosen: dict[str, Weighting] = {}
    for kind, ties in network.ties.items():
        needed = best + WORTHWHILE
        for exponent in _EXPONENTS if (ties.weight != np.median(ties.weight)).mean() > _FEW else ():
            job.progress("Learning how much weights matter", None)
            tried = chosen | {kind: Weighting.of(exponent, ties.weight)}
            gain = _blended(replace(material, network=network.weighted(tried)), views, job).gain
            if gain > needed:
                chosen, best, needed = tried, gain, gain
    return chosen


def _finished(material: Material, whole: View, blended: Blend, job: Job) -> Fit:
    weights, prior = blended.weights, material.examples.prior(whole.number)
    [evidence] = in_slices([whole.evidence(material, weights)], job, "Weighing the evidence")
    shift = _shift_to_prior(material, evidence)

    def weighed(name: str, values: Reals) -> Reals:
        return weights.get(name, 0.0) * values

    model = Model(
        prior=prior,
        doubt=material.examples.doubt(),
        base=shift + sum(weighed(name, value) for name, value in constants(prior).items()),
        feature_knots=material.feature_knots,
        feature_weights=weighed("features", whole.features) + weighed("imitation", whole.imitation),
        block_weights=whole.features,
        circle_weights=whole.circle,
        activity_knots=material.activity_knots,
        activity_weights=weighed("activity", whole.activity),
        term_weights=weights,
        weightings=material.network.weightings,
        usual=Usual.of(whole.signals, material.declared),
        blocks=whole.blocks,
    )
    return Fit(model, whole.signals, model.doubted(evidence + shift), blended)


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
    return np.asarray(np.clip(shift - shift[examples.background], -3, 3))
