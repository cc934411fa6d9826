"""The log of each type's share among the neighbours: a relational neighbour classifier."""

from collections.abc import Iterator

from coterie.models.types.learning.batch import DEGREE, Batch
from coterie.models.types.learning.terms.aggregation import (
    FLOOR,
    NOISE,
    Aggregate,
    BeliefTerm,
    degree_scale,
    on_every_channel,
    pooled_and_by_channel,
)
from coterie.models.types.learning.weight_priors import Role


class Share(BeliefTerm):
    name = "share"

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        outgoing = on_every_channel(batch, batch.lift)
        yield from pooled_and_by_channel(batch, self.name, outgoing, 1.0, NOISE)
        # Normalised by both degrees, a tie to a hub says less than a tie to someone who has few.
        scale = degree_scale(batch.signals[DEGREE])
        outgoing = on_every_channel(batch, batch.lift * scale[:, None])
        yield Aggregate("normalised_share", Role.NEIGHBOURS, outgoing, scale, FLOOR)
