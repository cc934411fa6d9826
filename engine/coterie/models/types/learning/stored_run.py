"""The inputs of a stored model: for a whole study, or for a few people and their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.core.dataset import Dataset
from coterie.core.findings import Record
from coterie.encoding.attributes import Attributes, Recipe
from coterie.models.types import codec as types_codec
from coterie.models.types import timing
from coterie.models.types.evidence import declared_logs
from coterie.models.types.labels import data_of
from coterie.models.types.learning import codec
from coterie.models.types.learning.batch import Batch, Signals
from coterie.models.types.learning.inputs import Inputs, learned_graph
from coterie.models.types.learning.stack import LearnedModel
from coterie.models.types.learning.stack_codec import StoredModel
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats
from coterie.settings import Settings


def schema_of(record: Record) -> Schema:
    return Schema.with_names(record.settings.types, types_codec.type_names(record))


def inputs_for(
    record: Record, model: LearnedModel, data: Dataset, settings: Settings, declared: Floats
) -> Inputs:
    """With the run's kinds of tie, features and knots, whatever else the data has."""
    graph = learned_graph(data, schema_of(record), model.weightings)
    recipe, clock = Recipe(codec.feature_columns(record), model.derived, model.conduct), model.clock
    # Ages are counted from the last tie or choice, which may have come since the run.
    if (span := timing.activity_span(data)) and span[1] > clock.now:
        clock = clock._replace(now=span[1])
    attributes = Attributes.like(recipe, data, settings.features, clock)
    return Inputs.of(graph, attributes, declared, model.knots)


@dataclass(frozen=True)
class Neighbourhood:
    """A few people and their neighbours as a run left them, read without touching anyone else.

    `inputs` has all the features, choices and ties of the people in the centre, and no others.
    """

    model: LearnedModel
    data: Dataset
    inputs: Inputs
    signals: Signals

    @classmethod
    def around(
        cls, record: Record, stored: StoredModel, centre: Sequence[str] | None
    ) -> "Neighbourhood":
        """With no centre, it is the whole study."""
        few = centre is not None
        data = data_of(record, ("features", "ties", "choices"), around=centre)
        believed = data_of(record, ("beliefs",), around=data.ids.to_list() if few else None)
        declared = declared_logs(believed, schema_of(record))[believed.numbers(data.ids)]
        inputs = inputs_for(record, stored.model, data, record.settings, declared)
        return cls(stored.model, data, inputs, stored.signals(record, data.ids, few=few))

    def batch(self, person: str) -> Batch:
        return self.model.stack.batch(self.inputs, self.signals, self.data.numbers([person]))
