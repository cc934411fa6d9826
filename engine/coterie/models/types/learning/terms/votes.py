"""Each neighbour as a noisy witness that a person is of the neighbour's own type."""

from collections.abc import Iterator

import numpy as np

from coterie.models.types.learning.batch import DEGREE, Batch
from coterie.models.types.learning.terms.aggregation import (
    NOISE,
    Aggregate,
    BeliefTerm,
    degree_scale,
    on_every_channel,
    pooled_and_by_channel,
)
from coterie.models.types.learning.weight_priors import Role


class Votes(BeliefTerm):
    """A sum of log likelihood ratios. A column of its own lets labels count more or less."""

    name = "votes"

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        votes = np.log(NOISE + (1 - NOISE) * batch.lift)
        outgoing = on_every_channel(batch, votes)
        yield from pooled_and_by_channel(batch, self.name, outgoing, 0.5)
        labelled = on_every_channel(batch, votes * (batch.known >= 0)[:, None])
        yield Aggregate(
            "labelled_votes", Role.CORRECTION, labelled, degree_scale(batch.signals[DEGREE])
        )
