"""What the user should hear about a run. No notice names a group, since groups can be renamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coterie.core.findings import Notice
from coterie.mixture.families.dummies import Dummies
from coterie.mixture.params import TIES, GroupPrior
from coterie.mixture.posterior import ChainInfo, Posterior
from coterie.models.groups.outcome import Outcome
from coterie.settings.groups import GroupsSettings

# All set by hand. A run has reached its limit if the most groups allowed have this probability.
_AT_THE_TOP = 0.2
# Among up to so many starts, or people, a lone best start or a full house is no surprise.
_HANDFUL = 8


@dataclass(frozen=True)
class NotSampled(Notice):
    """The chains did not soon converge, so `auto` gave the best fit."""


@dataclass(frozen=True)
class ChainsDisagree(Notice):
    """`usual_groups` are the chains' commonest numbers of groups."""

    chains: ChainInfo
    max_r_hat: float
    min_effective_size: float
    slowest: str
    usual_groups: Sequence[int]


@dataclass(frozen=True)
class StillMoving(Notice):
    """EM was stopped before it converged."""


@dataclass(frozen=True)
class LoneBestStart(Notice):
    starts: int
    groups: int


@dataclass(frozen=True)
class ReachedLimit(Notice):
    most: int
    set_by_user: bool


@dataclass(frozen=True)
class EmptyGroups(Notice):
    count: int


@dataclass(frozen=True)
class DuplicateGroups(Notice):
    pairs: int


@dataclass(frozen=True)
class TooManyGroups(Notice):
    fewest: int


@dataclass(frozen=True)
class OneQuestion(Notice):
    """These columns were read as the dummies of one question."""

    columns: Sequence[str]


@dataclass(frozen=True)
class TiesLeftOut(Notice):
    """The ties did not help, so the run did without them."""


def at_the_top(posterior: Posterior, prior: GroupPrior) -> bool:
    """Whether the data may hold more groups than the prior allows."""
    return prior.fewest < prior.most and posterior.occupied[prior.most - 1 :].sum() > _AT_THE_TOP


def notices_of(outcome: Outcome, settings: GroupsSettings) -> Iterator[Notice]:
    posterior, prior = outcome.posterior, outcome.prior
    selection, empty = posterior.selection, int(outcome.empty.sum())
    if isinstance(dummies := outcome.families.get(Dummies.block), Dummies):
        yield from (OneQuestion([column.name for column in one]) for one in dummies.questions())
    if posterior.chains and not posterior.converged:
        from coterie.mixture.mcmc.stopping import LEAST_EFFECTIVE_SIZE, MOST_R_HAT

        limits = MOST_R_HAT, LEAST_EFFECTIVE_SIZE
        yield ChainsDisagree(posterior.chains, *limits, posterior.slowest, posterior.usual_groups)
    if selection and posterior.method == "em":
        best = selection.best
        if best.starts > _HANDFUL and best.starts_at_best == 1:
            yield LoneBestStart(best.starts, best.groups)
    if not (posterior.converged or posterior.chains):
        yield StillMoving()
    # Whoever sets max for a handful of people is posing a question, and is not guessing.
    roomy = outcome.weights.sum() > (max(prior.most, _HANDFUL) if settings.max else prior.most)
    forced = prior.fewest > len(outcome.names) - empty
    too_many = forced or bool(selection and selection.fewer_fit_better)
    # Spare groups, or chains that disagree, are no ground for allowing more.
    spare = too_many or empty or len(outcome.duplicates)
    capped = roomy and (settings.max or posterior.catalogue)
    full = at_the_top(posterior, prior) and (posterior.chains or len(outcome.names) == prior.most)
    if capped and full and posterior.converged and not spare:
        yield ReachedLimit(prior.most, settings.max is not None)
    if empty:
        yield EmptyGroups(empty)
    if len(outcome.duplicates):
        yield DuplicateGroups(len(outcome.duplicates))
    if too_many:
        yield TooManyGroups(prior.fewest)
    if outcome.ties and TIES not in posterior.estimates:
        yield TiesLeftOut()
