"""What sampling will cost, from the size of the evidence alone.

Runs are planned in these estimated seconds of one core, never by the clock, so that a result
does not depend on the machine.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from coterie.models.groups.evidence import Evidence, GroupPrior

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Past this, the sweeps that a run may do are too few to expect convergence.
_LONGEST_SWEEP = 2.5e-3
_USUAL_GROUPS, _BIRTHS_SCORED, _PARAMETER = 5, 3, 25


def sweep_seconds(evidence: Evidence, groups: float) -> float:
    """The figures are nanoseconds: for a person, for a cell, and for a cell in each group."""
    weights, people = evidence.weights, evidence.weights.sum()
    scored = groups + (0 if evidence.ties else _BIRTHS_SCORED)

    def sparse(rows: csr_array, each: float, each_group: float) -> float:
        cells = weights @ np.diff(rows.indptr)
        return float(cells * (each + each_group * scored) + _PARAMETER * rows.shape[1] * scored)

    def dense(columns: int, each: float, each_group: float) -> float:
        return float(columns * (people * (each + each_group * scored) + 2 * _PARAMETER * scored))

    total = 1000 + people * (25 + 15 * groups)
    if evidence.answers:
        total += sparse(evidence.answers.given, 2, 1)
    if evidence.tags:
        total += sparse(evidence.tags.held, 2, 1)
    if evidence.numbers:
        total += dense(evidence.numbers.values.shape[1], 5, 2)
    if evidence.utility:
        total += dense(evidence.utility.chosen.shape[1], 100, 7)
    if evidence.shares:
        total += sparse(evidence.shares.counts, 10, 3) + 1500 * scored
        total += 3 * weights @ evidence.shares.counts.sum(axis=1)
    if evidence.rewards:
        total += sum(
            sparse(rows, 60, 8) for rows in (evidence.rewards.hits, evidence.rewards.losses)
        )
    if evidence.ties:
        total += evidence.ties.linked.nnz * (6 + 2 * groups)
    return 1e-9 * float(total)


def affordable(evidence: Evidence, prior: GroupPrior) -> bool:
    """Whether sampling suits the evidence, and can be expected to converge within a minute."""
    weights = evidence.weights
    whole = (weights == 1 if evidence.ties else (weights >= 1) & (weights % 1 == 0)).all()
    groups = max(prior.fewest, min(prior.most, _USUAL_GROUPS))
    return bool(whole) and sweep_seconds(evidence, groups) <= _LONGEST_SWEEP
