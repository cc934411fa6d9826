"""What was learned, as properties and relationships that a person can read."""

import numpy as np
import polars as pl
from scipy.special import entr

from coterie.core.findings import Findings, Links
from coterie.core.tables import DEFAULT_TIE_KIND
from coterie.encoding.columns import to_lists
from coterie.encoding.features import Features
from coterie.models.types.evidence import known_types
from coterie.models.types.learning import design, labels
from coterie.models.types.learning.blend import SORTS, WORTHWHILE
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.fitting import Fit
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.model import Model, packed
from coterie.models.types.learning.network import Network
from coterie.models.types.learning.table import FEATURE_LINKS, SIGNALS, TIE_LINKS
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Flags, Reals, normalised
from coterie.numerics.metrics import reliability

_NOTABLE = 1.15
_MOST_FEATURE_LINKS = 5_000
_SHOWN_LEVELS = np.array([0.1, 0.5, 0.9])


def describe(
    fit: Fit, material: Material, features: Features, schema: Schema, ids: pl.Series
) -> Findings:
    model, network, examples = fit.model, material.network, material.examples
    sorts = dict(zip(SORTS, fit.blend.sorts.tolist(), strict=False))
    count, gain = (
        int((examples.types != schema.background).sum()),
        fit.blend.gain / len(examples.held),
    )
    summary = [f"Learned from {count:,} labels."]
    notices = labels.cautions(known_types(material.declared), schema)
    run = {
        "learned": True,
        "learnedFrom": count,
        "learnedGain": gain,
        "learnedShares": model.prior.tolist(),
        "learnedKinds": list(network.ties),
        "learnedWeightExponents": [own.exponent for own in model.weightings.values()],
        "learnedTiesHelp": 1 - sorts["silent"],
        "featuresLeft": list(features.left),
        "featuresLeftBecause": list(features.left.values()),
        **to_lists(features.columns),
    }
    if fit.blend.gain < WORTHWHILE:
        notices.append(
            "On hidden labels, ties and features did little or no better than the shares of the "
            "types. More labels or other features may help."
        )
    if schema.background is None:
        chances = normalised(fit.blend.held_out + examples.log_sampling())
        right = chances.argmax(axis=1) == examples.types[examples.held]
        run |= reliability(chances.max(axis=1), right, of="held-out labels")
        summary.append(_about_hidden_labels(right, gain, examples))
    people, links = pl.DataFrame({"id": ids}), {}
    if network.ties:
        people = people.with_columns(packed(fit.signals).alias(SIGNALS))
        # Where the block model is not to be trusted, neither are its counts.
        trust, plain = (
            sorts["patterned"],
            network.counted(normalised(fit.evidence + material.declared)),
        )
        rows = _tie_rows(network, trust * model.blocks.type_counts + (1 - trust) * plain, schema)
        links[TIE_LINKS] = Links("Type", "Type", rows)
        kinds = [_about_kind(rows, kind, own.exponent) for kind, own in model.weightings.items()]
        summary += kinds if sorts["silent"] < 0.5 else ["The ties seem to say nothing about types."]
    if features.columns:
        links[FEATURE_LINKS] = Links("Feature", "Type", _feature_rows(model, features, schema))
        summary.append(_about_features(links[FEATURE_LINKS].rows))
    if features.left:
        summary.append(f"Not used as evidence: {labels.listed(list(features.left))}.")
    run |= {"learnedSummary": summary, "notices": notices}
    return Findings(run, people, links=links, arrays=model.arrays())


def _tie_rows(network: Network, counts: Reals, schema: Schema) -> pl.DataFrame:
    names = np.array(schema.names)
    tables = zip(network.ties.items(), network.affinities(counts), counts, strict=True)
    return pl.concat(
        pl.DataFrame(
            {
                "start": names.repeat(len(names)),
                "end": np.tile(names, len(names)),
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


def _feature_rows(model: Model, features: Features, schema: Schema) -> pl.DataFrame:
    """The strongest effects. A tag is shown as for a typical holder, a number at three sizes."""
    names, weights = design.feature_names(features), model.feature_weights[:-1]
    first = sum(len(column.values) for column in features.categorical)
    last = first + design.CURVES * len(features.numeric)
    scale, held = design.column_scale(features), np.diff(features.tag_indptr)
    shown, effects = names[:first], [weights[:first] * scale]
    for place, (name, knots) in enumerate(zip(features.numeric, model.feature_knots, strict=True)):
        sizes = np.unique(np.interp(_SHOWN_LEVELS, design.LEVELS, knots))
        own = weights[first:last][place * design.CURVES :][: design.CURVES]
        shown += [(name, f"{size:.4g}") for size in sizes]
        effects.append(design.curves(sizes[:, None], knots[None]) @ own * scale)
    shown += names[last:]
    effects.append(weights[last:] * np.sqrt(held).sum() / max(held.sum(), 1))
    logs = np.concatenate(effects, dtype=np.float64)
    logs -= np.log(np.exp(logs) @ model.prior)[:, None]
    strongest = np.sort(np.argsort(-np.abs(logs), axis=None, kind="stable")[:_MOST_FEATURE_LINKS])
    rows, types = np.divmod(strongest, len(schema))
    described = pl.DataFrame(shown, {"start": pl.String, "value": pl.String}, orient="row")[rows]
    return described.select(
        "start",
        end=pl.Series(schema.names).gather(types),
        value="value",
        factor=pl.Series(np.exp(logs[rows, types])),
    )


def _about_hidden_labels(right: Flags, gain: float, examples: Examples) -> str:
    loss = entr(np.bincount(examples.types) / len(examples.types)).sum()
    return (
        f"Hidden in turn, {right.sum():,} of {len(right):,} labels were guessed right "
        f"(log-loss {max(loss - gain, 0):.2f}; {loss:.2f} from the shares of the types alone)."
    )


def _about_kind(rows: pl.DataFrame, kind: str, exponent: float) -> str:
    telling = pl.col("ties") * pl.col("factor").log()
    top = rows.filter(kind=kind).sort(telling, maintain_order=True).row(-1, named=True)
    ties = "Ties" if kind == DEFAULT_TIE_KIND else f"Ties of kind {kind}"
    weight = f" A tie counts as its weight to the power {exponent:g}." if exponent else ""
    if top["factor"] < _NOTABLE:
        return f"{ties} join no pair of types much more often than by chance.{weight}"
    pair = "run from {start} to {end}" if top["directed"] else "join {start} and {end}"
    pair = "join two people of type {start}" if top["start"] == top["end"] else pair
    return f"{ties} {pair.format(**top)} {top['factor']:.1f} times as often as by chance.{weight}"


def _about_features(rows: pl.DataFrame) -> str:
    top = rows.sort("factor", maintain_order=True).row(-1, named=True)
    if top["factor"] < _NOTABLE:
        return "No single feature stands out."
    feature = top["start"] + ("" if top["value"] is None else f" = {top['value']}")
    effect = f"makes {top['end']} {top['factor']:.1f} times as likely"
    return f"The most telling feature, {feature}, {effect}."
