"""Groups' profiles: into nodes and links, and back into a table."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.findings import Links, Record
from coterie.mixture.params import Estimate
from coterie.mixture.posterior import Estimates
from coterie.models.groups.codec.ties import affinity_rows

if TYPE_CHECKING:
    from coterie.encoding.codebook import Codebook
    from coterie.mixture.family import Family

ENDS = ("mean", "low", "high")
_OF_GROUP = ("size", "spread", "concentration")
# Set by hand, to keep the relationships few.
_ALL_OPTIONS_UP_TO, _TOP_OPTIONS = 60, 15
_SCHEMA = pl.Schema(
    {"group": pl.String, "variable": pl.String, "value": pl.String}
    | dict.fromkeys(ENDS, pl.Float64)
)


def _property_names(parameter: str) -> tuple[str, str, str]:
    return parameter, f"{parameter}Low", f"{parameter}High"


def group_columns(estimates: Mapping[str, Estimate]) -> list[pl.Series]:
    """Properties of the Group nodes."""
    return [
        pl.Series(name, values, pl.Float64).fill_nan(None)
        for parameter in _OF_GROUP
        if parameter in estimates
        for name, values in zip(_property_names(parameter), estimates[parameter], strict=True)
    ]


def family_rows(
    names: Sequence[str], families: Mapping[str, Family], estimates: Estimates
) -> pl.DataFrame:
    """The families' own profiles, as rows of the table."""
    parts = [pl.DataFrame(schema=_SCHEMA)]
    for block, family in families.items():
        if profile := family.profile(estimates[block]):
            rows = pl.DataFrame(profile.rows, ["variable", "value"], orient="row")
            rows = pl.DataFrame({"group": names}).join(
                rows, how="cross", maintain_order="left_right"
            )
            ends = (
                pl.Series(end, own.ravel()) for end, own in zip(ENDS, profile.estimate, strict=True)
            )
            parts.append(rows.with_columns(ends).cast(_SCHEMA))
    return pl.concat(parts).sort(pl.col("group").cast(pl.Enum(names)), maintain_order=True)


def feature_links(rows: pl.DataFrame) -> Links:
    """A link for each group and feature, with lists that follow its `values`."""
    rows = rows.select(
        start="group", end="variable", values="value", means="mean", lows="low", highs="high"
    )
    return Links("Group", "Feature", rows.group_by("start", "end", maintain_order=True).all())


def packed(rows: pl.DataFrame, names: Sequence[str]) -> NDArray[np.uint8]:
    """Rows that describe no feature. They give groups by place, since names can change."""
    placed = rows.with_columns(pl.col("group").cast(pl.Enum(names)).to_physical())
    return np.frombuffer(json.dumps(placed.rows()).encode(), np.uint8)


def _unpacked(array: NDArray[np.uint8], names: Sequence[str]) -> pl.DataFrame:
    rows = [(names[place], *rest) for place, *rest in json.loads(array.tobytes())]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def option_links(
    names: Sequence[str], estimates: Mapping[str, Estimate], codebook: Codebook
) -> Links:
    """In a large catalogue, only each group's top options and those that most set it apart."""
    taste = estimates["taste"]
    shown = np.full(taste.mean.shape, len(codebook.options) <= _ALL_OPTIONS_UP_TO)
    for score in (taste.mean, taste.mean * np.log(taste.mean / codebook.popularity + 1e-300)):
        tops = np.argsort(-score, axis=1, kind="stable")[:, :_TOP_OPTIONS]
        np.put_along_axis(shown, tops, True, axis=1)
    group, option = np.nonzero(shown)
    numbers = dict(zip(ENDS, taste, strict=True))
    if "reward" in estimates:
        rates = 1 / (1 + np.exp(-np.array(estimates["reward"]).clip(-50, 50)))
        numbers |= zip(_property_names("reward"), rates, strict=True)
    rows = pl.DataFrame(
        {"start": pl.Series(names).gather(group), "end": codebook.options.gather(option)}
        | {name: values[shown].astype(np.float64) for name, values in numbers.items()}
    )
    return Links("Group", "Option", rows.fill_nan(None))


def profile_table(record: Record) -> pl.DataFrame:
    """`group, variable, value, mean, low, high`, by group and then in the order of a report."""
    run, groups = record.run, record.nodes("Group")

    def rows(frame: pl.DataFrame, variable: str, numbers: Sequence[str]) -> pl.DataFrame:
        if numbers[0] not in frame.columns:
            return pl.DataFrame(schema=_SCHEMA)
        value = pl.col("end") if "end" in frame.columns else pl.lit(None)
        ends = {
            end: pl.col(n) if n in frame.columns else None
            for end, n in zip(ENDS, numbers, strict=True)
        }
        return frame.select(group="start", variable=pl.lit(variable), value=value, **ends)

    own = [
        rows(groups.rename({"name": "start"}), name, _property_names(name)) for name in _OF_GROUP
    ]
    parts = [own[0]]
    if run["featureNames"] and len(features := record.links("HAS_PROFILE")):
        features = features.sort(pl.col("end").cast(pl.Enum(run["featureNames"])))
        features = features.select("start", "end", "values", "means", "lows", "highs")
        features = features.explode("values", "means", "lows", "highs")
        parts.append(features.rename(dict(zip(features.columns, _SCHEMA, strict=True))))
    if "otherProfileRows" in run:
        parts.append(_unpacked(record.array("other_profiles"), groups["name"].to_list()))
    if run.get("taste") and len(options := record.links("FAVOURS")):
        options = options.sort("end")
        parts += [rows(options, "taste", ENDS), rows(options, "reward", _property_names("reward"))]
    parts += own[1:]
    parts += [rows(pairs, name, ENDS) for name, pairs in affinity_rows(record, groups["name"])]
    table = pl.concat([part.cast(_SCHEMA) for part in parts]).fill_nan(None)
    return table.sort(pl.col("group").cast(pl.Enum(groups["name"])), maintain_order=True)
