"""What sampling will cost, from the size of the evidence alone.

Runs are planned in these estimated seconds of one core, never by the clock, so that a result
does not depend on the machine.
"""

import numpy as np

from coterie.models.groups.evidence import Evidence, GroupPrior

# Past this, the sweeps that a run may do are too few to expect convergence.
_LONGEST_SWEEP = 2.5e-3
_USUAL_GROUPS = 5


def sweep_seconds(evidence: Evidence, groups: float) -> float:
    """The figures are nanoseconds for each person, cell or parameter."""
    weights = evidence.weights
    people, parameters = weights.sum(), 1
    total = 300 + people * (15 + 10 * groups)
    sparse = (
        (evidence.answers and evidence.answers.given, 2, 1),
        (evidence.tags and evidence.tags.held, 2, 1),
        (evidence.shares and evidence.shares.counts, 15, 5),
        (evidence.rewards and evidence.rewards.hits, 120, 20),
        (evidence.rewards and evidence.rewards.losses, 120, 20),
        (evidence.ties and evidence.ties.linked, 6, 2),
    )
    for rows, each, each_group in sparse:
        if rows is not None:
            total += (weights @ np.diff(rows.indptr)) * (each + each_group * groups)
            parameters += 0 if evidence.ties and rows is evidence.ties.linked else rows.shape[1]
    if evidence.shares:
        total += 3 * weights @ evidence.shares.counts.sum(axis=1)
    if evidence.numbers:
        total += people * evidence.numbers.values.shape[1] * (5 + 2 * groups)
        parameters += 2 * evidence.numbers.values.shape[1]
    if evidence.utility:
        total += people * evidence.utility.chosen.shape[1] * (80 + 6 * groups)
        parameters += 3 * evidence.utility.chosen.shape[1]
    return 1e-9 * float(total + 60 * parameters * groups)


def affordable(evidence: Evidence, prior: GroupPrior) -> bool:
    """Whether sampling suits the evidence, and can be expected to converge within a minute."""
    weights = evidence.weights
    whole = (weights == 1 if evidence.ties else (weights >= 1) & (weights % 1 == 0)).all()
    groups = max(prior.fewest, min(prior.most, _USUAL_GROUPS))
    return bool(whole) and sweep_seconds(evidence, groups) <= _LONGEST_SWEEP
