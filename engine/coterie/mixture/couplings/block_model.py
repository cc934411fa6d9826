"""What ties say of each person's group: belief propagation in a degree-corrected block model.

In each channel, the ties from i to j are Poisson with the mean
degree(i) × degree(j) × affinity[group(i), group(j)] / total degree, and a tie of strength w counts
as w ties. See Decelle, Krzakala, Moore and Zdeborová, Physical Review E 84 (2011).
"""

from collections.abc import Mapping

import numpy as np

from coterie.core.limits import require_memory
from coterie.mixture.couplings import PRIOR_TIES
from coterie.mixture.couplings.block_model_kernel import sweep
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.params import TIES, Arrays, Param
from coterie.numerics.arrays import Floats

# Chosen by hand, since a sweep costs the square of the groups. Beyond this many, each channel has
# one affinity within groups and one between them: the planted partition model.
MOST_BLOCKS = 24


class BlockModel:
    """A `Coupling`. Ties that say nothing add 0 to the log-likelihood.

    For the first `guided` sweeps the affinities are held where they are, which is at first where
    groups keep to themselves. Known labels, or any other fixed field, go in `step`'s argument.
    """

    def __init__(self, ties: Channels, memberships: Floats, guided: int = 0) -> None:
        groups = memberships.shape[1]
        require_memory(4.0 * len(ties.far_ends) * groups, f"Ties among {groups} groups")
        self.ties, self.guided = ties, guided
        self.blocks = groups <= MOST_BLOCKS
        self.memberships = memberships.copy()
        self.shares = self._shares()
        self.messages = memberships.astype(np.float32).take(ties.far_ends, axis=0)
        self.log_field, self.correction = np.zeros_like(memberships), 0.0
        self.pairs = np.array([memberships.T @ (c.matrix @ memberships) for c in ties.channels])
        # Three quarters of the ties stay within groups: by trial, enough to break symmetry.
        assortative = np.tile(0.25 + 0.75 * groups * np.eye(groups), (len(self.pairs), 1, 1))
        self.affinity = assortative if guided else self._m_step()

    @property
    def params(self) -> Mapping[str, Param]:
        return self.ties.params[TIES]

    @property
    def n_free(self) -> int:
        """Degrees fix each row and column sum of a table."""
        groups = self.memberships.shape[1]
        free = {"both": groups * (groups - 1) // 2, "out": (groups - 1) ** 2}
        kinds = [channel.direction for channel in self.ties.channels if channel.direction != "in"]
        return sum(free[direction] for direction in kinds) if self.blocks else len(kinds)

    @property
    def settled(self) -> bool:
        return self.guided <= -2

    def step(self, log_outside: Floats) -> None:
        ties = self.ties
        self.pairs[:] = 0
        twice_counted = sweep(
            ties.starts,
            ties.reverse,
            ties.strengths,
            ties.mirror,
            ties.degrees,
            ties.ends,
            ties.most_ties,
            log_outside,
            np.concatenate([self.affinity, self.affinity[:1]]),
            self.blocks,
            self._pull(),
            self.messages,
            self.memberships,
            self.log_field,
            self.pairs,
        )
        self.shares = self._shares()
        absent = ties.ends @ ((self.shares * self._pull()).sum(axis=1) - 1)
        self.correction = float(absent - twice_counted) / 2
        self.guided -= 1
        if self.guided <= 0:
            self.affinity = self._m_step()

    def parameters(self) -> Arrays:
        return self._by_kind(self.affinity[:, None])

    def standard_errors(self) -> Arrays:
        """Those of a Poisson count, as if everyone's group were known."""
        return self._by_kind(self.affinity / np.sqrt(self.pairs / self._repeats() + PRIOR_TIES))

    def _by_kind(self, tables: Floats) -> Arrays:
        pairs = zip(self.ties.channels, tables, strict=True)
        return {channel.kind: table for channel, table in pairs if channel.direction != "in"}

    def _shares(self) -> Floats:
        """(channels, groups): each group's share of the channel's degrees."""
        return np.asarray(self.ties.degrees @ self.memberships / self.ties.ends[:, None])

    def _pull(self) -> Floats:
        """(channels, groups): the ties that a member expects for each unit of their degree."""
        return np.asarray(np.einsum("cgh,ch->cg", self.affinity, self.shares[self.ties.mirror]))

    def _repeats(self) -> Floats:
        """How often `pairs` holds each tie: twice if it is undirected and within a group."""
        undirected = self.ties.mirror == np.arange(len(self.pairs))
        return np.asarray(1 + undirected[:, None, None] * np.eye(self.memberships.shape[1]))

    def _m_step(self) -> Floats:
        mirror, shares = self.ties.mirror, self.shares
        ends = self.ties.ends[:, None, None]
        expected = ends * shares[:, :, None] * shares[mirror, None]
        pairs = (self.pairs + self.pairs[mirror].transpose(0, 2, 1)) / 2
        if self.blocks:
            prior = PRIOR_TIES * self._repeats()
            return np.asarray((pairs + prior) / (expected + prior))
        inside, by_chance = (np.einsum("cgg->c", one)[:, None, None] for one in (pairs, expected))
        alike = (inside + PRIOR_TIES) / (by_chance + PRIOR_TIES)
        unlike = (ends - inside + PRIOR_TIES) / (ends - by_chance + PRIOR_TIES)
        return np.asarray(np.where(np.eye(shares.shape[1]), alike, unlike))
