"""How a density falls with the squared distance from a group's centre: as a normal's, or a t's.

Tables have a row for each group and a column for each person.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, zeta

from coterie.mixture.params import Arrays
from coterie.numerics.arrays import Floats, Integers


class Widths(NamedTuple):
    """The `distinct` numbers of cells that people have, and the place of each person's there."""

    distinct: Integers
    place: Integers

    def spread(self, table: Floats) -> Floats:
        """From a column for each width to one for each person, or one that broadcasts."""
        return table if len(self.distinct) == 1 else table[:, self.place]

    def sums(self, table: Floats) -> Floats:
        """From a column for each person to one for each width."""
        return np.asarray(table @ np.eye(len(self.distinct))[self.place])


@dataclass(frozen=True)
class NormalTails:
    squared: Floats
    widths: Widths

    def log_density(self) -> Floats:
        constant = self.widths.spread(self.widths.distinct[None] * np.log(2 * np.pi))
        return -(self.squared + constant) / 2

    def statistics(self, resp: Floats) -> tuple[Floats, Arrays]:
        return resp, {}


@dataclass
class HeavyTails:
    """`freedom` has a row for each group, with its degrees of freedom."""

    squared: Floats
    widths: Widths
    freedom: Floats
    _half: Floats = field(init=False)
    _log_stretch: Floats = field(init=False)

    def __post_init__(self) -> None:
        self._half = (self.freedom + self.widths.distinct) / 2
        self._log_stretch = np.log(1 + self.squared / self.freedom)

    def log_density(self) -> Floats:
        half, spread = self._half, self.widths.spread
        constant = gammaln(half) - gammaln(self.freedom / 2)
        constant -= self.widths.distinct / 2 * np.log(np.pi * self.freedom)
        return spread(constant) - spread(half) * self._log_stretch

    def statistics(self, resp: Floats) -> tuple[Floats, Arrays]:
        """People's weights, which are lower far out, and a step of Fisher scoring in 1 / freedom.

        The information is that of Lange, Little and Taylor, JASA 84 (1989).
        """
        freedom, width, half = self.freedom, self.widths.distinct, self._half
        weights = resp * self.widths.spread(2 * half) / (freedom + self.squared)
        people = self.widths.sums(resp)
        score = (people * (digamma(half) - digamma(freedom / 2) + 1)).sum(axis=1)
        score -= np.einsum("gp,gp->g", resp, self._log_stretch) + weights.sum(axis=1)
        each = (zeta(2, freedom / 2) - zeta(2, half)) / 4
        each -= width * (half + 2) / (4 * freedom * half * (half + 1))
        information = (people * each * freedom**4).sum(axis=1)
        target = information / freedom[:, 0] - score / 2 * freedom[:, 0] ** 2
        return weights, {"information": information, "target": target}
