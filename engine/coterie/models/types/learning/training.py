"""What the stack is trained on: the study, the part of it known by some time, or its past."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings, Notice
from coterie.core.job import Job
from coterie.core.spelling import matched
from coterie.encoding.attributes import Attributes
from coterie.models.types.evidence import declared_logs, known_types, tie_kinds
from coterie.models.types.learning import describing, fitting, snapshots
from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.info import KindsTooRecent, NoForecast, Outlook, PriorUnused
from coterie.models.types.learning.inputs import Inputs, TrainingData, learned_graph
from coterie.models.types.learning.scoring import carried_to
from coterie.models.types.learning.weight_priors import FITTED, OF_A_HAZARD
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats
from coterie.settings import Settings


def trained(
    data: Dataset,
    settings: Settings,
    schema: Schema,
    attributes: Attributes,
    declared: Floats,
    job: Job,
) -> tuple[Floats, Findings]:
    """Everyone's log evidence, and what is stored of the model."""
    forecast = snapshots.Forecast.of(data, known_types(declared), schema, settings.types)
    study, clock, inside, outlook = data, attributes.clock, None, None
    if forecast:
        clock = clock._replace(period=forecast.horizon, strict=True)
        outlook = Outlook(forecast.horizon, float(clock.now), len(forecast.times), clock.dated)
        study, times = forecast.study(data)
        seen = Attributes.like(
            attributes.recipe, study, settings.features, clock._replace(now=times)
        )
        training = training_data(study, settings, schema, seen, job, forecast)
    elif settings.types.as_of is not None:
        # People whom only later rows name must not count, not even as isolated ones.
        inside = snapshots.has_rows(data)
        study = snapshots.side_by_side([data], [inside])
        seen = Attributes.of(study, settings.features, clock, schema.directed, schema.ties)
        training = training_data(study, settings, schema, seen, job)
    else:
        training = training_data(data, settings, schema, attributes, job)
    fit, inputs = fitting.fit(training, job), training.inputs
    if study is not data:
        graph = learned_graph(data, schema, fit.model.weightings)
        present = Attributes.like(seen.recipe, data, settings.features, clock)
        inputs = Inputs.of(graph, present, declared, fit.model.knots)
        fit = carried_to(fit, inputs, inside, job)
    left = attributes.features.left
    findings = describing.findings_of(fit, inputs, training.folds, schema, data.ids, left, outlook)
    notices = [*findings.notices, *_unused(data, settings, schema, inputs, outlook)]
    return fit.log_evidence, replace(findings, notices=notices)


def _unused(
    data: Dataset, settings: Settings, schema: Schema, inputs: Inputs, outlook: Outlook | None
) -> Iterator[Notice]:
    if outlook and settings.types.prior and schema.background is not None:
        yield PriorUnused()
    if not outlook and settings.types.horizon is not None:
        yield NoForecast()
    kinds = (kind for kind in tie_kinds(data.ties, schema) if kind not in schema.ties)
    if unseen := [kind for kind in kinds if outlook and not matched(kind, inputs.graph.ties)]:
        yield KindsTooRecent(unseen)


def training_data(
    data: Dataset,
    settings: Settings,
    schema: Schema,
    attributes: Attributes,
    job: Job,
    forecast: snapshots.Forecast | None = None,
) -> TrainingData:
    inputs = Inputs.of(learned_graph(data, schema), attributes, declared_logs(data, schema))
    prior = None if settings.types.prior is None else schema.prior
    if forecast:
        folds = forecast.folds(len(schema), prior, job.rng(0))
        priors = FITTED if schema.background is None else OF_A_HAZARD
        return TrainingData(inputs, folds, priors, past=True)
    known, size = known_types(inputs.declared), (len(data) + len(inputs.graph)) * len(schema)
    folds = Folds.of(
        known,
        len(schema),
        prior,
        schema.background,
        size,
        job.rng(0),
        for_trees=attributes.measured,
    )
    picked = data.beliefs.filter(pl.col("picked").is_in(["risk", "suggest"]))["person"]
    return TrainingData(inputs, folds.with_picked(picked.to_numpy()), FITTED)
