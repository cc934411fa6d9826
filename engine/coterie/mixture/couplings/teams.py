"""Tight teams, whose ties say that people are in one team, and not that they are in one group.

Each team leans to a group, drawn by the groups' shares. A member follows the team or, with the
probability `straying`, draws a group alone. A team thus pools its members' evidence, and echoes
none of it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats, Integers, softmax, softmax_and_logsumexp

# Set by hand. In a looser community, it is in doubt who belongs to it.
_TIGHT = 0.25
# A Beta prior, set by hand, as so many who stray among so many people. It decides where the data
# cannot, as when a team's members have little other evidence.
_PRIOR_STRAYS, _PRIOR_PEOPLE = 1, 8


def tight_teams(ties: Channels, communities: Integers) -> Integers:
    """Those in which a good share of the pairs are tied. Everyone else is a team of one."""
    linked, count = ties.degree > 0, int(communities.max()) + 1
    sizes = np.bincount(communities[linked], minlength=count)
    tight = Tally.of(ties.collapsed, communities, True).pairs[0] >= _TIGHT * sizes * (sizes - 1)
    alone = count + np.arange(len(communities))
    return np.unique(np.where(linked & tight[communities], communities, alone), False, True)[1]


def between_teams(ties: Channels, teams: Integers) -> Channels:
    """A team counts as one tie for each member."""
    pairs, sizes = ties.collapsed.adjacency, np.bincount(teams)
    apart = np.repeat(teams, np.diff(pairs.indptr)) != teams[pairs.indices]
    left = ties.only(csr_array((apart, pairs.indices, pairs.indptr), pairs.shape))
    counted = left.counted + sizes[sizes > 1].sum() / ties.ends.sum()
    return replace(left, counted=min(counted, 1.0), teams=int((sizes > 1).sum()))


class Leanings:
    """A `Coupling` of each team's members. They form a tree, so its messages are exact."""

    settled = True

    def __init__(self, teams: Integers, groups: int) -> None:
        self._teams = teams
        self._members = csr_array((np.ones(len(teams)), (teams, np.arange(len(teams)))))
        self.log_field, self.correction = np.zeros((len(teams), groups)), 0.0
        self.n_free, self.straying = int(groups > 1), _PRIOR_STRAYS / _PRIOR_PEOPLE

    @property
    def params(self) -> Mapping[str, Param]:
        return {}

    def step(self, log_outside: Floats) -> None:
        beliefs, straying = softmax(log_outside), self.straying
        shares = beliefs.mean(axis=0) + 1e-12
        to_team = np.log(straying + (1 - straying) * beliefs / shares)
        leanings = np.log(shares) + self._members @ to_team
        from_team = straying + (1 - straying) * softmax(leanings[self._teams] - to_team) / shares
        totals = np.einsum("pg,pg->p", beliefs, from_team)
        self.log_field = np.log(from_team)
        self.correction = float(softmax_and_logsumexp(leanings)[1].sum() - np.log(totals).sum())
        strays = float((straying / totals).sum())
        self.straying = (strays + _PRIOR_STRAYS) / (len(totals) + _PRIOR_PEOPLE)

    def parameters(self) -> Arrays:
        return {}

    def standard_errors(self) -> Arrays:
        return {}
