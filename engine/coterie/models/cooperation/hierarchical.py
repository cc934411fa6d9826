"""The fitted mind: a hierarchical logit model for each motive, and a mixture of the three."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Notice
from coterie.core.job import Job
from coterie.encoding.games import Games
from coterie.models.cooperation.answers import FitInfo
from coterie.models.cooperation.comparison import (
    Candidate,
    Comparison,
    cross_validate,
    mixing_proportions,
    score_columns,
)
from coterie.models.cooperation.contrasts import contrasts
from coterie.models.cooperation.hashing import hashed_uniforms
from coterie.models.cooperation.motives import Moves, motives, payoff_span, reciprocated
from coterie.models.cooperation.population import fit, traits, with_mean_sharpness
from coterie.models.cooperation.quadrature import Population, Traits
from coterie.models.cooperation.treatments import design
from coterie.numerics.arrays import Floats, softmax
from coterie.settings.cooperation import CooperationSettings

# Set by hand, to bound the time. Each person is then fitted to all of their own moves.
_MOST_MOVES = 120_000


@dataclass(frozen=True)
class MotiveFit:
    """One motive's population, and each person's posterior under it."""

    moves: Moves
    population: Population
    traits: Traits

    @classmethod
    def of(cls, moves: Moves, population: Population, job: Job) -> "MotiveFit":
        # Only α is given with an interval.
        return cls(moves, population, traits(moves, population, job, fine=moves.motive == "alpha"))

    @property
    def estimates(self) -> Floats:
        return self.traits.mean * self.population.scale(self.moves)


@dataclass(frozen=True)
class Mixture:
    """The fits of α, liking and reciprocity, and the share of people who act on each."""

    fits: Sequence[MotiveFit]
    shares: Floats

    @property
    def responsibilities(self) -> Floats:
        """The probability that each motive (rows) is each person's."""
        log_marginal = np.array([each.traits.log_marginal for each in self.fits])
        return softmax(log_marginal + np.log(self.shares)[:, None], axis=0)

    @property
    def names(self) -> pl.Series:
        return pl.Series([each.moves.motive for each in self.fits])

    def people(self) -> pl.DataFrame:
        """Each person's traits. `alpha_sd` is for the intervals of their beliefs."""
        alpha, liking, reciprocity = self.fits
        responsibilities = self.responsibilities
        return pl.DataFrame(
            {
                "alpha": alpha.estimates,
                "alpha_low": alpha.traits.low,
                "alpha_high": alpha.traits.high,
                "alpha_sd": alpha.traits.sd,
                "motive": self.names.gather(responsibilities.argmax(axis=0)),
                "motive_probability": responsibilities.max(axis=0),
                "liking": liking.estimates,
                "reciprocity": reciprocity.estimates,
            }
        )

    def populations(self) -> dict[str, tuple[Floats, Floats]]:
        return {
            each.moves.motive: (each.population.parameters, each.population.covariance)
            for each in self.fits
        }


@dataclass(frozen=True)
class Hierarchy:
    """All that a fitted run has and the others lack."""

    info: FitInfo
    mixture: Mixture
    rivals: pl.DataFrame
    contrasts: pl.DataFrame | None
    converged: bool
    notices: Sequence[Notice]


def fit_hierarchy(
    games: Games, data: Dataset, settings: CooperationSettings, job: Job
) -> Hierarchy:
    layout = None
    if settings.by:
        layout = design(games, data, settings.by, settings.cluster, games.has_payoffs)
        if len(layout.names) < 2:
            raise InputError(f"Comparing treatments takes two values of {settings.by!r}; found 1.")
    towards, span = reciprocated(games), payoff_span(games)
    candidates = motives(games, len(data), towards, span)
    uniforms = hashed_uniforms(data.ids, job.seed)
    fits, differences = [], None
    # The matrices are small, and how a library splits them must not change the result.
    with threadpool_limits(1, "blas"):
        held_out = cross_validate(candidates, uniforms, job)
        for number, moves in enumerate(candidates):
            job.progress("Fitting each person", number / len(candidates))
            sample = moves.sample(_MOST_MOVES, uniforms)
            population = fit(sample, job, held_out.starts[number] if held_out else None)
            if moves.motive == "alpha":
                population = with_mean_sharpness(sample, population, job)
            fits.append(MotiveFit.of(moves, population, job))
        shares = mixing_proportions(np.array([each.traits.log_marginal for each in fits]))
        if layout:
            job.progress("Comparing treatments", None)
            differences = pl.concat(contrasts(f.moves, f.population, layout, job) for f in fits)

    mixture = Mixture(fits, shares)
    info = FitInfo(
        verdict=held_out.verdict if held_out else "undecided",
        best_motive=mixture.names[int(held_out.log_loss.argmin())] if held_out else None,
        held_out_moves=held_out.moves if held_out else 0,
        match_length=games.match_length,
        payoff_span=span,
        reciprocity_towards=towards,
        reciprocity_opening=float(fits[2].population.weights[1]),
        by=settings.by,
        cluster=layout.clustered_by if layout else None,
    )
    converged = all(each.population.converged for each in fits)
    converged &= differences is None or differences["converged"].all()
    notices = layout.notices if layout else []
    return Hierarchy(info, mixture, _rivals(mixture, held_out), differences, converged, notices)


def beside_motives(strategies: Candidate, games: Games, data: Dataset, job: Job) -> pl.DataFrame:
    """The table `rivals` with a row for strategies, which hold the moves that have payoffs."""
    candidates = motives(games, len(data), reciprocated(games), payoff_span(games))
    with threadpool_limits(1, "blas"):
        uniforms = hashed_uniforms(data.ids, job.seed)
        held_out = cross_validate([*candidates, strategies], uniforms, job)
    names = [*(moves.motive for moves in candidates), "strategies"]
    return pl.DataFrame({"motive": names, **score_columns(held_out, len(names))}, nan_to_null=True)


def score(
    games: Games,
    people: int,
    info: FitInfo,
    populations: Mapping[str, tuple[Floats, Floats]],
    shares: Floats,
) -> pl.DataFrame:
    """The traits of new people, under populations that stay as they are."""
    fits = []
    with threadpool_limits(1, "blas"):
        for moves in motives(games, people, info.reciprocity_towards, info.payoff_span):
            parameters, covariance = populations[moves.motive]
            fits.append(
                MotiveFit.of(moves, Population(parameters, moves.shared, covariance), Job())
            )
    return Mixture(fits, shares).people()


def _rivals(mixture: Mixture, held_out: Comparison | None) -> pl.DataFrame:
    played = np.unique(mixture.fits[0].moves.unit)
    columns = {
        "motive": mixture.names,
        **score_columns(held_out, len(mixture.fits)),
        "share": mixture.responsibilities[:, played].mean(axis=1),
        "mean": [each.estimates[played].mean() for each in mixture.fits],
        "sharpness": [each.population.weights[0] for each in mixture.fits],
    }
    return pl.DataFrame(columns, nan_to_null=True)
