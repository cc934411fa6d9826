"""The stored names of a run of ties."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from coterie.core.findings import Findings, Links, Notice, Record
from coterie.encoding import columns
from coterie.encoding.attributes import Recipe
from coterie.encoding.derived import DATE, VECTOR
from coterie.encoding.measures import Measure
from coterie.models.ties.answers import KindInfo, RunInfo
from coterie.models.ties.network import Network, Totals
from coterie.models.ties.positions import Geometry
from coterie.models.ties.predictor import Predictor
from coterie.models.ties.traits import Scales
from coterie.numerics.arrays import Floats
from coterie.numerics.logistic import Linear
from coterie.numerics.trees import Trees

_SIGNAL = np.dtype("<f2")


def findings(
    ids: pl.Series,
    info: RunInfo,
    network: Network,
    predictor: Predictor,
    typical: Floats,
    likely: pl.DataFrame,
    notices: Sequence[Notice],
) -> Findings:
    """`typical` is what each column adds to the log rate of a typical pair, then their total."""
    run: dict[str, Any] = {
        "method": "boosted trees",
        "converged": True,
        "people": info.people,
        "tiedPairs": network.totals.degree // 2,
        "tieKinds": [kind.name for kind in info.kinds],
        "tieKindsDirected": [kind.directed for kind in info.kinds],
        "tieCounts": [kind.ties for kind in info.kinds],
        "missingShare": info.missing,
        "folds": info.folds,
        "examples": info.examples,
        "trees": info.trees,
        "blocks": info.blocks,
        "pairsScored": info.scored,
        "exhaustive": info.exhaustive,
        "effectSources": info.importance["source"].to_list(),
        "effectFeatures": info.importance["name"].fill_null("").to_list(),
        "effectSizes": info.importance["effect"].to_list(),
        "intercept": predictor.intercept,
        "derivedVectors": [
            measure.statistic == VECTOR for measure in network.traits.derived.measures
        ],
        "derivedNames": [measure.subject for measure in network.traits.derived.measures],
        **columns.to_lists(network.traits.features.columns),
    }
    signals = pl.Series([row.tobytes() for row in network.signals.astype(_SIGNAL)], dtype=pl.Binary)
    people = pl.DataFrame({"id": ids, "tiedTo": network.degree.astype(int), "tieSignals": signals})
    linear, scales = predictor.linear, network.traits.scales
    arrays = {
        "linear": np.array([linear.low, linear.high, linear.mean, linear.weights]),
        "trees": predictor.trees.to_array(),
        "typical": typical,
        "eigenvalues": network.geometry.eigenvalues,
        "affinity": network.geometry.affinity,
        "rarity": scales.rarity,
        "numbers": np.array([scales.mean, scales.sd]),
    }
    links = Links("Person", "Person", likely.rename({"source": "start", "target": "end"}))
    return Findings(run, people, links={"LIKELY_TIE": links}, arrays=arrays, notices=notices)


def info(record: Record) -> RunInfo:
    run = record.run
    kinds = zip(run["tieKinds"], run["tieKindsDirected"], run["tieCounts"], strict=True)
    importance = pl.DataFrame(
        [
            run["effectSources"],
            [name or None for name in run["effectFeatures"]],
            run["effectSizes"],
        ],
        {"source": pl.String, "name": pl.String, "effect": pl.Float64},
        orient="col",
    )
    return RunInfo(
        people=run["people"],
        kinds=[KindInfo(*kind) for kind in kinds],
        features=list(dict.fromkeys([*run["featureNames"], *run["derivedNames"]])),
        missing=run["missingShare"],
        folds=run["folds"],
        examples=run["examples"],
        trees=run["trees"],
        blocks=run["blocks"],
        scored=run["pairsScored"],
        exhaustive=run["exhaustive"],
        importance=importance,
    )


def likely_ties(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    rows = record.links("LIKELY_TIE", ids).select(
        "kind", "probability", source="start", target="end"
    )
    rows = rows.select("source", "target", "kind", "probability")
    return rows.sort(-pl.col("probability"), "source", "target", "kind")


def degrees(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    """`id` and `degree`."""
    return record.people(ids, ["tiedTo"]).rename({"tiedTo": "degree"})


def signals(record: Record, ids: Sequence[str] | None, width: int) -> tuple[pl.Series, Floats]:
    people = record.people(ids, ["tieSignals"])
    return people["id"], np.frombuffer(b"".join(people["tieSignals"]), _SIGNAL).reshape(-1, width)


def totals(record: Record) -> Totals:
    run = record.run
    return Totals(run["people"], 2 * run["tiedPairs"], np.array(run["tieCounts"]))


def geometry(record: Record) -> Geometry:
    return Geometry(record.array("eigenvalues"), record.array("affinity"))


def recipe(record: Record) -> Recipe:
    run = record.run
    derived = zip(run["derivedVectors"], run["derivedNames"], strict=True)
    return Recipe(
        columns.from_lists(run),
        [Measure(VECTOR if vector else DATE, name) for vector, name in derived],
    )


def scales(record: Record) -> Scales:
    return Scales(record.array("rarity"), *record.array("numbers"))


def predictor(record: Record) -> Predictor:
    trees = Trees.from_array(record.array("trees"), 2)
    return Predictor(Linear(*record.array("linear")), trees, record.run["intercept"])


def typical(record: Record) -> Floats:
    return record.array("typical")
