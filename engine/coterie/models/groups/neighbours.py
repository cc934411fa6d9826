"""What a tie says of a person's group, under the affinities of a finished run."""

from dataclasses import dataclass

import numpy as np

from coterie.core.dataset import Dataset
from coterie.encoding.ties import Sparse, TieGraph
from coterie.models.groups.codec.reading import StoredGroups
from coterie.numerics.arrays import Floats

# Enough for the cavity's fixed point, by trial.
_ITERATIONS = 30


@dataclass(frozen=True)
class Neighbours:
    """`adjacency` is that of some dataset. `pull` is the mean field of the absent ties."""

    adjacency: Sparse
    affinity: Floats
    pull: Floats

    @classmethod
    def of(cls, groups: StoredGroups, data: Dataset) -> "Neighbours | None":
        """None if the run used no ties, or these people have none."""
        if groups.info.ties_used and (graph := TieGraph.of(data)):
            return cls(graph.adjacency(), *groups.affinity())
        return None

    def log_messages(self, far: Floats) -> Floats:
        """For beliefs about the far ends of ties, each tie's log-likelihood by the near group."""
        return np.asarray(np.log(far @ self.affinity) + 1 - self.pull)

    def cavity(self, near: Floats, far: Floats) -> Floats:
        """What was believed of each of someone's neighbours, apart from the tie between them."""
        apart = far
        for _ in range(_ITERATIONS):
            towards = near / (apart @ self.affinity)
            apart = far / (towards @ self.affinity)
            apart /= apart.sum(axis=1, keepdims=True)
        return apart
