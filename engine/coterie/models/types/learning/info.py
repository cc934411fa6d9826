"""What a run learned, and what the user should hear of it, as data."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.core.findings import Notice
from coterie.numerics.metrics import Reliability


@dataclass(frozen=True)
class TieFinding:
    """The pair of types that a kind of tie says most about: they meet `factor` times by chance.

    Chance allows for how many ties each type has. People of the type `holder` have `holder_factor`
    times as many as the average person.
    """

    kind: str
    directed: bool
    source: str
    target: str
    factor: float
    holder: str | None = None
    holder_factor: float = 1.0


@dataclass(frozen=True)
class TreeFinding:
    """An input for which the trees typically multiply or divide odds by `factor`."""

    name: str
    detail: str | None
    factor: float


@dataclass(frozen=True)
class FeatureFinding:
    """The feature that does most for any type: it makes `type` likelier by `factor`."""

    name: str
    value: str | None
    type: str
    factor: float


@dataclass(frozen=True)
class Outlook:
    """Probabilities look ahead by `horizon` from `now`. If `dated`, both are in seconds."""

    horizon: float
    now: float
    snapshots: int
    dated: bool


@dataclass(frozen=True)
class LearningInfo:
    """How learning went.

    gain: the log-loss saved on a hidden label, against the prior alone.
    ties_help: the probability that ties say anything about types.
    exponents: for each of `kinds`, the power of a tie's weight that counts.
    calibration: on hidden labels; None with a background type, whose examples are uncertain.
    baseline_loss: the log-loss of a hidden label under the prior alone.
    stored_summary: release 0.1.0 kept sentences in place of `baseline_loss` and the findings.
    trees: how many boosted trees are kept; none if they did not help.
    outlook: set if the run learned from earlier snapshots who was found out next.
    """

    labels: int
    gain: float
    shares: Sequence[float]
    ties_help: float
    kinds: Sequence[str]
    exponents: Sequence[float]
    features_left: Sequence[tuple[str, str]]
    calibration: Reliability | None
    baseline_loss: float | None
    tie_findings: Sequence[TieFinding]
    feature_finding: FeatureFinding | None
    stored_summary: Sequence[str] = ()
    trees: int = 0
    outlook: Outlook | None = None
    tree_findings: Sequence[TreeFinding] = ()


@dataclass(frozen=True)
class TooFewLabels(Notice):
    """Nothing was learned. `only_type` is set if the examples are all of one type."""

    labels: int
    kinds: Sequence[str]
    only_type: str | None


@dataclass(frozen=True)
class FewLabels(Notice):
    labels: int


@dataclass(frozen=True)
class RareTypes(Notice):
    names: Sequence[str]


@dataclass(frozen=True)
class NoGain(Notice):
    """Hidden labels were predicted little better than by the prior."""


@dataclass(frozen=True)
class OnlyShares(Notice):
    """There was nothing to learn from but the labels themselves."""


@dataclass(frozen=True)
class NoTrees(Notice):
    """The trees' library could not be loaded, for this `reason`."""

    reason: str


@dataclass(frozen=True)
class NoForecast(Notice):
    """A horizon is set, but the times of the labels do not allow looking ahead."""


@dataclass(frozen=True)
class PriorUnused(Notice):
    """How often people were found out in the past takes the place of the declared prior."""


@dataclass(frozen=True)
class KindsTooRecent(Notice):
    """No snapshot has these kinds of tie."""

    kinds: Sequence[str]


@dataclass(frozen=True)
class Reused(Notice):
    """An earlier run's model was applied."""


@dataclass(frozen=True)
class NewKindsUnused(Notice):
    """The reused model has never seen these kinds of tie."""

    kinds: Sequence[str]
