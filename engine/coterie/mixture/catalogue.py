"""Groups in a large catalogue: tuned on held-out choices, and averaged over several runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.core.job import Job
from coterie.core.words import counted
from coterie.mixture.couplings import Coupling
from coterie.mixture.couplings.block_model import BlockModel
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.coupled import CoupledFit, Schedule, fit_coupled
from coterie.mixture.couplings.leave_one_out import LeaveOneOut
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.rewards import Rewards
from coterie.mixture.forecast import Forecast, GroupBeliefs
from coterie.mixture.intervals import estimates
from coterie.mixture.model import Mixture
from coterie.mixture.params import (
    SIZES,
    TIES,
    GroupPrior,
    Params,
    map_params,
    select_groups,
    stack_draws,
)
from coterie.mixture.posterior import CatalogueInfo, Posterior, TieGain
from coterie.numerics.arrays import Floats

_SHARES = DirichletMultinomial.block

# Every constant below was tuned by hand.
_BRIEF = Schedule(cycles=2, sweeps=3, tolerance=0.02)
_QUICK = Schedule(cycles=4, sweeps=4, tolerance=0.02)
_THOROUGH = Schedule(cycles=25, sweeps=4, tolerance=0.005)
_HELD_OUT = 0.1
_TUNING_CHOICES = 250_000
_MOST_RUNS, _RUN_WORK, _STORED_NUMBERS = 8, 400_000_000, 8_000_000
_LABELS_EACH = 16
_MOST_PRUNINGS = 8
# A warm start is kept if it is within this many nats a choice of the best fresh one.
_AS_GOOD = 0.01
# Doubling the groups has to gain this many nats on each held-out choice.
_WORTH_DOUBLING = 0.006


@dataclass(frozen=True)
class _Run:
    """Fits of one mixture, whose choices are scored with each person's own left out."""

    mixture: Mixture
    ties: Channels | None
    job: Job

    @property
    def shares(self) -> DirichletMultinomial:
        shares = self.mixture.find(DirichletMultinomial)
        assert shares is not None
        return shares

    def fit(self, groups: int, mass: float, number: int) -> CoupledFit:
        labels = self.job.rng(groups, number).integers(groups, size=len(self.mixture))
        return self.resume(np.eye(groups)[labels], mass, _QUICK)

    def resume(self, memberships: Floats, mass: float, schedule: Schedule) -> CoupledFit:
        couplings: dict[str, Coupling] = {
            _SHARES: LeaveOneOut(self.shares, self.mixture.weights, memberships, mass)
        }
        if self.ties:
            couplings[TIES] = BlockModel(self.ties, memberships)
        rest = self.mixture.without(_SHARES)
        return fit_coupled(rest, couplings, memberships, schedule, prior=True, leave_one_out=True)

    def personal(self, fits: Sequence[CoupledFit]) -> Params:
        """Under the first fit, but with reward offsets against the mean of all."""
        found = self.mixture.without(Rewards.block).personal(
            fits[0].parameters, fits[0].memberships
        )
        if rewards := self.mixture.find(Rewards):
            odds = [
                rewards.usual_log_odds(f.parameters[rewards.block], f.memberships) for f in fits
            ]
            found[rewards.block] = {"offset": rewards.offsets(np.mean(odds, axis=0))}
        return found


@dataclass(frozen=True)
class _HeldOut:
    """Fit on most of the pairs of person and option, and predict the rest."""

    run: _Run
    hidden: csr_array
    hidden_rewards: Rewards | None

    @classmethod
    def of(cls, whole: _Run) -> "_HeldOut":
        shares, rng = whole.shares, whole.job.rng()
        hidden = shares.counts.sign()
        hidden.data = 1.0 * (rng.random(hidden.nnz) < _HELD_OUT)
        hidden.eliminate_zeros()
        kept = replace(shares, counts=shares.counts - shares.counts * hidden)
        mixture, hidden_rewards = whole.mixture.including(kept), None
        if rewards := mixture.find(Rewards):
            hits, losses = rewards.hits * hidden, rewards.losses * hidden
            hidden_rewards = replace(rewards, hits=hits, losses=losses)
            rewards = replace(rewards, hits=rewards.hits - hits, losses=rewards.losses - losses)
            mixture = mixture.including(rewards)
        return cls(replace(whole, mixture=mixture), hidden, hidden_rewards)

    def scores(self, groups: int, mass: float, job: Job) -> Floats:
        """Each person's log-likelihood of what was hidden, under the mean of two runs."""
        stage = f"Trying {counted(groups, 'group')}"
        fits = job.map(partial(self.run.fit, groups, mass), range(2), stage)
        beliefs = GroupBeliefs(np.hstack([fit.memberships for fit in fits]) / len(fits))
        draws = stack_draws([fit.parameters for fit in fits])
        forecast = Forecast(draws, beliefs, self.run.shares.counts)
        rows, people = self.hidden.tocoo(), len(self.run.mixture)
        predicted = forecast.choices(rows.row, rows.col, new=True)
        scores = np.bincount(rows.row, np.log(predicted + 1e-300), people)
        if self.hidden_rewards:
            person, option, hit, _ = self.hidden_rewards.rows()
            rates = forecast.rewards(person, option, self.run.personal(fits)["rewards"]["offset"])
            scores = scores + np.bincount(person, np.log(np.where(hit, rates, 1 - rates)), people)
        return np.asarray(scores * self.run.mixture.weights)


def _ascend(score: Callable[[int], float], place: int, places: int) -> int:
    """Walk up or down a ladder for as long as the score rises."""
    for step in (1, -1):
        while 0 <= place + step < places and score(place + step) > score(place):
            place += step
    return place


def _tune(whole: _Run, prior: GroupPrior, job: Job) -> tuple[int, float, TieGain | None]:
    """The number of groups, the weight of popularity, and what ties add."""
    people, options = whole.shares.counts.shape
    sample = replace(whole, ties=None)
    if (share := _TUNING_CHOICES / whole.shares.counts.nnz) < 1:
        some = np.flatnonzero(job.rng().random(people) < share)
        sample = replace(sample, mixture=whole.mixture.take(some))
    trial = _HeldOut.of(sample)
    ladder = sorted({int(np.clip(2**power, prior.fewest, prior.most)) for power in range(9)})
    masses = min(options / 4, sample.shares.counts.nnz / 30) * 3.0 ** np.arange(-3, 5)

    @cache
    def score(rung: int, mass: int) -> float:
        mean = trial.scores(ladder[rung], masses[mass], job).sum() / max(trial.hidden.nnz, 1)
        return float(mean - _WORTH_DOUBLING * np.log2(ladder[rung]))

    rung, mass = min(int(np.searchsorted(ladder, 16)), len(ladder) - 1), 3
    for _ in range(2):
        mass = _ascend(partial(score, rung), mass, len(masses))
        rung = _ascend(partial(score, mass=mass), rung, len(ladder))
    chosen = ladder[rung], float(masses[mass])
    if whole.ties is None:
        return *chosen, None
    tied = _HeldOut.of(whole)
    alone = replace(tied, run=replace(tied.run, ties=None))
    return *chosen, TieGain.of(tied.scores(*chosen, job) - alone.scores(*chosen, job))


def fit_catalogue(
    mixture: Mixture,
    ties: Channels | None,
    prior: GroupPrior,
    keep_ties: bool,
    job: Job,
    warm: Floats | None,
) -> Posterior:
    """The groups are those of the best run, or of `warm` if it is as good. Forecasts use all."""
    run = _Run(mixture, ties, Job(job.seed))
    shares = run.shares
    groups, mass, gain = _tune(run, prior, job)
    if gain and gain.gain <= 0 and not keep_ties:
        run = replace(run, ties=None)
    affordable = min(_RUN_WORK // shares.counts.nnz, _STORED_NUMBERS // len(shares.prior)) // groups
    runs = int(np.clip(affordable, 1, _MOST_RUNS if groups > 1 else 1))
    fits = job.map(partial(run.fit, groups, mass), range(runs), "Fitting the groups")
    fits.sort(key=lambda fit: -fit.log_likelihood)
    best = _pruned(run, fits[0], mass, prior.fewest)
    if warm is not None and prior.fewest <= warm.shape[1] <= groups:
        again = run.resume(warm, mass, _THOROUGH)
        if again.log_likelihood > best.log_likelihood - _AS_GOOD * shares.counts.nnz:
            best = again
    fits[0] = best

    trials = mixture.without(_SHARES).trials(best.statistics)
    trials[_SHARES] = {"taste": best.parameters[_SHARES]["support"][..., None]}
    draws = stack_draws([_padded(fit, groups) for fit in fits])
    chosen = np.eye(prior.most)[best.groups - 1]
    return Posterior(
        method="variational",
        converged=best.converged,
        memberships=best.memberships,
        params=best.params,
        estimates=estimates(best.parameters, best.params, trials, best.errors),
        draws=map_params(lambda values: values.astype(np.float32), draws),
        group_count=chosen,
        occupied=chosen,
        labels=np.hstack([_labels(fit.memberships, job.rng(0, n)) for n, fit in enumerate(fits)]),
        draw_of_label=np.repeat(np.arange(runs, dtype=np.int32), _LABELS_EACH),
        aligned=False,
        personal=run.personal(fits),
        approximated=[_SHARES, *mixture.approximated()],
        catalogue=CatalogueInfo(runs, mass),
        tie_gain=gain,
    )


def _pruned(run: _Run, fit: CoupledFit, mass: float, fewest: int) -> CoupledFit:
    """Dissolve the smallest groups for as long as their members do as well in others."""
    fit = run.resume(fit.memberships, mass, _QUICK)
    step = max(fit.groups // 4, 1)
    for _ in range(_MOST_PRUNINGS):
        members = run.mixture.weights @ fit.memberships
        dropped, kept = np.split(np.argsort(members), [min(step, fit.groups - fewest)])
        if not len(dropped):
            break
        rest = fit.memberships[:, np.sort(kept)] + 1e-30
        fewer = run.resume(rest / rest.sum(axis=1, keepdims=True), mass, _BRIEF)
        # Members who chose a group for each other gain about a nat each by chance alone.
        if fewer.log_likelihood > fit.log_likelihood - (members[dropped] + 5).sum():
            fit = fewer
        else:
            step //= 2
    return run.resume(fit.memberships, mass, _THOROUGH)


def _padded(fit: CoupledFit, groups: int) -> Params:
    """Add copies of the last group, each with a share of 0."""
    padded = select_groups(fit.parameters, fit.params, np.arange(groups).clip(max=fit.groups - 1))
    padded[SIZES]["share"][:, fit.groups :] = 0
    return padded


def _labels(memberships: Floats, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Evenly spaced draws from each person's memberships, in an order of their own."""
    people, groups = memberships.shape
    row = np.arange(people)[:, None]
    points = (np.arange(_LABELS_EACH) + rng.random((people, 1))) / _LABELS_EACH
    places = np.searchsorted((memberships.cumsum(axis=1) + 2 * row).ravel(), points + 2 * row)
    return rng.permuted(np.minimum(places - row * groups, groups - 1).astype(np.uint8), axis=1)
