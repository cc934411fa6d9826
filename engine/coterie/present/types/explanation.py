"""Why a person has the type that they have."""

import numpy as np
import polars as pl

from coterie.core.words import counted
from coterie.models.types.fitted import FittedTypes
from coterie.models.types.questions.explaining import Explanation, Statement
from coterie.present.sections import Section
from coterie.present.words import percent

_MOST_REASONS = 12
_SMALLEST_EFFECT = 5e-4  # Anything less would be printed as 0.
_LARGEST_ODDS = 990  # Anything more would be printed with an exponent.


def explain(fitted: FittedTypes, person: str) -> list[Section]:
    why, names = fitted.explain(person), fitted.info.types
    best, rival = names[why.best], names[why.rival]
    rows, total = _largest_effects(contributions(why)), float(why.rows["effect"].sum())
    rows = _with_neighbours_types(rows, fitted) if fitted.info.learning else rows
    text = "Nothing that is known tells the two apart."
    if np.isinf(total):
        text = f"An infinite effect rules {rival} out."
    elif len(rows):
        text = f"Effects are log odds, plus for {best}, and add up to {total:+.3f}"
        text += f": {np.exp(total):,.3g} to 1." if total < np.log(_LARGEST_ODDS) else "."
    title = (
        f"Why {person} is {best} ({percent(why.marginal[why.best])}) "
        f"rather than {rival} ({percent(why.marginal[why.rival])})"
    )
    effects = Section(title, [text], rows, signed_bars="effect", try_next=["suggest"])
    return [effects, _chain(why.chain)] if len(why.chain) else [effects]


def contributions(why: Explanation) -> pl.DataFrame:
    """Every row, with the statements behind it worded in `detail`."""
    stated = ["; ".join(dict.fromkeys(map(_phrase, own))) or None for own in why.statements]
    loops = pl.when(source="loops").then(pl.lit("neighbours who hear of each other"))
    return why.rows.with_columns(pl.coalesce("detail", pl.Series(stated, dtype=pl.String), loops))


def _with_neighbours_types(rows: pl.DataFrame, fitted: FittedTypes) -> pl.DataFrame:
    ids, said = rows.filter(source="neighbour")["name"].unique().to_list(), {}
    for each in fitted.query(ids).people if ids else ():
        chances = each.type.probabilities
        name = fitted.info.types[int(chances.argmax())]
        said[each.id] = f"known {name}" if each.known else f"{percent(chances.max())} {name}"
    theirs = pl.col("name").replace_strict(said, default=None, return_dtype=pl.String)
    detail = pl.concat_str("detail", theirs, separator="; ", ignore_nulls=True)
    return rows.with_columns(detail=pl.when(source="neighbour").then(detail).otherwise("detail"))


def _largest_effects(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.sort(-pl.col("effect").abs().round(9), "source", "name", "detail")
    shown = min(int((rows["effect"].abs() >= _SMALLEST_EFFECT).sum()), _MOST_REASONS)
    rows, rest = rows[:shown], rows[shown:]
    if abs(float(rest["effect"].sum())) < _SMALLEST_EFFECT:
        return rows
    others = ("the rest", None, counted(len(rest), "smaller effect"), rest["effect"].sum())
    return pl.concat([rows, pl.DataFrame([others], rows.schema, orient="row")])


def _phrase(statement: Statement) -> str:
    if statement.is_tie:
        text = statement.value
    elif statement.weight is None:
        text = f"{statement.value}, certain"
    elif statement.weight == 0:
        text = f"not {statement.value}"
    else:
        text = f"{statement.value} ×{statement.weight:g}"
    return f"{text} (from them)" if statement.incoming else text


def _chain(chain: pl.DataFrame) -> Section:
    known = chain.row(-1, named=True)
    text = (
        f"It ends at {known['person']}, who is known to be {known['type']}. "
        "Strength: how much of a certainty crosses the chain up to each person."
    )
    return Section("The strongest chain to a known type", [text], chain, "strength")
