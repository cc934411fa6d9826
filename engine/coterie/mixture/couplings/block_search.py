"""Fit the block model together with all other evidence, from a partition or from several starts.

The schedules and the numbers of starts were tuned by hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.core.words import counted
from coterie.mixture.couplings import Coupling
from coterie.mixture.couplings.affinities import log_prior
from coterie.mixture.couplings.block_model import MOST_BLOCKS, BlockModel, HardBlocks
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.checking import checked
from coterie.mixture.couplings.closure import closure_rate
from coterie.mixture.couplings.coupled import CoupledFit, Schedule, fit_coupled
from coterie.mixture.couplings.labels import Relabelling
from coterie.mixture.couplings.partition import Partition
from coterie.mixture.couplings.spectral import softened, spectral_labels
from coterie.mixture.couplings.teams import Leanings
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, TIES
from coterie.numerics.arrays import Floats, Integers
from coterie.settings.groups import Form

_ROUGH = Schedule(cycles=30, sweeps=2, tolerance=2e-4)
_FINE = Schedule(cycles=100, sweeps=2, tolerance=1e-5)
_HARD = Schedule(cycles=100, sweeps=2, tolerance=1e-3)
_GUIDED_SWEEPS = 10
_SMALL = 3_000
# Among more than a few groups, messages hold at most so many numbers. A full table multiplies their
# cost by a sixth of its groups.
_FEW, _MESSAGE_NUMBERS, _TABLE_COST = 12, 40_000_000, 1 / 6
# Among more groups than this, messages cost far more than labels and in no trial did better.
_MANY = 100
# A fit holds about so many tables of people by groups at once.
_TABLES = 10


@dataclass(frozen=True, kw_only=True)
class BlockFit(CoupledFit):
    """Its BIC has `occam`, from integrating over them, in the place of `integrated` parameters."""

    planted: bool
    occam: float
    integrated: int

    def criterion(self, name: str, n: float) -> float:
        usual = super().criterion(name, n)
        return float(usual + (name == "bic") * (2 * self.occam - self.integrated * np.log(n)))


def occam_of_sizes(mixture: Mixture, members: Floats) -> tuple[float, int]:
    """What integrating over free shares takes from the log-likelihood, and how many they are."""
    if (free := mixture.families[SIZES].n_free(len(members))) != len(members) - 1:
        return 0.0, 0
    shares = (members + 1) / (members + 1).sum()
    return float(members @ np.log(shares) - log_prior(members)), free


@dataclass(frozen=True)
class BlockSearch:
    """`n` is the number of people with any evidence. Each person may have one of `teams`."""

    mixture: Mixture
    ties: Channels
    prior: bool
    n: float
    job: Job
    teams: Integers | None = None

    def refined(self, partition: Partition) -> BlockFit:
        # The search has done its work, and more doubt would only blur the first affinities.
        start = softened(partition.labels, self._room_for(partition.groups), doubt=0.01)
        fit = self._finished(partition.planted, start)
        # Messages treat absent ties as a mean field, which dissolves groups of two or three.
        if (
            fit.groups <= _MANY
            and len(np.unique(fit.memberships.argmax(axis=1))) < partition.groups
        ):
            return self._from(partition.planted, _HARD, (start, 0))
        return fit

    def fit(
        self, groups: int, form: Form, known: Sequence[Floats], fewer: BlockFit | None
    ) -> BlockFit:
        """The best of the `known` memberships, spectral and random ones, and `fewer` split."""
        people, rng = len(self.ties.degree), self.job.rng(self._room_for(groups))
        if groups == 1:
            return self._finished(False, np.ones((people, 1)))
        planted = form == "planted" or (form == "auto" and groups > MOST_BLOCKS)
        starts = [(start, 0) for start in known if start.shape[1] == groups]
        starts.append((softened(spectral_labels(self.ties, groups, rng), groups), 0))
        if fewer and fewer.groups == groups - 1:
            guided = _GUIDED_SWEEPS // 2 * (fewer.groups == 1 or form != "full")
            starts.append((_split(fewer.memberships, rng), guided))
        # The few ties between teams give the spectral start little to go on.
        unsure = self.ties.adjacency.nnz < _SMALL or self.teams is not None
        for _ in range(4 if unsure else len(starts) < 2):
            starts.append((rng.dirichlet(np.full(groups, 5.0), people), _GUIDED_SWEEPS))
        work = partial(replace(self, job=Job(self.job.seed))._from, planted, _ROUGH)
        found = self.job.map(work, starts, f"Fitting {counted(groups, 'group')} with ties")
        best = min(found, key=self._bic)
        agreeing = sum(fit.log_likelihood > best.log_likelihood - 1e-3 * people for fit in found)
        if form == "auto" and not planted and groups > 2:
            best = min(best, self._from(True, _ROUGH, (best.memberships, 0)), key=self._bic)
        best = self._finished(best.planted, best.memberships)
        return replace(best, starts=len(starts), starts_at_best=agreeing)

    def among(self, groups: Integers, fit: BlockFit) -> BlockFit:
        """The fit again, with these of its groups alone."""
        kept = fit.memberships[:, groups]
        return self._finished(fit.planted, kept / kept.sum(axis=1, keepdims=True))

    def checked(self, fit: BlockFit) -> BlockFit:
        """With the memberships that chains find too sure mended. Leanings need no such check."""
        if fit.groups == 1 or self.teams is not None:
            return fit
        own = self.mixture.variant(fit.structure).log_joint(fit.parameters)[0].T
        tables = self.ties.by_channel(fit.parameters[TIES])
        moves = Relabelling(self.ties, tables, fit.planted, np.ascontiguousarray(own))
        return replace(fit, memberships=checked(moves, fit.memberships, self.job))

    def closure(self, fit: BlockFit) -> float:
        """The rate that the fit leaves unexplained; 0 for `em`, or once echoes are left out."""
        if not self.prior or self.ties.counted < 1:
            return 0.0
        return closure_rate(self.ties, fit.memberships.argmax(axis=1), fit.planted, self.job.rng(7))

    def _bic(self, fit: BlockFit) -> float:
        return fit.criterion("bic", self.n)

    def _room_for(self, groups: int) -> int:
        require_memory(8.0 * _TABLES * len(self.mixture) * groups, counted(groups, "group"))
        return groups

    def _finished(self, planted: bool, memberships: Floats) -> BlockFit:
        """Messages may circle for ever on short loops. Labels cannot."""
        fit = self._from(planted, _FINE, (memberships, 0))
        return fit if fit.converged else self._from(planted, _HARD, (fit.memberships, 0))

    def _from(self, planted: bool, schedule: Schedule, start: tuple[Floats, int]) -> BlockFit:
        memberships, guided = np.ascontiguousarray(start[0]), start[1]
        groups = memberships.shape[1]
        work = len(self.ties.far_ends) * groups * (1 if planted else max(groups * _TABLE_COST, 1))
        model: BlockModel | HardBlocks
        if schedule is _HARD or groups > _MANY or (work > _MESSAGE_NUMBERS and groups > _FEW):
            model, schedule = HardBlocks(self.ties, memberships, planted), _HARD
        else:
            model = BlockModel(self.ties, memberships, guided, planted)
        couplings: dict[str, Coupling] = {TIES: model}
        if self.teams is not None:
            couplings["teams"] = Leanings(self.teams, groups)
        fit = fit_coupled(self.mixture, couplings, memberships, schedule, prior=self.prior)
        of_sizes, sizes = occam_of_sizes(self.mixture, fit.members)
        occam, integrated = model.tally.occam + of_sizes, model.n_free + sizes
        return BlockFit(**vars(fit), planted=planted, occam=occam, integrated=integrated)


def _split(memberships: Floats, rng: np.random.Generator) -> Floats:
    """Divide the largest group at random."""
    largest = memberships.sum(axis=0).argmax()
    moved = memberships[:, largest] * rng.beta(2, 2, len(memberships))
    wider = np.column_stack([memberships, moved])
    wider[:, largest] -= moved
    return wider
