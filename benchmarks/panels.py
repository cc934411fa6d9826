"""Whether 95% intervals of preferences, willingness to pay and transitions hold the truth.

A study of choices has two groups, and each person has 4 to 12 tasks of 2 to 4 offers. A panel has
three groups and four yes-or-no items at four waves, and each person misses a wave with the chance
0.2. Each is fitted by the whole of `infer`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from benchmarks.harness import print_table
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.core.tables import Kind, Table
from coterie.models import groups
from coterie.models.groups.fitted import FittedGroups
from coterie.models.groups.reads import READS
from coterie.settings import Settings

ATTRIBUTES = ["price", "quality", "organic"]
WANTS, SHARES = np.array([[-1.2, 0.3, 0.2], [-0.5, 1.0, 1.2]]), [0.6, 0.4]
YES = np.array([[0.85] * 4, [0.85, 0.85, 0.15, 0.15], [0.15] * 4])
FIRST = np.array([0.5, 0.3, 0.2])
MOVES = np.array([[0.75, 0.2, 0.05], [0.1, 0.7, 0.2], [0.15, 0.25, 0.6]])
STUDIES = 100

Covered = dict[str, np.ndarray]


def offers(seed: int, people: int = 300) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    shape = people, 12, 4
    person, task, option = np.indices(shape)
    x = np.stack([rng.uniform(1, 5, shape), rng.normal(size=shape), rng.random(shape) < 0.5], -1)
    wants = WANTS[rng.choice(2, people, p=SHARES)]
    offered = option < rng.integers(2, 5, (people, 12, 1))
    utility = np.einsum("ptoa,pa->pto", x, wants) + rng.gumbel(size=shape)
    chosen = option == np.where(offered, utility, -np.inf).argmax(axis=-1, keepdims=True)
    kept = offered & (task < rng.integers(4, 13, (people, 1, 1)))
    keys = {"person": person, "task": task, "option": option, "chosen": chosen}
    rows = pl.DataFrame({name: values[kept] for name, values in keys.items()})
    return rows.hstack(pl.DataFrame(x[kept], ATTRIBUTES, orient="row"))


def panel(seed: int, people: int = 600, waves: int = 4) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    states = [rng.choice(3, people, p=FIRST)]
    for _ in range(waves - 1):
        states.append((rng.random((people, 1)) > MOVES[states[-1]].cumsum(axis=1)).sum(axis=1))
    answers = rng.random((waves * people, 4)) < YES[np.concatenate(states)]
    wave, person = np.indices((waves, people)).reshape(2, -1)
    rows = pl.DataFrame(answers.astype(int), ["q0", "q1", "q2", "q3"], orient="row")
    return rows.with_columns(person=person, wave=wave + 1).filter(rng.random(len(rows)) > 0.2)


def surveyed_panel(seed: int) -> pl.DataFrame:
    """Those who said yes at the first wave are drawn a third as often, and couples answer alike."""
    rows, rng = panel(seed), np.random.default_rng([1, seed])
    keen = ((pl.col("wave") == 1) & (pl.col("q0") == 1)).any().over("person")
    rows = rows.with_columns(weight=1 + 2 * keen, couple="person")
    rows = rows.filter(rng.random(rows["person"].max() + 1)[rows["person"]] * rows["weight"] < 1)
    return pl.concat([rows, rows.with_columns(person=-1 - pl.col("person"))])


def fit(
    kind: Kind, rows: pl.DataFrame, count: int, features: object = None, **chosen: object
) -> FittedGroups:
    data = Dataset.from_tables([Table.of(kind, "study", rows)], READS)
    own = {"min": count, "max": count, "starts": 4, **chosen}
    settings = Settings.of({"groups": own, "features": features or {}})
    found = groups.fit(data, settings, Job())
    return FittedGroups(MemoryRecord("groups", found, data, settings, 0))


def _matched(found: pl.Series, truth: np.ndarray) -> np.ndarray:
    """The true group behind each fitted one."""
    gaps = found.to_numpy().reshape(len(truth), 1, -1) - truth
    return linear_sum_assignment((gaps**2).sum(axis=-1))[1]


def _holds(low: pl.Series, high: pl.Series, truth: np.ndarray) -> np.ndarray:
    """An interval that is withheld does not."""
    return (low.to_numpy() < truth.ravel()) & (truth.ravel() < high.to_numpy())


def preferences_covered(seed: int) -> Covered:
    rows = fit("choices", offers(seed), 2, attributes=ATTRIBUTES).preferences
    wants, others = (
        WANTS[_matched(rows["estimate"], WANTS)],
        rows.filter(pl.col("attribute") != "price"),
    )
    return {
        "preferences": _holds(rows["low"], rows["high"], wants),
        "willingness to pay": _holds(
            others["wtp_low"], others["wtp_high"], -wants[:, 1:] / wants[:, :1]
        ),
    }


def transitions_covered(seed: int, surveyed: bool = False) -> Covered:
    design = {"survey_weight": "weight", "cluster": "couple"} if surveyed else {}
    result = fit("people", (surveyed_panel if surveyed else panel)(seed), 3, design)
    true = _matched(result.profiles.filter(value="1").sort("group", "variable")["mean"], YES)
    rows = result.transitions
    name = "transitions, weighted and clustered" if surveyed else "transitions"
    return {name: _holds(rows["low"], rows["high"], MOVES[np.ix_(true, true)])}


def coverage(covered: Callable[[int], Covered], studies: int) -> dict[str, float]:
    found = [covered(seed) for seed in range(studies)]
    return {name: float(np.mean([one[name] for one in found])) for name in found[0]}


def main() -> None:
    cases = preferences_covered, transitions_covered, partial(transitions_covered, surveyed=True)
    rows = [{name: share for case in cases for name, share in coverage(case, STUDIES).items()}]
    print_table(f"The share of 95% intervals that hold the truth, in {STUDIES} studies", rows)


if __name__ == "__main__":
    main()
