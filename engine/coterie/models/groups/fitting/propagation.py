"""What ties say of each person's group, by belief propagation in a degree-corrected block model.

See Decelle, Krzakala, Moore and Zdeborová, Physical Review E 84 (2011).
"""

import numpy as np
from numpy.typing import NDArray

from coterie.core.limits import require_memory
from coterie.models.groups.evidence import Floats, Parameters, Ties
from coterie.numerics.jit import kernel

Singles = NDArray[np.float32]

# Beyond this many groups there is one affinity within groups and one between them.
MOST_BLOCKS = 24


def reverse_entries(ties: Ties) -> NDArray[np.int64]:
    """For each entry of `linked`, the place of its mirror image."""
    return np.argsort(ties.linked.indices, kind="stable")


class TieMessages:
    """`field`, shape (people, groups), is the log-likelihood of each person's ties.

    `correction` takes out what the fields count twice, and makes ties that say nothing score 0.
    For the first `guided` sweeps the groups are assumed to keep to themselves.
    """

    def __init__(
        self, ties: Ties, reverse: NDArray[np.int64], memberships: Floats, guided: int
    ) -> None:
        groups = memberships.shape[1]
        require_memory(4.0 * ties.linked.nnz * groups, f"Ties among {groups} groups")
        self.ties, self.reverse, self.guided = ties, reverse, guided
        self.blocks = groups <= MOST_BLOCKS
        self.free = groups * (groups - 1) // 2 if self.blocks else 1
        self.memberships = memberships.copy()
        self.messages = memberships.astype(np.float32)[ties.linked.indices]
        self.field, self.correction = np.zeros_like(memberships), 0.0
        self.pairs = memberships.T @ (ties.linked @ memberships)
        self.affinity = 0.25 + 0.75 * groups * np.eye(groups) if guided else self._estimate()

    def update(self, outside: Floats) -> None:
        ties = self.ties
        self.pairs[:] = 0
        share = ties.degrees @ self.memberships / ties.linked.nnz
        twice_counted = _sweep(
            ties.linked.indptr.astype(np.int64, copy=False),
            self.reverse,
            outside,
            self.affinity,
            self.blocks,
            self.affinity @ share,
            self.messages,
            self.memberships,
            self.field,
            self.pairs,
        )
        share = ties.degrees @ self.memberships / ties.linked.nnz
        absent = ties.linked.nnz * (share @ self.affinity @ share - 1)
        self.correction = (absent - twice_counted) / 2
        self.guided -= 1
        if self.guided <= 0:
            self.affinity = self._estimate()

    def parameters(self) -> Parameters:
        return {"affinity": self.affinity[None]}

    def errors(self) -> Parameters:
        """Those of a Poisson count, as if everyone's group were known."""
        ties = self.pairs / (1 + np.eye(len(self.pairs))) + Ties.STRENGTH
        return {"affinity": self.affinity / np.sqrt(ties)}

    def _estimate(self) -> Floats:
        ends, within = self.ties.linked.nnz, np.eye(self.memberships.shape[1])
        degrees = self.ties.degrees @ self.memberships
        expected, prior = np.outer(degrees, degrees) / ends, Ties.STRENGTH * (1 + within)
        if self.blocks:
            return np.asarray(((self.pairs + self.pairs.T) / 2 + prior) / (expected + prior))
        inside, by_chance = np.trace(self.pairs), np.trace(expected)
        alike = (inside + Ties.STRENGTH) / (by_chance + Ties.STRENGTH)
        unlike = (ends - inside + Ties.STRENGTH) / (ends - by_chance + Ties.STRENGTH)
        return np.asarray(np.where(within, alike, unlike))


@kernel
def _sweep(
    starts: NDArray[np.int64],
    reverse: NDArray[np.int64],
    outside: Floats,
    affinity: Floats,
    blocks: bool,
    pull: Floats,
    messages: Singles,
    memberships: Floats,
    field: Floats,
    pairs: Floats,
) -> float:
    """`messages[e]` is the belief about the far end of entry e, as if that tie were absent.

    `pull` is the rate at which each group makes ties, which accounts for the absent ones.
    `heard` holds the reciprocal of what each tie says.
    """
    people, groups = outside.shape
    widest = 1
    for person in range(people):
        widest = max(widest, starts[person + 1] - starts[person])
    heard = np.empty((widest, groups))
    product, belief, work = np.empty(groups), np.empty(groups), np.empty(groups)
    between = 0.0 if blocks else affinity[0, 1]
    twice_counted = 0.0
    for person in range(people):
        first, degree = starts[person], starts[person + 1] - starts[person]
        for group in range(groups):
            field[person, group], product[group] = degree * (1 - pull[group]), 1.0
        for tie in range(degree):
            entry = np.uint64(first + tie)
            for group in range(groups):
                if blocks:
                    total = 0.0
                    for other in range(groups):
                        total += affinity[group, other] * messages[entry, other]
                else:
                    total = between + (affinity[0, 0] - between) * messages[entry, group]
                heard[tie, group] = 1 / total
                product[group] *= total
            if tie % 24 == 23 or tie == degree - 1:
                for group in range(groups):
                    field[person, group] += np.log(product[group])
                    product[group] = 1.0

        best, total = -np.inf, 0.0
        for group in range(groups):
            belief[group] = field[person, group] + outside[person, group]
            best = max(best, belief[group])
        for group in range(groups):
            belief[group] = np.exp(max(belief[group] - best, -30.0))
            total += belief[group]
        for group in range(groups):
            belief[group] /= total
            moved = (belief[group] - memberships[person, group]) * degree / starts[people]
            memberships[person, group] = belief[group]
            if blocks:
                for other in range(groups):
                    pull[other] += affinity[group, other] * moved
            else:
                pull[group] += (affinity[0, 0] - between) * moved

        for tie in range(degree):
            entry, total = np.uint64(first + tie), 0.0
            for group in range(groups):
                work[group] = belief[group] * heard[tie, group]
                total += work[group]
            twice_counted -= np.log(total)
            back = np.uint64(reverse[entry])
            for group in range(groups):
                messages[back, group] = work[group] / total
                if blocks:
                    for other in range(groups):
                        pairs[group, other] += work[group] * messages[entry, other]
                else:
                    pairs[group, group] += work[group] * messages[entry, group]
    for group in range(groups):
        for other in range(groups):
            pairs[group, other] *= affinity[group, other]
    return twice_counted
