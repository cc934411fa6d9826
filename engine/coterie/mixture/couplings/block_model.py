"""What ties say of each person's group, in a degree-corrected block model.

In each channel, the ties from i to j are Poisson with the mean
degree(i) × degree(j) × affinity[group(i), group(j)] / total degree, and nobody is tied to
themselves. Belief propagation follows Decelle, Krzakala, Moore and Zdeborová (2011).
"""

from collections.abc import Mapping

import numpy as np

from coterie.core.limits import require_memory
from coterie.mixture.couplings.affinities import Tally, log_likelihood_of_chance
from coterie.mixture.couplings.block_model_kernel import sweep
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.labels import Relabelling
from coterie.mixture.params import TIES, Arrays, Param
from coterie.numerics.arrays import Floats

# Chosen by hand, since a sweep under a full table costs the square of the groups.
MOST_BLOCKS = 24


class _Blocks:
    """What both couplings share. Ties that say nothing add 0 to the log-likelihood."""

    ties: Channels
    tally: Tally
    affinity: Floats

    @property
    def params(self) -> Mapping[str, Param]:
        return self.ties.params[TIES]

    @property
    def n_free(self) -> int:
        return self.tally.n_free

    def parameters(self) -> Arrays:
        return self._by_kind(self.affinity[:, None])

    def standard_errors(self) -> Arrays:
        return self._by_kind(self.tally.standard_errors())

    def _by_kind(self, tables: Floats) -> Arrays:
        return {self.ties.channels[first].kind: tables[first] for first in self.ties.firsts}


class BlockModel(_Blocks):
    """A `Coupling` by belief propagation. Unless told, it is `planted` past `MOST_BLOCKS` groups.

    For the first `guided` sweeps the affinities are held where they are, which is at first where
    groups keep to themselves. Known labels, or any other fixed field, go in `step`'s argument.
    """

    def __init__(
        self, ties: Channels, memberships: Floats, guided: int = 0, planted: bool | None = None
    ) -> None:
        groups = memberships.shape[1]
        require_memory(4.0 * len(ties.far_ends) * groups, f"Ties among {groups} groups")
        self.ties, self.guided = ties, guided
        self.planted = groups > 1 and (groups > MOST_BLOCKS if planted is None else planted)
        self.memberships = memberships.copy()
        self.messages = memberships.astype(np.float32).take(ties.far_ends, axis=0)
        self.log_field, self.correction = np.zeros_like(memberships), 0.0
        self.pairs = np.array([memberships.T @ (c.matrix @ memberships) for c in ties.channels])
        self.tally = Tally.expected(ties, self.memberships, self.pairs, self.planted)
        # Three quarters of the ties stay within groups: by trial, enough to break symmetry.
        assortative = np.tile(0.25 + 0.75 * groups * np.eye(groups), (len(self.pairs), 1, 1))
        self.affinity = assortative if guided else self.tally.affinities()

    @property
    def settled(self) -> bool:
        return self.guided <= -2

    def step(self, log_outside: Floats) -> None:
        ties = self.ties
        self.pairs = np.zeros_like(self.pairs)
        twice_counted = sweep(
            ties.starts,
            ties.reverse,
            ties.mirror,
            ties.degrees,
            ties.ends,
            ties.most_ties,
            log_outside,
            self.affinity,
            not self.planted,
            self._pull(),
            self.messages,
            self.memberships,
            self.log_field,
            self.pairs,
        )
        self.tally = Tally.expected(ties, self.memberships, self.pairs, self.planted)
        cells = self.tally.cells
        held = self.affinity
        if self.planted:
            held = np.c_[np.einsum("cgg->cg", held), held[:, 0, 1]]
        absent = (cells.weight * cells.by_chance * (held - 1)).sum()
        self.correction = float(absent - twice_counted / 2) - log_likelihood_of_chance(ties)
        self.guided -= 1
        if self.guided <= 0:
            self.affinity = self.tally.affinities()

    def _pull(self) -> Floats:
        """(channels, groups): the ties that a member expects for each unit of their degree."""
        shares = self.tally.shares[self.ties.mirror]
        return np.asarray(np.einsum("cgh,ch->cg", self.affinity, shares))


class HardBlocks(_Blocks):
    """A `Coupling` that takes everyone else to be in their likeliest group. It always settles."""

    settled = True

    def __init__(self, ties: Channels, memberships: Floats, planted: bool) -> None:
        self.ties, self.labels = ties, memberships.argmax(axis=1)
        self.log_field, self.correction = np.zeros_like(memberships), 0.0
        self._count(planted)

    def step(self, log_outside: Floats) -> None:
        moves = Relabelling(self.ties, self.affinity, self.tally.planted, log_outside)
        moves.sweep(self.labels, record=self.log_field)
        self._count(self.tally.planted)
        counted = np.take_along_axis(self.log_field, self.labels[:, None], 1).sum()
        gain = self.tally.cells.log_likelihood - log_likelihood_of_chance(self.ties)
        self.correction = gain - float(counted)

    def _count(self, planted: bool) -> None:
        self.tally = Tally.of(self.ties, self.labels, planted, self.log_field.shape[1])
        self.affinity = self.tally.affinities()
