"""Each person's tastes as rows."""

import numpy as np
import polars as pl

from coterie.core.job import Job
from coterie.models.groups.evidence import Evidence
from coterie.models.groups.forecast import Beliefs, Forecast, shown_options
from coterie.models.groups.posterior import Posterior

_SCHEMA = pl.Schema({"person": pl.Int64, "option": pl.Int64, "mean": pl.Float64, "sd": pl.Float64})


def taste_rows(evidence: Evidence, posterior: Posterior, job: Job) -> pl.DataFrame:
    """`person, option, mean, sd`, with people and options as numbers."""
    if evidence.utility and posterior.utilities:
        utility = evidence.utility
        tried = utility.chosen + utility.hits + utility.losses > 0
        mean, sd, _ = posterior.utilities
        shown = shown_options(mean, tried)
        return pl.DataFrame([*np.nonzero(shown), mean[shown], sd[shown]], _SCHEMA, orient="col")
    if evidence.shares is None:
        return pl.DataFrame(schema=_SCHEMA)
    beliefs = Beliefs(posterior.memberships, posterior.labels, posterior.draw_of_label)
    forecast = Forecast(posterior.draws, beliefs, evidence.shares.counts)
    rows = job.map(forecast.tastes, forecast.blocks(), "Finding tastes", shared_memory=True)
    return pl.concat(rows).cast(_SCHEMA)
