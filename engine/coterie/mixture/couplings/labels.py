"""The block model with one label for each person, which needs no message on each tie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.labels_kernel import relabel
from coterie.numerics.arrays import Floats, Integers

Teams = tuple[Integers, Integers]
"""Where each team begins among the members, and the members."""


@dataclass(frozen=True)
class Relabelling:
    """Sweeps under fixed affinities, (channels, groups, groups). They change `labels` in place.

    `log_outside` is all other evidence, with a row for each person or one for everyone.
    """

    ties: Channels
    affinities: Floats
    planted: bool
    log_outside: Floats

    @cached_property
    def _logs(self) -> Floats:
        return np.log(self.affinities)

    def sweep(
        self,
        labels: Integers,
        rng: np.random.Generator | None = None,
        teams: Teams | None = None,
        record: Floats | None = None,
    ) -> None:
        """Draw each label or, without `rng`, take the best. See `relabel` for `record`."""
        ties, groups = self.ties, self.affinities.shape[1]
        team_starts, members = teams or (np.arange(len(labels) + 1), np.arange(len(labels)))
        degrees = np.array([np.bincount(labels, degree, groups) for degree in ties.degrees])
        shares = (degrees / ties.ends[:, None])[ties.mirror]
        relabel(
            ties.starts,
            ties.far_ends,
            ties.mirror,
            ties.degrees,
            ties.ends,
            self.affinities,
            self._logs,
            self.planted and groups > 1,
            self.log_outside,
            team_starts,
            members,
            rng.random(len(team_starts) - 1) if rng else np.empty(0),
            np.einsum("cgh,ch->cg", self.affinities, shares),
            labels,
            np.empty((0, 0)) if record is None else record,
        )
