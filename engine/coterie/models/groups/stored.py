"""A finished run as arrays again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.findings import Record, matrix
from coterie.models.groups.evidence import Evidence, Floats, Parameters

if TYPE_CHECKING:
    from coterie.models.groups.codebook import Codebook

_PLACINGS, _FEWEST_DRAWS = 200_000, 25


def label_matrix(draws: pl.Series) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(draws), np.uint8).reshape(len(draws), -1)


@dataclass(frozen=True)
class StoredGroups:
    record: Record

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def nodes(self) -> pl.DataFrame:
        return self.record.nodes("Group")

    @property
    def names(self) -> list[str]:
        return self.nodes["name"].to_list()

    @property
    def sampled(self) -> bool:
        return bool(self.record.run["method"] == "sampling")

    @property
    def has_labels(self) -> bool:
        return bool(self.record.run["groupDraws"])

    @cached_property
    def codebook(self) -> Codebook:
        from coterie.models.groups.codebook import Codebook

        return Codebook.stored(self.record)

    def arrays(self, family: str) -> dict[str, NDArray[Any]]:
        names = self.record.run[f"{family}Names"]
        return {name: self.record.array(f"{family}.{name}") for name in names}

    @cached_property
    def every_draw(self) -> Parameters:
        """The draws that labels refer to. The named groups come first, then any empty ones."""
        return self.arrays("parameter")

    @cached_property
    def draws(self) -> Parameters:
        """Draws of the named groups."""
        usable = self.every_draw["size"][:, : len(self)].sum(axis=1) > 0
        usable[1:] &= self.record.run["drawsAligned"]
        return {
            name: values[usable, : len(self)].astype(np.float64)
            for name, values in self.every_draw.items()
        }

    def draws_for(self, people: int) -> Parameters:
        """Fewer draws for more people."""
        wanted = max(_PLACINGS // max(people, 1), _FEWEST_DRAWS)
        step = max(len(self.draws["size"]) // wanted, 1)
        return {name: values[::step] for name, values in self.draws.items()}

    def memberships(self, ids: Sequence[str]) -> Floats:
        people = self.record.people(ids, ["groupProbabilities"])
        return matrix(people["groupProbabilities"], len(self))

    def evidence(self, data: Dataset) -> Evidence:
        """Anyone's features and choices, as the run would have read them."""
        settings = self.record.settings
        unweighted = settings.features.model_copy(update={"weight": None})
        features = self.codebook.features(data, unweighted)
        return self.codebook.evidence(data, features, settings.groups.spread)

    def tie_terms(self, far: Floats) -> Floats:
        """For beliefs about the far ends of ties, each tie's log-likelihood by the near group."""
        affinity, pull = self.record.array("affinity"), self.record.array("pull")
        return np.asarray(np.log(far @ affinity) + 1 - pull)

    def without_their_tie(self, near: Floats, far: Floats) -> Floats:
        """What was believed of each of someone's neighbours, apart from the tie between them."""
        affinity, apart = self.record.array("affinity"), far
        for _ in range(30):
            towards = near / (apart @ affinity)
            apart = far / (towards @ affinity)
            apart /= apart.sum(axis=1, keepdims=True)
        return apart

    def known(self, ids: pl.Series) -> tuple[NDArray[np.uint32], Floats]:
        """The places of those ids that are in the run, and their memberships. Reads everyone."""
        people = self.record.people(properties=["groupProbabilities"])
        found = ids.to_frame("id").with_row_index().join(people, on="id", maintain_order="left")
        return found["index"].to_numpy(), matrix(found["groupProbabilities"], len(self))
