"""Seating the agents and playing the rounds."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.models.cooperation.automata import Automaton
from coterie.models.cooperation.simulation.agents import (
    POLICY,
    described,
    machine_of,
    pseudo_counts,
)
from coterie.models.cooperation.simulation.kernel import play
from coterie.models.cooperation.simulation.outcome import Simulation
from coterie.models.cooperation.simulation.plan import Plan
from coterie.numerics.arrays import Mask

_MOVES_AT_ONCE = 2_000_000


def simulate(
    counts: Mapping[str, int] | None,
    plan: Plan,
    job: Job,
    fitted: pl.DataFrame | None = None,
    network: Dataset | None = None,
    declared: Sequence[Automaton] = (),
) -> Simulation:
    """Without `counts`, the fitted people play. Without a network, partners are random.

    `declared` are strategies that agents may play besides the bundled ones.
    """
    rng = job.rng(4)
    agents = _agents(counts, plan, fitted, declared, network, rng)
    ties = None if network is None else _seats_at_ties(network, agents, rng)
    if plan.treatment:
        # Arms that are stored in one study must not share people or sessions.
        agents = agents.with_columns(
            (f"{plan.treatment}-" + pl.col("person", "session")).name.keep()
        )
    size = len(agents) // plan.sessions
    if size < 2:
        raise InputError(f"A game takes two agents; found {size}.")
    places = plan.sessions * (size - size % 2) if ties is None else len(ties)
    require_memory(6 * places * plan.rounds + 100 * plan.rounds, "This simulation")

    opens = plan.openings(1 if ties is None else plan.rounds, rng)
    games = np.array(plan.payoffs, float)
    payoffs = games[rng.integers(len(games), size=opens.sum())][np.cumsum(opens) - 1]
    scaled = payoffs / (np.ptp(payoffs, axis=1).mean() or 1)
    shapes = np.ones((len(agents), 4))
    state = (
        agents.select(POLICY).to_numpy(order="c", writable=True),
        pseudo_counts(agents),
        *machine_of(agents, declared),
        shapes,
        np.zeros(places, np.int64),
        np.zeros(places, np.int8),
        np.zeros(len(agents), np.int8),
    )
    seats, moves = np.empty((plan.rounds, places), np.int32), np.empty((plan.rounds, places), bool)
    step = max(_MOVES_AT_ONCE // places, 1)
    for first in range(0, plan.rounds, step):
        job.progress("Playing", first / plan.rounds)
        now = slice(first, first + step)
        seats[now] = _shuffled(opens[now], seats[first - 1], size, rng) if ties is None else ties
        uniforms = rng.random(seats[now].shape, np.float32)
        play(seats[now], opens[now], scaled[now], uniforms, float(plan.error), *state, moves[now])
    return Simulation(plan, agents, shapes, seats, moves, opens, payoffs)


def _agents(
    counts: Mapping[str, int] | None,
    plan: Plan,
    fitted: pl.DataFrame | None,
    declared: Sequence[Automaton],
    network: Dataset | None,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """All agents, session by session, each with a `person` and a `session`."""
    if plan.sessions > 1 and (not counts or network is not None):
        raise InputError(
            "Several sessions take random partners and a number of agents for each, such as "
            "14 fitted ones."
        )
    if not counts:
        assert fitted is not None
        return fitted.with_columns(session=pl.lit("1"))
    for mind, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"Expected a whole number of {mind!r} agents above 0; found {count}.")
    if network is not None:
        counts = _in_proportion(counts, len(network))
        mixed = described(counts, fitted, declared, plan, rng)[rng.permutation(len(network))]
        return mixed.with_columns(person=network.ids, session=pl.lit("1"))

    size = sum(counts.values())
    require_memory(400 * size * plan.sessions, "These agents")
    agents = pl.concat(described(counts, fitted, declared, plan, rng) for _ in range(plan.sessions))
    session = np.repeat(np.arange(plan.sessions), size)
    shift = plan.session_spread * rng.standard_normal(plan.sessions)
    number = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(len(str(len(agents))))
    return agents.with_columns(
        person="agent-" + number,
        session=pl.Series(session + 1).cast(pl.String),
        alpha=np.clip(agents["alpha"].to_numpy() + shift[session], 0, 1),
    )


def _in_proportion(counts: Mapping[str, int], people: int) -> dict[str, int]:
    running = np.cumsum([0, *counts.values()])
    bounds = np.round(running * people / running[-1]).astype(int)
    return dict(zip(counts, np.diff(bounds).tolist(), strict=True))


def _seats_at_ties(
    network: Dataset, agents: pl.DataFrame, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Two seats for each pair of tied people, whatever the kind, direction or weight."""
    ends = ("source", "target")
    pairs = network.ties.filter(pl.col("weight").fill_null(1) > 0)
    pairs = pairs.select(a=pl.min_horizontal(ends), b=pl.max_horizontal(ends))
    pairs = pairs.filter(pl.col("a") != pl.col("b")).unique().sort("a", "b")
    if pairs.is_empty():
        raise InputError("The study has no ties to play over. Ingest some, or use random partners.")
    if not agents["person"].equals(network.ids):
        raise InputError("The study's people have changed. Infer cooperation again first.")
    return np.asarray(rng.permutation(pairs.to_numpy()).ravel(), np.int32)


def _shuffled(
    opens: Mask, before: NDArray[np.int32], size: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Seats for some rounds: drawn afresh within each session when a match opens.

    In a session of odd size, one agent sits each match out.
    """
    seated = size - size % 2
    everyone = np.arange(len(before) // seated * size, dtype=np.int32).reshape(-1, size)
    drawn = rng.permuted(np.tile(everyone, (int(opens.sum()), 1, 1)), axis=2)[..., :seated]
    return np.vstack([before, drawn.reshape(-1, len(before))])[np.cumsum(opens)]
