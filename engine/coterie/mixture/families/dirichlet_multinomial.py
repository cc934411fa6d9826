"""Choices that follow each person's own shares, which scatter around their group's taste."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack
from scipy.special import digamma, gammaln

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, LinearFamily, Sampled
from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec

# Chosen by hand to be vague: it takes this many choices of each option before a person's own past
# outweighs their group, unless the data say otherwise.
_CONCENTRATION_PER_OPTION = 10.0


class _Cells(NamedTuple):
    """A cell for each number of `repeats` of each `option`, and then one for each `total`."""

    design: csr_array
    option: Integers
    repeats: Integers
    total: Integers


@dataclass(frozen=True, eq=False)
class DirichletMultinomial(LinearFamily, Sampled):
    """`counts`, shape (people, options), says how often each of the `options` was chosen.

    A group's taste is Dirichlet(`prior`), where the prior follows popularity and sums to the
    number of options. Its concentration is exponential with mean `mean_concentration`. A person
    chooses by their own shares, which are Dirichlet(concentration × taste). The M step is the
    fixed point in Minka, "Estimating a Dirichlet distribution" (2000).
    """

    block = "shares"
    params: ClassVar = {"taste": Param("probability"), "concentration": Param("positive")}
    per_person = ("counts",)
    costly = True

    options: pl.Series
    counts: csr_array
    prior: Floats
    mean_concentration: float

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        if source.codebook.taste != "shares":
            return None
        options, (chosen, hits, losses) = source.codebook.options, source.choices
        prior = source.codebook.popularity * len(options)
        concentration = _CONCENTRATION_PER_OPTION * len(options)
        return cls((), options, chosen + hits + losses, prior, concentration)

    @cached_property
    def _cells(self) -> _Cells:
        people, rows = self.counts.shape[0], self.counts.tocoo()
        counts, (option, count) = cells.distinct_cells(people, rows.row, rows.col, rows.data)
        totals, (total,) = cells.distinct_cells(people, np.arange(people), self.counts.sum(axis=1))
        return _Cells(hstack([counts, totals], format="csr"), option, count, total)

    @property
    def design(self) -> csr_array:
        return self._cells.design

    def observed(self) -> Mask:
        return np.asarray(np.diff(self.counts.indptr) > 0)

    def n_free(self, groups: int) -> int:
        return groups * len(self.prior)

    def initial(self, groups: int) -> Arrays:
        taste = self.prior / self.prior.sum()
        return {"taste": taste[None, None], "concentration": np.full((1, 1), 2.0 * len(taste))}

    def natural_parameters(self, p: Arrays) -> Floats:
        (own, whole), (_, _, count, total) = self._pseudocounts(p), self._cells
        counts = gammaln(own + count) - gammaln(own)
        return np.concatenate([counts, gammaln(whole) - gammaln(whole + total)], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        """`fresh` counts the choices that followed the group, and not the person's own past."""
        (own, whole), (_, option, count, total) = self._pseudocounts(p), self._cells
        counts, totals = np.split(sums, [len(option)], axis=-1)
        fresh = counts * own * (digamma(own + count) - digamma(own))
        exposure = totals * (digamma(whole + total) - digamma(whole))
        return {"fresh": cells.sum_by(fresh, option, len(self.prior)), "exposure": exposure.sum(-1)}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        counts = s["fresh"] + (self.prior if prior else TINY)
        return {
            "taste": counts / counts.sum(axis=-1, keepdims=True),
            "concentration": self.concentration(s["fresh"].sum(axis=-1), s["exposure"]),
        }

    def concentration(self, fresh: Floats, exposure: Floats) -> Floats:
        """Always with the prior, since the likeliest value is infinite where nobody is loyal."""
        return (fresh + 1) / (exposure + 1 / self.mean_concentration)

    def trials(self, s: Arrays) -> Arrays:
        return {"taste": s["fresh"].sum(axis=-1, keepdims=True)}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        people, options, terms = cells.sum_by_key(self, p, self._cells.option)
        made = self.counts[people, options] if len(people) else np.zeros(0)
        terms = cells.shared_out(self.log_likelihood(p), terms, people, made)
        return [Contributions("choice", self.options.gather(options).to_list(), terms, people)]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        around = (p["concentration"][0, :, None] * p["taste"][0])[labels]
        made = self.counts.sum(axis=1).astype(np.int64)
        counts = rng.multinomial(made, [rng.dirichlet(row) for row in around])
        return replace(self, counts=csr_array(counts, dtype=np.float64))

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.dirichlet_multinomial_gibbs import spec

        return spec(self.counts, self.prior, self.mean_concentration)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        urn = 1500 * groups + 3 * float(weights @ self.counts.sum(axis=1))
        return cells.sparse_nanoseconds(self.counts, weights, groups, 10, 3) + urn

    def _pseudocounts(self, p: Arrays) -> tuple[Floats, Floats]:
        whole = p["concentration"][..., None].astype(np.float64)
        return np.maximum(whole * p["taste"][..., self._cells.option], TINY**3), whole
