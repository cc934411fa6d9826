"""A block model's affinities and its evidence, from the ties counted between groups.

An affinity says how many times likelier a tie is than by chance. A *full table* has one for each
pair of groups. A *planted partition* has one within each group, and one for all ties between
groups. Evidence is the log of a marginal likelihood over that of a network without groups.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from coterie.mixture.couplings import PRIOR_TIES
from coterie.mixture.couplings.channels import Channels
from coterie.numerics.arrays import Floats, Integers


@dataclass(frozen=True)
class Cells:
    """Poisson counts, each with an exponential prior on its affinity; by channel, then by cell.

    A cell counts for its `weight`, which is a half if it also stands elsewhere, from its other end.
    """

    seen: Floats
    by_chance: Floats
    prior_rate: Floats | float
    weight: Floats | float

    @cached_property
    def affinity(self) -> Floats:
        return (self.seen + 1) / (self.by_chance + self.prior_rate)

    @cached_property
    def log_likelihood(self) -> float:
        each = self.seen * np.log(self.affinity) - (self.affinity - 1) * self.by_chance
        return float((self.weight * each).sum())

    @property
    def evidence(self) -> Floats:
        """Of each cell, with its affinity integrated out."""
        exposure = (self.seen + 1) * np.log(self.by_chance + self.prior_rate)
        each = gammaln(self.seen + 1) - exposure + np.log(self.prior_rate) + self.by_chance
        return np.asarray(self.weight * each)


@dataclass(frozen=True)
class Tally:
    """The ends of ties between groups, whether counted or expected.

    pairs: (channels, groups, groups), or for a planted partition only (channels, groups), within.
    loops: in the same shape, the ends that chance would put in loops, which are never ties.
    shares: (channels, groups), each group's share of the channel's degrees.
    """

    ties: Channels
    pairs: Floats
    loops: Floats
    shares: Floats
    members: Floats

    @classmethod
    def of(cls, ties: Channels, labels: Integers, planted: bool, groups: int = 0) -> "Tally":
        groups = groups or int(labels.max()) + 1
        pairs = []
        for channel in ties.channels:
            near = np.repeat(labels, np.diff(channel.matrix.indptr))
            far = labels[channel.matrix.indices]
            if planted:
                pairs.append(np.bincount(near[near == far], minlength=groups))
            else:
                cells = np.bincount(near * groups + far, minlength=groups**2)
                pairs.append(cells.reshape(groups, groups))
        shares, loops = (
            np.array([np.bincount(labels, row, groups) for row in own], np.float64)
            for own in (ties.degrees / ties.ends[:, None], ties.loops)
        )
        loops = loops if planted else loops[..., None] * np.eye(groups)
        members = np.bincount(labels, minlength=groups).astype(np.float64)
        return cls(ties, np.array(pairs, np.float64), loops, shares, members)

    @classmethod
    def expected(cls, ties: Channels, memberships: Floats, pairs: Floats, planted: bool) -> "Tally":
        """`pairs` is a full table, of which a planted partition needs only the diagonal."""
        if planted:
            pairs, loops = np.einsum("cgg->cg", pairs), ties.loops @ memberships**2
        else:
            loops = np.array([(memberships.T * own) @ memberships for own in ties.loops])
        shares = ties.degrees @ memberships / ties.ends[:, None]
        return cls(ties, pairs, loops, shares, np.ones(len(memberships)) @ memberships)

    @property
    def planted(self) -> bool:
        return self.pairs.ndim == 2

    @cached_property
    def cells(self) -> Cells:
        """Of a planted partition, each group's own cell and then the one between groups."""
        ties, shares, groups = self.ties, self.shares, len(self.members)
        ends, far_shares = ties.ends[:, None], shares[ties.mirror]
        # An undirected tie has both its ends in a cell that is its own mirror image.
        repeats = np.where(ties.undirected, 2.0, 1.0)[:, None]
        if not self.planted:
            pairs = (self.pairs + self.pairs[ties.mirror].transpose(0, 2, 1)) / 2
            by_chance = ((ends * shares)[:, :, None] * far_shares[:, None] - self.loops).clip(0)
            repeats = np.where(np.eye(groups), repeats[:, None], 1)
            return Cells(pairs / repeats, by_chance / repeats, PRIOR_TIES, repeats / 2)
        seen, by_chance = (
            np.c_[within, total - within.sum(axis=1)].clip(0) / repeats
            for within, total in (
                ((self.pairs + self.pairs[ties.mirror]) / 2, ties.ends),
                (ends * shares * far_shares - self.loops, ties.ends - ties.loops.sum(axis=1)),
            )
        )
        # A group with a tenth of the people would have an affinity of 10 if it kept all its ties.
        rates = np.r_[np.maximum(self.members, 1) / self.members.sum(), PRIOR_TIES]
        return Cells(seen, by_chance, rates, repeats / 2)

    def affinities(self) -> Floats:
        """(channels, groups, groups)."""
        return self._as_tables(self.cells.affinity)

    def standard_errors(self) -> Floats:
        """Those of a Poisson count, as if everyone's group were known."""
        return self._as_tables(self.cells.affinity / np.sqrt(self.cells.seen + 1))

    @property
    def n_free(self) -> int:
        """Degrees fix each row and column sum of a table."""
        groups, undirected = len(self.members), self.ties.undirected
        both, directed = int(undirected.sum()), int((~undirected).sum()) // 2
        table = both * groups * (groups - 1) // 2 + directed * (groups - 1) ** 2
        return min(table, groups * (both + directed)) if self.planted else table

    @property
    def evidence(self) -> float:
        """Of the ties and the partition together: minus their description length, in nats."""
        if len(self.members) == 1:
            return 0.0
        baseline = log_likelihood_of_chance(self.ties)
        return self.cells.log_likelihood - baseline - self.occam + log_prior(self.members)

    @property
    def occam(self) -> float:
        """What integrating over the affinities takes from the log-likelihood at their estimate."""
        if len(self.members) == 1:
            return 0.0
        cells = self.cells
        # The cells that degrees fix cost nothing.
        free = self.n_free / np.broadcast_to(cells.weight, cells.seen.shape).sum()
        return float(free * (cells.log_likelihood - cells.evidence.sum()))

    def _as_tables(self, values: Floats) -> Floats:
        if not self.planted:
            return values
        return np.where(np.eye(len(self.members)), values[:, :-1, None], values[:, -1:, None])


def log_likelihood_of_chance(ties: Channels) -> float:
    """Of one group, whose affinity is a little above 1 to make up for the loops."""
    possible = ties.ends - ties.loops.sum(axis=1)
    repeats = np.where(ties.undirected, 2.0, 1.0)
    return Cells(ties.ends / repeats, possible / repeats, PRIOR_TIES, repeats / 2).log_likelihood


def log_prior(members: Floats) -> float:
    """Of a partition, under any naming of its groups, with Dirichlet(1, ..., 1) shares."""
    groups, people = len(members), members.sum()
    named = gammaln(groups) - gammaln(people + groups) + gammaln(members + 1).sum()
    return float(named + gammaln(groups + 1))
