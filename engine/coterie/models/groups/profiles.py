"""Groups' profiles: into nodes and links, and back into a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from coterie.core.findings import Links, Record
from coterie.models.groups.posterior import Estimate

if TYPE_CHECKING:
    from coterie.models.groups.codebook import Codebook

ENDS = ("mean", "low", "high")
_OF_GROUP = ("size", "spread", "concentration")
_VALUES = {"categorical": (), "tag": ("true",), "numeric": ("mean", "sd")}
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


def feature_links(
    names: Sequence[str], estimates: Mapping[str, Estimate], codebook: Codebook
) -> Links:
    """A link for each group and feature, with lists that follow its `values`."""
    columns = {kind: [c for c in codebook.columns if c.kind == kind] for kind in _VALUES}
    parts = [np.empty((3, len(names), 0))]
    parts += [np.array(estimates[name]) for name in ("answers", "tags") if name in estimates]
    if columns["numeric"]:
        means = np.array(estimates["centre"]) * codebook.scales + codebook.centres
        deviations = np.array(estimates["deviation"]) * codebook.scales
        parts.append(np.stack([means, deviations], axis=-1).reshape(3, len(names), -1))
    levels = [
        (column.name, value)
        for kind, usual in _VALUES.items()
        for column in columns[kind]
        for value in column.values or usual
    ]
    rows = pl.DataFrame({"start": names}, {"start": pl.String}).join(
        pl.DataFrame(levels, {"end": pl.String, "values": pl.String}, orient="row"),
        how="cross",
        maintain_order="left_right",
    )
    numbers = np.concatenate(parts, axis=-1).reshape(3, -1)
    rows = rows.with_columns(pl.Series(f"{end}s", numbers[n]) for n, end in enumerate(ENDS))
    return Links("Group", "Feature", rows.group_by("start", "end", maintain_order=True).all())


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


def affinity_links(names: Sequence[str], affinity: Estimate, every_pair: bool) -> Links:
    first, second = np.triu_indices(len(names)) if every_pair else np.diag_indices(len(names))
    ends = {"start": pl.Series(names).gather(first), "end": pl.Series(names).gather(second)}
    numbers = {end: values[first, second] for end, values in zip(ENDS, affinity, strict=True)}
    return Links("Group", "Group", pl.DataFrame(ends | numbers))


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
    if run.get("taste") and len(options := record.links("FAVOURS")):
        options = options.sort("end")
        parts += [rows(options, "taste", ENDS), rows(options, "reward", _property_names("reward"))]
    parts += own[1:]
    if run["tiesUsed"]:
        pairs = record.links("HAS_AFFINITY")
        mirrored = pairs.filter(pl.col("start") != pl.col("end")).with_columns(
            start="end", end="start"
        )
        pairs = pl.concat([pairs, mirrored]).sort(pl.col("end").cast(pl.Enum(groups["name"])))
        parts.append(rows(pairs, "affinity", ENDS))
    table = pl.concat([part.cast(_SCHEMA) for part in parts]).fill_nan(None)
    return table.sort(pl.col("group").cast(pl.Enum(groups["name"])), maintain_order=True)


def wide_table(profiles: pl.DataFrame) -> pl.DataFrame:
    """A column for each group, with cells such as `0.85 [0.80, 0.90]`."""
    names = profiles["group"].unique(maintain_order=True).to_list()
    cells: dict[tuple[str, str | None], dict[str, str]] = {}
    for group, variable, value, mean, low, high in profiles.iter_rows():
        places = 4 if variable == "taste" and mean < 0.01 else 2
        interval = "" if low is None else f" [{low:.{places}f}, {high:.{places}f}]"
        cells.setdefault((variable, value), {})[group] = f"{mean:.{places}f}{interval}"
    rank = {name: n for n, name in enumerate(profiles["variable"].unique(maintain_order=True))}
    ordered = sorted(cells.items(), key=lambda item: rank[item[0][0]])
    headings = [f"group {name}" if name in ("variable", "value") else name for name in names]
    return pl.DataFrame(
        [(*key, *map(row.get, names)) for key, row in ordered],
        dict.fromkeys(["variable", "value", *headings], pl.String),
        orient="row",
    )
