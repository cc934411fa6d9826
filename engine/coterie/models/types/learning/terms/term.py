"""What every source of learned evidence offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

from numpy.typing import NDArray

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.learning.batch import Batch, Contributions, Signals
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.stacking import Column
from coterie.numerics.arrays import Floats

Weights = Mapping[str, float]
"""The stacking weight of each column, by name."""

ByFold = Sequence[Sequence["Term"]]
SomeTerm = TypeVar("SomeTerm", bound="Term")


@dataclass(frozen=True)
class TermFit:
    """A term as one fold fitted it, and the signals that it found for that fold's people."""

    term: "Term"
    signals: Signals = field(default_factory=dict)


class Term(ABC):
    """One source of evidence. The class fits; an instance holds the parameters of one fold.

    Parameters concern nobody in particular. What concerns one person is a signal, so that
    erasing the person erases it.
    """

    name: ClassVar[str]
    """Also the prefix of the term's stored arrays."""

    standalone: ClassVar[bool] = False
    """Whether `fit` uses neither `earlier` nor the job's threads, and may run beside others."""

    @classmethod
    @abstractmethod
    def applies(cls, inputs: Inputs) -> bool:
        """Whether the study has what this term learns from."""

    @classmethod
    def suits(cls, data: TrainingData) -> bool:
        """Whether it is of use for this sort of training, such as on snapshots."""
        return True

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        """One for each fold, blind to the labels that it hides. By default, without parameters."""
        return [TermFit(cls()) for _ in data.folds.numbers]

    @classmethod
    def refit(
        cls,
        terms: Sequence[Self],
        data: TrainingData,
        batch_of: Callable[[int], Batch],
        job: Job,
    ) -> list[TermFit]:
        """After each round, when `batch_of` a fold has everyone's new beliefs."""
        return [TermFit(term) for term in terms]

    @abstractmethod
    def columns(self, batch: Batch) -> Iterator[Column]:
        """The term's logits for the batch. Stacking gives each column a weight of its own."""

    @abstractmethod
    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        """Add parts whose sum, for each person, is the weighted sum of the columns."""

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        """Those of its signals that can be found anew for a changed study, without refitting."""
        return {}

    def local_signals(self, batch: Batch, before: Inputs, added: TieGraph, job: Job) -> Signals:
        """The same, from a neighbourhood as it was `before` newcomers `added` their ties.

        Only the batch's people have all their ties, and their neighbours' features. A term whose
        signals reach further than one tie must start from the stored ones instead.
        """
        renewed = {}
        for name, found in self.signals(batch.inputs, job).items():
            renewed[name] = own = batch.signals.get(name, found).copy()
            own[batch.people] = found[batch.people]
        return renewed

    def supposed_signals(self, batch: Batch, log_weights: Floats) -> Signals:
        """For a batch of one, the signals that change if everyone's beliefs are so multiplied."""
        return {}

    def arrays(self) -> Mapping[str, NDArray[Any]]:
        """The parameters under their stored names. `stack_codec` names those of format 1."""
        return {}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(**arrays)


def find(terms: Iterable[Term], wanted: type[SomeTerm]) -> SomeTerm | None:
    return next((term for term in terms if type(term) is wanted), None)
