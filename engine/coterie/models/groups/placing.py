"""People against known groups: their memberships, and their own utilities and offsets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.models.groups.evidence import Evidence, Floats, Parameters, Rewards
from coterie.models.groups.kinds import Mixture, log_likelihood, normalised
from coterie.models.groups.kinds.choices import offsets, reward_rows
from coterie.models.groups.posterior import Utilities

_NUMBERS_AT_ONCE = 4_000_000


def joint_log_likelihood(evidence: Evidence, draws: Parameters, sampled: bool) -> Floats:
    """Of each group and each person's own evidence, shape (draws, groups, people).

    Sampled runs integrate each person's utilities out, where fitted ones approximate.
    """
    if not (sampled and evidence.utility):
        return log_likelihood(Mixture(evidence), draws)
    from coterie.models.groups.sampling import utility

    others = log_likelihood(Mixture(replace(evidence, utility=None)), draws)
    return others + utility.log_likelihood(evidence.utility, draws)


def memberships_of(evidence: Evidence, draws: Parameters, sampled: bool = False) -> Floats:
    """Shape (people, groups), leaving ties aside."""
    parts = [
        normalised(joint_log_likelihood(evidence.of_people(cut), draws, sampled), 1)[0].mean(0).T
        for cut in cuts(len(evidence), draws["size"].size)
    ]
    return np.concatenate(parts)


def cuts(count: int, numbers_each: int) -> list[slice]:
    step = max(_NUMBERS_AT_ONCE // numbers_each, 1)
    return [slice(first, first + step) for first in range(0, count, step)]


class Personal(NamedTuple):
    """The fields of a `Posterior` that concern single people."""

    memberships: Floats
    utilities: Utilities | None
    offsets: Floats | None


def personal(evidence: Evidence, parameters: Parameters, memberships: Floats | None) -> Personal:
    """Under one draw of the parameters."""
    if memberships is None:
        memberships = memberships_of(evidence, parameters)
    rewards = evidence.rewards
    return Personal(
        memberships,
        _utilities(evidence, parameters, memberships),
        None if rewards is None else offsets(rewards, usual_odds(rewards, parameters, memberships)),
    )


def _utilities(evidence: Evidence, parameters: Parameters, memberships: Floats) -> Utilities | None:
    if evidence.utility is None:
        return None
    from coterie.models.groups.sampling import utility

    return utility.utilities(evidence.utility, parameters, memberships.T[None])


def usual_odds(rewards: Rewards, parameters: Parameters, memberships: Floats) -> Floats:
    """For each of `reward_rows`, the log-odds that its person's groups would give."""
    person, option, _, _ = reward_rows(rewards)
    by_option = np.ascontiguousarray(parameters["reward"][0].T)
    parts = [
        np.einsum("rg,rg->r", memberships[person[cut]], by_option[option[cut]])
        for cut in cuts(len(person), memberships.shape[1])
    ]
    return np.concatenate([np.empty(0), *parts])
