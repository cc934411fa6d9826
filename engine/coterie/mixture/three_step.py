"""Relating groups to other columns after the fit, allowing for people put in the wrong group.

Everyone is assigned to their likeliest group, and the table of classification errors corrects
what follows from that. The standard errors allow for that table being an estimate too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.mixture.e_step import Patterns
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.families.fixed import Fixed
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.family import TINY
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES
from coterie.mixture.standard_errors import Uncertainty
from coterie.mixture.survey import SurveyDesign
from coterie.mixture.wald import Estimated
from coterie.numerics.arrays import Floats, Mask, likeliest

# Set by hand. Past this condition number, the errors of classification cannot be undone.
_WORST_CONDITION = 1e4
_TOLERANCE_A_PERSON = 1e-12


@dataclass(frozen=True, eq=False)
class Classification:
    """`weights` are those of the fit. Without its `uncertainty`, memberships are taken as known."""

    memberships: Floats
    weights: Floats
    design: SurveyDesign
    uncertainty: Uncertainty | None = None

    @cached_property
    def assigned(self) -> Floats:
        """(people, groups), with a 1 for each person's likeliest."""
        return np.eye(self.memberships.shape[1])[likeliest(self.memberships)]

    @cached_property
    def counts(self) -> Floats:
        """The expected number of people, by their assigned group (rows) and their true one."""
        return np.asarray(self.assigned.T @ (self.memberships * self.weights[:, None]))

    @property
    def errors(self) -> Floats:
        """The chance of being assigned to each group (columns), for a member of each."""
        return np.asarray((self.counts / (self.counts.sum(axis=0) + TINY)).T)

    @property
    def invertible(self) -> bool:
        return bool(np.linalg.cond(self.errors) < _WORST_CONDITION)

    def means(self, values: Floats) -> Estimated:
        """The means, shape (groups, columns), by Bolck, Croon and Hagenaars (2004).

        `values` has the shape (people, columns), with a row of NaN for someone who has none.
        """
        known, groups = ~np.isnan(values[:, 0]), len(self.counts)
        undone = np.linalg.inv(self.counts)
        # Each person counts in every group, and in most of them negatively.
        shares = self.assigned @ undone.T * self.weights[:, None]
        answering = known @ shares
        usable = answering * self.counts.sum(axis=0) > 1
        answering, values = np.where(usable, answering, np.inf), np.nan_to_num(values)
        means = shares.T @ values / answering[:, None]
        residuals = (values[:, None] - means) * known[:, None, None]
        influence = residuals * (shares / answering)[..., None]
        # Raising counts[a, l] moves the mean of group k by undone[k, a] times l's mean residual.
        gaps = np.tensordot(shares.T, residuals, 1)
        slopes = -np.einsum("ka,lkc->alkc", undone / answering[:, None], gaps)
        moved, unknown = self._influence(slopes.reshape(groups, groups, -1))
        means[~usable] = np.nan
        withheld = unknown.reshape(means.shape) | ~usable[:, None]
        return self._estimated(means, influence.reshape(len(values), -1) + moved, withheld)

    def regression(self, sizes: LogitSizes) -> Estimated:
        """The log-odds of membership, by the maximum likelihood of Vermunt (2010)."""
        field = Fixed((), self.assigned @ np.log(self.errors.T + TINY))
        mixture = Mixture({SIZES: sizes, field.block: field}, self.weights * sizes.complete)
        start, stop = mixture.statistics_of(self.memberships), _TOLERANCE_A_PERSON * len(mixture)
        found = fit_em(mixture, Patterns.of(mixture).e_step, start, Stopping(stop), prior=False)
        last = Uncertainty.of(mixture, mixture.m_step(found.statistics, prior=False), self.design)
        values, slopes, withheld = last.linearised(lambda params: sizes.log_odds(params[SIZES]))
        # The slope of a score in a log error is that of the members in the score's parameter.
        by_log = np.tensordot(last.membership_slopes(self.assigned), last.inverse @ slopes, (0, 0))
        counts = self.counts[..., None] + TINY
        moved, unknown = self._influence(by_log / counts - by_log.sum(axis=0) / counts.sum(axis=0))
        withheld |= unknown.reshape(values.shape)
        return self._estimated(values, last.influence(slopes) + moved, withheld)

    def _influence(self, slopes: Floats) -> tuple[Floats, Mask]:
        """How far each person moves some quantities by way of `counts`, and which are unidentified.

        `slopes` has the shape (assigned groups, true groups, quantities).
        """
        moved = np.zeros((len(self.weights), slopes.shape[-1]))
        for members, own in zip(self.assigned.T > 0, slopes, strict=True):
            moved[members] = self.memberships[members] @ own * self.weights[members, None]
        if self.uncertainty is None:
            return moved, np.zeros(slopes.shape[-1], bool)
        along = np.tensordot(self._count_slopes, slopes, 2)
        return moved + self.uncertainty.influence(along), self.uncertainty.unidentified(along)

    @cached_property
    def _count_slopes(self) -> Floats:
        assert self.uncertainty is not None
        return self.uncertainty.membership_slopes(self.assigned)

    def _estimated(self, values: Floats, influence: Floats, withheld: Mask) -> Estimated:
        covariance = self.design.covariance(influence)
        return Estimated(values, covariance, withheld, self.design.degrees_of_freedom)
