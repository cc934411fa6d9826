"""From a dataset to findings: build the Markov network, and solve it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Record, matrix
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.models.types import codec, learning
from coterie.models.types.clashes import explaining_clashes
from coterie.models.types.evidence import declared_logs, known_types
from coterie.models.types.labels import labelled
from coterie.models.types.notices import notices_of
from coterie.models.types.potentials import declared_network
from coterie.models.types.schema import Schema
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solve import solve
from coterie.numerics.arrays import Floats, Mask, log
from coterie.settings import Settings


@dataclass(frozen=True)
class Problem:
    """`known` marks the people whose own beliefs leave them one type."""

    schema: Schema
    network: Network
    known: Mask
    learned: learning.Learned | None


def fit(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    data, about_labels = labelled(data, settings.types)
    problem = problem_of(data, settings, job, previous)
    schema, network, learned = problem.schema, problem.network, problem.learned
    options = Options.of(settings.types)
    start = None
    if previous and codec.type_names(previous) == list(schema.names):
        start = partial(_earlier_marginals, previous, data.ids, len(schema))
    with explaining_clashes(data, schema):
        solved = solve(network, options, job, start)
    joint = solve(network, replace(options, maximise=True), job) if settings.types.joint else None
    posterior = codec.Posterior(data.ids, schema, network, problem.known, solved, joint)
    findings = codec.findings_of(posterior, settings.types.tolerance)
    notices = notices_of(data, schema, solved, problem.known, settings.types.effort)
    findings = replace(findings, notices=[*about_labels, *notices])
    if learned is None:
        return findings
    if settings.types.reuse:  # A day's rows move nearly everyone, and most of them by very little.
        findings = replace(findings, tolerance=settings.types.tolerance / 2)
    return codec.with_learned(findings, learned.log_evidence, learned.findings)


def problem_of(
    data: Dataset, settings: Settings, job: Job, previous: Record | None = None
) -> Problem:
    if not len(data):
        raise InputError("The study has nobody in it. Ingest beliefs, relations or ties first.")
    if settings.types.reuse and previous:
        schema = Schema.with_names(settings.types, codec.type_names(previous))
    else:
        schema = Schema.of(settings.types, data.beliefs)
    relation_cells = len(data.relations) * len(schema.relation_names)
    require_memory(60 * len(data) * len(schema) + 24 * relation_cells, "Inferring types")
    # A misspelt relation is refused now, not after the learning.
    for word in data.relations["relation"].unique().sort():
        schema.relation_number(word)
    learned = learning.learn(data, settings, job, previous)
    job.progress("Building the network", None)
    log_potentials = declared_logs(data, schema)
    known = known_types(log_potentials) >= 0
    log_potentials += learned.log_evidence if learned else log(schema.prior)
    return Problem(schema, declared_network(log_potentials, data, schema), known, learned)


def _earlier_marginals(previous: Record, ids: pl.Series, n_types: int) -> Floats:
    """Uniform for those who have come since."""
    stored = codec.people(previous, ["marginals"]).filter(pl.col("id").is_in(ids.implode()))
    marginals = np.full((len(ids), n_types), 1 / n_types)
    marginals[ids.search_sorted(stored["id"])] = matrix(stored["marginals"], n_types)
    return marginals
