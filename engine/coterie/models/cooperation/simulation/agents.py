"""Who plays: agents described in words, or the people of a fitted study.

An agent's log-odds of C are `sharpness × advantage + liking`, plus `reciprocity` times the last
move seen (1 or -1), or `opening` if there is none. That move is the present partner's, unless
the agent answers `anyone`. For an agent who plays a strategy, `liking` is for its move.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.models.cooperation import automata
from coterie.models.cooperation.automata import Automaton, Machine
from coterie.models.cooperation.fitted import FittedCooperation
from coterie.models.cooperation.minds import PROJECTION, PSEUDO_COUNTS
from coterie.models.cooperation.simulation.plan import Plan
from coterie.numerics.arrays import Floats, Integers

POLICY = ("sharpness", "liking", "reciprocity", "opening", "anyone")

# Log-odds so large that the probability rounds to 1.
_CERTAIN = 50.0
_STRATEGIES = {
    "tit-for-tat": {"reciprocity": _CERTAIN, "opening": _CERTAIN},
    "always-cooperate": {"liking": _CERTAIN},
    "always-defect": {"liking": -_CERTAIN},
}
_WITH_NUMBER = ("self-absorbed", "random")
_SHARE = r"(0?\.\d+|0|1(?:\.0*)?)"


def described(
    counts: Mapping[str, int],
    fitted: pl.DataFrame | None,
    declared: Sequence[Automaton],
    plan: Plan,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """One session's agents, with the columns `mind`, `alpha` and those of `POLICY`."""
    parts = []
    for mind, count in counts.items():
        if mind == "fitted" and fitted is not None:
            parts.append(fitted.drop("person")[rng.integers(len(fitted), size=count)])
        else:
            own: Mapping[str, Floats | float] = {"liking": _CERTAIN}
            if not _automaton(mind, declared):
                own = _parameters(mind, count, plan.sharpness, rng)
            columns = {"alpha": np.nan, **dict.fromkeys(POLICY, 0.0), **own}
            filled = {name: np.full(count, value, float) for name, value in columns.items()}
            parts.append(
                pl.DataFrame({"mind": pl.Series([mind] * count, dtype=pl.String), **filled})
            )
    return pl.concat(parts)


def is_built_in(mind: str) -> bool:
    """Whether such agents need no declaration in a study's settings."""
    named = mind.partition(":")[0] in (*PSEUDO_COUNTS, *_STRATEGIES, *_WITH_NUMBER)
    return named or automata.find(mind) is not None


def _automaton(mind: str, declared: Sequence[Automaton]) -> Automaton | None:
    return next((one for one in declared if one.name == mind), None) or automata.find(mind)


def machine_of(agents: pl.DataFrame, declared: Sequence[Automaton]) -> tuple[Machine, Integers]:
    """The strategies that agents play, and each agent's place among them, or -1."""
    minds = agents["mind"].unique(maintain_order=True)
    played = {mind: one for mind in minds if (one := _automaton(mind, declared))}
    places = {mind: place for place, mind in enumerate(played)}
    own = agents["mind"].replace_strict(places, default=-1, return_dtype=pl.Int64)
    return Machine.of(list(played.values())), own.to_numpy(writable=True)


def _parameters(
    mind: str, count: int, sharpness: float, rng: np.random.Generator
) -> Mapping[str, Floats | float]:
    if mind in _STRATEGIES:
        return _STRATEGIES[mind]
    if mind in PSEUDO_COUNTS:
        return {"sharpness": sharpness}
    name, _, number = mind.partition(":")
    if name not in _WITH_NUMBER:
        known = [*PSEUDO_COUNTS, "self-absorbed:0.3", *_STRATEGIES, "random:0.5", "fitted"]
        known += automata.bundled()
        raise InputError(f"There are no {mind!r} agents.{did_you_mean(mind, known)}")
    if not (found := re.fullmatch(f"{_SHARE}(?:-{_SHARE})?", number)):
        raise InputError(
            f"Expected a number from 0 to 1 or a range, as in {name}:0.3 or {name}:0.2-0.6; "
            f"found {mind!r}."
        )
    low, high = sorted(float(end or found[1]) for end in found.groups())
    drawn = rng.uniform(low, high, count)
    if name == "self-absorbed":
        return {"sharpness": sharpness, "alpha": drawn}
    with np.errstate(divide="ignore"):
        return {"liking": np.log(drawn) - np.log1p(-drawn)}


def fitted_agents(result: FittedCooperation) -> pl.DataFrame:
    """Each person of the run, acting on the motive that describes them best."""
    if result.info.strategies:
        return _by_strategy(result)
    if not (fit := result.info.fit):
        raise InputError(
            f"The last run took the {result.info.mind} mind. Describe the agents, or infer "
            "with the fitted mind first."
        )

    def under(motive: str, value: pl.Expr | float, otherwise: float = 0.0) -> pl.Expr:
        return pl.when(pl.col("motive") == motive).then(value).otherwise(otherwise)

    sharpness = dict(result.rivals.select("motive", "sharpness").iter_rows())
    return result.cooperation.select(
        "person",
        mind=pl.format("fitted {}", "motive"),
        alpha=under("alpha", pl.col("alpha"), np.nan),
        sharpness=pl.col("motive").replace_strict(sharpness),
        liking=under("liking", pl.col("liking")),
        reciprocity=under("reciprocity", pl.col("reciprocity")),
        opening=under("reciprocity", fit.reciprocity_opening),
        anyone=under("reciprocity", float(fit.reciprocity_towards == "anyone")),
    )


def _by_strategy(result: FittedCooperation) -> pl.DataFrame:
    """Each plays their likeliest strategy, with their treatment's tremble. Others toss a coin."""
    people = result.cooperation.join(
        result.strategies, on=["treatment", "strategy"], how="left", maintain_order="left"
    )
    policy = dict.fromkeys(POLICY, pl.lit(0.0)) | {"liking": (1 / pl.col("tremble") - 1).log()}
    mind = pl.col("strategy").fill_null("random:0.5")
    return people.select("person", mind=mind, alpha=np.nan, **policy).fill_null(0.0)


def pseudo_counts(agents: pl.DataFrame) -> Floats:
    """What each agent learns from each outcome. Those with no mind of the five count fairly."""
    numbers = {mind: number for number, mind in enumerate(PSEUDO_COUNTS)}
    mind = agents["mind"].replace_strict(numbers, default=numbers["objective"]).to_numpy()
    alpha = agents["alpha"].fill_nan(0).to_numpy()
    return np.asarray(np.array([*PSEUDO_COUNTS.values()])[mind] + alpha[:, None, None] * PROJECTION)
