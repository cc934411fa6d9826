"""What every method of inference returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.mixture.couplings.channels import Channels
from coterie.mixture.params import Estimate, Params, ParamSpecs
from coterie.numerics.arrays import Floats

Method = Literal["sampling", "em", "variational"]
Estimates = Mapping[str, Mapping[str, Estimate]]


@dataclass(frozen=True)
class ChainInfo:
    """The worst of each figure, over all that the sampler watched."""

    chains: int
    sweeps: int
    r_hat: float
    effective_size: float
    error: float


class FitRow(NamedTuple):
    """A row of the fit table. `entropy` is relative: 1 when everyone's group is certain."""

    groups: int
    log_likelihood: float
    parameters: int
    aic: float
    bic: float
    entropy: float
    adjusted_bic: float
    n: float
    smallest: float
    starts: int
    starts_at_best: int
    converged: bool


@dataclass(frozen=True)
class SelectionInfo:
    """How the number of groups was chosen, and each block's variant with it.

    The `criterion` is a field of the rows, or is "score", and then `scores` has one for each.
    `sandwich` says that the intervals come from that estimator, and not from the bootstrap.
    `groups` is the number that was chosen.
    """

    criterion: str
    groups: int
    rows: Sequence[FitRow]
    fewer_fit_better: bool
    structure: Mapping[str, str]
    scores: Sequence[float] = ()
    sandwich: bool = False

    @property
    def best(self) -> FitRow:
        return next(row for row in self.rows if row.groups == self.groups)

    @property
    def lowest(self) -> FitRow:
        """The best, unless it has a group that is nobody's likeliest."""
        scores = self.scores or [getattr(row, self.criterion) for row in self.rows]
        return self.rows[int(np.argmin(scores))]


@dataclass(frozen=True)
class CatalogueInfo:
    """`popularity_weight` is that of popularity in each group's taste, in choices."""

    runs: int
    popularity_weight: float


@dataclass(frozen=True)
class TieGain:
    """By how many nats ties raise the predictive log-likelihood of all else, with its error."""

    gain: float
    error: float

    @classmethod
    def of(cls, gains: Floats, cost: float = 0) -> "TieGain":
        return cls(float(gains.sum() - cost), float(np.sqrt(len(gains)) * gains.std()))

    # Two standard errors, and one nat more so that a gain of nothing is never significant.
    @property
    def helped(self) -> bool:
        return self.gain > 2 * self.error + 1

    @property
    def hurt(self) -> bool:
        return self.gain < -2 * self.error - 1


@dataclass(frozen=True)
class Posterior:
    """Group g is the same group in `memberships`, `estimates`, `draws` and `labels`.

    memberships: (people, groups), rows summing to 1. Groups come in any order, and may be empty.
    params: what each parameter is.
    estimates: a share counts a draw without the group as 0; others are over those that have it.
    draws: equally weighted parameters, for newcomers, predictions and supposed facts. A point
        estimate is one draw. All values are valid, even those of a group whose share is 0.
    group_count, occupied: (most,), the probability of 1, 2, ... groups, and of so many with a
        member.
    labels: (people, samples), everyone's group in joint samples. Without them, people are
        independent given `memberships`.
    draw_of_label: (samples,), the draw that goes with each sample, or -1 if it was not kept.
    aligned: False if the draws are separate runs, of which only the first has these groups.
    personal: what the families infer of each person, with people first.
    approximated: the blocks whose likelihood the method approximated.
    ties: those that were used, if the method chose how to layer them.
    slowest, usual_groups: what mixed worst, and the numbers of groups that the chains preferred.
    traces, parameter_traces: (chains, draws, ...), for ArviZ.
    """

    method: Method
    converged: bool
    memberships: Floats
    params: ParamSpecs
    estimates: Estimates
    draws: Params
    group_count: Floats
    occupied: Floats
    labels: NDArray[np.uint8] | None = None
    draw_of_label: NDArray[np.int32] | None = None
    aligned: bool = True
    personal: Params = field(default_factory=dict)
    approximated: Sequence[str] = ()
    chains: ChainInfo | None = None
    selection: SelectionInfo | None = None
    catalogue: CatalogueInfo | None = None
    tie_gain: TieGain | None = None
    ties: Channels | None = None
    slowest: str = ""
    usual_groups: Sequence[int] = ()
    traces: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    parameter_traces: Params = field(default_factory=dict)
