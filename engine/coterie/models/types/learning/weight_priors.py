"""What is expected of the stacking weights before any label is seen.

Weights are independent and normal. Each column of logits has a role, which gives the standard
deviation of its weight, and its mean in each regime.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from coterie.numerics.arrays import Floats

REGIMES = ("uninformative", "homophily", "blocks")
"""Sorts of network: ties say nothing; alike people link; ties follow the block model."""


class Role(Enum):
    PRIOR = auto()
    BIAS = auto()
    OWN = auto()
    """A prediction from what is known of the person."""
    SELF_TRAINING = auto()
    NAIVE_BAYES = auto()
    TOPICS = auto()
    BLOCK_MODEL = auto()
    NEIGHBOURS = auto()
    """One of several ways to sum up the neighbours, which overlap."""
    CORRECTION = auto()
    """How far some neighbours, such as those of one channel, depart from the rest."""
    TREES = auto()
    """What the trees change in the sum of all the other terms. Its prior is set by hand."""


FROM_NEIGHBOURS = (Role.BLOCK_MODEL, Role.NEIGHBOURS, Role.CORRECTION)
"""Where ties are uninformative, these have no weight."""

# Stands in for 0, so that every weight has a density.
_NEGLIGIBLE_SD = 0.01
# Set by hand, on simulated networks and on 200 labels of Twitch and of actors.
_FAINT, FAINT_SHARE = 0.4, 0.25


@dataclass(frozen=True)
class WeightPriors:
    """`shares`, and each role's `means`, follow `REGIMES`."""

    shares: Sequence[float]
    means: Mapping[Role, Sequence[float]]
    sds: Mapping[Role, float]

    def moments(self, roles: Sequence[Role], regime: int) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each weight."""
        free = [regime > 0 or role not in FROM_NEIGHBOURS for role in roles]
        sds = np.where(free, [self.sds[role] for role in roles], _NEGLIGIBLE_SD)
        return np.array([self.means[role][regime] for role in roles]), sds

    def faint_moments(self, roles: Sequence[Role], regime: int) -> tuple[Floats, Floats]:
        """The same where labels are mostly chance, and every term has fitted some of the noise."""
        scale = np.where([role in (Role.PRIOR, Role.BIAS) for role in roles], 1, _FAINT)
        mean, sd = self.moments(roles, regime)
        return scale * mean, scale * sd


# As printed by `python -m benchmarks.weight_priors`, which fits them by empirical Bayes.
FITTED = WeightPriors(
    shares=(0.07, 0.6, 0.32),
    means={
        Role.PRIOR: (1.0, 1.0, 1.0),
        Role.BIAS: (0.0, 0.0, 0.0),
        Role.OWN: (0.87, 0.46, 0.05),
        Role.SELF_TRAINING: (0.0, 0.5, 0.48),
        Role.NAIVE_BAYES: (0.43, 0.19, 0.3),
        Role.TOPICS: (0.2, 0.08, -0.03),
        Role.BLOCK_MODEL: (0.0, 0.06, 0.83),
        Role.NEIGHBOURS: (0.0, 0.12, 0.05),
        Role.CORRECTION: (0.0, 0.0, 0.0),
        Role.TREES: (0.8, 0.8, 0.8),
    },
    sds={
        Role.PRIOR: 0.09,
        Role.BIAS: 0.07,
        Role.OWN: 0.28,
        Role.SELF_TRAINING: 0.27,
        Role.NAIVE_BAYES: 0.31,
        Role.TOPICS: 0.16,
        Role.BLOCK_MODEL: 0.11,
        Role.NEIGHBOURS: 0.17,
        Role.CORRECTION: 0.15,
        Role.TREES: 0.3,
    },
)

# Set by hand. In foreseeing who will be found out, neighbours must earn their say.
OF_A_HAZARD = WeightPriors(
    shares=(0.5, 0.25, 0.25),
    means=dict.fromkeys(Role, (0.0,) * 3)
    | {Role.PRIOR: (1.0,) * 3, Role.OWN: (0.6,) * 3, Role.TREES: FITTED.means[Role.TREES]},
    sds={
        **FITTED.sds,
        Role.BIAS: 0.5,
        Role.SELF_TRAINING: 0.2,
        Role.NEIGHBOURS: 0.1,
        Role.CORRECTION: 0.05,
    },
)
