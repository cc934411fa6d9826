"""Choices and trials that both follow a person's utility for each option."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from coterie.core import limits
from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.families import utility_integrals as integrals
from coterie.mixture.families.utility_integrals import HIGHEST, LOWEST
from coterie.mixture.family import TINY, Contributions, LinearFamily, Sampled
from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask, softmax, softmax_and_logsumexp

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)

# Chosen by hand: about the information of one trial, which stands in for the uniform priors.
_PRIOR_INFORMATION = 4.0


class _Cells(NamedTuple):
    """A cell for each option and set of counts that occurs, and last one for all choices made."""

    design: csr_array
    option: Integers
    chosen: Integers
    hits: Integers
    losses: Integers


@dataclass(frozen=True, eq=False)
class Utility(LinearFamily, Sampled):
    """Counts, shape (people, options), of choices, of rewarded trials and of unrewarded ones.

    A group's taste is uniform on (0, 1) for each option and its spread on (0, `max_spread`).
    A person's utility is Normal(taste, spread²), but LOWEST at or below 0 and HIGHEST at or
    above 1. They choose in proportion to utility, and a trial pays with the utility's probability.

    EM approximates: it integrates trials over a person's own utility, but lets choices follow the
    group's taste. Its M step is one step of Fisher scoring.
    """

    block = "utility"
    params: ClassVar = {"taste": Param("probability"), "spread": Param("positive")}
    per_person = ("chosen", "hits", "losses")
    approximate = costly = True

    options: pl.Series
    chosen: Floats
    hits: Floats
    losses: Floats
    max_spread: float

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        if source.codebook.taste != "utility":
            return None
        options = source.codebook.options
        limits.require_memory(200.0 * len(source.data) * len(options), 'taste = "utility"')
        chosen, hits, losses = (counts.toarray() for counts in source.choices)
        return cls((), options, chosen, hits, losses, source.settings.groups.spread)

    @property
    def counts(self) -> integrals.Counts:
        return self.chosen, self.hits, self.losses

    @cached_property
    def _cells(self) -> _Cells:
        people, (person, option) = len(self.chosen), np.nonzero(np.any(self.counts, axis=0))
        keys = (count[person, option] for count in self.counts)
        design, found = cells.distinct_cells(people, person, option, *keys)
        made = csr_array(self.chosen.sum(axis=1, keepdims=True))
        return _Cells(hstack([design, made], format="csr"), *found)

    @property
    def design(self) -> csr_array:
        return self._cells.design

    def observed(self) -> Mask:
        return np.asarray(np.any(self.counts, axis=(0, 2)))

    def n_free(self, groups: int) -> int:
        return groups * (len(self.options) + 1)

    def initial(self, groups: int) -> Arrays:
        taste = np.full((1, 1, len(self.options)), 0.5)
        return {"taste": taste, "spread": np.full((1, 1), self.max_spread / 2)}

    def natural_parameters(self, p: Arrays) -> Floats:
        taste = np.maximum(p["taste"], LOWEST)
        own = softmax_and_logsumexp(self._at_nodes(p))[1]
        own += self._cells.chosen * np.log(taste[..., self._cells.option])
        return np.concatenate([own, -np.log(taste.sum(axis=-1, keepdims=True))], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        _, option, chosen, hits, losses = self._cells
        taste, spread, options = p["taste"], p["spread"][..., None], len(self.options)
        own, choices = sums[..., :-1], sums[..., -1:] / taste.sum(axis=-1, keepdims=True)
        at_nodes = softmax(self._at_nodes(p))
        mean, trials = taste[..., option], hits + losses
        gradient = at_nodes @ _NODES / spread + chosen / mean
        information = trials / (mean * (1 - mean) + trials * spread**2)
        curve = cells.sum_by(own * information, option, options) + choices / taste
        step = cells.sum_by(own * gradient, option, options) - choices
        # Measured in the spread's own upper bound, so that its statistics are of the usual size.
        share = (spread[..., 0] / self.max_spread) ** 2
        variance_gradient = at_nodes @ (_NODES**2 - 1) / (2 * share[..., None])
        variance_curve = (own * (information * self.max_spread**2) ** 2).sum(axis=-1) / 2
        return {
            "taste information": curve,
            "taste pull": curve * taste + step,
            "spread information": variance_curve,
            "spread pull": variance_curve * share + (own * variance_gradient).sum(axis=-1),
        }

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        weight = _PRIOR_INFORMATION if prior else TINY
        taste = (s["taste pull"] + weight / 2) / (s["taste information"] + weight)
        share = (s["spread pull"] + weight / 4) / (s["spread information"] + weight)
        return {
            "taste": np.clip(taste, LOWEST, HIGHEST),
            "spread": self.max_spread * np.sqrt(np.clip(share, 0.01, 1)),
        }

    def trials(self, s: Arrays) -> Arrays:
        return {"taste": s["taste information"] / 4}

    def exact_log_likelihood(self, p: Arrays) -> Floats:
        return integrals.log_likelihood(self.counts, p)

    def personal(self, p: Arrays, memberships: Floats) -> Arrays:
        """By option: the `mean` and `sd` of the utility, and the probability of the `choice`."""
        return integrals.utilities(self.counts, p, memberships.T[None])

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        people, options, terms = cells.sum_by_key(self, p, self._cells.option)
        terms = cells.shared_out(
            self.log_likelihood(p), terms, people, self.chosen[people, options]
        )
        if exact:
            terms = cells.shared_out(
                self.exact_log_likelihood(p), terms, people, np.ones(len(people))
            )
        return [Contributions("choice", self.options.gather(options).to_list(), terms, people)]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        drawn = rng.normal(p["taste"][0, labels], p["spread"][0, labels, None])
        utility = np.select([drawn <= 0, drawn >= 1], [LOWEST, HIGHEST], drawn)
        made = self.chosen.sum(axis=1).astype(np.int64)
        chosen = rng.multinomial(made, utility / utility.sum(axis=1, keepdims=True))
        tried = self.hits + self.losses
        hits = rng.binomial(tried.astype(np.int64), utility)
        return replace(self, chosen=1.0 * chosen, hits=1.0 * hits, losses=tried - hits)

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.utility_gibbs import spec

        return spec(*self.counts, self.max_spread)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        return cells.dense_nanoseconds(len(self.options), weights, groups, 100, 7)

    def _at_nodes(self, p: Arrays) -> Floats:
        """The log-likelihood of each cell's trials, with its weight, at each quadrature node."""
        _, option, _, hits, losses = self._cells
        utility = p["taste"][..., None] + p["spread"][..., None, None] * _NODES
        utility = np.clip(utility, LOWEST, HIGHEST)
        terms = hits[:, None] * np.log(utility)[:, :, option]
        terms += losses[:, None] * np.log1p(-utility)[:, :, option]
        return np.asarray(terms + np.log(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()))
