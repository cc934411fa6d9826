"""Score the prediction of hidden choices and rewards, beside popularity and simple rates."""

from collections.abc import Callable

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.models.groups.fitted import FittedGroups
from coterie.numerics.arrays import Floats, Mask
from coterie.numerics.metrics import calibration_error, log_loss, measures, score_table

Predictor = Callable[[pl.DataFrame], Floats]
"""The probability of each row of `person, option`."""

# Set by hand, to bound the time that scoring takes.
_MOST_RANKED_PEOPLE, _MOST_RANKED_OPTIONS = 2_000, 100


def choice_tables(
    fits: dict[str, FittedGroups], kept: Dataset, hidden: pl.DataFrame, options: list[str]
) -> list[pl.DataFrame]:
    def predictor(result: FittedGroups, what: str, new: bool = False) -> Predictor:
        def predict(rows: pl.DataFrame) -> Floats:
            named = rows.select("option", person=kept.ids.gather(rows["person"]))
            return result.predict(what, Table.of("choices", "", named), new=new).to_numpy()

        return predict

    tables, past = [], kept.choices
    if len(trials := hidden.drop_nulls("reward")) and past["reward"].is_not_null().any():
        methods = {name: predictor(result, "rewards") for name, result in fits.items()}
        methods |= {f"{key}'s rate": _rate(past, key) for key in ("option", "person")}
        rates = {name: predict(trials) for name, predict in methods.items()}
        truth = trials["reward"].to_numpy()
        scored = {name: measures(np.c_[1 - rate, rate], truth) for name, rate in rates.items()}
        tables.append(score_table("rewards", scored))
    if fits["groups"].info.taste == "utility":
        hidden, past = (rows.filter(pl.col("reward").is_null()) for rows in (hidden, past))
    if len(hidden):
        # Where nobody ever repeats a choice, the question is which new option comes next.
        repeats = len(hidden.join(past, on=["person", "option"], how="semi"))
        new = not repeats and len(options) > 20
        methods = {name: predictor(result, "choices", new) for name, result in fits.items()}
        popular = _popularity(past, options)
        methods["popularity"] = _by_popularity(popular, past, new)
        rivals = _rivals(hidden, past, popular)
        scored = {name: _choice_scores(one, hidden, rivals) for name, one in methods.items()}
        tables.append(score_table("new choices" if new else "choices", scored))
    return tables


def _rate(past: pl.DataFrame, key: str) -> Predictor:
    """The rate of reward of each option or person, with two trials at the overall rate added."""
    past, count = past.drop_nulls("reward"), pl.col("count")
    hits = (count * pl.col("reward")).sum()
    overall = past.select((hits + 1) / (count.sum() + 2)).item()
    rates = past.group_by(key).agg(rate=(hits + 2 * overall) / (count.sum() + 2))
    return lambda rows: (
        rows[key].replace_strict(rates[key], rates["rate"], default=overall).to_numpy()
    )


def _popularity(past: pl.DataFrame, options: list[str]) -> pl.DataFrame:
    counts = pl.concat(
        [
            past.select("option", "count"),
            pl.DataFrame({"option": options, "count": 1}).cast({"count": pl.Int64}),
        ]
    )
    counts = counts.group_by("option").sum().sort("count", "option", descending=[True, False])
    return counts.select("option", share=pl.col("count") / pl.col("count").sum())


def _by_popularity(popular: pl.DataFrame, past: pl.DataFrame, new: bool) -> Predictor:
    tried = (
        past.head(len(past) * new).select("person", "option").unique().join(popular, on="option")
    )
    spent = tried.group_by("person").agg(spent=pl.col("share").sum())

    def predict(rows: pl.DataFrame) -> Floats:
        for known, on in (
            (popular, ["option"]),
            (spent, ["person"]),
            (tried, ["person", "option"]),
        ):
            rows = rows.join(known, on=on, how="left", suffix=" tried", maintain_order="left")
        share = pl.col("share") * pl.col("share tried").is_null()
        return rows.select(share / (1 - pl.col("spent").fill_null(0))).to_series().to_numpy()

    return predict


def _rivals(hidden: pl.DataFrame, past: pl.DataFrame, popular: pl.DataFrame) -> pl.DataFrame:
    """The options among which a method's best guess is sought: popular ones, and a person's own."""
    people = hidden.select("person").unique().sort("person")
    people = people.gather_every(-(-len(people) // _MOST_RANKED_PEOPLE))
    common = people.join(popular.head(_MOST_RANKED_OPTIONS).select("option"), how="cross")
    own = past.select("person", "option").join(people, on="person")
    return pl.concat([common, own]).unique().sort("person", "option")


def _choice_scores(
    predict: Predictor, hidden: pl.DataFrame, rivals: pl.DataFrame
) -> dict[str, float]:
    best = pl.col("probability").arg_max()
    ranked = rivals.with_columns(probability=predict(rivals)).group_by("person")
    guesses = ranked.agg(guess=pl.col("option").get(best), probability=pl.col("probability").max())
    cases = hidden.join(guesses, on="person", maintain_order="left")
    right = (cases["guess"] == cases["option"]).to_numpy()
    return scores_of(predict(hidden), cases["probability"].to_numpy(), right)


def scores_of(of_truth: Floats, confidence: Floats, right: Mask) -> dict[str, float]:
    return {
        "log_loss": log_loss(of_truth),
        "accuracy": float(right.mean()),
        "calibration_error": calibration_error(confidence, right),
    }
