"""First guesses at the groups, from the leading singular vectors of the ties."""

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings.channels import Channels
from coterie.numerics.arrays import Floats, Integers

# All set by trial on planted graphs.
_POWER_STEPS, _MOST_DIMENSIONS, _MEANS_STEPS = 15, 24, 10


def spectral_labels(ties: Channels, groups: int, rng: np.random.Generator) -> Integers:
    """The channels are regularised and normalised as by Qin and Rohe (NeurIPS 2013).

    Singular vectors, unlike eigenvectors, also serve directions and opposites that link.
    """
    scales = ((ties.degrees + ties.degrees.mean(axis=1, keepdims=True)) ** -0.5)[..., None]
    scales = scales.astype(np.float32)
    matrices = [channel.matrix for channel in ties.channels]
    shape = len(ties.degree), min(groups, _MOST_DIMENSIONS, len(ties.degree))
    vectors = rng.standard_normal(shape, np.float32)
    for step in range(1, _POWER_STEPS + 1):
        total = np.zeros_like(vectors)
        for channel, back in enumerate(ties.mirror):
            there = scales[back] ** 2 * (matrices[back] @ (scales[channel] * vectors))
            total += scales[channel] * (matrices[channel] @ there)
        # The last steps stretch the vectors that matter most.
        vectors = np.linalg.qr(total)[0] if step % 3 == 1 else total
    return _k_means(vectors, ties.degree, groups, rng)


def softened(labels: Integers, groups: int, doubt: float = 0.1) -> Floats:
    """Memberships from which messages can still move people."""
    memberships = np.full((len(labels), groups), doubt / groups)
    memberships[np.arange(len(labels)), labels] += 1 - doubt
    return memberships


def clustered(vectors: Floats, degree: Floats, groups: int, rng: np.random.Generator) -> Floats:
    """Soft memberships, by k-means on the directions of people's vectors."""
    return softened(_k_means(vectors, degree, groups, rng), groups)


def _k_means(vectors: Floats, degree: Floats, groups: int, rng: np.random.Generator) -> Integers:
    points = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)
    # Each centre is the point least like the earlier ones, and then the mean of its cluster.
    linked = points[degree >= np.median(degree[degree > 0])]
    chosen, likeness = [int(rng.integers(len(linked)))], np.full(len(linked), -1.0)
    while len(chosen) < groups:
        likeness = np.maximum(likeness, linked @ linked[chosen[-1]])
        chosen.append(int(likeness.argmin()))
    centres, everyone = linked[chosen], np.arange(len(points))
    for _ in range(_MEANS_STEPS):
        labels = (points @ centres.T).argmax(axis=1)
        members = np.ones(len(points), points.dtype), (labels, everyone)
        centres = csr_array(members, (groups, len(points))) @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-30
    return np.asarray(labels)
