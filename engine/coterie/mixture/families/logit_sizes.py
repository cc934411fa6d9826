"""Sizes that depend on covariates, by a multinomial logit: latent class regression."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import COVARIATE, Column
from coterie.mixture.family import TINY, Contributions, Family
from coterie.mixture.params import SIZES, Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask, log, softmax, softmax_and_logsumexp

# Set by hand. Newton's method can overshoot from far away, so a step changes no coefficient by more
# than the first. The second, for each person, keeps the information invertible. Neither moves
# the optimum.
_LONGEST_STEP, _DAMPING = 1.5, 1e-9


class _Rows(NamedTuple):
    """The distinct rows of covariates, of which the incomplete are all 0, and who has each."""

    x: Floats
    products: Floats
    of_person: Integers
    people: csr_array


@dataclass(frozen=True, eq=False)
class LogitSizes(Family):
    """A person's prior for group k is proportional to exp(`coefficients[k]` · x).

    `x`, shape (people, terms), has a 1, then each number less its centre and over its scale, then
    an indicator of each value of a category but the first. Its whole row is 0 for someone who lacks
    a covariate, and their prior is the overall `share`. `usual` is the study's mean row. The
    coefficients have a flat prior.
    """

    block = SIZES
    params: ClassVar = {"share": Param("probability"), "coefficients": Param("real")}
    per_person = ("x",)
    evaluated = False

    x: Floats
    centres: Floats
    scales: Floats
    usual: Floats

    @classmethod
    def totals(cls, source: Encoded) -> Arrays:
        family = cls.encode(source)
        return {} if family is None else {"terms": source.features.weights @ family.x}

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        numeric, values, centres, scales = source.numbers_of(COVARIATE)
        coded, codes = source.features.codes_of(COVARIATE)
        if not numeric and not coded:
            return None
        levels = [codes[:, [n]] == np.arange(1, len(one.values)) for n, one in enumerate(coded)]
        x = np.hstack([np.ones((len(values), 1)), (values - centres) / scales, *levels])
        x[np.isnan(values).any(axis=1) | (codes < 0).any(axis=1)] = 0
        sums = source.codebook.totals.get(SIZES, {}).get("terms", x.sum(axis=0))
        return cls([*numeric, *coded], x, centres, scales, sums / (sums[0] + TINY))

    @property
    def terms(self) -> list[tuple[Column, str | None]]:
        """The column and the value of each term after the constant."""
        return [(one, value) for one in self.columns for value in one.values[1:] or [None]]

    @property
    def complete(self) -> Mask:
        """Who has every covariate."""
        return np.asarray(self.x[:, 0] > 0)

    def log_odds(self, p: Arrays) -> Floats:
        """Of later groups against the first, in the data's units: (draws, groups - 1, terms)."""
        odds = p["coefficients"][:, 1:] - p["coefficients"][:, :1]
        numbers = slice(1, 1 + len(self.scales))
        odds[..., numbers] /= self.scales
        odds[..., 0] -= odds[..., numbers] @ self.centres
        return odds

    def observed(self) -> Mask:
        return np.zeros(len(self.x), bool)

    def n_free(self, groups: int) -> int:
        return (groups - 1) * int(self.x.shape[1])

    def initial(self, groups: int) -> Arrays:
        coefficients = np.zeros((1, groups, self.x.shape[1]))
        return {"share": np.full((1, groups), 1 / groups), "coefficients": coefficients}

    def log_likelihood(self, p: Arrays) -> Floats:
        return self.expectation(p)[0]

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        return self._newton_terms(p, softmax(self._logits(p), axis=1), resp)

    def expectation(self, p: Arrays) -> tuple[Floats, Callable[[Floats], Arrays]]:
        logits = self._logits(p)
        prior, total = softmax_and_logsumexp(logits, axis=1)
        logits -= total[:, None]
        # With people outermost in memory, as the E step wants them.
        by_person = np.ascontiguousarray(logits.transpose(2, 0, 1))[self._rows.of_person]
        return by_person.transpose(1, 2, 0), partial(self._newton_terms, p, prior)

    def _logits(self, p: Arrays) -> Floats:
        x = self._rows.x
        logits = p["coefficients"] @ x.T
        logits[..., x[:, 0] == 0] = log(p["share"])[..., None]
        return logits

    def _newton_terms(self, p: Arrays, prior: Floats, resp: Floats) -> Arrays:
        """The start is times the weight, so that shards add. `pairs` make up the information."""
        (draws, groups, people), rows = resp.shape, self._rows
        sums = rows.people @ resp.transpose(2, 0, 1).reshape(people, draws * groups)
        sums = np.ascontiguousarray(sums.T).reshape(draws, groups, -1)
        expected, members = prior * sums.sum(axis=1, keepdims=True), sums.sum(axis=2)
        pairs = [(expected[:, [k]] * prior[:, :k]) @ rows.products for k in range(groups)]
        return {
            "members": members,
            "start": p["coefficients"] * members.sum(axis=1)[:, None, None],
            "gradient": (sums - expected) @ rows.x,
            "pairs": np.concatenate(pairs, axis=1),
        }

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        draws, groups, terms = s["gradient"].shape
        members = s["members"] + TINY
        people = members.sum(axis=1)[:, None, None]
        information = np.zeros((draws, groups, groups, terms**2))
        (later, earlier), own = np.tril_indices(groups, -1), np.arange(groups)
        information[:, later, earlier] = information[:, earlier, later] = -s["pairs"]
        information[:, own, own] = -information.sum(axis=2)
        information = information.reshape(draws, groups, groups, terms, terms)
        information = information.swapaxes(2, 3).reshape(draws, groups * terms, -1)
        damped = information + _DAMPING * people * np.eye(groups * terms)
        step = np.linalg.solve(damped, s["gradient"].reshape(draws, -1, 1))
        step = step.reshape(draws, groups, terms)
        step -= step.mean(axis=1, keepdims=True)
        step /= np.maximum(np.abs(step).max(axis=(1, 2), keepdims=True) / _LONGEST_STEP, 1)
        return {"share": members / people[:, 0], "coefficients": s["start"] / people + step}

    def trials(self, s: Arrays) -> Arrays:
        return {"share": s["members"].sum(axis=1, keepdims=True)}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        """How each covariate, by being other than usual, moves the prior from the overall shares.

        The logit is not additive in probabilities, so what its terms leave is shared out equally.
        """
        people = np.flatnonzero(self.complete)
        x, owners = self.x[people, 1:], [column for column, _ in self.terms]
        terms, names = [], []
        for place, column in enumerate(self.columns):
            own = np.array([owner == column for owner in owners])
            terms.append(p["coefficients"][..., 1:][..., own] @ (x - self.usual[1:])[:, own].T)
            if column.coded:
                codes = x[:, own].astype(np.intp) @ np.arange(1, len(column.values))
                values = [column.values[code] for code in codes]
            else:
                numbers = x[:, place] * self.scales[place] + self.centres[place]
                values = [f"{number + 0.0:.6g}" for number in numbers.round(12)]
            names.append([f"{column.name}={value}" for value in values])
        rest = self.log_likelihood(p)[..., people] - log(p["share"])[..., None] - sum(terms)
        return [
            Contributions(COVARIATE, named, term + rest / len(terms), people)
            for named, term in zip(names, terms, strict=True)
        ]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        return self

    @cached_property
    def _rows(self) -> _Rows:
        keys = self.x @ np.random.default_rng(0).normal(size=self.x.shape[1])
        _, first, row = np.unique(keys, return_index=True, return_inverse=True)
        x, people = self.x[first], np.arange(len(row))
        products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
        return _Rows(x, products, row, csr_array((np.ones(len(row)), (row, people))))
