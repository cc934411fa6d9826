"""Groups in a large catalogue: tuned on held-out choices, and averaged over several runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.core.job import Job
from coterie.models.groups.evidence import Evidence, Floats, GroupPrior, Parameters, Rewards, Shares
from coterie.models.groups.fitting.blocks import Verdict
from coterie.models.groups.fitting.climbing import stack
from coterie.models.groups.fitting.coupled import CoupledFit, Schedule, settle
from coterie.models.groups.fitting.intervals import estimates
from coterie.models.groups.fitting.leave_out import ChoiceMessages
from coterie.models.groups.fitting.propagation import TieMessages, reverse_entries
from coterie.models.groups.forecast import Beliefs, Forecast
from coterie.models.groups.kinds import Mixture
from coterie.models.groups.kinds.choices import offsets, reward_rows
from coterie.models.groups.placing import usual_odds
from coterie.models.groups.posterior import Posterior

_BRIEF = Schedule(rounds=2, sweeps=3, change=0.02)
_QUICK = Schedule(rounds=4, sweeps=4, change=0.02)
_THOROUGH = Schedule(rounds=25, sweeps=4, change=0.005)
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
    """Fits of one body of evidence, which has `shares`."""

    evidence: Evidence
    shares: Shares
    equal_sizes: bool
    job: Job

    def fit(self, groups: int, mass: float, number: int) -> CoupledFit:
        labels = self.job.rng(groups, number).integers(groups, size=len(self.evidence))
        return self.resume(np.eye(groups)[labels], mass, _QUICK)

    def resume(self, memberships: Floats, mass: float, schedule: Schedule) -> CoupledFit:
        ties = self.evidence.ties
        return settle(
            Mixture(replace(self.evidence, shares=None), self.equal_sizes),
            memberships,
            schedule,
            True,
            ChoiceMessages(self.shares, self.evidence.weights, memberships, mass),
            TieMessages(ties, reverse_entries(ties), memberships, 0) if ties else None,
        )

    def offsets(self, fits: Sequence[CoupledFit]) -> Floats | None:
        if (rewards := self.evidence.rewards) is None:
            return None
        odds = [usual_odds(rewards, fit.parameters, fit.memberships) for fit in fits]
        return offsets(rewards, np.mean(odds, axis=0))


@dataclass(frozen=True)
class _Trial:
    """Fit on most of the pairs of person and option, and foresee the rest."""

    run: _Run
    hidden: csr_array
    hidden_rewards: Rewards | None

    @classmethod
    def of(cls, whole: _Run) -> "_Trial":
        evidence, shares, rng = whole.evidence, whole.shares, whole.job.rng()
        hidden = shares.counts.sign()
        hidden.data = 1.0 * (rng.random(hidden.nnz) < _HELD_OUT)
        hidden.eliminate_zeros()
        kept = replace(shares, counts=shares.counts - shares.counts * hidden)
        evidence, hidden_rewards = replace(evidence, shares=kept), None
        if rewards := evidence.rewards:
            hits, losses = rewards.hits * hidden, rewards.losses * hidden
            hidden_rewards = replace(rewards, hits=hits, losses=losses)
            rewards = replace(rewards, hits=rewards.hits - hits, losses=rewards.losses - losses)
            evidence = replace(evidence, rewards=rewards)
        return cls(replace(whole, evidence=evidence, shares=kept), hidden, hidden_rewards)

    def scores(self, groups: int, mass: float, job: Job) -> Floats:
        """Each person's log-likelihood of what was hidden, under the mean of two runs."""
        stage = f"Trying {groups} group{'s' * (groups > 1)}"
        fits = job.map(partial(self.run.fit, groups, mass), range(2), stage)
        beliefs = Beliefs(np.hstack([fit.memberships for fit in fits]) / len(fits))
        draws = stack([fit.parameters for fit in fits])
        forecast = Forecast(draws, beliefs, self.run.shares.counts)
        rows, people = self.hidden.tocoo(), len(self.run.evidence)
        chances = forecast.choices(rows.row, rows.col, new=True)
        scores = np.bincount(rows.row, np.log(chances + 1e-300), people)
        if self.hidden_rewards and (offset := self.run.offsets(fits)) is not None:
            person, option, hit, _ = reward_rows(self.hidden_rewards)
            chances = forecast.rewards(person, option, offset)
            scores = scores + np.bincount(
                person, np.log(np.where(hit, chances, 1 - chances)), people
            )
        return np.asarray(scores * self.run.evidence.weights)


def _ascend(score: Callable[[int], float], place: int, places: int) -> int:
    """Walk up or down a ladder for as long as the score rises."""
    for step in (1, -1):
        while 0 <= place + step < places and score(place + step) > score(place):
            place += step
    return place


def _tune(whole: _Run, prior: GroupPrior, job: Job) -> tuple[int, float, Verdict | None]:
    """The number of groups, the weight of popularity, and what ties add."""
    people, options = whole.shares.counts.shape
    sample = replace(whole, evidence=replace(whole.evidence, ties=None))
    if (share := _TUNING_CHOICES / whole.shares.counts.nnz) < 1:
        evidence = whole.evidence.of_people(np.flatnonzero(job.rng().random(people) < share))
        sample = replace(whole, evidence=evidence, shares=evidence.shares or whole.shares)
    trial = _Trial.of(sample)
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
    if whole.evidence.ties is None:
        return *chosen, None
    tied = _Trial.of(whole)
    alone = replace(tied, run=replace(tied.run, evidence=replace(tied.run.evidence, ties=None)))
    return *chosen, Verdict.of(tied.scores(*chosen, job) - alone.scores(*chosen, job))


def fit_catalogue(
    evidence: Evidence,
    shares: Shares,
    prior: GroupPrior,
    keep_ties: bool,
    job: Job,
    warm: Floats | None,
) -> Posterior:
    """The groups are those of the best run, or of `warm` if it is as good. Forecasts use all."""
    run = _Run(evidence, shares, prior.equal_sizes, Job(job.seed))
    groups, mass, verdict = _tune(run, prior, job)
    if verdict and verdict.gain <= 0 and not keep_ties:
        run = replace(run, evidence=replace(evidence, ties=None))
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

    mixture = Mixture(replace(evidence, shares=None), prior.equal_sizes)
    trials = mixture.trials(best.statistics) | {"taste": best.parameters["support"][..., None]}
    draws = stack([_widened(fit.parameters, groups) for fit in fits])
    chosen = np.eye(prior.most)[best.groups - 1]
    return Posterior(
        "variational",
        best.converged,
        best.memberships,
        estimates(best.parameters, trials, best.errors),
        {name: values.astype(np.float32) for name, values in draws.items()},
        chosen,
        chosen,
        np.hstack([_labels(fit.memberships, job.rng(0, n)) for n, fit in enumerate(fits)]),
        np.repeat(np.arange(runs, dtype=np.int32), _LABELS_EACH),
        aligned=False,
        offsets=run.offsets(fits),
        diagnostics={
            "runsAveraged": runs,
            "popularityWeight": mass,
            **(verdict.run_properties() if verdict else {}),
        },
    )


def _pruned(run: _Run, fit: CoupledFit, mass: float, fewest: int) -> CoupledFit:
    """Dissolve the smallest groups for as long as their members do as well in others."""
    fit = run.resume(fit.memberships, mass, _QUICK)
    step = max(fit.groups // 4, 1)
    for _ in range(_MOST_PRUNINGS):
        members = run.evidence.weights @ fit.memberships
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


def _widened(parameters: Parameters, groups: int) -> Parameters:
    """Add groups of size 0."""
    widened = {}
    for name, values in parameters.items():
        extra = [(0, 0)] * values.ndim
        for axis in (1, 2) if name == "affinity" else (1,):
            extra[axis] = (0, groups - values.shape[axis])
        widened[name] = np.pad(values, extra, "constant" if name == "size" else "edge")
    return widened


def _labels(memberships: Floats, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Evenly spaced draws from each person's memberships, in an order of their own."""
    people, groups = memberships.shape
    row = np.arange(people)[:, None]
    points = (np.arange(_LABELS_EACH) + rng.random((people, 1))) / _LABELS_EACH
    places = np.searchsorted((memberships.cumsum(axis=1) + 2 * row).ravel(), points + 2 * row)
    return rng.permuted(np.minimum(places - row * groups, groups - 1).astype(np.uint8), axis=1)
