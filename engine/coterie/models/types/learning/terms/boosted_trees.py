"""Boosted trees, for the thresholds and interactions that the other terms cannot express."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.learning.batch import Batch, Contributions, Signals
from coterie.models.types.learning.causes import LACKING, Causes
from coterie.models.types.learning.inputs import Inputs
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import Term, Weights
from coterie.models.types.learning.tree_rows import CONTEXT, FURTHER, Layout
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.trees import Trees


@dataclass(frozen=True)
class BoostedTrees(Term):
    """The mean of several `bags` of trees, each grown without one part of the labels."""

    name = "trees"

    layout: Layout
    bags: Sequence[Trees]

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        """Never at first: `boosting` adds the trees after the last round."""
        return False

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        return {CONTEXT: self.layout.context(inputs)} if inputs.has_ties else {}

    def local_signals(self, batch: Batch, before: Inputs, added: TieGraph, job: Job) -> Signals:
        return {CONTEXT: self.layout.changed_context(batch, before)} if before.has_ties else {}

    def columns(self, batch: Batch) -> Iterator[Column]:
        parts = self.layout.rows_in_parts(batch)
        logits = [np.mean([bag.logits(rows) for bag in self.bags], axis=0) for rows in parts]
        yield Column(self.name, Role.TREES, np.vstack(logits, dtype=np.float32))

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        """By Shapley values."""
        rows, causes, layout = self.layout.rows(batch), Causes(batch), self.layout
        parts = weights[self.name] * np.mean([bag.contributions(rows) for bag in self.bags], axis=0)
        into.baseline += parts[:, -1]
        places = list(layout.own_places(batch.inputs))
        for column, place in enumerate(places):
            cause = causes.own(*place)
            lacking = (rows[:, column, None] == 0) & causes.is_tag(*place)
            into.add(cause, parts[:, column] * ~lacking)
            into.add(LACKING, parts[:, column] * lacking)
        for column, (own, channel, summary) in enumerate(layout.summaries.tolist(), len(places)):
            cause = causes.among_neighbours(places[own], channel, further=summary == FURTHER)
            into.add(cause, parts[:, column])
        heard, channels = parts[:, len(places) + len(layout.summaries) : -1], layout.heard_on(batch)
        for at, effects in zip(channels, np.split(heard, len(channels) or 1, axis=1), strict=False):
            into.add(causes.neighbours_types(at), effects.sum(axis=1))

    def arrays(self) -> Mapping[str, NDArray[Any]]:
        bags = {f"bag{number}": bag.to_array() for number, bag in enumerate(self.bags)}
        return {**asdict(self.layout), "types": np.array(self.bags[0].n_classes), **bags}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        layout = Layout(arrays["levels"], arrays["channels"], arrays["summaries"], arrays["knots"])
        texts = (array for name, array in arrays.items() if name.startswith("bag"))
        return cls(layout, [Trees.from_array(text, int(arrays["types"])) for text in texts])
