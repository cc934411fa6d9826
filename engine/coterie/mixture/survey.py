"""How a survey drew its people, and what that does to the variance of an estimate."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from coterie.numerics.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class SurveyDesign:
    """Each row stands for `frequencies` people, who were drawn alone or in `clusters`.

    `sampling` weights have a mean of 1 among people, and clusters are numbered from 0.
    """

    frequencies: Floats
    sampling: Floats | None = None
    clusters: Integers | None = None

    @property
    def simple(self) -> bool:
        """Whether people are independent and were drawn with equal chances."""
        return self.sampling is None and self.clusters is None

    @property
    def weights(self) -> Floats:
        """What each row counts for in the likelihood."""
        return self.frequencies if self.sampling is None else self.frequencies * self.sampling

    @property
    def degrees_of_freedom(self) -> float:
        if self.clusters is None:
            return np.inf
        return len(np.unique(self.clusters[self.weights > 0])) - 1

    def covariance(self, influence: Floats) -> Floats:
        """The sandwich, from how far each row moves each estimate: (rows, estimates)."""
        if self.clusters is None:
            each = influence / np.sqrt(np.where(self.frequencies, self.frequencies, 1))[:, None]
            return np.asarray(each.T @ each)
        rows = np.arange(len(influence))
        totals = csr_array((np.ones(len(rows)), (self.clusters, rows))) @ influence
        return np.asarray(totals.T @ totals * (1 + 1 / self.degrees_of_freedom))

    def resampled(self, rng: np.random.Generator, replicates: int) -> Floats:
        """Weights for the Bayesian bootstrap, shape (rows, replicates). A cluster moves as one."""
        if self.clusters is None:
            drawn = rng.gamma(self.frequencies[:, None], size=(len(self.frequencies), replicates))
            return drawn if self.sampling is None else drawn * self.sampling[:, None]
        drawn = rng.exponential(size=(self.clusters.max() + 1, replicates))
        return np.asarray(drawn[self.clusters] * self.weights[:, None])
