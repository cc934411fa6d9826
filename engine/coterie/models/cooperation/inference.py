"""From a study's games to what each person believes and should do."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Notice, Record
from coterie.core.job import Job
from coterie.core.tables import PAYOFFS
from coterie.encoding.games import Games, games_of
from coterie.models.cooperation import codec, notices
from coterie.models.cooperation.answers import RunInfo
from coterie.models.cooperation.minds import advantage, advantage_line, beliefs, least_alpha
from coterie.models.cooperation.training import train_both
from coterie.settings import Settings
from coterie.settings.cooperation import CooperationSettings

HOW_TO_GIVE_PAYOFFS = (
    "Add the columns reward, sucker, temptation and punishment to the games, or `payoffs` to "
    "[cooperation] in model.toml."
)


def fit(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    chosen = settings.cooperation
    games = games_of(data, chosen.game)
    _check(chosen, games)
    found = _minds(games, data, chosen, job)
    job.progress("Learning to predict moves", None)
    return codec.with_predictors(found, train_both(games, job), games.tells_matches)


def _minds(games: Games, data: Dataset, chosen: CooperationSettings, job: Job) -> Findings:
    mind = "objective" if chosen.mind == "fitted" and not games.has_payoffs.any() else chosen.mind
    info = RunInfo(
        mind=mind,
        alpha=chosen.alpha if mind == "self-absorbed" else None,
        games=len(games),
        players=int(np.count_nonzero(games.counts(len(data)).sum(axis=0))),
        cooperation_rate=float((games.own > 0).mean()),
        payoffs=_commonest_payoffs(games),
        converged=True,
        fit=None,
    )
    if mind == "strategies":
        return _with_strategies(games, data, chosen, info, job)
    if mind != "fitted":
        people = people_table(data.ids, games, info, chosen)
        return codec.encode(info, people, [*_notices(chosen, games, info)])

    from coterie.models.cooperation.hierarchical import fit_hierarchy

    found = fit_hierarchy(games, data, chosen, job)
    info = replace(info, converged=found.converged, fit=found.info)
    return codec.encode_fitted(
        info,
        people_table(data.ids, games, info, chosen, found.mixture.people()),
        [*_notices(chosen, games, info), *found.notices],
        rivals=found.rivals,
        contrasts=found.contrasts,
        populations=found.mixture.populations(),
        shares=found.mixture.shares,
    )


def _with_strategies(
    games: Games, data: Dataset, settings: CooperationSettings, info: RunInfo, job: Job
) -> Findings:
    from coterie.models.cooperation.hierarchical import beside_motives
    from coterie.models.cooperation.strategies import fit_strategies

    found = fit_strategies(games, data, settings, job)
    info = replace(info, converged=found.converged, strategies=found.info)
    priced = found.misses.regrouped(np.where(games.has_payoffs, games.person, -1), len(data))
    return codec.encode_strategies(
        info,
        people_table(data.ids, games, info, settings).hstack(found.people),
        [*found.notices, *_notices(settings, games, info)],
        shares=found.shares,
        rivals=beside_motives(priced, games, data, job) if games.has_payoffs.any() else None,
    )


def people_table(
    ids: pl.Series,
    games: Games,
    info: RunInfo,
    settings: CooperationSettings,
    traits: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """The table `cooperation`. The fitted mind needs each person's `traits`."""
    counts, payoffs = games.counts(len(ids)), games.latest_payoffs(len(ids), settings.game)
    if traits is None:
        p, q = beliefs(info.mind, counts, info.alpha or 0.0)
    else:
        p, q = beliefs(info.mind, counts, traits["alpha"].to_numpy(), traits["alpha_sd"].to_numpy())
    played = pl.Series(counts.sum(axis=0)).cast(pl.Int64)
    gain = pl.Series(advantage(p.mean, q.mean, payoffs), nan_to_null=True)
    columns = {
        "person": ids,
        "p": p.mean,
        "q": q.mean,
        "advantage": gain,
        "move": pl.Series(["D", "C"]).gather((gain > 0).cast(pl.UInt32)),
        **({} if traits is None else traits.drop("alpha_sd").to_dict()),
        **p.interval("p_low", "p_high"),
        **q.interval("q_low", "q_high"),
        "least_alpha": least_alpha(*advantage_line(counts, payoffs)),
        "games": played,
        "rate": (pl.Series(counts[0] + counts[1]) / played).fill_nan(None),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _check(settings: CooperationSettings, games: Games) -> None:
    if settings.mind == "self-absorbed" and settings.alpha is None:
        raise InputError('The self-absorbed mind needs `alpha`, from 0 to 1; "fitted" infers it.')
    if settings.mind == "strategies":
        return
    if settings.cluster and not settings.by:
        raise InputError("`cluster` applies to a comparison; name the treatment's column in `by`.")
    if settings.by and settings.mind != "fitted":
        raise InputError(
            f'Comparing treatments takes the mind "fitted" or "strategies", not {settings.mind!r}.'
        )
    if settings.by and not games.has_payoffs.any():
        raise InputError(f"Comparing treatments takes payoffs. {HOW_TO_GIVE_PAYOFFS}")


def _commonest_payoffs(games: Games) -> list[float] | None:
    tally = games.rows.select(PAYOFFS).drop_nulls().group_by(PAYOFFS).len()
    return list(tally.sort("len", *PAYOFFS).row(-1)[:-1]) if len(tally) else None


def _notices(settings: CooperationSettings, games: Games, info: RunInfo) -> Iterator[Notice]:
    if not games.has_payoffs.any():
        missing = [name for name in PAYOFFS if games.rows[name].has_nulls()]
        yield notices.NoPayoffs(missing, wanted_alpha=settings.mind == "fitted")
    elif lacking := int((~games.has_payoffs).sum()):
        yield notices.SomeWithoutPayoffs(lacking, len(games))
    if settings.alpha is not None and settings.mind != "self-absorbed":
        yield notices.AlphaUnused(settings.mind)
    if settings.strategies and settings.mind != "strategies":
        yield notices.StrategiesUnused(settings.mind)
    if info.fit and info.fit.best_motive and info.fit.verdict == "beaten":
        yield notices.AlphaBeaten(info.fit.best_motive)
    if not info.converged:
        yield notices.NotConverged()
