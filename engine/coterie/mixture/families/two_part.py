"""Numbers that are often zero: each group has a chance of zero, and a distribution of the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import gammaln

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.families.normal import Normal
from coterie.mixture.family import TINY, Contributions, LinearFamily, Profile
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.scales import LOG

# The sizes of a negative binomial that are tried, from very dispersed to as good as Poisson.
_SIZES = 2.0 ** np.arange(-3, 9)
_MOMENTS = {"mean": Param("positive"), "sd": Param("positive")}


@dataclass(frozen=True, eq=False)
class _TwoPart(LinearFamily):
    """The chance of `zero` is Beta(1, 1). `mean` and `sd` follow from the other parameters.

    `values` are as given, with NaN where one is missing. The design begins with each column's
    zeros, and then its positive values' 1.
    """

    per_person = ("values",)

    values: Floats

    def observed(self) -> Mask:
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def coordinates(self) -> csr_array:
        logs = np.log1p(np.nan_to_num(self.values))
        return csr_array(logs / (logs.std(axis=0) + TINY))

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        return cells.number_contributions(self, p, self.values)

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        shown = {name: np.array(estimates[name]) for name in ("mean", "sd", "zero")}
        return cells.number_profile(self.columns, **shown)

    def _joined(self, s: Arrays, prior: bool, mean: Floats, variance: Floats) -> Arrays:
        """The parameters of the whole, from the mean and variance of the positive values."""
        zeros, others = (s[name] + (1 if prior else TINY) for name in ("zeros", "count"))
        chance = others / (zeros + others)
        sd = np.sqrt(chance * (variance + (1 - chance) * mean**2))
        return {"zero": zeros / (zeros + others), "mean": chance * mean, "sd": sd}

    def _drawn(self, p: Arrays, labels: Integers, rng: np.random.Generator, rest: Floats) -> Self:
        values = np.where(rng.random(rest.shape) < p["zero"][0, labels], 0, rest)
        return replace(self, values=np.where(np.isnan(self.values), np.nan, values))


@dataclass(frozen=True, eq=False)
class Amounts(_TwoPart):
    """The positive values are lognormal. `centres` and `scales` are those of their logs."""

    block = "amounts"
    params: ClassVar = {
        "zero": Param("probability"),
        "log_mean": Param("real"),
        "log_sd": Param("positive"),
        **_MOMENTS,
    }
    evaluated = Normal.evaluated

    centres: Floats
    scales: Floats

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        columns, values, centres, scales = cells.require_numbers(
            source, "amounts", "numbers from 0 up", lambda x: x >= 0
        )
        return cls(columns, values, centres, scales) if columns else None

    @cached_property
    def design(self) -> csr_array:
        return hstack([csr_array(self.values == 0), self._logs.design], format="csr", dtype=float)

    def n_free(self, groups: int) -> int:
        return 3 * groups * len(self.columns)

    def natural_parameters(self, p: Arrays) -> Floats:
        zero, positive = _log_chances(p)
        table = self._logs.natural_parameters({"mean": p["log_mean"], "sd": p["log_sd"]})
        table[..., : len(self.columns)] += positive
        return np.concatenate([zero, table], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        zeros, rest = np.split(sums, [len(self.columns)], axis=-1)
        return {"zeros": zeros, **self._logs.statistics_from(p, rest)}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        logs = self._logs.m_step(s, prior=prior)
        mean, sd = LOG.moments(
            np.array([logs["mean"] * self.scales + self.centres, logs["sd"] * self.scales])
        )
        return self._joined(s, prior, mean, sd**2) | {
            "log_mean": logs["mean"],
            "log_sd": logs["sd"],
        }

    def log_jacobian(self) -> Floats:
        return self._logs.log_jacobian()

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        logs = rng.normal(p["log_mean"][0, labels], p["log_sd"][0, labels])
        return self._drawn(p, labels, rng, np.exp(logs * self.scales + self.centres))

    @cached_property
    def _logs(self) -> Normal:
        return Normal.of(self.columns, self.values, self.centres, self.scales)


@dataclass(frozen=True, eq=False)
class DispersedCounts(_TwoPart):
    """A positive count, less 1, is negative binomial with the mean `rate`.

    All groups share a column's `size`. The prior adds to each group one person with the `overall`
    mean of the column.
    """

    block = "dispersed"
    params: ClassVar = {
        "zero": Param("probability"),
        "rate": Param("positive"),
        "size": Param("positive"),
        **_MOMENTS,
    }

    overall: Floats

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        columns, values, overall, _ = cells.require_counts(source, "dispersed_counts")
        return cls(columns, values, overall) if columns else None

    @cached_property
    def design(self) -> csr_array:
        """After the zeros and the 1, y = x - 1, and for each size r, log C(y + r - 1, y)."""
        more = np.maximum(np.nan_to_num(self.values) - 1, 0)
        ways = (gammaln(more + size) - gammaln(size) - gammaln(more + 1) for size in _SIZES)
        parts = self.values == 0, self.values > 0, more, *ways
        return hstack([csr_array(part) for part in parts], format="csr", dtype=float)

    def n_free(self, groups: int) -> int:
        return (2 * groups + 1) * len(self.columns)

    def natural_parameters(self, p: Arrays) -> Floats:
        zero, positive = _log_chances(p)
        nearest = np.abs(np.log(p["size"][..., None] / _SIZES)).argmin(axis=-1)
        each_person, each_event = _log_terms(p["rate"], _SIZES[nearest])
        chosen = [nearest == place for place in range(len(_SIZES))]
        return np.concatenate([zero, positive + each_person, each_event, *chosen], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        sums = sums.reshape(*sums.shape[:2], -1, len(self.columns))
        zeros, count, events = (sums[:, :, place] for place in range(3))
        return {"zeros": zeros, "count": count, "events": events, "ways": sums[:, :, 3:]}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        weight = 1 if prior else TINY
        rate = (s["events"] + weight * (self.overall + TINY)) / (s["count"] + weight)
        each_person, each_event = _log_terms(rate[:, :, None], _SIZES[:, None])
        fits = s["count"][:, :, None] * each_person + s["events"][:, :, None] * each_event
        best = (fits + s["ways"]).sum(axis=1, keepdims=True).argmax(axis=2)
        size = np.broadcast_to(_SIZES[best], rate.shape)
        return self._joined(s, prior, 1 + rate, rate + rate**2 / size) | {
            "rate": rate,
            "size": size,
        }

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        rate, size = p["rate"][0, labels], p["size"][0, labels]
        return self._drawn(p, labels, rng, 1.0 + rng.negative_binomial(size, size / (size + rate)))


def _log_chances(p: Arrays) -> tuple[Floats, Floats]:
    """Of a zero, and of any other value."""
    zero = np.clip(p["zero"], TINY, 1 - TINY)
    return np.log(zero), np.log1p(-zero)


def _log_terms(rate: Floats, size: Floats) -> tuple[Floats, Floats]:
    """What a negative binomial's log-likelihood has for each person, and for each event."""
    return -size * np.log1p(rate / size), np.log(rate / (rate + size))
