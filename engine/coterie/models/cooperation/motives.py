"""Three accounts of why people cooperate, each with one trait per person.

In all three, the log-odds of C are `weights · shared + trait × (sharpness + reach) × personal`.
The first shared covariate is the advantage that an objective mind sees, in units of the mean
span of the payoffs, and its weight is the sharpness.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.models.cooperation.games import Games
from coterie.models.cooperation.lots import later_lots, turns
from coterie.models.cooperation.minds import advantage_line
from coterie.models.cooperation.threads import Numbers, Reals, Threads

# A rival's trait must be able to settle a move even where the advantage counts for nothing.
_REACH = 6.0
# With a smaller share of games continuing a match, people are playing strangers.
_FEWEST_REPEATS = 0.1
_FEWEST_SAMPLED = 50


@dataclass(frozen=True)
class Moves:
    """Moves as one motive sees them, sorted by `unit`: the person, or part of one, with a trait.

    `covariates` has shape (moves, shared + 1), with the personal one last. All are negated for a
    defection, so that they give the log-odds of the move that was made.
    """

    motive: str
    covariates: Reals
    unit: Numbers
    units: int

    @property
    def reach(self) -> float:
        return 0.0 if self.motive == "alpha" else _REACH

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0 if self.motive == "alpha" else -1.0), 1.0

    def regrouped(self, unit: Numbers, units: int) -> "Moves":
        """With each move in the given unit; those in unit -1 are left out."""
        kept = np.flatnonzero(unit >= 0)
        kept = kept[np.argsort(unit[kept], kind="stable")]
        return Moves(self.motive, self.covariates[kept], unit[kept], units)

    def sample(self, most: int, lots: Reals) -> "Moves":
        """About `most` moves: those of the units with the lowest lots, long histories thinned."""
        if len(self.unit) <= most:
            return self
        sizes = np.bincount(self.unit, minlength=self.units)
        longest = most / min(int(np.count_nonzero(sizes)), _FEWEST_SAMPLED)
        turn = turns(lots)
        filled = np.cumsum(np.bincount(turn, np.minimum(sizes, longest)))
        units = min(int(np.searchsorted(filled, most)) + 1, len(sizes))
        own = later_lots(lots[self.unit], Threads(self.unit).place)
        kept = (turn[self.unit] < units) & (own * sizes[self.unit] < longest)
        return self.regrouped(np.where(kept, turn[self.unit], -1), units)

    def between(self, first: int, stop: int) -> "Moves":
        """The moves of a range of units, numbered from 0."""
        rows = slice(*np.searchsorted(self.unit, (first, stop)))
        unit = self.unit[rows] - first
        return replace(self, covariates=self.covariates[rows], unit=unit, units=stop - first)


def payoff_span(games: Games) -> float:
    return float(np.ptp(games.payoffs[:, games.priced], axis=0).mean()) or 1.0


def reciprocated(games: Games) -> tuple[str, Numbers]:
    """Whose last move people answer, the present partner's or anyone's, and that move."""

    def explained(last: Numbers) -> float:
        covariates = (last, last == 0)
        return sum(float((games.own * c).sum()) ** 2 / max(np.abs(c).sum(), 1) for c in covariates)

    partner, anyone = games.matches.previous(games.other), games.lives.previous(games.other)
    if (partner != 0).mean() < _FEWEST_REPEATS or explained(anyone) > explained(partner):
        return "anyone", anyone
    return "partner", partner


def motives(games: Games, people: int, last_move: Numbers) -> list[Moves]:
    """The moves whose payoffs are known, under α, a liking for C, and reciprocity."""
    objective, slope = advantage_line(games.counts_before(), games.payoffs / payoff_span(games))
    covariates: dict[str, list[NDArray[Any]]] = {
        "alpha": [objective, slope],
        "liking": [objective, np.ones(len(games))],
        "reciprocity": [objective, last_move == 0, last_move],
    }
    priced = games.priced
    return [
        Moves(
            name, np.column_stack(c)[priced] * games.own[priced, None], games.person[priced], people
        )
        for name, c in covariates.items()
    ]
