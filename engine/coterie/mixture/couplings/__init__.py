"""Couplings: evidence that joins people, so that none can be scored alone."""

from collections.abc import Mapping
from typing import Protocol

from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats

PRIOR_TIES = 1.0
"""An affinity is Gamma(1, 1), a choice made by hand: one tie seen where one was expected."""


class Coupling(Protocol):
    """The messages of one fit, which are made from its first memberships and updated in place.

    log_field: (people, groups), what it says of each person, given all that is known of the rest.
    correction: the Bethe term, which takes out of the log-likelihood what the fields count twice.
    settled: False while it is still being led to a start, so that EM does not stop yet.
    """

    @property
    def params(self) -> Mapping[str, Param]: ...

    @property
    def n_free(self) -> int: ...

    @property
    def log_field(self) -> Floats: ...

    @property
    def correction(self) -> float: ...

    @property
    def settled(self) -> bool: ...

    def step(self, log_outside: Floats) -> None:
        """One sweep of messages and its own M step, given all other evidence: (people, groups)."""

    def parameters(self) -> Arrays:
        """As one draw."""

    def standard_errors(self) -> Arrays:
        """For the parameters that have any, without the axis of draws."""
