"""Fit each kind of evidence on its own, once for each view of the labels."""

from functools import partial

import numpy as np
from scipy import sparse

from coterie.core.job import Job
from coterie.models.types.learning import design
from coterie.models.types.learning.adrift import adrift, anchored
from coterie.models.types.learning.block_fitting import fit_blocks
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.network import Sparse
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.slices import Steps, in_slices
from coterie.models.types.learning.terms import Signals, damping, spread_labels
from coterie.models.types.learning.views import View
from coterie.numerics.arrays import Reals

_OWN_SAY = 0.4


def first_views(material: Material, job: Job) -> list[View]:
    examples, network, features = material.examples, material.network, material.features
    people, channels = examples.people, len(network.channels)
    circle_scale, ties = design.circle_scale(network, features), network.listeners(people).matrices
    mixing = _mixing(channels)
    circle = [features[people], *(matrix @ features for matrix in ties)]
    mixed = [sum(w * part for w, part in zip(row, circle, strict=True) if w) for row in mixing]
    rows = [
        features[people],
        sparse.csr_array(material.activity[people]),
        _beside(mixed, circle_scale[people]),
        _beside(ties, damping(network.degree[people])),
    ]
    own, activity, theirs, identity = job.map(
        partial(regress, examples=examples), rows, "Learning from features"
    )

    def by_features(view: int) -> Reals:
        logs: Reals = features @ own[view]
        return logs

    settled = fit_blocks(material, by_features, job)

    def first_view(view: int) -> Steps[View]:
        fitted = theirs[view].reshape(len(mixing), features.shape[1], examples.count)
        circle_weights = np.tensordot(mixing.T, fitted, 1)
        declared, own_blocks = material.declared_in(view), settled[view].blocks
        reached = yield from spread_labels(network, declared)
        lost = adrift(network, own_blocks, features, declared)
        signals = Signals(
            np.log(examples.prior(view)) + by_features(view),
            reached,
            anchored(settled[view].states, own_blocks, lost),
            identity[view].reshape(channels, network.people, examples.count).swapaxes(0, 1),
            design.said_to_circle(features, circle_weights),
            network.degree,
            circle_scale,
        )
        imitation = np.zeros_like(own[view])
        weights = own[view], imitation, circle_weights, activity[view]
        return View(view, *weights, own_blocks, signals, lost)

    return in_slices([first_view(view) for view in examples.views], job, "Spreading labels")


def _mixing(channels: int) -> Reals:
    """Blocks of regressors, as sums over the person and each channel of their circle.

    All share the first block's weights, as alike people would; each may depart from them.
    """
    departures = _OWN_SAY * np.eye(1 + channels)[: 1 + channels * (channels > 1)]
    mixing = np.vstack([np.ones(1 + channels), departures], dtype=np.float32)
    return mixing if channels else mixing[:0]


def _beside(blocks: list[Sparse], scale: Reals) -> Sparse:
    rows = sparse.hstack([sparse.csr_array((len(scale), 0)), *blocks], format="csr")
    return sparse.diags_array(scale) @ rows
