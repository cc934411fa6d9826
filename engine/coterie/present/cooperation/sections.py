"""A run of cooperation, put into words and short tables."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from coterie.core.words import counted, people
from coterie.models.cooperation.answers import Beliefs, FitInfo, RunInfo
from coterie.present.sections import Section

Person = Mapping[str, Any]

PATH_ROWS = 9
_PEOPLE_SHOWN = 8
_CONTRASTS_SHOWN = 18
MOTIVES = {"alpha": "α", "liking": "a liking for cooperation", "reciprocity": "reciprocity"}


def overview(run: RunInfo, table: pl.DataFrame) -> Section:
    played = table.filter(pl.col("games") > 0)
    text = [
        f"{people(run.players)} made {counted(run.games, 'move')} and cooperated in "
        f"{run.cooperation_rate:.0%} of them.",
        _mind(run),
    ]
    if judged := played["move"].count():
        should = (played["move"] == "C").sum()
        text.append(f"By those beliefs, cooperating now pays for {should:,} of {people(judged)}.")
    rows = pl.DataFrame(
        {
            "expects a partner to cooperate": ["after cooperating (p)", "after defecting (q)"],
            "on average": [played["p"].mean(), played["q"].mean()],
        }
    )
    return Section("What people expect", text, rows, bars="on average")


def _mind(run: RunInfo) -> str:
    meaning = "how far a person takes their own move as a sign of their partner's, from 0 to 1"
    if run.mind == "fitted":
        return f"Beliefs follow each person's fitted α: {meaning}."
    if run.mind == "self-absorbed":
        return f"Beliefs are self-absorbed, with α = {run.alpha:g}: {meaning}."
    return f"Beliefs are those of the {'objective' if run.strategies else run.mind} mind."


def rivals(fit: FitInfo, table: pl.DataFrame) -> Section:
    text = [_verdict(fit)]
    if fit.held_out_moves:
        text.append(f"Log-loss is over {fit.held_out_moves:,} held-out moves; lower is better.")
    rows = table.select(
        pl.col("motive").replace(MOTIVES),
        pl.col("log_loss").alias("log-loss"),
        pl.col("share").alias("people it describes"),
    )
    return Section(
        "Does α earn its place?",
        text,
        rows,
        bars="people it describes",
        try_next=["export", "rivals"],
    )


def _verdict(fit: FitInfo) -> str:
    if fit.verdict == "supported":
        return "Yes: α predicts moves better than a liking for cooperation or reciprocity does."
    if fit.best_motive and fit.verdict == "beaten":
        return (
            f"No: {MOTIVES[fit.best_motive]} predicts moves better, so α is no sign of "
            "self-absorption here."
        )
    return (
        "These games cannot tell α from its rivals. More games would help, and so would payoffs "
        "that vary within a person."
    )


def contrasts(fit: FitInfo, table: pl.DataFrame) -> Section:
    allowance = f", allowing for each {fit.cluster} to differ" if fit.cluster else ""
    text = [
        f"Differences in the mean, with a 90% interval{allowance}. Liking and "
        "reciprocity are in log-odds."
    ]
    if len(table) > _CONTRASTS_SHOWN:
        text.append(f"These are the first {_CONTRASTS_SHOWN} of {len(table):,}.")
    clear = (pl.col("low") > 0) | (pl.col("high") < 0)
    rows = table.head(_CONTRASTS_SHOWN).select(
        pl.format("{} − {}", "second", "first").alias("treatments"),
        pl.col("parameter").replace("alpha", "α"),
        "difference",
        "low",
        "high",
        pl.when(clear).then(pl.lit("yes")).when(~clear).then(pl.lit("no")).alias("excludes 0"),
    )
    return Section(f"Differences by {fit.by}", text, rows, try_next=["export", "contrasts"])


def players(table: pl.DataFrame) -> Section:
    """People evenly spaced from the most cooperative to the least."""
    ranked = table.filter(pl.col("games") > 0)
    ranked = ranked.sort("rate", "games", descending=True, maintain_order=True)
    shown = min(len(ranked), _PEOPLE_SHOWN)
    rows = ranked[[round(i * (len(ranked) - 1) / max(shown - 1, 1)) for i in range(shown)]]
    text = [f"{shown} of {len(ranked):,}, from most to least cooperative."] * (shown < len(ranked))
    return Section(
        "People", text, _brief(rows), bars="cooperated", try_next=["show", rows["person"][0]]
    )


def _brief(table: pl.DataFrame) -> pl.DataFrame:
    names = {"rate": "cooperated", "move": "best move", "alpha": "α"}
    wanted = ("person", "games", "rate", "p", "q", "move", "alpha", "motive", "strategy")
    kept = [c for c in wanted if c in table.columns and table[c].count()]
    spelled = {"C": "cooperate", "D": "defect", "alpha": "α"}
    words = pl.col([column for column in ("move", "motive") if column in kept]).replace(spelled)
    return table.select(kept).with_columns(words).rename(names, strict=False)


def expectations(person: Person) -> Section:
    name = person["person"]
    text = [f"{name} has played no games, so these are the beliefs that everyone starts with."]
    if person["games"]:
        games = counted(person["games"], "game")
        text = [f"{name} cooperated in {person['rate']:.0%} of {games}."]
    if person["move"]:
        best = "cooperate" if person["move"] == "C" else "defect"
        text.append(
            f"By their beliefs the advantage of cooperating is "
            f"{person['advantage']:+.3g}, so the best move is to {best}. {_threshold(person)}"
        )
    rows = pl.DataFrame(
        [
            (when, person[belief], person[f"{belief}_low"], person[f"{belief}_high"])
            for belief, when in (("p", "after cooperating (p)"), ("q", "after defecting (q)"))
        ],
        schema=["expects a partner to cooperate", "probability", "low", "high"],
        orient="row",
    )
    return Section(f"What {name} expects", text, rows, bars="probability")


def _threshold(person: Person) -> str:
    if person["least_alpha"] is None:
        return "No α would make cooperating pay."
    if person["least_alpha"] == 0:
        return "They would cooperate even at α = 0."
    return f"They would cooperate at any α above {person['least_alpha']:.3f}."


def motives(fit: FitInfo, person: Person) -> Section:
    text = [
        f"α is {person['alpha']:.2f} (90% interval {person['alpha_low']:.2f} to "
        f"{person['alpha_high']:.2f}). In log-odds, their liking for cooperation is "
        f"{person['liking']:+z.1f} and their reciprocity {person['reciprocity']:+z.1f}.",
        f"Of the three, {MOTIVES[person['motive']]} describes their moves best "
        f"(probability {person['motive_probability']:.2f}).",
    ]
    return Section("Why they move as they do", [*text, *doubts_about_alpha(fit)])


def doubts_about_alpha(fit: FitInfo) -> list[str]:
    if fit.best_motive and fit.verdict == "beaten":
        return [f"Across the study, {MOTIVES[fit.best_motive]} predicts better than α."]
    return []


def path(beliefs: pl.DataFrame) -> Section:
    rows = beliefs.select(pl.col("game").alias("after game"), "p", "q", "advantage")
    if rows["advantage"].count():
        priced = "The advantage of cooperating is at the payoffs of that game."
        return Section("Beliefs over time", [priced], rows, signed_bars="advantage")
    return Section("Beliefs over time", rows=rows.drop("advantage"), bars="p")


def pair(beliefs: Beliefs) -> list[Section]:
    first, second = beliefs.people["person"]
    parts = [Section(f"{first} and {second}", rows=_brief(beliefs.people), bars="p")]
    if not any(beliefs.together or ()):
        return [*parts, Section("Their games together", ["None is on record."])]
    rows = pl.DataFrame({"outcome": outcomes(first, second), "games": beliefs.together})
    rows = rows.with_columns(share=pl.col("games") / pl.sum("games"))
    return [*parts, Section("Their games together", rows=rows, bars="share")]


def outcomes(first: str, second: str) -> list[str]:
    """CC, CD, DC and DD in words."""
    alone = [f"only {name} cooperated" for name in (first, second)]
    return ["both cooperated", *alone, "both defected"]
