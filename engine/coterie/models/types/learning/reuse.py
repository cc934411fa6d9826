"""Apply what an earlier run learned to the study as it is now, without refitting."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Links, Record
from coterie.core.job import Job
from coterie.core.spelling import matched
from coterie.encoding.columns import from_lists
from coterie.encoding.features import encode
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.learning import design
from coterie.models.types.learning.adrift import adrift, anchored
from coterie.models.types.learning.block_fitting import apply_blocks
from coterie.models.types.learning.material import network_of, satisfiable
from coterie.models.types.learning.model import Model, packed, stored_lists
from coterie.models.types.learning.slices import finished
from coterie.models.types.learning.table import FEATURE_LINKS, SIGNALS, TIE_LINKS
from coterie.models.types.learning.terms import spread_labels
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals
from coterie.settings import Settings

_ROUNDS = 4
_REFIT = "Run `coterie infer types` without `reuse` to learn afresh."


def reapply(
    data: Dataset, settings: Settings, job: Job, previous: Record | None
) -> tuple[Reals, Findings]:
    """Each round passes on the change in people's evidence; for a newcomer, that is all of it."""
    schema = Schema.of(settings.types, data.beliefs)
    previous = _reusable(previous, schema)
    model, run = Model.stored_in(previous), previous.run
    network = network_of(data, schema, model.weightings).weighted(model.weightings)
    features = encode(data, settings.features, from_lists(run))
    rows = design.feature_rows(features, model.feature_knots)
    activity = design.activity_rows(design.activity(network), model.activity_knots)
    circle_scale = design.circle_scale(network, rows)
    evidence, people = model.alone(rows, activity, circle_scale), pl.DataFrame({"id": data.ids})
    if network.ties:
        declared = satisfiable(declared_logs(data, schema))
        before = previous.people(properties=[SIGNALS, "typeEvidence"])
        before = people.join(before, on="id", how="left", maintain_order="left")
        lost = adrift(network, model.blocks, rows, declared)
        states = apply_blocks(network, model.blocks, rows @ model.block_weights, declared, job)
        signals = replace(
            model.unpacked(before[SIGNALS]),
            reached=finished(spread_labels(network, declared)),
            states=anchored(states, model.blocks, lost),
            features=design.said_to_circle(rows, model.circle_weights),
            degree=network.degree,
            circle_scale=circle_scale,
        )
        own = evidence + model.verdict(signals.states)
        lag = signals.voice - stored_lists(before["typeEvidence"], len(schema)).clip(-50)
        voice = np.where(before[SIGNALS].is_null().to_numpy()[:, None], own, signals.voice)
        for _ in range(_ROUNDS):
            signals = replace(signals, voice=np.where(lost[:, None], np.log(model.prior), voice))
            evidence = own + model.heard(network, network.listeners(slice(None)), signals, declared)
            voice = lag + model.doubted(evidence)
        people = people.with_columns(packed(signals).alias(SIGNALS))
    kept = {
        name: value
        for name, value in run.items()
        if name.startswith(("learned", "feature", "calibration"))
    }
    kept["notices"] = ["What an earlier run learned was applied, not fitted again."]
    kinds = [kind for kind in tie_kinds(data.ties, schema) if kind not in schema.ties]
    if new := [kind for kind in kinds if not matched(kind, model.weightings)]:
        kept["notices"].append(f"Ties of the new kinds {', '.join(new)} were not used. {_REFIT}")
    starts = {TIE_LINKS: "Type"} if network.ties else {}
    starts |= {FEATURE_LINKS: "Feature"} if features.columns else {}
    links = {type_: Links(start, "Type", previous.links(type_)) for type_, start in starts.items()}
    findings = Findings(kept, people, links=links, arrays=model.arrays())
    return np.where(schema.prior > 0, model.doubted(evidence), -np.inf), findings


def _reusable(previous: Record | None, schema: Schema) -> Record:
    if previous is None or not previous.run.get("learned"):
        raise InputError(f"`reuse` needs an earlier run that learned from labels. {_REFIT}")
    if list(previous.run["types"]) != list(schema.names):
        raise InputError(f"The types have changed since the last run. {_REFIT}")
    before = Schema.with_names(previous.settings.types, schema.names)
    if (
        (before.directed, before.background) != (schema.directed, schema.background)
        or before.ties.keys() != schema.ties.keys()
        or not np.allclose(before.prior, schema.prior)
    ):
        raise InputError(
            f"`prior`, `background`, `directed` or the declared kinds of tie have changed. {_REFIT}"
        )
    return previous
