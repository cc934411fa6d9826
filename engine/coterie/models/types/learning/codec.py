"""The names under which a run stores what it learned: properties and relationships.

The parameters and signals are in `stack_codec`, which is slower to import.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from coterie.core.findings import Links, Record
from coterie.encoding.columns import Column, from_lists, to_lists
from coterie.models.types.learning.info import (
    FeatureFinding,
    LearningInfo,
    Outlook,
    TieFinding,
    TreeFinding,
)
from coterie.numerics.metrics import Reliability

Run = Mapping[str, Any]

NOTHING_LEARNED: Run = {"learned": False}

_TIE_LINKS, _FEATURE_LINKS = "TIES_TO", "POINTS_TO"
_PREFIXES = ("learned", "feature", "calibration")
_TABLE = {
    "evidence": pl.String(),
    "name": pl.String(),
    "value": pl.String(),
    "type": pl.String(),
    "factor": pl.Float64(),
}


def run_properties(learned: LearningInfo, features: Sequence[Column]) -> dict[str, Any]:
    run: dict[str, Any] = {
        "learned": True,
        "learnedFrom": learned.labels,
        "learnedGain": learned.gain,
        "learnedShares": list(learned.shares),
        "learnedKinds": list(learned.kinds),
        "learnedWeightExponents": list(learned.exponents),
        "learnedTiesHelp": learned.ties_help,
        "learnedBaselineLoss": learned.baseline_loss,
        "learnedTopTieDirected": [tie.directed for tie in learned.tie_findings],
        "learnedTopTieSources": [tie.source for tie in learned.tie_findings],
        "learnedTopTieTargets": [tie.target for tie in learned.tie_findings],
        "learnedTopTieFactors": [tie.factor for tie in learned.tie_findings],
        "learnedTopTieHolders": [tie.holder for tie in learned.tie_findings],
        "learnedTopTieHolderFactors": [tie.holder_factor for tie in learned.tie_findings],
        "learnedTreeInputs": [found.name for found in learned.tree_findings],
        "learnedTreeDetails": [found.detail or "" for found in learned.tree_findings],
        "learnedTreeFactors": [found.factor for found in learned.tree_findings],
        "featuresLeft": [name for name, _ in learned.features_left],
        "featuresLeftBecause": [reason for _, reason in learned.features_left],
        "learnedTrees": learned.trees,
        **to_lists(features),
    }
    if outlook := learned.outlook:
        run |= {
            "learnedHorizon": outlook.horizon,
            "learnedNow": outlook.now,
            "learnedSnapshots": outlook.snapshots,
            "learnedDated": outlook.dated,
        }
    if top := learned.feature_finding:
        run |= {
            # In a list, because that is where erasing a person looks for their answers.
            "learnedTopFeature": [top.name] if top.value is None else [top.name, top.value],
            "learnedTopFeatureType": top.type,
            "learnedTopFeatureFactor": top.factor,
        }
    if bins := learned.calibration:
        run |= {
            "calibrationOf": "held-out labels",
            "calibrationCount": list(bins.counts),
            "calibrationConfidence": list(bins.confidence),
            "calibrationAccuracy": list(bins.accuracy),
        }
    return run


def info(run: Run) -> LearningInfo | None:
    """None if the run learned nothing."""
    if not run.get("learned"):
        return None
    ties, feature, calibration = [], None, None
    if "learnedTopTieFactors" in run:
        parts = ("Directed", "Sources", "Targets", "Factors", "Holders", "HolderFactors")
        lists = (run[name] for part in parts if (name := f"learnedTopTie{part}") in run)
        rows = zip(run["learnedKinds"], *lists, strict=True)
        ties = [TieFinding(*row) for row in rows]
    if "learnedTopFeature" in run:
        name, *value = run["learnedTopFeature"]
        feature = FeatureFinding(
            name=name,
            value=value[0] if value else None,
            type=run["learnedTopFeatureType"],
            factor=run["learnedTopFeatureFactor"],
        )
    if "calibrationCount" in run:
        calibration = Reliability(
            counts=run["calibrationCount"],
            confidence=run["calibrationConfidence"],
            accuracy=run["calibrationAccuracy"],
        )
    outlook = None
    if "learnedHorizon" in run:
        outlook = Outlook(
            horizon=run["learnedHorizon"],
            now=run["learnedNow"],
            snapshots=run["learnedSnapshots"],
            dated=run["learnedDated"],
        )
    of_trees = (run.get(f"learnedTree{part}", ()) for part in ("Inputs", "Details", "Factors"))
    return LearningInfo(
        labels=run["learnedFrom"],
        gain=run["learnedGain"],
        shares=run["learnedShares"],
        ties_help=run["learnedTiesHelp"],
        kinds=run["learnedKinds"],
        exponents=run["learnedWeightExponents"],
        features_left=list(zip(run["featuresLeft"], run["featuresLeftBecause"], strict=True)),
        calibration=calibration,
        baseline_loss=run.get("learnedBaselineLoss"),
        tie_findings=ties,
        feature_finding=feature,
        stored_summary=run.get("learnedSummary", ()),
        trees=run.get("learnedTrees", 0),
        outlook=outlook,
        tree_findings=[
            TreeFinding(name, detail or None, factor)
            for name, detail, factor in zip(*of_trees, strict=True)
        ],
    )


def required_info(record: Record) -> LearningInfo:
    if (learned := info(record.run)) is None:
        raise ValueError("This run learned nothing.")
    return learned


def feature_columns(record: Record) -> list[Column]:
    return from_lists(record.run)


def links(ties: pl.DataFrame | None, features: pl.DataFrame | None) -> dict[str, Links]:
    """From rows as `tie_rows` and `feature_rows` give them back."""
    found = {}
    if ties is not None:
        rows = ties.select("kind", "directed", "factor", "ties", start="source", end="target")
        found[_TIE_LINKS] = Links("Type", "Type", rows)
    if features is not None:
        rows = features.select("value", "factor", start="name", end="type")
        found[_FEATURE_LINKS] = Links("Feature", "Type", rows)
    return found


def tie_rows(record: Record) -> pl.DataFrame | None:
    """`kind, directed, factor, ties, source, target`, for each kind and pair of types."""
    if not record.run["learnedKinds"]:
        return None
    rows = record.links(_TIE_LINKS).sort("kind", "start", "end")
    return rows.select("kind", "directed", "factor", "ties", source="start", target="end")


def feature_rows(record: Record) -> pl.DataFrame | None:
    """`value, factor, name, type`, strongest first."""
    if not record.run["featureNames"] and "learnedTopFeature" not in record.run:
        return None
    rows = record.links(_FEATURE_LINKS)
    rows = rows.sort("factor", "start", "value", "end", descending=[True, False, False, False])
    return rows.select("value", "factor", name="start", type="end")


def carried_over(previous: Record, now: float) -> tuple[Run, dict[str, Links]]:
    """The properties and relationships of a run whose model is reused."""
    run = {name: value for name, value in previous.run.items() if name.startswith(_PREFIXES)}
    if "learnedNow" in run:
        run["learnedNow"] = now
    return run, links(tie_rows(previous), feature_rows(previous))


def learned_table(record: Record, types: Sequence[str]) -> pl.DataFrame:
    """Each row says that its evidence makes `type` so many times likelier.

    For a tie, `name` is its kind, `type` the source's type and `value` the target's. An input of
    the trees has no type, since its effect differs from one person to the next.
    """
    if (learned := info(record.run)) is None:
        return pl.DataFrame(schema=_TABLE)
    shares = {"evidence": "share", "name": None, "value": None}
    tables = [pl.DataFrame(shares | {"type": types, "factor": learned.shares})]
    if (ties := tie_rows(record)) is not None:
        names = {"kind": "name", "target": "value", "source": "type"}
        tables.append(ties.rename(names).with_columns(evidence=pl.lit("tie")))
    if (features := feature_rows(record)) is not None:
        tables.append(features.with_columns(evidence=pl.lit("feature")))
    rows = [("trees", one.name, one.detail, None, one.factor) for one in learned.tree_findings]
    tables.append(pl.DataFrame(rows, _TABLE, orient="row"))
    return pl.concat(table.select(*_TABLE).cast(pl.Schema(_TABLE)) for table in tables)
