"""Numbers that may correlate within a group, and may have heavy tails."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.core.limits import require_at_most
from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.families.covariances import Structure, outer
from coterie.mixture.families.moments import Rows
from coterie.mixture.families.normal import Normal
from coterie.mixture.families.tails import HeavyTails, NormalTails, Widths
from coterie.mixture.family import TINY, Contributions, Family, Profile
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask

# Set by hand. `auto` looks for correlations among at least so many people, in at most so many
# columns, if the mean square of the number of cells that a person lacks is at most this.
_FEWEST_PEOPLE, _MOST_COLUMNS, _MOST_GAPS = 20, 100, 50
_PEOPLE_A_COLUMN, _MOST_COLUMNS_ASKED_FOR = 3, 500
# Set by hand. With 3 degrees of freedom a variance still exists, and 200 are as good as normal.
_LIGHTEST, _HEAVIEST, _FIRST_TAIL = 1 / 200, 1 / 3, 1 / 10
# Set by hand, in deviations of the whole column: a group of equal values has infinite likelihood.
_LEAST_SD = 0.01
# At this deviation a normal density peaks at 1, so a group gains nothing by one whole number.
_LEAST_WHOLE_SD = (2 * np.pi) ** -0.5
# People round to these. They have if the share of such values is over chance by so much.
_GRAINS, _ROUNDED = np.array([5, 10]), np.array([0.15, 0.45])


@dataclass(frozen=True, eq=False)
class Student(Family):
    """Student's multivariate t (Peel and McLachlan, 2000), in place of `Normal`, which it wraps.

    `tail` is 1 over the degrees of freedom, which all groups share. Unless the family is `heavy` it
    is 0, and the numbers are normal. The first of `structures` is the one that is estimated.
    """

    block = Normal.block
    params: ClassVar = {**Normal.params, "correlation": Param("real"), "tail": Param("real")}
    per_person = ("values",)
    evaluated = Normal.evaluated

    values: Floats
    centres: Floats
    scales: Floats
    least_sd: Floats
    heavy: bool
    structures: tuple[Structure, ...]

    @classmethod
    def totals(cls, source: Encoded) -> Arrays:
        settings = source.settings.groups
        columns, values, _, _ = source.numbers_of(*Normal.kinds)
        classic = settings.covariance == "auto" and settings.method == "sampling"
        if not columns or classic or settings.covariance == "diagonal":
            return {}
        lacking = np.isnan(values).sum(axis=1)
        weights = source.features.weights * (lacking < len(columns))
        return {
            "people": np.array([weights.sum()]),
            "gaps": np.array([weights @ lacking**2]),
            "fractions": (values % 1 > 0).sum(axis=0).astype(np.float64),
            "rounded": np.array([weights @ (values % grain == 0) for grain in _GRAINS]),
            "cells": weights @ ~np.isnan(values),
        }

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        """Only in a run that took `totals`, so that any other is still read as `Normal`."""
        totals, settings = source.codebook.totals.get(cls.block), source.settings.groups
        if totals is None or (normal := Normal.encode(source)) is None:
            return None
        width, people = len(normal.columns), totals["people"][0]
        structures = Structure.suited_to(width)
        if settings.covariance != "auto":
            require_at_most(width, _MOST_COLUMNS_ASKED_FOR, "columns of numbers to correlate")
            structures = [Structure("full" if settings.covariance == "full" else "shared")]
        elif (
            people < max(_FEWEST_PEOPLE, _PEOPLE_A_COLUMN * width)
            or width > _MOST_COLUMNS
            or totals["gaps"] > _MOST_GAPS * people
        ):
            return None
        least_sd = np.maximum(_LEAST_SD, _LEAST_WHOLE_SD * _grains(normal, totals))
        numbers = normal.columns, normal.values, normal.centres, normal.scales
        return cls(*numbers, least_sd, settings.method != "em", tuple(structures))

    def variants(self) -> Mapping[str, Self]:
        return {one.name: replace(self, structures=(one,)) for one in self.structures}

    def observed(self) -> Mask:
        return self._rows.widths > 0

    def n_free(self, groups: int) -> int:
        width = len(self.columns)
        return groups * width + self.structures[0].n_free(groups, width) + self.heavy

    def n_shrunk(self, groups: int) -> int:
        return self.structures[0].n_free(groups, len(self.columns))

    def narrowness(self, p: Arrays) -> float:
        return float(-np.log(np.minimum(p["sd"][0], 1)).sum())

    def initial(self, groups: int) -> Arrays:
        shape = 1, groups, len(self.columns)
        return {
            "mean": np.zeros(shape),
            "sd": np.ones(shape),
            "correlation": np.tile(np.eye(shape[2]), (1, groups, 1, 1)),
            "tail": np.full(shape[:2], self.heavy * _FIRST_TAIL),
        }

    def coordinates(self) -> csr_array:
        return csr_array(np.nan_to_num(self.values))

    def log_likelihood(self, p: Arrays) -> Floats:
        return self.expectation(p)[0]

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        each = {name: np.broadcast_to(own, (len(resp), *own.shape[1:])) for name, own in p.items()}
        return self.expectation(each)[1](resp)

    def expectation(self, p: Arrays) -> tuple[Floats, Callable[[Floats], Arrays]]:
        shape = p["tail"].shape
        forms, log_det = _forms(p)
        distances = self._rows.distances(forms)
        tails = self._tails(p, distances.squared)
        log_likelihood = tails.log_density()
        log_likelihood -= (log_det[:, None] + distances.log_det) / 2
        log_likelihood[:, self._rows.widths == 0] = 0

        def statistics(resp: Floats) -> Arrays:
            resp = np.ascontiguousarray(resp).reshape(log_likelihood.shape)
            weights, found = tails.statistics(resp)
            found["moments"] = self._rows.moments(distances, weights, resp)
            return {name: own.reshape(*shape, *own.shape[1:]) for name, own in found.items()}

        return log_likelihood.reshape(*shape, -1), statistics

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        """Dividing by the weights, not by the people, is quicker (Kent, Tyler and Vardi, 1994)."""
        moments = s["moments"]
        count, sums = moments[..., :1, :1] + TINY, moments[..., 0, 1:]
        mean = sums / count[..., 0]
        scatter = moments[..., 1:, 1:] - count * outer(mean)
        scale = self.structures[0].estimate(scatter, count, self.least_sd, prior=prior)
        tail = np.zeros(mean.shape[:2])
        if self.heavy:
            step = s["target"].sum(axis=1) / (s["information"].sum(axis=1) + TINY)
            tail += np.clip(step, _LIGHTEST, _HEAVIEST)[:, None]
        width = np.sqrt(scale.diagonal(axis1=-2, axis2=-1))
        sd = width / np.sqrt(1 - 2 * tail[..., None])
        return {"mean": mean, "sd": sd, "correlation": scale / outer(width), "tail": tail}

    def log_jacobian(self) -> Floats:
        return self._normal.log_jacobian()

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        """The distance is shared out by each cell's part in it, and the constant evenly."""
        (people, places), forms = np.nonzero(~np.isnan(self.values)), _forms(p)[0]
        distances = self._rows.distances(forms)
        squared, z = distances.squared, self._rows.completed(distances)
        parts = (z[..., 1:] - p["mean"].reshape(len(z), 1, -1)) * (z @ forms)[..., 1:]
        here, centre = (self._tails(p, own).log_density() for own in (squared, 0 * squared))
        parts *= ((here - centre) / np.maximum(squared, TINY))[..., None]
        terms = parts[:, people, places].reshape(*p["tail"].shape, -1) - np.log(
            p["sd"][..., places]
        )
        whole = cells.shared_out(self.log_likelihood(p), terms, people, np.ones(len(people)))
        return cells.named_numbers(self.columns, self._normal.as_given(), people, places, whole)

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        return self._normal.profile(estimates)

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        factors = np.linalg.cholesky(p["correlation"][0])[labels]
        noise = np.einsum("pij,pj->pi", factors, rng.normal(size=self.values.shape))
        if self.heavy:
            freedom = 1 / p["tail"][0, labels, None]
            noise *= np.sqrt((freedom - 2) / rng.chisquare(freedom))
        values = p["mean"][0, labels] + p["sd"][0, labels] * noise
        return replace(self, values=np.where(np.isnan(self.values), np.nan, values))

    def _tails(self, p: Arrays, squared: Floats) -> NormalTails | HeavyTails:
        if self.heavy:
            return HeavyTails(squared, self._widths, 1 / p["tail"].reshape(-1, 1))
        return NormalTails(squared, self._widths)

    @cached_property
    def _widths(self) -> Widths:
        return Widths(*np.unique(self._rows.widths, return_inverse=True))

    @cached_property
    def _normal(self) -> Normal:
        return Normal(self.columns, self.values, self.centres, self.scales)

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.values)


def _grains(normal: Normal, totals: Arrays) -> Floats:
    """To what each column is rounded, in its deviations at its centre; 0 if it has fractions."""
    unit = np.exp(normal.log_slopes(np.zeros(len(normal.columns))))
    grains = 1.0 * (totals["fractions"] == 0)
    for grain, excess, rounded in zip(_GRAINS, _ROUNDED, totals["rounded"], strict=True):
        heaped = rounded > (1 / grain + excess) * totals["cells"]
        grains[heaped & (grain * unit < 1)] = grain
    return np.asarray(grains * unit)


def _forms(p: Arrays) -> tuple[Floats, Floats]:
    """For each draw's groups in turn, the matrix A of `moments` and the scale's log determinant."""
    scale = p["correlation"] * outer(p["sd"]) * (1 - 2 * p["tail"])[..., None, None]
    scale = scale.reshape(-1, *scale.shape[2:])
    mean, precision = p["mean"].reshape(len(scale), -1), np.linalg.inv(scale)
    forms = np.empty((len(scale), mean.shape[1] + 1, mean.shape[1] + 1))
    forms[:, 1:, 1:] = precision
    forms[:, 0, 1:] = forms[:, 1:, 0] = -np.einsum("gij,gj->gi", precision, mean)
    forms[:, 0, 0] = -np.einsum("gi,gi->g", forms[:, 0, 1:], mean)
    return forms, np.linalg.slogdet(scale)[1]
