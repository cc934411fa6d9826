"""Each person's groups over the waves, under a finished fit."""

from dataclasses import dataclass

import numpy as np

from coterie.encoding.panel import Panel
from coterie.mixture.families.markov import Markov, Smoothed, by_wave, forward_backward
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params
from coterie.numerics.arrays import Floats, Integers, Mask, log


def seen_in(panel: Panel, occasions: Mixture) -> Mask:
    """Who gave any evidence at each wave, shape (people, waves)."""
    return panel.present & occasions.observed().reshape(panel.present.shape)


@dataclass(frozen=True)
class History:
    occasions: Mixture
    seen: Mask
    smoothed: Smoothed

    @classmethod
    def of(cls, occasions: Mixture, seen: Mask, params: Params) -> "History":
        evidence = by_wave(occasions.without(SIZES).log_joint(params), seen)
        return cls(occasions, seen, forward_backward(params[SIZES], evidence, np.ones(len(seen))))

    @property
    def memberships(self) -> Floats:
        """Shape (people, waves, groups)."""
        return self.smoothed.memberships[:, 0].transpose(2, 0, 1)

    @property
    def last(self) -> Integers:
        """The last wave at which each person was seen, or the first if there is none."""
        return np.asarray((self.seen * np.arange(self.seen.shape[1])).max(axis=1))

    def latest(self) -> Mixture:
        """Everyone at their last wave, with what the earlier ones say as their prior."""
        people, last = np.arange(len(self.seen)), self.last
        prior = Markov((), log(self.smoothed.predicted[last, 0, :, people]))
        return self.occasions.take(people * self.seen.shape[1] + last).including(prior)
