"""Cooperation: whether α and its contrasts can be trusted, and how fast it all runs.

python -m benchmarks.cooperation [accuracy] [speed] [--studies N] [--games FILE]

FILE is a games table from a real laboratory, to be fitted and predicted as well.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import coterie
from benchmarks.harness import measure, print_table
from coterie.core.job import Job

Row = dict[str, object]

ANY_ALPHA = "self-absorbed:0-1"
VARIED = [(3, 0, 5, 1), (4, 0, 5, 1), (2, 0, 5, 1), (2, 0, 6, 1.5), (4.5, 0, 5, 0.5)]


def fit(games: pl.DataFrame | Path, **settings: Any) -> Any:
    return coterie.infer("cooperation", games=games, **settings)


def recovery() -> Iterator[Row]:
    designs = [("fixed", VARIED[:1], sharpness) for sharpness in (3, 5, 8, 20)]
    for name, payoffs, sharpness in [*designs, ("varied", VARIED, 8)]:
        run = coterie.simulate({ANY_ALPHA: 600}, rounds=100, sharpness=sharpness, payoffs=payoffs)
        result, truth = fit(run.games), run.agents["alpha"]
        found = result.cooperation
        yield {
            "payoffs": name,
            "sharpness": sharpness,
            "correlation": float(np.corrcoef(truth, found["alpha"])[0, 1]),
            "90% intervals cover": truth.is_between(found["alpha_low"], found["alpha_high"]).mean(),
            "verdict": result.run["alphaVerdict"],
        }


def false_alarms(studies: int) -> Iterator[Row]:
    def alarms(sessions: int, spread: float, seed: int) -> list[bool]:
        plan = {"sessions": sessions, "session_spread": spread, "rounds": 30}
        arms = [
            coterie.simulate({"self-absorbed:0.3-0.7": 10}, treatment=t, seed=2 * seed + n, **plan)
            for n, t in enumerate("ab")
        ]
        table = fit(pl.concat(arm.games for arm in arms), by="treatment").contrasts
        return list((table["low"] > 0) | (table["high"] < 0))

    for sessions, spread in ((3, 0.15), (6, 0.08)):
        rates = np.mean(Job().map(partial(alarms, sessions, spread), range(studies)), axis=0)
        yield {
            "sessions a treatment": sessions,
            "sd of sessions' α": spread,
            "studies": studies,
            **dict(zip(("α", "liking", "reciprocity"), map(float, rates), strict=True)),
        }


def timed(name: str, work: Any, repeats: int = 1) -> Row:
    measured = measure(work, repeats)
    return {"work": name, "seconds": measured.seconds, "added MB": measured.grown}


def speed(laboratory: Path | None) -> Iterator[Row]:
    def games(people: int, rounds: int) -> pl.DataFrame:
        return coterie.simulate({ANY_ALPHA: people}, rounds=rounds, continuation=0.7).games

    fit(games(4, 20))
    for people, rounds in ((1000, 20_000), (100_000, 200)):
        work = partial(coterie.simulate, {ANY_ALPHA: people}, rounds=rounds)
        yield timed(f"simulate 10 million games of {people:,} agents", work)
    if laboratory:
        yield timed(f"fit {laboratory.name}", partial(fit, laboratory), 3)
    for name, rows in (
        ("300 people × 100 moves", games(300, 100)),
        ("3,000 people × 100 moves", games(3000, 100)),
        ("100,000 people × 5 moves", games(100_000, 5)),
        ("1 person × 1,000,000 moves", games(2, 1_000_000).filter(person="agent-1")),
    ):
        yield timed(f"fit {name}", partial(fit, rows))
        yield timed("  closed form", partial(fit, rows, mind="objective"))


def prediction(laboratory: Path) -> list[Row]:
    scores = coterie.evaluate("cooperation", games=laboratory, hide=0.2)
    return scores.pivot("measure", index="method", values="value").to_dicts()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"])
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--games", type=Path)
    chosen = parser.parse_args()
    if "speed" in chosen.parts:
        print_table("Speed, from data frame to result", list(speed(chosen.games)))
    if "accuracy" in chosen.parts:
        print_table("α of 600 simulated people, from 100 rounds", list(recovery()))
        title = "90% intervals that exclude zero, with session effects and no treatment effect"
        print_table(title, list(false_alarms(chosen.studies)))
        if chosen.games:
            print_table("The last fifth of each person's moves", prediction(chosen.games))


if __name__ == "__main__":
    main()
