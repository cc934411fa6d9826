"""A fit as findings: what a person can read of it, and what later questions need."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.findings import Findings
from coterie.core.times import DAY
from coterie.core.words import duration
from coterie.encoding import derived
from coterie.encoding.attributes import Attributes
from coterie.models.types.evidence import known_types
from coterie.models.types.learning import boosting, codec, design, labels, stack_codec
from coterie.models.types.learning.batch import Contributions
from coterie.models.types.learning.block_model import affinities, paired_counts
from coterie.models.types.learning.causes import of_everyone
from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.info import (
    FeatureFinding,
    LearningInfo,
    NoGain,
    NoTrees,
    OnlyShares,
    Outlook,
    TieFinding,
    TreeFinding,
)
from coterie.models.types.learning.inputs import Inputs
from coterie.models.types.learning.stack import Fit, LearnedModel
from coterie.models.types.learning.stacking import MIN_GAIN, Stacking
from coterie.models.types.learning.terms.blocks import BlockModel
from coterie.models.types.learning.terms.boosted_trees import BoostedTrees
from coterie.models.types.learning.terms.features import weighted_coef
from coterie.models.types.learning.terms.term import find
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, softmax
from coterie.numerics.metrics import Reliability
from coterie.numerics.trees import unavailable

# A handful of labels cannot gain `MIN_GAIN`, but saving this share of their loss is not little.
_CLEAR_SHARE_OF_LOSS = 1 / 3
_MAX_FEATURE_ROWS, _MAX_TREE_ROWS = 5_000, 30
# Budgets. The work is in sweeps × ties × types.
_PAIRING_SWEEPS, _PAIRING_WORK = 12, 4_000_000
_PEOPLE_DESCRIBED, _BAGS_DESCRIBED = 200, 2
_SHOWN_LEVELS = np.array([0.1, 0.5, 0.9])


def findings_of(
    fit: Fit,
    inputs: Inputs,
    folds: Folds,
    schema: Schema,
    ids: pl.Series,
    left: Mapping[str, str],
    outlook: Outlook | None,
) -> Findings:
    """`left` says why each feature that is no evidence is not."""
    model, stacking, trees = fit.model, fit.stacking, find(fit.model.stack.terms, BoostedTrees)
    beliefs = softmax(fit.log_evidence + inputs.declared)
    ties = _tie_rows(fit, inputs, beliefs, schema)
    shares = dict(zip(schema.names, beliefs.mean(axis=0).tolist(), strict=True))
    features = _feature_rows(model, inputs.attributes, schema) if inputs.has_features else None
    learned = LearningInfo(
        labels=int((folds.types != schema.background).sum()),
        gain=stacking.gain / len(folds.held_out),
        shares=model.prior.tolist(),
        ties_help=1 - stacking.regimes["uninformative"],
        kinds=list(model.weightings),
        exponents=[weighting.exponent for weighting in model.weightings.values()],
        features_left=list(left.items()),
        calibration=_calibration(stacking, folds) if schema.background is None else None,
        baseline_loss=stacking.baseline_loss / len(folds.held_out),
        tie_findings=[] if ties is None else [_top_pair(ties, k, shares) for k in model.weightings],
        feature_finding=None if features is None else _top_feature(features),
        trees=sum(map(len, trees.bags)) if trees else 0,
        outlook=outlook,
        tree_findings=_tree_findings(fit, inputs, trees) if trees else [],
    )
    notices = labels.cautions(known_types(inputs.declared), schema)
    if boosting.applies(inputs, folds) and (reason := unavailable()):
        notices.append(NoTrees(reason))
    if not (inputs.has_ties or inputs.attributes):
        notices = [OnlyShares()]
    elif stacking.gain < min(MIN_GAIN, _CLEAR_SHARE_OF_LOSS * stacking.baseline_loss):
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


def _tie_rows(fit: Fit, inputs: Inputs, beliefs: Floats, schema: Schema) -> pl.DataFrame | None:
    if (block_model := find(fit.model.stack.terms, BlockModel)) is None:
        return None
    graph, names = inputs.graph.weighted(fit.model.weightings), np.array(schema.names)
    # Where the block model is not to be trusted, neither are its counts.
    trust = fit.stacking.regimes["blocks"]
    sweeps = min(_PAIRING_SWEEPS, _PAIRING_WORK // (len(graph) * len(schema) + 1))
    by_beliefs = paired_counts(graph, beliefs, sweeps)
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


def _feature_rows(model: LearnedModel, attributes: Attributes, schema: Schema) -> pl.DataFrame:
    """The strongest effects. A tag is shown as for a typical holder, a number at three sizes."""
    names, features = design.feature_names(attributes), attributes.features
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
    end = len(names) - len(attributes.derived)
    shown += names[last:end]
    effects.append(coef[last:end] * np.sqrt(held).sum() / max(held.sum(), 1))
    for name, value, effect in _derived_effects(model, attributes, coef[end:]):
        shown.append((name, value))
        effects.append(effect[None])
    logs = np.concatenate(effects, dtype=np.float64)
    logs -= np.log(np.exp(logs) @ model.prior)[:, None]
    strongest = np.sort(np.argsort(-np.abs(logs), axis=None, kind="stable")[:_MAX_FEATURE_ROWS])
    rows, types = np.divmod(strongest, len(schema))
    described = pl.DataFrame(shown, {"name": pl.String, "value": pl.String}, orient="row")[rows]
    return described.with_columns(
        type=pl.Series(schema.names).gather(types), factor=pl.Series(np.exp(logs[rows, types]))
    )


def _derived_effects(
    model: LearnedModel, attributes: Attributes, coef: Floats
) -> Iterator[tuple[str, str, Floats]]:
    """Each under its first feature. A vector is shown as for one that points the type's way."""
    coef, clock = coef * design.derived_scale(attributes)[:, None], attributes.clock
    measures = attributes.derived.measures
    for measure in dict.fromkeys(measures):
        places = [place for place, own in enumerate(measures) if own == measure]
        (statistic, name, other), knots = measure, model.knots.derived[places]
        sizes = np.unique(np.interp(_SHOWN_LEVELS, design.LEVELS, knots[0])).tolist()
        if statistic == derived.VECTOR:
            yield name, "one deviation towards the type", np.linalg.norm(coef[places], axis=0)
            continue
        if statistic == derived.DATE:
            values = {derived.day_of(size, clock): size for size in sizes}
        elif statistic == derived.DAYS_BETWEEN:
            values = {f"{duration(size * DAY)} before {other}": size for size in sizes}
        elif statistic == derived.AGREE:
            values = {f"the same as {other}": 1, f"not the same as {other}": 0}
        else:
            values = {"(missing)": 1} if knots[0, -1] else {}
        for value, size in values.items():
            yield name, value, design.normal_scores(np.array([[size]]), knots)[0] @ coef[places]


def _tree_findings(fit: Fit, inputs: Inputs, trees: BoostedTrees) -> list[TreeFinding]:
    """By the standard deviation of each input's Shapley values, over some people and some bags."""
    stack, everyone = fit.model.stack, inputs.graph.people
    batch = stack.batch(
        inputs, fit.signals, np.arange(0, everyone, 1 + everyone // _PEOPLE_DESCRIBED)
    )
    parts = Contributions.none(batch)
    replace(trees, bags=trees.bags[:_BAGS_DESCRIBED]).explain(batch, stack.weights, parts)
    findings = []
    for cause, effects in parts.other.items():
        spread = (effects[:, :, None] - effects[:, None]).std(axis=0).max()
        findings.append(TreeFinding(*of_everyone(cause), float(np.exp(spread))))
    findings.sort(key=lambda finding: -finding.factor)
    return [finding for finding in findings[:_MAX_TREE_ROWS] if finding.factor >= 1.005]


def _top_pair(ties: pl.DataFrame, kind: str, shares: Mapping[str, float]) -> TieFinding:
    """`shares` are of the types among all people."""
    ties, information = ties.filter(kind=kind), pl.col("ties") * pl.col("factor").log()
    top = ties.sort(information, maintain_order=True).row(-1, named=True)
    ends = dict.fromkeys(shares, 1e-9)
    for source, target, count, directed in ties["source", "target", "ties", "directed"].rows():
        # Two types have a row in each order, which for a mutual kind counts the same ties.
        for end in (source, target) if directed or source == target else (source,):
            ends[end] += count
    factors = {name: own / sum(ends.values()) / (shares[name] + 1e-9) for name, own in ends.items()}
    holder = max(ends, key=lambda name: ends[name] * np.log(factors[name]))
    pair = top["directed"], top["source"], top["target"], top["factor"]
    return TieFinding(kind, *pair, holder, factors[holder])


def _top_feature(features: pl.DataFrame) -> FeatureFinding:
    top = features.sort("factor", maintain_order=True).row(-1, named=True)
    return FeatureFinding(top["name"], top["value"], top["type"], top["factor"])
