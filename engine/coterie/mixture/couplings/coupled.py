"""Variational EM: the E step passes messages between people, and the loop is `fit_em`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import entr

from coterie.mixture.couplings import Coupling
from coterie.mixture.e_step import Expectation
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.families.rewards import Rewards
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params
from coterie.numerics.arrays import Floats, Integers, softmax_and_logsumexp


@dataclass(frozen=True)
class Schedule:
    """At most so many `cycles` of an M step and `sweeps` of messages. `tolerance` is a person's."""

    cycles: int
    sweeps: int
    tolerance: float


@dataclass(frozen=True, kw_only=True)
class CoupledFit(Fit):
    """`log_field`, shape (people, groups), is what the couplings together say of each person."""

    memberships: Floats
    log_field: Floats

    def predictive(self, mixture: Mixture) -> Floats:
        """The log-likelihood of each person's own data, given what the couplings say of them."""
        sizes = mixture.families[SIZES].log_likelihood(self.parameters[SIZES])
        joint, prior = (
            softmax_and_logsumexp(logs[0].T + self.log_field)[1]
            for logs in (mixture.log_joint(self.parameters), sizes)
        )
        return joint - prior


@dataclass
class _MessagePassing:
    mixture: Mixture
    couplings: list[Coupling]
    sweeps: int
    leave_one_out: bool
    memberships: Floats
    log_field: Floats = field(init=False)

    def e_step(self, params: Params, active: Integers) -> Expectation:
        mixture, couplings = self.mixture, self.couplings
        own = np.ascontiguousarray(mixture.log_joint(params)[0].T)
        if self.leave_one_out and (rewards := mixture.find(Rewards)):
            own -= self.memberships * rewards.optimism(params[rewards.block])
        for coupling in couplings * self.sweeps:
            coupling.step(sum((c.log_field for c in couplings if c is not coupling), own))
        self.log_field = sum((c.log_field for c in couplings[1:]), couplings[0].log_field)
        self.memberships, scores = softmax_and_logsumexp(own + self.log_field)
        return Expectation(
            np.array([mixture.weights @ scores + sum(c.correction for c in couplings)]),
            np.full(1, np.nan),  # Only the last entropy is wanted, and `fit_coupled` finds it.
            mixture.statistics_of(self.memberships, params),
            all(coupling.settled for coupling in couplings),
        )


def fit_coupled(
    mixture: Mixture,
    couplings: Mapping[str, Coupling],
    memberships: Floats,
    schedule: Schedule,
    *,
    prior: bool,
    leave_one_out: bool = False,
) -> CoupledFit:
    """From one start. `leave_one_out` discounts what a person's rewards did for their own group."""
    messages = _MessagePassing(
        mixture, list(couplings.values()), schedule.sweeps, leave_one_out, memberships
    )
    stop = Stopping(schedule.tolerance * len(mixture), schedule.cycles)
    start = mixture.statistics_of(memberships)
    found = fit_em(mixture, messages.e_step, start, stop, prior=prior, extrapolate=False)
    shown = {block: coupling for block, coupling in couplings.items() if coupling.params}
    own = {block: coupling.parameters() for block, coupling in shown.items()}
    return CoupledFit(
        log_likelihood=float(found.log_likelihood[0]),
        n_free=mixture.n_free(memberships.shape[1]) + sum(c.n_free for c in couplings.values()),
        entropy=float((mixture.weights @ entr(messages.memberships)).sum()),
        params=mixture.params | {block: coupling.params for block, coupling in shown.items()},
        parameters=mixture.m_step(found.statistics, prior=prior) | own,
        statistics=found.statistics,
        converged=bool(found.converged[0]),
        structure=mixture.structure,
        errors={block: coupling.standard_errors() for block, coupling in shown.items()},
        memberships=messages.memberships,
        log_field=messages.log_field,
    )
