"""The probability of cooperating next: regressions and boosted trees on a person's history.

It holds nothing about any one person. Their own effects are worked out from their games when asked.
"""

from dataclasses import dataclass

import numpy as np

from coterie.encoding.games import Games
from coterie.models.cooperation.history import Rows, effects, history, outline, situation
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.logistic import Linear, logistic
from coterie.numerics.trees import Trees


@dataclass(frozen=True)
class Regression:
    linear: Linear
    intercept: float

    def logits(self, rows: Rows) -> Floats:
        """Of as many of the first columns as it was trained on."""
        return self.linear.logits(rows[:, : len(self.linear.weights)]) + self.intercept


@dataclass(frozen=True)
class Predictor:
    """`anyone` says what a person of whom nothing is known would do in a situation.

    `regression` is the weighted sum of several, to which the `trees` add with the `trees_weight`.
    No probability is nearer to 0 or 1 than `least`.
    """

    anyone: Regression
    regression: Regression
    trees: Trees
    trees_weight: float
    least: float

    def probabilities(self, games: Games, wanted: Integers) -> Floats:
        """P(C) in the wanted games, each from the person's games before it."""
        rows = np.hstack(columns(games, self.anyone, wanted))
        logits = self.regression.logits(rows) + self.trees_weight * self.trees.logits(rows)[:, 1]
        return logistic(logits).clip(self.least, 1 - self.least)


def columns(games: Games, anyone: Regression, wanted: Integers | slice) -> list[Rows]:
    """What a plain regression sees, then each person's effects, and then all else."""
    faced = situation(games)
    personal = effects(games, faced, logistic(anyone.logits(faced)))
    return [np.hstack([faced, outline(games)])[wanted], personal[wanted], history(games, wanted)]
