"""Whether 95% intervals of covariates and outcomes hold the truth, and tests keep their level.

Each study has three groups and eight yes-or-no items, of which a twentieth are unanswered. It is
fitted by the whole of `infer`. In a clustered study, people come from 50 places, whose covariate
and outcome differ, and those who said yes to the first item are drawn half as often.
"""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from benchmarks.harness import print_table
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.models import groups
from coterie.models.groups.fitted import FittedGroups
from coterie.numerics.arrays import softmax
from coterie.settings import Settings

YES = np.array([[0.8] * 8, [0.8] * 4 + [0.2] * 4, [0.2] * 8])
# Each group's constant, and its coefficients of age, of living in town and of the place's wealth.
LOG_ODDS = np.array([[0, 0, 0, 0], [-0.4, 0.6, -0.5, 0.3], [-0.9, -0.4, 0.7, -0.3]])
INCOME, VOTES = np.array([0, 0.5, 1.5]), np.array([0.3, 0.5, 0.7])
PEOPLE, PLACES, STUDIES = 1_000, 50, 100
DESIGN = {"survey_weight": "weight", "cluster": "place"}
# Each setting's keys of [groups], and whether the study is clustered.
CASES = {
    "one step": ({}, False),
    "three steps": ({"steps": 3}, False),
    "three steps, em": ({"steps": 3, "method": "em"}, False),
    "one step, clustered": ({}, True),
    "three steps, clustered": ({"steps": 3}, True),
}


def survey(seed: int, clustered: bool = False, people: int = PEOPLE) -> pl.DataFrame:
    rng, drawn = np.random.default_rng(seed), people * 3
    place = rng.integers(PLACES, size=drawn) if clustered else np.arange(drawn)
    wealth, shock = rng.normal(size=(2, drawn))[:, place]
    x = np.column_stack([np.ones(drawn), rng.normal(size=drawn), rng.random(drawn) < 0.4, wealth])
    group = (rng.random((drawn, 1)) > softmax(x @ LOG_ODDS.T).cumsum(axis=1)[:, :-1]).sum(axis=1)
    answers = (rng.random((drawn, 8)) < YES[group]).astype(float)
    weight = 1 + clustered * answers[:, 0]
    answers[rng.random(answers.shape) < 0.05] = np.nan
    rows = pl.DataFrame(answers, [f"q{item}" for item in range(8)], nan_to_null=True).with_columns(
        age=x[:, 1],
        home=np.where(x[:, 2], "town", "country"),
        wealth=wealth,
        income=rng.normal(INCOME[group] + 0.4 * shock),
        voted=np.where(rng.random(drawn) < VOTES[group], "yes", "no"),
        **({"weight": weight, "place": place} if clustered else {}),
    )
    return rows.filter(rng.random(drawn) * weight < 1).head(people).with_row_index("person")


def fit(rows: pl.DataFrame, features: dict[str, object], **chosen: object) -> FittedGroups:
    data = Dataset.from_tables([Table.of("people", "survey", rows)])
    settings = Settings.of({"groups": chosen, "features": features})
    return FittedGroups(
        MemoryRecord("groups", groups.fit(data, settings, Job()), data, settings, 0)
    )


def covered(seed: int, chosen: dict[str, object], clustered: bool) -> dict[str, np.ndarray]:
    """For each interval, whether it holds the truth. One that is withheld does not."""
    result = fit(
        survey(seed, clustered),
        {**DESIGN} if clustered else {},
        **{"min": 3, "max": 3, "starts": 4, **chosen},
        covariates=["age", "home", "wealth"],
        outcomes=["income", "voted"],
    )
    yes = result.profiles.filter(value="1").sort("group", "variable")
    gaps = yes["mean"].to_numpy().reshape(3, 1, -1) - YES
    true = linear_sum_assignment((gaps**2).sum(axis=-1))[1]

    def holds(rows: pl.DataFrame, truth: np.ndarray) -> np.ndarray:
        return (rows["low"].to_numpy() < truth.ravel()) & (truth.ravel() < rows["high"].to_numpy())

    odds = LOG_ODDS[true[1:]] - LOG_ODDS[true[0]]
    return {
        "covariates": holds(result.covariates.sort("group", "variable"), odds),
        "means": holds(result.outcomes.filter(variable="income"), INCOME[true]),
        "shares": holds(result.outcomes.filter(value="yes"), VOTES[true]),
        "profiles": holds(yes, YES[true]),
    }


def coverage(chosen: dict[str, object], clustered: bool, studies: int) -> dict[str, float]:
    found = [covered(seed, chosen, clustered) for seed in range(studies)]
    return {name: float(np.mean([one[name] for one in found])) for name in found[0]}


def near_the_edge(method: str, studies: int) -> dict[str, float]:
    """The coverage of profiles in small studies of two groups, with answers that few give."""
    held, rare = [], []
    for seed in range(studies):
        rng = np.random.default_rng([1, seed])
        chances = np.sort(rng.beta(0.4, 0.4, (2, 7)), axis=0).clip(0.002, 0.998)
        group = 1 * (rng.random(rng.integers(150, 800)) < 0.35)
        answers = rng.random((len(group), 7)) < chances[group]
        rows = pl.DataFrame(answers.astype(int)).with_row_index("person")
        found = fit(rows, {}, min=2, max=2, starts=4, method=method).profiles.filter(value="1")
        found = found.sort(pl.col("mean").sum().over("group"), "variable")
        items = [rows.columns.index(name) - 1 for name in found["variable"].unique().sort()]
        truth = chances[:, items].ravel()
        held += list((found["low"].to_numpy() <= truth) & (truth <= found["high"].to_numpy()))
        rare += list(np.minimum(truth, 1 - truth) < 0.05)
    return {
        "within 0.05 of 0 or 1": float(np.average(held, weights=rare)),
        "others": float(np.average(held, weights=np.logical_not(rare))),
    }


def bootstrap_p(seed: int, samples: int, people: int = 300) -> float:
    """Of three groups against two, where there are two."""
    rng = np.random.default_rng(seed)
    answers = rng.random((people, 5)) < np.where(rng.random((people, 1)) < 0.6, 0.8, 0.25)
    rows = pl.DataFrame(answers.astype(int)).with_row_index("person")
    tests = fit(rows, {}, min=3, max=3, bootstrap=samples).adequacy
    return float(tests.filter(test="bootstrap")["p"].item())


def main() -> None:
    rows = [{"fit": name, **coverage(*case, STUDIES)} for name, case in CASES.items()]
    print_table(f"The share of 95% intervals that hold the truth, in {STUDIES} studies", rows)
    rows = [{"method": name, **near_the_edge(name, STUDIES)} for name in ("variational", "em")]
    print_table("The same share for profiles with rare answers", rows)
    p = np.array([bootstrap_p(seed, 19) for seed in range(STUDIES)])
    levels = {f"p ≤ {level}": float((p <= level).mean()) for level in (0.05, 0.1, 0.5)}
    print_table("How often the bootstrap test rejects the true number of groups", [levels])


if __name__ == "__main__":
    main()
