"""What is expected of the stacking weights before any label is seen."""

from collections.abc import Mapping
from dataclasses import dataclass

REGIMES = ("uninformative", "homophily", "blocks")
"""Sorts of network: ties say nothing; alike people link; ties follow the block model."""

Role = str


@dataclass(frozen=True)
class WeightPriors:
    shares: tuple[float, ...]
    common_sd: float
    roles: Mapping[Role, tuple[tuple[float, float], ...]]


_NONE = (0.0, 0.02)
FITTED = WeightPriors(
    (0.15, 0.6, 0.25),
    0.4,
    {
        "prior": ((1.0, 0.2), (1.0, 0.2), (1.0, 0.2)),
        "bias": ((0.0, 0.15), (0.0, 0.15), (0.0, 0.15)),
        "features": ((0.7, 0.3), (0.3, 0.2), (0.1, 0.3)),
        "self_training": ((0.0, 0.2), (0.1, 0.2), (0.0, 0.2)),
        "activity": ((0.3, 0.4), (0.3, 0.2), (0.0, 0.3)),
        "block_model": (_NONE, (0.0, 0.07), (0.8, 0.2)),
        "votes": (_NONE, (0.1, 0.12), (0.0, 0.1)),
        "share": (_NONE, (0.2, 0.15), (0.0, 0.1)),
        "affinity": (_NONE, (0.1, 0.1), (0.1, 0.25)),
        "labelled_votes": (_NONE, (-0.12, 0.08), (0.0, 0.1)),
        "normalised_share": (_NONE, (0.2, 0.25), (0.0, 0.1)),
        "label_spreading": (_NONE, (0.2, 0.15), (0.0, 0.1)),
        "neighbour_identity": (_NONE, (0.15, 0.15), (0.0, 0.15)),
        "neighbour_features": (_NONE, (0.4, 0.18), (0.0, 0.15)),
        "channel": (_NONE, (0.0, 0.25), (0.0, 0.2)),
    },
)
