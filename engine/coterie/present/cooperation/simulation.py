"""A simulation, in words."""

import polars as pl

from coterie.core.words import counted
from coterie.models.cooperation.simulation import Simulation
from coterie.present.sections import Section

_PERIODS = 10


def summary(simulation: Simulation) -> list[Section]:
    rates, agents = simulation.rates, simulation.agents
    period = (pl.col("time") - 1) * _PERIODS // len(rates)
    span = pl.concat_list("first", "last").list.unique(maintain_order=True)
    over_time = (
        rates.group_by(period.alias("period"), maintain_order=True)
        .agg(first=pl.min("time"), last=pl.max("time"), cooperated=pl.mean("rate"))
        .select(span.cast(pl.List(pl.String)).list.join("–").alias("rounds"), "cooperated")
    )
    minds = (
        agents.filter(pl.col("games") > 0)
        .group_by("mind", maintain_order=True)
        .agg(agents=pl.len(), p=pl.mean("p"), q=pl.mean("q"), cooperated=pl.mean("rate"))
    )
    text = (
        f"{len(agents):,} agents played {counted(simulation.moves // 2, 'game')} and cooperated "
        f"in {rates['rate'].to_numpy().mean():.0%} of their moves."
    )
    return [
        Section("Cooperation over time", [text], over_time, bars="cooperated"),
        Section("Final beliefs by mind", rows=minds, bars="cooperated"),
    ]
