"""The mixture: every kind of evidence that concerns one person at a time, side by side.

To add a kind, subclass `Kind` and list it in `Mixture`. No loop needs to know of it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import hstack

from coterie.models.groups.evidence import Evidence, Floats, Parameters
from coterie.models.groups.kinds.choices import RewardKind, ShareKind, UtilityKind
from coterie.models.groups.kinds.features import (
    AnswerKind,
    FixedKind,
    NumberKind,
    SizeKind,
    TagKind,
)
from coterie.models.groups.kinds.kind import Kind, Statistics

_KINDS = {
    "answers": AnswerKind,
    "tags": TagKind,
    "numbers": NumberKind,
    "utility": UtilityKind,
    "shares": ShareKind,
    "rewards": RewardKind,
}


class Mixture(Kind):
    """The kinds of a study as one kind. Ties are not among them, since they join people."""

    def __init__(
        self, evidence: Evidence, equal_sizes: bool = False, fixed: Floats | None = None
    ) -> None:
        self.sizes = SizeKind(len(evidence), equal_sizes)
        self.kinds: dict[str, Kind] = {"size": self.sizes}
        for name, kind in _KINDS.items():
            if (rows := getattr(evidence, name)) is not None:
                self.kinds[name] = kind(rows)
        if fixed is not None:
            self.kinds["fixed"] = FixedKind(fixed)
        self.weights = evidence.weights
        self.cells = hstack([kind.cells for kind in self.kinds.values()], format="csr")
        self.free = sum(kind.free for kind in self.kinds.values())
        self._ends = np.cumsum([kind.cells.shape[1] for kind in self.kinds.values()])

    def neutral(self) -> Parameters:
        return _merged(kind.neutral() for kind in self.kinds.values())

    def table(self, parameters: Parameters) -> Floats:
        return np.concatenate([kind.table(parameters) for kind in self.kinds.values()], axis=-1)

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        return _merged(
            kind.statistics(parameters, tallies[..., end - kind.cells.shape[1] : end])
            for kind, end in zip(self.kinds.values(), self._ends, strict=True)
        )

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        return _merged(kind.parameters(statistics, smooth) for kind in self.kinds.values())

    def trials(self, statistics: Statistics) -> Statistics:
        return _merged(kind.trials(statistics) for kind in self.kinds.values())

    def free_parameters(self, groups: int) -> int:
        return groups * self.free - self.sizes.free

    def tallies(self, memberships: Floats) -> Floats:
        """From memberships of shape (people, groups), as one draw."""
        return np.asarray(self.cells.T @ (memberships * self.weights[:, None])).T[None]


def _merged(parts: Iterator[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: values for part in parts for name, values in part.items()}


def log_likelihood(kind: Kind, parameters: Parameters) -> Floats:
    """Shape (draws, groups, people). That of a `Mixture` includes the log of the group's size."""
    table = kind.table(parameters)
    draws, groups, cells = table.shape
    by_person = kind.cells @ table.reshape(draws * groups, cells).T
    return np.asarray(by_person.T.reshape(draws, groups, -1))


def normalised(log_weights: Floats, axis: int) -> tuple[Floats, Floats]:
    """Probabilities along an axis, and the log of the weights' total."""
    best = log_weights.max(axis=axis, keepdims=True)
    chances = np.exp(log_weights - best)
    total = chances.sum(axis=axis, keepdims=True)
    chances /= total
    return chances, (np.log(total) + best).squeeze(axis)
