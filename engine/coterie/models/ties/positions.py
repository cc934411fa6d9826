"""Where each person stands in the whole network: a spectral embedding, and their blocks."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coterie.encoding.ties import Sparse, TieGraph
from coterie.numerics.arrays import Floats, Integers, softmax

# Budgets of work, set by hand. Twice the dimensions ranked held-out ties hardly any better.
DIMENSIONS = 48
MOST_BLOCKS = 12
_POWER_STEPS = 4
_SWEEPS = 3
# As if everyone had this many more ties, which keeps small fragments out of the leading
# eigenvectors. See Qin and Rohe (NeurIPS 2013).
_REGULARISER = 1.0


@dataclass(frozen=True)
class Geometry:
    """`eigenvalues` fall in size. `affinity`, (kinds, blocks, blocks), has senders in rows."""

    eigenvalues: Floats
    affinity: Floats

    @property
    def width(self) -> int:
        return len(self.eigenvalues) + len(self.affinity[0])

    def split(self, signals: Floats) -> tuple[Floats, Floats]:
        """Each row of signals is a person's embedding, then their memberships of the blocks."""
        return signals[:, : len(self.eigenvalues)], signals[:, len(self.eigenvalues) :]


def locate(graph: TieGraph, adjacency: Sparse, rng: np.random.Generator) -> tuple[Geometry, Floats]:
    """The signals are in half precision, as they are stored."""
    eigenvalues, vectors = _eigenvectors(_normalised(adjacency), rng)
    affinity, memberships = _blocks(graph, vectors, rng)
    signals = np.hstack([vectors * np.sqrt(graph.people), memberships], dtype=np.float16)
    return Geometry(eigenvalues, affinity), signals


def extended(geometry: Geometry, signals: Floats, adjacency: Sparse, new: Integers) -> Floats:
    """With the rows `new`, which are 0, found from their neighbours' (the Nyström extension)."""
    vectors, memberships = geometry.split(signals.astype(np.float32))
    sizes = np.maximum(np.abs(geometry.eigenvalues), 0.1) * np.copysign(1, geometry.eigenvalues)
    mixing = geometry.affinity.mean(axis=0)
    shares = softmax(adjacency[new] @ np.log(memberships @ (mixing + mixing.T) + 1e-9))
    placed = signals.copy()
    placed[new] = np.hstack([_normalised(adjacency)[new] @ vectors / sizes, shares])
    return placed


def _normalised(adjacency: Sparse) -> Sparse:
    scale = sparse.diags_array((np.diff(adjacency.indptr) + _REGULARISER) ** -0.5, dtype=np.float32)
    return scale @ adjacency @ scale


def _eigenvectors(matrix: Sparse, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """By subspace iteration. Negative eigenvalues count too, for opposites that link."""
    people = matrix.shape[0]
    vectors: Floats = rng.standard_normal((people, min(DIMENSIONS, 1 + people // 4)), np.float32)
    for _ in range(_POWER_STEPS):
        for _ in range(4):
            vectors = matrix @ vectors
        # Whitening by the small Gram matrix is several times as quick as a QR decomposition.
        sizes, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
        vectors = vectors @ (axes / np.sqrt(np.maximum(sizes, 1e-6 * sizes[-1]))).astype(np.float32)
    eigenvalues, axes = np.linalg.eigh(vectors.T @ (matrix @ vectors))
    order = np.argsort(-np.abs(eigenvalues))
    return eigenvalues[order], vectors @ axes[:, order]


def _blocks(graph: TieGraph, vectors: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    from coterie.mixture.couplings.block_model import BlockModel
    from coterie.mixture.couplings.channels import Channels
    from coterie.mixture.couplings.spectral import clustered

    blocks = int(np.clip(np.sqrt(graph.people) / 3, 2, MOST_BLOCKS))
    channels = Channels([channel for channel in graph.channels if channel.matrix.nnz])
    model = BlockModel(channels, clustered(vectors[:, : 2 * blocks], channels.degree, blocks, rng))
    for _ in range(_SWEEPS):
        model.step(np.tile(np.log(model.memberships.mean(axis=0) + 1e-9), (graph.people, 1)))
    found, even = model.parameters(), np.ones((1, blocks, blocks))
    return np.concatenate([found.get(kind, even) for kind in graph.ties]), model.memberships
