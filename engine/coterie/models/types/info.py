"""How a run of types went."""

from collections.abc import Mapping
from dataclasses import dataclass

from coterie.models.types.learning.info import LearningInfo


@dataclass(frozen=True)
class PropagationInfo:
    """`residuals` are the largest change of a probability in each sweep."""

    residuals: tuple[float, ...]
    tolerance: float
    warm_start: bool


@dataclass(frozen=True)
class SamplingInfo:
    """The fewest draws, and the largest Monte Carlo standard error, of any sampled component."""

    draws: int
    standard_error: float


@dataclass(frozen=True)
class ErrorInfo:
    """The mean and the largest, over people, of the standard error of their probabilities."""

    mean: float
    worst: float


@dataclass(frozen=True)
class TypesInfo:
    """A part that is None did not happen in this run.

    types, relations: their names, in the order of every list of probabilities.
    linked_pairs: the pairs with a relation belief, or a tie of a kind that has a table.
    methods: for each method that was used, how many people it answered for.
    errors: None after plain propagation, which does not measure them, and in runs of 0.1.0.
    assignment_exact: whether the joint assignment is proven to be the likeliest.
    stale: whether the study has changed since.
    """

    types: tuple[str, ...]
    relations: tuple[str, ...]
    people: int
    known_people: int
    linked_pairs: int
    methods: Mapping[str, int]
    converged: bool
    propagation: PropagationInfo | None
    sampling: SamplingInfo | None
    errors: ErrorInfo | None
    assignment_exact: bool | None
    learning: LearningInfo | None
    seed: int
    stale: bool
