"""Three logit models of why people cooperate, each with one latent trait per person.

In all three, the log-odds of C are `weights · shared + trait × (sharpness + offset) × personal`.
The first shared covariate is the advantage that an objective mind sees, in units of the mean
span of the payoffs, and its weight is the sharpness.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.encoding.games import Games
from coterie.encoding.sequences import Sequences
from coterie.models.cooperation.answers import Towards
from coterie.models.cooperation.hashing import ranks, spread_evenly
from coterie.models.cooperation.minds import advantage_line
from coterie.numerics.arrays import Floats, Integers

# These three were set by hand. A rival's trait must be able to settle a move even where the
# advantage counts for nothing, and log-odds of 6 are a probability of 0.998.
_OFFSET = 6.0
# With a smaller share of games continuing a match, people are playing strangers.
_FEWEST_REPEATS = 0.1
# A sample keeps this many people, if there are so many, by thinning long histories.
_FEWEST_SAMPLED = 50


@dataclass(frozen=True)
class Moves:
    """Moves as one motive sees them, sorted by `unit`: the person, or part of one, with a trait.

    `covariates` has shape (moves, shared + 1), with the personal one last. All are negated for a
    defection, so that they give the log-odds of the move that was made.
    """

    motive: str
    covariates: Floats
    unit: Integers
    units: int

    @property
    def shared(self) -> int:
        return int(self.covariates.shape[1]) - 1

    @property
    def offset(self) -> float:
        return 0.0 if self.motive == "alpha" else _OFFSET

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0 if self.motive == "alpha" else -1.0), 1.0

    def regrouped(self, unit: Integers, units: int) -> "Moves":
        """With each move in the given unit; those in unit -1 are left out."""
        kept = np.flatnonzero(unit >= 0)
        kept = kept[np.argsort(unit[kept], kind="stable")]
        return Moves(self.motive, self.covariates[kept], unit[kept], units)

    def sample(self, most: int, uniforms: Floats) -> "Moves":
        """About `most` moves: those of the units with the lowest draws, long histories thinned."""
        if len(self.unit) <= most:
            return self
        sizes = np.bincount(self.unit, minlength=self.units)
        longest = most / min(int(np.count_nonzero(sizes)), _FEWEST_SAMPLED)
        rank = ranks(uniforms)
        filled = np.cumsum(np.bincount(rank, np.minimum(sizes, longest)))
        units = min(int(np.searchsorted(filled, most)) + 1, len(sizes))
        own = spread_evenly(uniforms[self.unit], Sequences(self.unit).position)
        kept = (rank[self.unit] < units) & (own * sizes[self.unit] < longest)
        return self.regrouped(np.where(kept, rank[self.unit], -1), units)

    def between(self, first: int, stop: int) -> "Moves":
        """The moves of a range of units, numbered from 0."""
        rows = slice(*np.searchsorted(self.unit, (first, stop)))
        unit = self.unit[rows] - first
        return replace(self, covariates=self.covariates[rows], unit=unit, units=stop - first)


def payoff_span(games: Games) -> float:
    return float(np.ptp(games.payoffs[:, games.has_payoffs], axis=0).mean()) or 1.0


def reciprocated(games: Games) -> Towards:
    """Whose last move accounts for more of the variance of people's own."""

    def explained(last: Integers) -> float:
        covariates = (last, last == 0)
        return sum(float((games.own * c).sum()) ** 2 / max(np.abs(c).sum(), 1) for c in covariates)

    partner, anyone = _last_move(games, "partner"), _last_move(games, "anyone")
    if (partner != 0).mean() < _FEWEST_REPEATS or explained(anyone) > explained(partner):
        return "anyone"
    return "partner"


def _last_move(games: Games, towards: Towards) -> Integers:
    return (games.by_match if towards == "partner" else games.by_person).previous(games.other)


def motives(games: Games, people: int, towards: Towards, span: float) -> list[Moves]:
    """The moves whose payoffs are known, under α, a liking for C, and reciprocity."""
    objective, slope = advantage_line(games.counts_before(), games.payoffs / span)
    last_move = _last_move(games, towards)
    covariates: dict[str, list[NDArray[Any]]] = {
        "alpha": [objective, slope],
        "liking": [objective, np.ones(len(games))],
        "reciprocity": [objective, last_move == 0, last_move],
    }
    priced = games.has_payoffs
    return [
        Moves(
            name, np.column_stack(c)[priced] * games.own[priced, None], games.person[priced], people
        )
        for name, c in covariates.items()
    ]
