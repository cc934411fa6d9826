"""What a tie says of a person's group, under the affinities of a finished run."""

from dataclasses import dataclass

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.encoding.layers import Layer, Nominations, layer_names
from coterie.encoding.ties import Sparse
from coterie.models.groups.codec.reading import StoredGroups
from coterie.numerics.arrays import Floats

# Enough for the cavity's fixed point, by trial.
_ITERATIONS = 30


@dataclass(frozen=True)
class Neighbours:
    """Some dataset's ties in one layer, as seen from one end: from the target if `incoming`.

    The near end is in the rows of `adjacency` and `affinity`. `pull` is the mean field of the
    absent ties. A tie counts for `power`, which is below 1 if the run found that ties echo others.
    """

    layer: Layer
    incoming: bool
    adjacency: Sparse
    affinity: Floats
    pull: Floats
    power: float

    @classmethod
    def of(cls, groups: StoredGroups, data: Dataset) -> list["Neighbours"]:
        """Those in which these people have ties; none if the run used no ties."""
        if not (layers := groups.info.tie_layers):
            return []
        kinds = [layer.kind for layer in layers if layer.kind is not None]
        nominations = Nominations.of(data, kinds)
        if kinds and (unknown := [kind for kind in nominations.graph.ties if kind not in kinds]):
            raise InputError(
                f"The run saw no tie of the kind {unknown[0]!r}, so it cannot tell what one says."
                f"{did_you_mean(unknown[0], kinds)}"
            )
        named, found = dict(zip(layer_names(layers), layers, strict=True)), []
        for channel in nominations.channels(layers):
            if channel.matrix.nnz:
                incoming = channel.direction == "in"
                table = groups.affinity(channel.kind, incoming)
                own = named[channel.kind], incoming, channel.matrix
                found.append(cls(*own, *table, groups.info.ties_counted))
        return found

    def log_messages(self, far: Floats) -> Floats:
        """For beliefs about the far ends of ties, each tie's log-likelihood by the near group."""
        return np.asarray(self.power * (np.log(far @ self.affinity.T) + 1 - self.pull))

    def cavity(self, near: Floats, far: Floats) -> Floats:
        """What was believed of each of someone's neighbours, apart from the tie between them."""
        apart = far
        for _ in range(_ITERATIONS):
            towards = near / (apart @ self.affinity.T)
            apart = far / (towards @ self.affinity)
            apart /= apart.sum(axis=1, keepdims=True)
        return apart

    def named(self, neighbour: str) -> str:
        """With an arrow that points the way of a directed tie."""
        if self.layer.kind is None:
            return neighbour
        arrow = ("← " if self.incoming else "→ ") * self.layer.directed
        return f"{arrow}{neighbour} ({self.layer.label})"
