"""From a study to what is learned from it."""

import numpy as np
from threadpoolctl import threadpool_limits

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.encoding.features import Features
from coterie.models.types.evidence import known_types
from coterie.models.types.learning import design
from coterie.models.types.learning.description import describe
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.fitting import fit
from coterie.models.types.learning.material import Material, network_of, satisfiable
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals
from coterie.settings import Settings


def fit_study(
    data: Dataset,
    settings: Settings,
    schema: Schema,
    features: Features,
    declared: Reals,
    job: Job,
) -> tuple[Reals, Findings]:
    job.progress("Preparing to learn", None)
    network, known = network_of(data, schema), known_types(declared)
    prior = None if settings.types.prior is None else schema.prior
    folds = _folds(int((known >= 0).sum()), (len(data) + len(network)) * len(schema))
    examples = Examples.of(known, len(schema), prior, schema.background, folds, job.rng(0))
    # Each view keeps a few numbers per person and type, and each thread two per tie and type.
    per_type = len(examples.views) * len(data) * (4 + len(network.channels))
    per_type += 2 * min(job.threads, len(examples.views)) * len(network)
    require_memory(4 * len(schema) * per_type, "Learning from the labels")
    activity = design.activity(network)
    feature_knots, activity_knots = design.knots_of(features.numbers), design.knots_of(activity)
    material = Material(
        examples,
        satisfiable(declared),
        network,
        design.feature_rows(features, feature_knots),
        feature_knots,
        design.activity_rows(activity, activity_knots),
        activity_knots,
    )
    # The views are the parallel tasks; threads within them would only change the rounding.
    with threadpool_limits(1, "blas"):
        fitted = fit(material, job)
        findings = describe(fitted, material, features, schema, data.ids)
    return np.where(schema.prior > 0, fitted.evidence, -np.inf), findings


def _folds(labels: int, size: int) -> int:
    """More folds waste fewer labels, and each costs a pass over `size` numbers."""
    return 3 if size > 20_000_000 else 10 if labels < 300 and size < 2_000_000 else 5
