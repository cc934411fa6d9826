"""What was learned, as properties and relationships that a person can read."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import entr

from coterie.findings import Findings, Links
from coterie.models.columns import to_lists
from coterie.models.features import Features
from coterie.models.scores import reliability
from coterie.models.types.arrays import Reals, normalised
from coterie.models.types.evidence import known_types
from coterie.models.types.learning import design, labels
from coterie.models.types.learning.blend import SORTS
from coterie.models.types.learning.fitting import Fit
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.model import Model, packed
from coterie.models.types.learning.table import FEATURE_LINKS, SIGNALS, TIE_LINKS
from coterie.models.types.schema import Schema

_MOST_FEATURE_LINKS = 5_000
_SHOWN_LEVELS = np.array([0.1, 0.5, 0.9])


def describe(
    fit: Fit, material: Material, features: Features, schema: Schema, ids: pl.Series
) -> Findings:
    model, network, known = fit.model, material.network, known_types(material.declared)
    sorts = dict(zip(SORTS, fit.blend.sorts.tolist(), strict=False))
    run: dict[str, Any] = {
        "learned": True,
        "learnedFrom": int((material.examples.types != schema.background).sum()),
        "learnedGain": fit.blend.gain / len(material.examples.held),
        "learnedShares": model.prior.tolist(),
        "learnedKinds": list(network.ties),
        "learnedWeightExponents": [own.exponent for own in model.weightings.values()],
        "learnedTiesHelp": 1 - sorts["silent"],
        "featuresLeft": list(features.left),
        "featuresLeftBecause": list(features.left.values()),
        "notices": labels.cautions(known, schema),
        **to_lists(features.columns),
    }
    if fit.blend.gain < 1:
        run["notices"].append(
            "On hidden labels, ties and features did no better than the shares of the types. "
            "More labels or other features may help."
        )
    if schema.background is None:
        chances = normalised(fit.blend.held_out + material.examples.log_sampling())
        right = chances.argmax(axis=1) == material.examples.types[material.examples.held]
        run |= reliability(chances.max(axis=1), right, of="held-out labels")
    links = {}
    if network.ties:
        # Where the block model is not to be trusted, neither are its counts.
        trust = sorts["patterned"]
        plain = network.counted(normalised(fit.evidence + material.declared))
        counts = trust * model.blocks.type_counts + (1 - trust) * plain
        links[TIE_LINKS] = Links("Type", "Type", _tie_rows(material, counts, schema))
    if features.columns:
        links[FEATURE_LINKS] = Links("Feature", "Type", _feature_rows(model, features, schema))
    run["learnedSummary"] = _summary(run, links, material)
    people = pl.DataFrame({"id": ids})
    if network.ties:
        people = people.with_columns(packed(fit.signals).alias(SIGNALS))
    return Findings(run, people, links=links, arrays=model.arrays())


def _tie_rows(material: Material, counts: Reals, schema: Schema) -> pl.DataFrame:
    network, names = material.network, np.array(schema.names)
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


def _summary(run: dict[str, Any], links: dict[str, Links], material: Material) -> list[str]:
    examples = material.examples
    sentences = [f"Learned from {run['learnedFrom']:,} labels."]
    if examples.background is None:
        loss = entr(np.bincount(examples.types) / len(examples.types)).sum()
        sentences[0] += (
            f" Hidden in turn, they had a log-loss of about {max(loss - run['learnedGain'], 0):.2f},"
            f" against {loss:.2f} from the shares alone."
        )
    if run["learnedKinds"] and run["learnedTiesHelp"] < 0.5:
        sentences.append("The ties seem to say nothing about types.")
    else:
        kinds = zip(run["learnedKinds"], run["learnedWeightExponents"], strict=True)
        sentences += [_about_kind(links[TIE_LINKS].rows, *kind) for kind in kinds]
    if FEATURE_LINKS in links:
        top = links[FEATURE_LINKS].rows.sort("factor", maintain_order=True).row(-1, named=True)
        feature = top["start"] + ("" if top["value"] is None else f" = {top['value']}")
        sentences.append(
            f"The most telling of {len(run['featureNames']):,} features is {feature}, which makes "
            f"{top['end']} {top['factor']:.1f} times as likely."
        )
    if left := run["featuresLeft"]:
        sentences.append(f"Not used as evidence: {', '.join(left[:8])}{' …' * (len(left) > 8)}.")
    return sentences


def _about_kind(rows: pl.DataFrame, kind: str, exponent: float) -> str:
    telling = pl.col("ties") * pl.col("factor").log()
    top = rows.filter(kind=kind).sort(telling, maintain_order=True).row(-1, named=True)
    pair = ("from {start} to {end}" if top["directed"] else "between {start} and {end}").format(
        **top
    )
    weight = f" A tie counts as its weight to the power {exponent:g}." if exponent else ""
    return (
        f"Ties of kind {kind} run {pair} {top['factor']:.1f} times as often as by chance.{weight}"
    )
