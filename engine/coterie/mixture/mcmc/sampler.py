"""Run several chains from different starts until their averages are precise."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.family import Sampled
from coterie.mixture.mcmc.chain import Advanced, Stretch, advance, bytes_of_a_draw, init
from coterie.mixture.mcmc.cost import sweep_seconds, whole_weights, without_kernels
from coterie.mixture.mcmc.packing import parameter_columns, repeated
from coterie.mixture.mcmc.partition import PartitionPrior, partition_prior
from coterie.mixture.mcmc.stopping import Convergence, assess
from coterie.mixture.mcmc.summary import summarise
from coterie.mixture.mcmc.sweep import Draws
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior, Params
from coterie.mixture.posterior import Posterior
from coterie.numerics.arrays import Floats
from coterie.settings.groups import USUAL_TOLERANCE

_STAGE = "Sampling groups"
# The schedule was tuned by hand. It changes how soon the chains mix, and not the posterior.
_LONGEST_CALL, _FIRST_ROUND = 0.4, 0.01
_SETTLING_SWEEPS, _SEARCHING_SWEEPS, _RELAXING_SWEEPS, _FEWEST_SWEEPS = 40, 80, 60, 200
_SEARCHING_JUMPS, _JUMPS = 1.0, 0.2
_DRAW_BYTES, _FEWEST_DRAWS, _MOST_DRAWS = 8 * 2**20, 256, 2**15
_MOST_AT_START = 12
_BIRTHS = 6
_MOST_GROWTH = 0.5


def require_samplable(mixture: Mixture, ties: Channels | None) -> None:
    advice = 'Set groups.method to "auto", "em" or "variational".'
    if blocks := without_kernels(mixture, ties):
        raise InputError(f"Sampling cannot use the study's {' and '.join(blocks)}. {advice}")
    if not whole_weights(mixture):
        raise InputError(
            f"Sampling needs frequency weights that are whole numbers from 1 up. {advice}"
        )


class Chains:
    """Chains that advance together. They keep thinned draws of up to 80% of their sweeps."""

    def __init__(
        self,
        mixture: Mixture,
        ties: Channels | None,
        prior: GroupPrior,
        job: Job,
        starts: Sequence[int],
        effort: float = 1,
    ) -> None:
        require_samplable(mixture, ties)
        copies = mixture.weights.astype(np.int64)
        self.people, self.first_copy = int(copies.sum()), np.cumsum(copies) - copies
        # A chain and its draws take a few bytes for each nanosecond of a sweep.
        require_memory(8e9 * sweep_seconds(mixture, ties, prior.most) * len(starts), "Sampling")
        self.mixture, self.ties = mixture, ties
        self.prior, self.job, self.starts = prior, job, starts
        self.specs = {
            block: family.gibbs()
            for block, family in mixture.families.items()
            if isinstance(family, Sampled)
        }
        if self.people > len(mixture):
            person = np.repeat(np.arange(len(mixture)), copies)
            self.specs = {block: repeated(spec, person) for block, spec in self.specs.items()}
        self.partition_prior = partition_prior(prior, self.people)
        self.columns = parameter_columns(self.specs)
        self.chains = [
            init(
                self.people,
                self.specs,
                ties.adjacency if ties else None,
                prior.most,
                groups,
                job.rng(chain),
            )
            for chain, groups in enumerate(starts)
        ]
        room = _DRAW_BYTES // bytes_of_a_draw(self.chains[0])
        self.capacity = min(max(room, _FEWEST_DRAWS), _MOST_DRAWS) * max(effort, 1)
        self.sweeps, self.thin, self.seconds = 0, 1, 0.0
        self.groups = float(np.mean(starts))
        self.kept: list[tuple[range, Draws, dict[str, Floats]]] = []

    @property
    def pace(self) -> float:
        """Estimated seconds for one sweep of one chain."""
        return sweep_seconds(self.mixture, self.ties, self.groups)

    def warm_up(self) -> None:
        """Let the starting groups take shape, and then split and merge them freely.

        Free sizes and no lower limit let two copies of a group merge, so that another can split.
        Equal sizes would forbid that, and hold a chain at its first guess.
        """
        fixed = [GroupPrior(groups, groups, equal_sizes=False) for groups in self.starts]
        self._advance([partition_prior(p, self.people) for p in fixed], _SETTLING_SWEEPS, 0)
        free = partition_prior(GroupPrior(1, self.prior.most, equal_sizes=False), self.people)
        self._advance([free] * len(self.chains), _SEARCHING_SWEEPS, _SEARCHING_JUMPS)
        self._advance([self.partition_prior] * len(self.chains), _RELAXING_SWEEPS, _SEARCHING_JUMPS)
        self.kept.clear()

    def extend(self, sweeps: int, expected_seconds: float | None = None) -> None:
        first = self.kept[0][0].start if self.kept else self.sweeps
        while self.sweeps + sweeps - first > self.capacity * self.thin:
            self.thin *= 2
        self._advance([self.partition_prior] * len(self.chains), sweeps, _JUMPS, expected_seconds)
        while self.kept[0][0].stop <= self.sweeps // 5:
            del self.kept[0]
        self.kept = [(span, _thinned(draws, self.thin), sums) for span, draws, sums in self.kept]

    def draws(self, first: int = 0) -> Draws:
        """With an axis of chains in front, from the stretch at this place on."""
        parts = zip(*(draws for _, draws, _ in self.kept[first:]), strict=True)
        return Draws(*(np.concatenate(part, axis=1) for part in parts))

    def assessed(self) -> tuple[Draws, Convergence]:
        """The first half is dropped if the chains, still on their way then, say more without."""
        draws = self.draws()
        convergence = assess(draws, self.columns, self.mixture.params)
        half = sum(span.stop <= self.sweeps // 2 for span, _, _ in self.kept)
        if half and not convergence.converged:
            later = self.draws(half)
            if (
                better := assess(later, self.columns, self.mixture.params)
            ).effective_size > convergence.effective_size:
                del self.kept[:half]
                return later, better
        return draws, convergence

    def posterior(self, draws: Draws, convergence: Convergence) -> Posterior:
        count = len(self.chains) * sum(len(span) for span, _, _ in self.kept)
        personal: Params = {}
        for block, spec in self.specs.items():
            if spec.summarise:
                means = np.sum([sums[block] for _, _, sums in self.kept], axis=0) / count
                values = spec.summarise(means, self.people)
                personal[block] = {name: own[self.first_copy] for name, own in values.items()}
        params = self.mixture.params | (self.ties.params if self.ties else {})
        return summarise(draws, self.columns, params, personal, self.first_copy, convergence)

    def _advance(
        self, priors: list[PartitionPrior], sweeps: int, jumps: float, expected: float | None = None
    ) -> None:
        end, jumps = self.sweeps + sweeps, jumps * (self.people > 1 and self.prior.most > 1)
        while self.sweeps < end:
            self.job.progress(_STAGE, expected and min(self.seconds / expected, 1))
            pace = self.pace * (1 + jumps)
            searching = self.sweeps < _SETTLING_SWEEPS + _SEARCHING_SWEEPS
            span = range(self.sweeps, min(end, self.sweeps + ceil(_LONGEST_CALL / pace)))
            stretches = [
                Stretch(self.specs, chain, prior, span, self.thin, jumps, _BIRTHS, searching)
                for chain, prior in zip(self.chains, priors, strict=True)
            ]
            self._keep(span, self.job.map(advance, stretches))
            self.seconds += pace * len(span) * len(self.chains)

    def _keep(self, span: range, results: list[Advanced]) -> None:
        self.chains, self.sweeps = [result.chain for result in results], span.stop
        draws = Draws(*map(np.stack, zip(*(result.draws for result in results), strict=True)))
        running_sums = [result.running_sums for result in results]
        sums = {name: np.sum([t[name] for t in running_sums], axis=0) for name in running_sums[0]}
        self.kept.append((span, draws, sums))
        if draws.groups.size:
            self.groups = float(draws.groups.mean())


def _thinned(draws: Draws, thin: int) -> Draws:
    wanted = draws.sweep[0] % thin == 0
    return draws if wanted.all() else Draws._make(part[:, wanted] for part in draws)


def _starting_groups(tied: bool, prior: GroupPrior, chains: int) -> list[int]:
    """From few groups to many. Ties seldom split a single group, so with them none starts low."""
    many = min(prior.most, max(_MOST_AT_START, 2 * prior.fewest))
    few = max(prior.fewest, (2 * many + 2) // 3) if tied else prior.fewest
    return [round(groups) for groups in np.linspace(few, many, chains)]


def sample(
    mixture: Mixture,
    ties: Channels | None,
    prior: GroupPrior,
    job: Job,
    chains: int = 4,
    tolerance: float = USUAL_TOLERANCE,
    patience: float = np.inf,
) -> Posterior:
    """`patience` bounds the estimated seconds, at the usual tolerance."""
    effort = (USUAL_TOLERANCE / tolerance) ** 2
    starts = _starting_groups(ties is not None, prior, chains)
    running = Chains(mixture, ties, prior, job, starts, effort)
    running.warm_up()
    running.extend(max(_FEWEST_SWEEPS, ceil(_FIRST_ROUND / running.pace)))
    while True:
        draws, convergence = running.assessed()
        wanted = min(convergence.seconds_wanted(running.seconds, effort), patience * max(effort, 1))
        if wanted <= running.seconds:
            job.progress(_STAGE, 1)
            return running.posterior(draws, convergence)
        # Early estimates are rough, so a run of more than a moment grows by steps between checks.
        most = max(_MOST_GROWTH, 0.3 / running.seconds)
        growth = min(max(1.1 * wanted / running.seconds - 1, 0.1), most)
        running.extend(ceil(growth * running.sweeps), wanted)
