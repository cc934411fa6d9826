"""Whether a choice was enjoyed: a logistic model of group, option and person."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, LinearFamily, Sampled
from coterie.mixture.params import Arrays, Param, batches
from coterie.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec

# The prior standard deviations of log-odds, between groups and between people. Chosen by hand.
GROUP_SD, OFFSET_SD = 1.0, 0.8

# Chosen by hand: rounding an offset to this moves a probability by 0.03 at most.
_OFFSET_STEP = 0.25


class Trials(NamedTuple):
    """A row for each person, option and outcome that occurs, with how many `times` it did."""

    person: Integers
    option: Integers
    hit: Mask
    times: Floats


class _Cells(NamedTuple):
    design: csr_array
    option: Integers
    offset: Floats
    hit: Integers


@dataclass(frozen=True, eq=False)
class Rewards(LinearFamily, Sampled):
    """`hits` and `losses`, shape (people, options), count rewarded and unrewarded choices.

    The log-odds of a reward are the group's for the option plus the person's offset. The first is
    Normal(`base`, GROUP_SD²), the second Normal(0, OFFSET_SD²).

    EM approximates in two ways. It estimates each offset once, against the options' overall rates,
    where the sampler integrates it out. And it always shrinks a group's log-odds towards the
    option's, and those towards all options', by as much as the data show these to differ.
    """

    block = "rewards"
    params: ClassVar = {"log_odds": Param("real"), "variance": Param("positive")}
    per_person = ("hits", "losses")
    approximate = costly = True

    options: pl.Series
    hits: csr_array
    losses: csr_array
    base: Floats

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        codebook = source.codebook
        if codebook.taste != "shares" or not len(codebook.reward_base):
            return None
        _, hits, losses = source.choices
        return cls((), codebook.options, hits, losses, codebook.reward_base)

    def rows(self) -> Trials:
        hits, losses = self.hits.tocoo(), self.losses.tocoo()
        hit = np.arange(hits.nnz + losses.nnz) < hits.nnz
        person, option = np.r_[hits.row, losses.row], np.r_[hits.col, losses.col]
        return Trials(person, option, hit, np.r_[hits.data, losses.data])

    @cached_property
    def _cells(self) -> _Cells:
        person, option, hit, times = self.rows()
        steps = np.rint(self.offsets(self.base[option]) / _OFFSET_STEP)
        lowest = steps.min(initial=0)
        design, (option, step, outcome) = cells.distinct_cells(
            len(steps), person, option, steps[person] - lowest, hit, value=times
        )
        return _Cells(design, option, (step + lowest) * _OFFSET_STEP, outcome)

    @property
    def design(self) -> csr_array:
        return self._cells.design

    def observed(self) -> Mask:
        return np.asarray(np.diff(self.hits.indptr) + np.diff(self.losses.indptr) > 0)

    def n_free(self, groups: int) -> int:
        return groups * len(self.base)

    def initial(self, groups: int) -> Arrays:
        return {"log_odds": self.base[None, None]}

    def natural_parameters(self, p: Arrays) -> Floats:
        _, option, offset, hit = self._cells
        log_odds = p["log_odds"][..., option] + offset
        return np.asarray(log_expit(np.where(hit, log_odds, -log_odds)))

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        _, option, offset, hit = self._cells
        log_odds = p["log_odds"][..., option]
        probability = expit(log_odds + offset)
        information = sums * probability * (1 - probability)
        terms = {
            "information": information,
            "anchor": information * log_odds,
            "gradient": sums * (hit - probability),
        }
        return {name: cells.sum_by(own, option, len(self.base)) for name, own in terms.items()}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        information = s["information"]
        # Newton's method overshoots on the flat tails of the logistic curve.
        pull = s["anchor"] + s["gradient"].clip(-information - 2, information + 2)
        pooled = [values.sum(axis=1, keepdims=True) for values in (pull, information)]
        overall = pooled[0].sum(axis=2, keepdims=True) / (pooled[1].sum(2, keepdims=True) + TINY)
        of_option, _ = _shrunk(pooled[0], pooled[1], overall)
        log_odds, variance = _shrunk(pull, information, of_option)
        return {"log_odds": log_odds, "variance": variance}

    def optimism(self, p: Arrays) -> Floats:
        """To first order, how much a member's own rows have raised their log-likelihood."""
        design, option, offset, hit = self._cells
        residual = hit - expit(p["log_odds"][0][:, option] + offset)
        return np.asarray(design @ (residual**2 * p["variance"][0][:, option]).T)

    def personal(self, p: Arrays, memberships: Floats) -> Arrays:
        return {"offset": self.offsets(self.usual_log_odds(p, memberships))}

    def usual_log_odds(self, p: Arrays, memberships: Floats) -> Floats:
        """For each of the `rows`, the log-odds that its person's groups would give."""
        person, option, _, _ = self.rows()
        by_option = np.ascontiguousarray(p["log_odds"][0].T)
        parts = [
            np.einsum("rg,rg->r", memberships[person[cut]], by_option[option[cut]])
            for cut in batches(len(person), memberships.shape[1])
        ]
        return np.concatenate([np.empty(0), *parts])

    def offsets(self, log_odds: Floats) -> Floats:
        """Each person's likeliest offset, by Newton's method, given the log-odds of the `rows`."""
        person, _, hit, times = self.rows()
        people, precision = self.hits.shape[0], OFFSET_SD**-2
        offset = np.zeros(people)
        for _ in range(8):
            rate = expit(log_odds + offset[person])
            gradient = np.bincount(person, times * (hit - rate), people) - precision * offset
            information = np.bincount(person, times * rate * (1 - rate), people) + precision
            offset += np.clip(gradient / information, -1, 1)
        return offset

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        people, options, terms = cells.sum_by_key(self, p, self._cells.option)
        return [Contributions("reward", self.options.gather(options).to_list(), terms, people)]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        tried = (self.hits + self.losses).toarray().astype(np.int64)
        log_odds = p["log_odds"][0, labels] + rng.normal(0, OFFSET_SD, (len(labels), 1))
        hits = rng.binomial(tried, expit(log_odds))
        return replace(self, hits=csr_array(1.0 * hits), losses=csr_array(1.0 * (tried - hits)))

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.rewards_gibbs import spec

        return spec(self.hits, self.losses, self.base, GROUP_SD, OFFSET_SD)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        both = self.hits, self.losses
        return sum(cells.sparse_nanoseconds(rows, weights, groups, 60, 8) for rows in both)


def _shrunk(pull: Floats, information: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Posterior means and variances, under a normal prior whose variance is fitted by moments.

    The bounds on that variance and on the log-odds were set by hand.
    """
    gap = pull - information * centre
    weight = 1 / (1 + information * GROUP_SD**2 / 4) ** 2
    excess = (weight * (gap**2 - information)).sum(axis=(1, 2), keepdims=True)
    scale = (weight * information**2).sum(axis=(1, 2), keepdims=True)
    prior = np.clip(excess / (scale + TINY), 0.01, (2 * GROUP_SD) ** 2)
    variance = 1 / (information + 1 / prior)
    return np.clip(centre + gap * variance, -8, 8), variance
