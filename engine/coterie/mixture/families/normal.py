"""Numbers that are normal, and independent within a group: latent profile analysis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.encoding.codebook import Encoded, as_modelled
from coterie.encoding.columns import Column
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, LinearFamily, Profile, Sampled
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.scales import Scale, by_column

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec

# The normal-inverse-gamma prior, on a standardised column. Chosen by hand to be weak: a group's
# variance has a mean of half the column's, and the prior mean weighs a fifth of one person.
SHAPE, SCALE, STRENGTH = 2.0, 0.5, 0.2

# Chosen by hand, in standard deviations of the whole column. Without a floor, a group of equal
# values has an infinite likelihood.
_LEAST_SD = 0.03


@dataclass(frozen=True, eq=False)
class Normal(LinearFamily, Sampled):
    """The variance is InverseGamma(SHAPE, SCALE), and the mean Normal(0, variance / STRENGTH).

    `values`, shape (people, columns), are `as_modelled`, less their `centres` and over their
    `scales`, with NaN where one is missing.
    """

    block = "numbers"
    kinds = ("numeric", "skewed", "lognormal")
    params: ClassVar = {"mean": Param("real"), "sd": Param("positive")}
    per_person = ("values",)
    evaluated = False  # The log-loss of a density depends on the column's units.

    values: Floats
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], given: Floats, centres: Floats, scales: Floats) -> Self:
        return cls(columns, (as_modelled(columns, given) - centres) / scales, centres, scales)

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        for key in cls.kinds[1:]:
            cells.require_numbers(source, key, "numbers above 0", lambda x: x > 0)
        numbers = source.numbers_of(*cls.kinds)
        return cls.of(*numbers) if numbers.columns else None

    def as_given(self) -> Floats:
        return by_column("back", self._scale_of_each, self.values * self.scales + self.centres)

    @property
    def _scale_of_each(self) -> list[Scale]:
        return [column.scale for column in self.columns]

    @cached_property
    def design(self) -> csr_array:
        """Each column's 1 (where there is a value), then its x, then its x²."""
        values = np.nan_to_num(self.values)
        return csr_array(np.hstack([~np.isnan(self.values), values, values**2]))

    def observed(self) -> Mask:
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def n_free(self, groups: int) -> int:
        return groups * 2 * int(self.values.shape[1])

    def natural_parameters(self, p: Arrays) -> Floats:
        mean, precision = p["mean"], p["sd"] ** -2
        constant = np.log(precision / (2 * np.pi)) - precision * mean**2
        return np.concatenate([constant / 2, precision * mean, -precision / 2], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        return dict(zip(("count", "sum", "squares"), np.split(sums, 3, axis=-1), strict=True))

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        count = s["count"] + TINY
        mean = s["sum"] / (count + prior * STRENGTH)
        scatter = s["squares"] - mean * s["sum"] + prior * 2 * SCALE
        variance = scatter / (count + prior * 2 * SHAPE)
        return {"mean": mean, "sd": np.sqrt(np.maximum(variance, _LEAST_SD**2))}

    def log_slopes(self, values: Floats) -> Floats:
        """Of the map from numbers as given to these standardised ones."""
        slopes = by_column("log_slope", self._scale_of_each, values * self.scales + self.centres)
        return np.asarray(slopes - np.log(self.scales))

    def log_jacobian(self) -> Floats:
        return np.asarray(np.nansum(self.log_slopes(self.values), axis=1))

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        return cells.number_contributions(self, p, self.as_given())

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        mean, sd = (np.array(estimates[name]) * self.scales for name in ("mean", "sd"))
        mean, sd = by_column("moments", self._scale_of_each, np.array([mean + self.centres, sd]))
        return cells.number_profile(self.columns, mean=mean, sd=sd)

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        values = rng.normal(p["mean"][0, labels], p["sd"][0, labels])
        return replace(self, values=np.where(np.isnan(self.values), np.nan, values))

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.normal_gibbs import spec

        return spec(self.values, SHAPE, SCALE, STRENGTH)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        return cells.dense_nanoseconds(self.values.shape[1], weights, groups, 5, 2)
