"""The layers of ties and their affinities: into a run, and back.

A run whose ties all count alike has only the names of format 1.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coterie.core.findings import Links, Record
from coterie.encoding.layers import ANY_TIE, Layer, layer_names
from coterie.mixture.params import Estimate
from coterie.numerics.arrays import Floats

if TYPE_CHECKING:
    from coterie.mixture.couplings.channels import Channels

_LAYERS = {"kind": "tieKinds", "way": "tieWays", "low": "tieWeightsAbove"}
# Set by hand, to keep the relationships few: among more groups than this, each is linked to itself
# and to so many others with which its affinity is highest.
_ALL_PAIRS_UP_TO, _CLOSEST = 24, 3


def tie_properties(ties: Channels) -> dict[str, Any]:
    run: dict[str, Any] = {}
    if ties.layers[0].kind is not None:
        run = {name: [getattr(one, key) for one in ties.layers] for key, name in _LAYERS.items()}
    if ties.counted < 1:
        run |= {"tiesCounted": float(ties.counted), "tieTeams": ties.teams}
    return run


def layers_of(run: Mapping[str, Any]) -> list[Layer]:
    """A band of weight ends where the next begins."""
    if "tieKinds" not in run:
        return [Layer()] * run["tiesUsed"]
    rows = list(zip(*(run[stored] for stored in _LAYERS.values()), strict=True))
    highs = [low or np.inf for _, _, low in rows[1:]] + [np.inf]
    return [Layer(*row)._replace(high=high) for row, high in zip(rows, highs, strict=True)]


def _array_names(name: str, incoming: bool) -> tuple[str, str]:
    if name == ANY_TIE:
        return "affinity", "pull"
    return f"affinity.{name}", f"pull.{name}" + ".in" * incoming


def affinity_arrays(
    ties: Channels, estimates: Mapping[str, Estimate], memberships: Floats
) -> dict[str, Floats]:
    tables = {name: np.nan_to_num(own.mean, nan=1)[None] for name, own in estimates.items()}
    shares = (ties.degrees @ memberships / ties.ends[:, None])[ties.mirror]
    arrays: dict[str, Floats] = {}
    for channel, table, share in zip(ties.channels, ties.by_channel(tables), shares, strict=True):
        affinity, pull = _array_names(channel.kind, channel.direction == "in")
        arrays |= {affinity: tables[channel.kind][0], pull: table @ share}
    return arrays


def affinity_of(record: Record, name: str, incoming: bool) -> tuple[Floats, Floats]:
    affinity, pull = map(record.array, _array_names(name, incoming))
    return affinity.T if incoming else affinity, pull


def affinity_links(
    names: Sequence[str], layers: Sequence[Layer], estimates: Mapping[str, Estimate]
) -> Links:
    """A link for each layer and pair of groups; both ways if the layer is directed."""
    parts, groups = [], pl.Series(names)
    for name, layer in zip(layer_names(layers), layers, strict=True):
        affinity, shown = estimates[name], np.ones((len(names), len(names)), bool)
        if len(names) > _ALL_PAIRS_UP_TO:
            itself = np.eye(len(names), dtype=bool)
            others = np.where(itself, 0, np.nan_to_num(affinity.mean))
            shown = itself | (others > np.sort(others, axis=1)[:, [-_CLOSEST - 1]])
        first, second = np.nonzero(shown if layer.directed else np.triu(shown | shown.T))
        rows = pl.DataFrame(
            {"start": groups.gather(first), "end": groups.gather(second)}
            | {end: values[first, second] for end, values in affinity._asdict().items()}
        )
        own = {"kind": layer.kind, "layer": layer.label, "directed": layer.directed}
        parts.append(rows.with_columns(pl.lit(v).alias(k) for k, v in own.items() if layer.kind))
    return Links("Group", "Group", pl.concat(parts))


def affinity_rows(record: Record, names: pl.Series) -> list[tuple[str, pl.DataFrame]]:
    """For each layer, its variable in the profiles and its links, with undirected ones mirrored."""
    if not (layers := layers_of(record.run)):
        return []
    links, found = record.links("HAS_AFFINITY"), []
    for layer in layers:
        pairs = links.filter(layer=layer.label) if layer.kind else links
        if not layer.directed:
            apart = pairs.filter(pl.col("start") != pl.col("end"))
            pairs = pl.concat([pairs, apart.with_columns(start="end", end="start")])
        found.append((affinity_variable(layer), pairs.sort(pl.col("end").cast(pl.Enum(names)))))
    return found


def affinity_variable(layer: Layer) -> str:
    return f"affinity: {layer.label}" if layer.kind else "affinity"
