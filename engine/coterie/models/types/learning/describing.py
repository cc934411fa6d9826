"""A fit as findings: what a person can read of it, and what later questions need."""

import numpy as np
import polars as pl

from coterie.core.findings import Findings
from coterie.encoding.features import Features
from coterie.models.types.evidence import known_types
from coterie.models.types.learning import codec, design, labels, stack_codec
from coterie.models.types.learning.block_model import affinities, expected_counts
from coterie.models.types.learning.fitting import Fit
from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.info import FeatureFinding, LearningInfo, NoGain, TieFinding
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.stack import LearnedModel
from coterie.models.types.learning.stacking import MIN_GAIN, Stacking
from coterie.models.types.learning.terms.blocks import BlockModel
from coterie.models.types.learning.terms.features import weighted_coef
from coterie.models.types.learning.terms.term import find
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import softmax
from coterie.numerics.metrics import Reliability

# A handful of labels cannot gain `MIN_GAIN`, but saving this share of their loss is not little.
_CLEAR_SHARE_OF_LOSS = 1 / 3
_MAX_FEATURE_ROWS = 5_000
_SHOWN_LEVELS = np.array([0.1, 0.5, 0.9])


def findings_of(fit: Fit, data: TrainingData, schema: Schema, ids: pl.Series) -> Findings:
    model, stacking, inputs, folds = fit.model, fit.stacking, data.inputs, data.folds
    ties = _tie_rows(fit, inputs, schema)
    features = _feature_rows(model, inputs.features, schema) if inputs.has_features else None
    learned = LearningInfo(
        labels=int((folds.types != schema.background).sum()),
        gain=stacking.gain / len(folds.held_out),
        shares=model.prior.tolist(),
        ties_help=1 - stacking.regimes["uninformative"],
        kinds=list(model.weightings),
        exponents=[weighting.exponent for weighting in model.weightings.values()],
        features_left=list(inputs.features.left.items()),
        calibration=_calibration(stacking, folds) if schema.background is None else None,
        baseline_loss=stacking.baseline_loss / len(folds.held_out),
        tie_findings=[] if ties is None else [_top_pair(ties, kind) for kind in model.weightings],
        feature_finding=None if features is None else _top_feature(features),
    )
    notices = labels.cautions(known_types(inputs.declared), schema)
    if stacking.gain < min(MIN_GAIN, _CLEAR_SHARE_OF_LOSS * stacking.baseline_loss):
        notices.append(NoGain())
    stored = stack_codec.StoredModel(stack_codec.arrays(model, fit.signals), learned.kinds)
    return Findings(
        codec.run_properties(learned, inputs.features.columns),
        stored.people(ids, fit.signals),
        links=codec.links(ties, features),
        arrays=stored.arrays,
        notices=notices,
    )


def _calibration(stacking: Stacking, folds: Folds) -> Reliability:
    predicted = softmax(stacking.held_out + folds.log_sampling())
    right = predicted.argmax(axis=1) == folds.types[folds.held_out]
    return Reliability.of(predicted.max(axis=1), right)


def _tie_rows(fit: Fit, inputs: Inputs, schema: Schema) -> pl.DataFrame | None:
    if (block_model := find(fit.model.stack.terms, BlockModel)) is None:
        return None
    graph, names = inputs.graph.weighted(fit.model.weightings), np.array(schema.names)
    # Where the block model is not to be trusted, neither are its counts.
    trust = fit.stacking.regimes["blocks"]
    by_beliefs = expected_counts(graph, softmax(fit.log_evidence + inputs.declared))
    counts = trust * block_model.blocks.type_counts + (1 - trust) * by_beliefs
    tables = zip(graph.ties.items(), affinities(graph, counts), counts, strict=True)
    return pl.concat(
        pl.DataFrame(
            {
                "source": names.repeat(len(names)),
                "target": np.tile(names, len(names)),
                "kind": kind,
                "directed": ties.directed,
                "factor": table.ravel().astype(np.float64),
                "ties": (
                    seen if ties.directed else seen + seen.T - np.diag(seen.diagonal())
                ).ravel(),
            }
        )
        for (kind, ties), table, seen in tables
    )


def _feature_rows(model: LearnedModel, features: Features, schema: Schema) -> pl.DataFrame:
    """The strongest effects. A tag is shown as for a typical holder, a number at three sizes."""
    names = design.feature_names(features)
    coef = weighted_coef(model.stack.terms, model.stack.weights, len(schema))[: len(names)]
    first = sum(len(column.values) for column in features.categorical)
    last = first + design.BASIS_SIZE * len(features.numeric)
    scale, held = design.column_scale(features), np.diff(features.tag_indptr)
    shown, effects = names[:first], [coef[:first] * scale]
    for place, (name, knots) in enumerate(zip(features.numeric, model.knots.features, strict=True)):
        sizes = np.unique(np.interp(_SHOWN_LEVELS, design.LEVELS, knots))
        own = coef[first:last][place * design.BASIS_SIZE :][: design.BASIS_SIZE]
        shown += [(name, f"{size:.4g}") for size in sizes]
        effects.append(design.rank_basis(sizes[:, None], knots[None]) @ own * scale)
    shown += names[last:]
    effects.append(coef[last:] * np.sqrt(held).sum() / max(held.sum(), 1))
    logs = np.concatenate(effects, dtype=np.float64)
    logs -= np.log(np.exp(logs) @ model.prior)[:, None]
    strongest = np.sort(np.argsort(-np.abs(logs), axis=None, kind="stable")[:_MAX_FEATURE_ROWS])
    rows, types = np.divmod(strongest, len(schema))
    described = pl.DataFrame(shown, {"name": pl.String, "value": pl.String}, orient="row")[rows]
    return described.with_columns(
        type=pl.Series(schema.names).gather(types), factor=pl.Series(np.exp(logs[rows, types]))
    )


def _top_pair(ties: pl.DataFrame, kind: str) -> TieFinding:
    information = pl.col("ties") * pl.col("factor").log()
    top = ties.filter(kind=kind).sort(information, maintain_order=True).row(-1, named=True)
    return TieFinding(kind, top["directed"], top["source"], top["target"], top["factor"])


def _top_feature(features: pl.DataFrame) -> FeatureFinding:
    top = features.sort("factor", maintain_order=True).row(-1, named=True)
    return FeatureFinding(top["name"], top["value"], top["type"], top["factor"])
