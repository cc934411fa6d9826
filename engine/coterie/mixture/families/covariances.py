"""The structures that groups' covariance matrices may have, and how each is estimated.

Matrices have the shape (draws, groups, columns, columns), and are of standardised columns.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from coterie.numerics.arrays import Floats

# The prior, chosen on simulated and public data. Every covariance has this variance added,
# divided among everyone. Each group's own has so many people's worth of the typical one, or half a
# person's for each column if that is more.
_PRIOR_VARIANCE, _POOLED_PEOPLE = 0.1, 4.0
# Set by hand, in pooled deviations, or groups of repeated values would narrow each other endlessly.
_LEAST_TYPICAL = 0.5
# Set by hand: the ranks that are tried, where there are at least three columns for each.
_RANKS = (2, 6)
# Set by hand: the least deviation in any direction, without the prior and with it. A group that
# lies in a plane has an infinite likelihood, which the prior itself prevents.
_NARROWEST = (1e-2, 1e-4)
# Set by hand. Where a whole group lacks a column, only the borrowed correlations speak for its
# deviation there, and they can widen it at every step.
_WIDEST_SCALED = 5.0


@dataclass(frozen=True)
class Structure:
    """`scaled` groups share their correlations and not their deviations.

    Under `low rank`, each group has `rank` factors and noise of its own in each column. These two
    are estimated in one step, which ends near the maximum of the likelihood and not at it.
    """

    form: Literal["diagonal", "shared", "scaled", "low rank", "full"]
    rank: int = 0

    @classmethod
    def suited_to(cls, columns: int) -> list["Structure"]:
        if columns == 1:
            return [cls("diagonal"), cls("shared")]
        low = [cls("low rank", rank) for rank in _RANKS if 3 * rank <= columns]
        return [cls("diagonal"), cls("shared"), cls("scaled"), *low, cls("full")]

    @property
    def name(self) -> str:
        return f"rank {self.rank}" if self.rank else self.form

    def n_free(self, groups: int, columns: int) -> int:
        pairs, loadings = (
            columns * (columns - 1) // 2,
            self.rank * (2 * columns - self.rank + 1) // 2,
        )
        return {
            "diagonal": groups * columns,
            "shared": columns + pairs,
            "scaled": groups * columns + pairs,
            "low rank": groups * (columns + loadings),
            "full": groups * (columns + pairs),
        }[self.form]

    def estimate(self, scatter: Floats, count: Floats, least_sd: Floats, *, prior: bool) -> Floats:
        """From each group's scatter about its mean. `count` has two more axes of length 1."""
        eye, everyone = np.eye(len(least_sd)), count.sum(axis=1, keepdims=True)
        pooled = scatter.sum(axis=1, keepdims=True) / everyone
        # All get the same, or a column that is the sum of others would favour the fewest groups.
        ridge = prior * _PRIOR_VARIANCE * eye / (everyone + 1)
        if self.form == "shared":
            return np.broadcast_to(_at_least(pooled + ridge, least_sd, prior), scatter.shape)
        borrowed = prior * max(_POOLED_PEOPLE, len(eye) / 2)
        own = (scatter + borrowed * _typical(scatter, count, pooled)) / (count + borrowed) + ridge
        if self.form == "full":
            return _at_least(own, least_sd, prior)
        if self.form == "low rank":
            return _factored(_at_least(own, least_sd, prior), self.rank)
        sd = np.sqrt(np.maximum(own.diagonal(axis1=-2, axis2=-1), least_sd**2))
        if self.form == "diagonal":
            return np.asarray(outer(sd) * eye)
        correlation = (count * own / outer(sd)).sum(axis=1, keepdims=True) / everyone
        return _at_least(correlation * outer(np.minimum(sd, _WIDEST_SCALED)), least_sd, prior)


def outer(sd: Floats) -> Floats:
    return sd[..., None] * sd[..., None, :]


def _typical(scatter: Floats, count: Floats, pooled: Floats) -> Floats:
    """The pooled covariance, scaled to the geometric mean of the groups' variances.

    The usual mean follows the widest group, and would blur a tight one that lies beside it.
    """
    variances = pooled.diagonal(axis1=-2, axis2=-1).clip(min=_NARROWEST[True] ** 2)
    ratios = (scatter.diagonal(axis1=-2, axis2=-1) / variances).clip(min=0)
    people = count[..., 0]
    logs = people * np.log((ratios + 1) / (people + 1))
    mean = logs.sum(axis=1, keepdims=True) / people.sum(axis=1, keepdims=True)
    return pooled * outer(np.maximum(np.exp(mean / 2), _LEAST_TYPICAL))


def _factored(covariance: Floats, rank: int) -> Floats:
    """Factor analysis, with noise in proportion to what no other column explains."""
    units = outer(np.linalg.inv(covariance).diagonal(axis1=-2, axis2=-1) ** -0.5)
    values, vectors = np.linalg.eigh(covariance / units)
    common = values[..., None, -rank:] - values[..., None, :-rank].mean(axis=-1, keepdims=True)
    shared = (vectors[..., -rank:] * common) @ vectors[..., -rank:].mT * units
    return np.where(np.eye(covariance.shape[-1]), covariance, shared)


def _at_least(covariance: Floats, least_sd: Floats, prior: bool) -> Floats:
    """With each column's deviation at least its least, and that in any direction at least some."""
    eye, least = np.eye(len(least_sd)), _NARROWEST[prior] ** 2
    covariance = np.where(eye, np.maximum(covariance, least_sd**2), covariance)
    try:
        np.linalg.cholesky(covariance - least * eye)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariance)
        covariance = (vectors * np.maximum(values, least)[..., None, :]) @ vectors.mT
    return covariance
