"""Each person's tastes as rows."""

import numpy as np
import polars as pl

from coterie.core.job import Job
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.utility import Utility
from coterie.mixture.forecast import Forecast, GroupBeliefs, shown_options
from coterie.mixture.model import Mixture
from coterie.mixture.posterior import Posterior

_SCHEMA = pl.Schema({"person": pl.Int64, "option": pl.Int64, "mean": pl.Float64, "sd": pl.Float64})


def taste_rows(mixture: Mixture, posterior: Posterior, job: Job) -> pl.DataFrame:
    """`person, option, mean, sd`, with people and options as numbers."""
    if utility := mixture.find(Utility):
        mean, sd = (posterior.personal[utility.block][name] for name in ("mean", "sd"))
        shown = shown_options(mean, np.any(utility.counts, axis=0))
        return pl.DataFrame([*np.nonzero(shown), mean[shown], sd[shown]], _SCHEMA, orient="col")
    if (shares := mixture.find(DirichletMultinomial)) is None:
        return pl.DataFrame(schema=_SCHEMA)
    beliefs = GroupBeliefs(posterior.memberships, posterior.labels, posterior.draw_of_label)
    forecast = Forecast(posterior.draws, beliefs, shares.counts)
    rows = job.map(forecast.tastes, forecast.blocks(), "Finding tastes", shared_memory=True)
    return pl.concat(rows).cast(_SCHEMA)
