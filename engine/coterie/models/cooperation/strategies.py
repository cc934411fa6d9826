"""The shares of strategies in each treatment, by maximum likelihood, with clustered errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import Notice
from coterie.core.job import Job
from coterie.encoding.games import Games
from coterie.mixture.e_step import Patterns
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.families.trembles import Trembles
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params, shares_of
from coterie.mixture.standard_errors import Uncertainty
from coterie.mixture.survey import SurveyDesign
from coterie.models.cooperation import automata, notices
from coterie.models.cooperation.answers import StrategyInfo
from coterie.models.cooperation.treatments import Design, design
from coterie.numerics.arrays import Floats, Integers, Mask, softmax_and_logsumexp
from coterie.settings.cooperation import CooperationSettings

# The likelihood is concave in the shares, so the starts differ only in the tremble.
_FIRST_TREMBLES = np.array([0.01, 0.1, 0.3])
# In nats, far below what any printed digit feels. Shares that tend to 0 get there slowly.
_STOP = Stopping(1e-9, max_cycles=2000)
# Set by hand: a smaller share is taken to be on its boundary, 0.
_NONE = 5e-4


@dataclass(frozen=True)
class Misses:
    """For each move, whether each strategy would have made the other, sorted by `unit`."""

    missed: Mask
    unit: Integers
    units: int

    @classmethod
    def of(cls, games: Games, strategies: Sequence[automata.Automaton], people: int) -> "Misses":
        missed = automata.prescribed(games, strategies) != (games.own > 0)[:, None]
        return cls(missed, games.person, people)

    def regrouped(self, unit: Integers, units: int) -> "Misses":
        """With each move in the given unit; those in unit -1 are left out."""
        return Misses(self.missed[unit >= 0], unit[unit >= 0], units)

    def between(self, first: int, stop: int) -> "Misses":
        inside = (first <= self.unit) & (self.unit < stop)
        return self.regrouped(np.where(inside, self.unit - first, -1), stop - first)

    def mixture(self) -> Mixture:
        misses = [np.bincount(self.unit, own, self.units) for own in self.missed.T]
        moves = np.bincount(self.unit, minlength=self.units).astype(np.float64)
        return Mixture.of(np.ones(self.units), Trembles((), np.column_stack(misses), moves))

    def held_out(self, test: "Misses") -> Floats:
        """The log-probability of each of other units' moves. The priors keep it finite."""
        params, _ = _fit(self.mixture(), self.missed.shape[1], prior=True)
        return softmax_and_logsumexp(test.mixture().log_joint(params)[0], axis=0)[1]


@dataclass(frozen=True)
class StrategyFit:
    """`shares` is the table `strategies`, and `people` has a row for everyone."""

    info: StrategyInfo
    shares: pl.DataFrame
    people: pl.DataFrame
    misses: Misses
    converged: bool
    notices: Sequence[Notice]


def fit_strategies(
    games: Games, data: Dataset, settings: CooperationSettings, job: Job
) -> StrategyFit:
    strategies = automata.chosen(settings.strategies)
    names = [one.name for one in strategies]
    layout = design(games, data, settings.by, settings.cluster, np.ones(len(games), np.bool_))
    misses = Misses.of(games, strategies, len(data))
    by_unit = misses.regrouped(layout.unit, len(layout.cell)).mixture()
    arm, cluster = layout.treatment[layout.cell], layout.cluster[layout.cell]
    members = [np.flatnonzero(arm == number) for number in range(len(layout.names))]
    tasks = [(by_unit.take(own), cluster[own]) for own in members]
    found = job.map(partial(_treatment, names), tasks, "Fitting strategies")
    tables = [
        table.select(pl.lit(name).alias("treatment"), pl.all())
        for name, (table, _) in zip(layout.names, found, strict=True)
    ]
    shares = pl.concat(tables)
    info = StrategyInfo(names, games.match_length, settings.by, layout.clustered_by)
    return StrategyFit(
        info,
        shares.drop("twin"),
        _posteriors(misses, layout, shares),
        misses,
        all(converged for _, converged in found),
        list(_notices(games, layout, shares)),
    )


def score(
    games: Games, data: Dataset, settings: CooperationSettings, shares: pl.DataFrame
) -> pl.DataFrame:
    """The strategies of new people, under shares and trembles that stay as they are."""
    layout = design(games, data, settings.by, None, np.ones(len(games), np.bool_))
    for name in sorted(set(layout.names) - set(shares["treatment"]))[:1]:
        hint = did_you_mean(name, shares["treatment"].unique(maintain_order=True))
        raise InputError(f"The run has no treatment {name!r}.{hint}")
    misses = Misses.of(games, automata.chosen(settings.strategies), len(data))
    return _posteriors(misses, layout, shares)


def latest_misses(games: Games, data: Dataset, settings: CooperationSettings) -> Integers:
    """For one person's games: each strategy's misses among those that their posterior rests on."""
    layout = design(games, data, settings.by, settings.cluster, np.ones(len(games), np.bool_))
    missed = Misses.of(games, automata.chosen(settings.strategies), len(data)).missed
    return np.asarray(missed[layout.unit == layout.unit[layout.unit >= 0][-1]].sum(axis=0))


def _posteriors(misses: Misses, layout: Design, shares: pl.DataFrame) -> pl.DataFrame:
    """Each person's strategy in the treatment and cluster of their last game, if they have one."""
    by_unit = misses.regrouped(layout.unit, len(layout.cell)).mixture()
    arm, names = layout.treatment[layout.cell], shares["strategy"].unique(maintain_order=True)
    probabilities = np.empty((len(by_unit), len(names)))
    for number, treatment in enumerate(layout.names):
        own, rows = np.flatnonzero(arm == number), shares.filter(treatment=treatment)
        params = {
            SIZES: {"share": rows["share"].to_numpy()[None]},
            Trembles.block: {"tremble": rows["tremble"].to_numpy()[None]},
        }
        probabilities[own] = by_unit.take(own).memberships(params)
    last = np.full(misses.units, -1)
    last[misses.unit[layout.unit >= 0]] = layout.unit[layout.unit >= 0]
    units = pl.DataFrame(
        {
            "treatment": pl.Series(layout.names).gather(arm),
            "strategy": names.gather(probabilities.argmax(axis=1)),
            "strategy_probability": probabilities.max(axis=1),
            "strategy_probabilities": pl.Series(probabilities).arr.to_list(),
        }
    )
    return units.select(pl.all().gather(pl.Series(last).replace(-1, None)))


def _fit(mixture: Mixture, strategies: int, *, prior: bool) -> tuple[Params, bool]:
    even = np.ones((len(_FIRST_TREMBLES), strategies))
    first = {
        SIZES: {"share": even / strategies},
        Trembles.block: {"tremble": even * _FIRST_TREMBLES[:, None]},
    }
    e_step = Patterns.of(mixture).e_step
    best = fit_em(mixture, e_step, e_step(first).statistics, _STOP, prior=prior).best()
    return mixture.m_step(best.statistics, prior=prior), bool(best.converged[0])


def _treatment(names: Sequence[str], task: tuple[Mixture, Integers]) -> tuple[pl.DataFrame, bool]:
    mixture, cluster = task
    params, converged = _fit(mixture, len(names), prior=False)
    [share], independent = shares_of(params), SurveyDesign(mixture.weights)
    uncertainty = Uncertainty.of(mixture, params, independent)
    se = uncertainty.estimated(shares_of).se
    clusters = np.unique(cluster, return_inverse=True)[1]
    if clusters.any():
        # Clusters that happen to agree cannot make it surer than independent people would.
        clustered = replace(uncertainty, design=replace(independent, clusters=clusters))
        se = np.maximum(se, clustered.estimated(shares_of).se)
    trembles = mixture.find(Trembles)
    assert trembles is not None
    _, alike, count = np.unique(trembles.misses.T, axis=0, return_inverse=True, return_counts=True)
    columns = {
        "strategy": names,
        "share": share,
        "se": np.where((share < _NONE) | (share > 1 - _NONE), np.nan, se),
        "tremble": params[Trembles.block]["tremble"][0],
        "twin": np.where((count[alike] > 1) & (share >= _NONE), alike, np.nan),
    }
    return pl.DataFrame(columns, nan_to_null=True), converged


def _notices(games: Games, layout: Design, shares: pl.DataFrame) -> list[Notice]:
    said = [one for one in layout.notices if isinstance(one, notices.MovesLeftOut)]
    found: list[Notice] = [*said]
    if not games.tells_matches:
        found.append(notices.OneLongMatch())
    lone = [layout.names[at] for at in np.flatnonzero(np.bincount(layout.treatment) == 1)]
    if lone or not layout.clustered_by:
        found.append(notices.ErrorsByPerson(layout.clustered_by, lone))
    twins = shares.drop_nulls("twin").group_by("treatment", "twin", maintain_order=True)
    if sets := twins.agg("strategy").select("treatment", "strategy").rows():
        found.append(notices.StrategiesAlike(sets))
    return found
