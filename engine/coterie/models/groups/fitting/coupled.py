"""The loop for evidence that joins people: ties, and catalogues with own choices left out."""

from dataclasses import dataclass

import numpy as np

from coterie.models.groups.evidence import Floats, Parameters
from coterie.models.groups.fitting.fit import Fit
from coterie.models.groups.fitting.leave_out import ChoiceMessages
from coterie.models.groups.fitting.propagation import TieMessages
from coterie.models.groups.kinds import Mixture, log_likelihood, normalised
from coterie.models.groups.kinds.choices import RewardKind


@dataclass(frozen=True, kw_only=True)
class CoupledFit(Fit):
    """`foreseen` is the log-likelihood of each person's features and choices, given their ties.

    `tie_field` is that of their ties, for each group.
    """

    memberships: Floats
    foreseen: Floats
    tie_field: Floats | None
    errors: Parameters


@dataclass(frozen=True)
class Schedule:
    """Stop when a round changes the score by less than `change` for each person.

    A round is one update of the mixture's parameters, then `sweeps` of messages.
    """

    rounds: int
    sweeps: int
    change: float


def settle(
    mixture: Mixture,
    memberships: Floats,
    schedule: Schedule,
    smooth: bool,
    choices: ChoiceMessages | None = None,
    ties: TieMessages | None = None,
) -> CoupledFit:
    sources = [source for source in (choices, ties) if source]
    parameters, score, converged = mixture.neutral(), -np.inf, False
    for _ in range(schedule.rounds):
        statistics = mixture.statistics(parameters, mixture.tallies(memberships))
        parameters = mixture.parameters(statistics, smooth)
        own = np.ascontiguousarray(log_likelihood(mixture, parameters)[0].T)
        if choices and isinstance(rewards := mixture.kinds.get("rewards"), RewardKind):
            own -= memberships * (rewards.cells @ rewards.optimism(parameters)[0].T)
        for source in sources * schedule.sweeps:
            source.update(sum((other.field for other in sources if other is not source), own))
        memberships, scores = normalised(sum((source.field for source in sources), own), axis=1)
        last = score
        score = float(mixture.weights @ scores) + sum(source.correction for source in sources)
        guided = ties is not None and ties.guided > -2
        if converged := abs(score - last) < schedule.change * len(own) and not guided:
            break

    groups = memberships.shape[1]
    if ties:
        scores = scores - normalised(ties.field + np.log(parameters["size"]), axis=1)[1]
    for source in sources:
        parameters |= source.parameters()
    entropy = -mixture.weights @ (memberships * np.log(np.maximum(memberships, 1e-300))).sum(axis=1)
    return CoupledFit(
        score,
        mixture.free_parameters(groups) + sum(source.free for source in sources),
        float(entropy),
        parameters,
        statistics,
        bool(converged),
        memberships=memberships,
        foreseen=scores,
        tie_field=ties.field if ties else None,
        errors=ties.errors() if ties else {},
    )
