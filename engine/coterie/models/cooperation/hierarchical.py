"""The fitted mind: each person's α, its rivals, and the contrasts between treatments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings
from coterie.core.job import Job
from coterie.models.cooperation.contrasts import contrasts
from coterie.models.cooperation.games import Games
from coterie.models.cooperation.lots import lots_of
from coterie.models.cooperation.motives import Moves, motives, payoff_span, reciprocated
from coterie.models.cooperation.population import Population, Traits, fit, recentred, traits
from coterie.models.cooperation.rivals import Contest, attribute, contest
from coterie.models.cooperation.threads import Reals
from coterie.models.cooperation.treatments import Design, design
from coterie.settings.cooperation import CooperationSettings

# Enough to learn the population; each person is then fitted to all of their own moves.
_MOST_MOVES = 120_000
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class _Fit:
    moves: Moves
    population: Population
    traits: Traits

    @property
    def figures(self) -> Reals:
        return self.traits.mean * self.population.scale(self.moves)


def fit_minds(
    games: Games, data: Dataset, settings: CooperationSettings, job: Job
) -> tuple[Traits, Findings]:
    """Everyone's α, and the findings that only a fitted run has."""
    layout = design(games, data, settings.by, settings.cluster) if settings.by else None
    towards, last_move = reciprocated(games)
    candidates = motives(games, len(data), last_move)
    lots = lots_of(data.ids, job.seed)
    held_out = contest(candidates, lots, job)
    fits = []
    for number, moves in enumerate(candidates):
        job.progress("Fitting each person", number / len(candidates))
        start = held_out.starts[number] if held_out else None
        sample, is_alpha = moves.sample(_MOST_MOVES, lots), moves.motive == "alpha"
        population = fit(sample, job, start)
        # Only α is given with an interval.
        population = recentred(sample, population, job) if is_alpha else population
        fits.append(_Fit(moves, population, traits(moves, population, job, fine=is_alpha)))

    alpha, liking, reciprocity = fits
    names = pl.Series("name", [each.moves.motive for each in fits])
    chances = attribute(np.array([each.traits.evidence for each in fits]))
    played = np.bincount(alpha.moves.unit, minlength=len(data)) > 0
    people = pl.DataFrame(
        {
            "cooperationAlpha": alpha.figures,
            "cooperationAlphaLow": alpha.traits.low,
            "cooperationAlphaHigh": alpha.traits.high,
            "cooperationLiking": liking.figures,
            "cooperationReciprocity": reciprocity.figures,
            "cooperationMotive": names.gather(chances.argmax(axis=0)),
            "cooperationMotiveProbability": chances.max(axis=0),
        }
    )
    nodes = {
        "Motive": names.to_frame().with_columns(
            **_scores(held_out),
            share=chances[:, played].mean(axis=1),
            mean=np.array([each.figures[played].mean() for each in fits]),
            sharpness=np.array([each.population.weights[0] for each in fits]),
        )
    }
    run: dict[str, Any] = {
        "method": "quadrature",
        "converged": all(each.population.converged for each in fits),
        "alphaVerdict": held_out.verdict if held_out else "undecided",
        "bestMotive": names[int(held_out.loss.argmin())] if held_out else None,
        "heldOutMoves": held_out.moves if held_out else 0,
        "matchLength": len(games) / int((games.matches.place == 0).sum()),
        "payoffSpan": payoff_span(games),
        "reciprocityTowards": towards,
        "reciprocityOpening": float(reciprocity.population.weights[1]),
        "notices": [],
    }
    if layout:
        job.progress("Comparing treatments", None)
        table = _contrasts(fits, layout, job)
        nodes["Contrast"] = table.drop("converged")
        run["converged"] &= table["converged"].all()
        run |= {"by": settings.by, "cluster": layout.clustered_by, "notices": layout.notices}
    # The advantage is in the payoffs' units, which may be tiny.
    tolerance = _TOLERANCE * min(run["payoffSpan"], 1)
    return alpha.traits, Findings(run, people, nodes, tolerance=tolerance)


def _scores(held_out: Contest | None) -> dict[str, pl.Series]:
    columns = {"logLoss": "loss", "excess": "gap", "excessLow": "low", "excessHigh": "high"}
    return {
        name: pl.Series(getattr(held_out, field) if held_out else [None] * 3, dtype=pl.Float64)
        for name, field in columns.items()
    }


def _contrasts(fits: list[_Fit], layout: Design, job: Job) -> pl.DataFrame:
    table = pl.concat(contrasts(each.moves, each.population, layout, job) for each in fits)
    return table.select(pl.format("{}: {} → {}", "parameter", "first", "second").alias("name"), "*")
