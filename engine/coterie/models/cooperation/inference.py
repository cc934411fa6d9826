"""From a study's games to what each person believes and should do."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.core.tables import PAYOFFS
from coterie.models.cooperation.games import Games
from coterie.models.cooperation.minds import (
    Belief,
    advantage,
    advantage_line,
    beliefs,
    least_alpha,
)
from coterie.models.cooperation.threads import Reals
from coterie.settings import Settings
from coterie.settings.cooperation import CooperationSettings

_HOW_TO_PRICE = (
    "Add the columns reward, sucker, temptation and punishment to the games, or `payoffs` to "
    "[cooperation] in model.toml."
)


def infer(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    chosen = settings.cooperation
    games = games_of(data, chosen)
    _check(chosen, games)
    counts = games.counts(len(data))
    mind = "objective" if chosen.mind == "fitted" and not games.priced.any() else chosen.mind
    if mind == "fitted":
        from coterie.models.cooperation.hierarchical import fit_minds

        # The matrices are small, and how a library splits them must not change the result.
        with threadpool_limits(1, "blas"):
            alpha, found = fit_minds(games, data, chosen, job)
        p, q = beliefs(mind, counts, alpha.mean, alpha.sd)
    else:
        found = Findings(
            {"method": "closed-form", "converged": True, "notices": []}, pl.DataFrame()
        )
        p, q = beliefs(mind, counts, chosen.alpha or 0.0)

    people = _people(data, counts, p, q, games.latest_payoffs(len(data), chosen.game))
    run: dict[str, Any] = {
        **found.run,
        "mind": mind,
        "alpha": chosen.alpha if mind == "self-absorbed" else None,
        "games": len(games),
        "players": int((counts.sum(axis=0) > 0).sum()),
        "cooperationRate": float((games.own > 0).mean()),
        "payoffs": _usual_payoffs(games),
        "notices": _notices(chosen, games, found) + found.run["notices"],
    }
    return replace(found, run=run, people=people.hstack(found.people.get_columns()))


def games_of(data: Dataset, settings: CooperationSettings) -> Games:
    if data.games.is_empty():
        raise InputError(
            "There are no games. Ingest a table with the columns person, move and partner_move."
        )
    return Games.of(data.games, settings.game)


def _check(settings: CooperationSettings, games: Games) -> None:
    if settings.mind == "self-absorbed" and settings.alpha is None:
        raise InputError('The self-absorbed mind needs `alpha`, from 0 to 1; "fitted" infers it.')
    if settings.cluster and not settings.by:
        raise InputError("--cluster applies to a comparison; name the treatment with --by.")
    if settings.by and settings.mind != "fitted":
        raise InputError(f'Comparing treatments takes the mind "fitted", not {settings.mind!r}.')
    if settings.by and not games.priced.any():
        raise InputError(f"Comparing treatments takes payoffs. {_HOW_TO_PRICE}")


def _people(data: Dataset, counts: Reals, p: Belief, q: Belief, payoffs: Reals) -> pl.DataFrame:
    played = pl.Series(counts.sum(axis=0)).cast(pl.Int64)
    gain = pl.Series(advantage(p.mean, q.mean, payoffs), nan_to_null=True)
    columns = {
        **p.columns("cooperationP", "cooperationPLow", "cooperationPHigh"),
        **q.columns("cooperationQ", "cooperationQLow", "cooperationQHigh"),
        "cooperationAdvantage": gain,
        "cooperationMove": pl.Series(["D", "C"]).gather((gain > 0).cast(pl.UInt32)),
        "cooperationLeastAlpha": least_alpha(*advantage_line(counts, payoffs)),
        "cooperationGames": played,
        "cooperationRate": (pl.Series(counts[0] + counts[1]) / played).fill_nan(None),
    }
    return pl.DataFrame({"id": data.ids, **columns}, nan_to_null=True)


def _usual_payoffs(games: Games) -> list[float] | None:
    tally = games.rows.select(PAYOFFS).drop_nulls().group_by(PAYOFFS).len()
    return list(tally.sort("len", *PAYOFFS).row(-1)[:-1]) if len(tally) else None


def _notices(settings: CooperationSettings, games: Games, found: Findings) -> list[str]:
    notices = []
    if not games.priced.any():
        missing = ", ".join(np.array(PAYOFFS)[np.isnan(games.payoffs).any(axis=1)])
        lost = "no advantage or best move"
        if settings.mind == "fitted":
            lost += " and no α; the beliefs are those of the objective mind"
        notices.append(f"Payoffs are missing ({missing}), so there is {lost}. {_HOW_TO_PRICE}")
    elif unpriced := int((~games.priced).sum()):
        notices.append(
            f"{unpriced:,} of {len(games):,} games lack payoffs. They count towards beliefs alone."
        )
    if settings.alpha is not None and settings.mind != "self-absorbed":
        notices.append(f"`alpha` is not used by the {settings.mind} mind, only by self-absorbed.")
    if found.run.get("alphaVerdict") == "beaten":
        notices.append(
            f"{found.run['bestMotive'].capitalize()} predicts held-out moves better than α does. "
            "Do not read α as self-absorption in this study."
        )
    if not found.run["converged"]:
        notices.append("The fit did not converge, so its estimates and intervals are rough.")
    return notices
