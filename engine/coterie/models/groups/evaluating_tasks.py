"""Hide whole tasks of choice sets, and score how well each fit foresees what was taken."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.encoding.offers import task_numbers
from coterie.models.groups.choice_sets import chances
from coterie.models.groups.evaluating_choices import scores_of
from coterie.models.groups.fitted import FittedGroups
from coterie.numerics.arrays import Floats
from coterie.numerics.metrics import score_table
from coterie.settings import Settings


def task_table(
    data: Dataset,
    settings: Settings,
    fit: Callable[[Dataset, Settings], FittedGroups],
    hide: float,
    rng: np.random.Generator,
) -> pl.DataFrame:
    task = task_numbers(data.choices)
    hidden = (rng.random(task.max() + 1) < hide)[task]
    if hidden.all() or not hidden.any():
        raise InputError("There are too few tasks to hide that share of them and fit the rest.")
    kept, rows = replace(data, choices=data.choices.filter(~hidden)), data.choices.filter(hidden)
    rows = rows.with_columns(person=data.ids.gather(rows["person"]))
    task, taken = task_numbers(rows), rows["chosen"].to_numpy()

    def foreseen(**changes: int) -> Floats:
        result = fit(kept, settings.overridden("groups", {"bootstrap": 0, **changes}))
        return chances(result.stored, rows, lambda row: f"A hidden task of {row['person']!r}")

    def scored(predicted: Floats) -> dict[str, float]:
        # Of several equally likely offers, any one is the guess.
        guess = np.lexsort((rng.random(len(task)), -predicted, task))
        guess = guess[np.unique(task[guess], return_index=True)[1]]
        return scores_of(predicted[taken], predicted[guess][task[taken]], taken[guess][task[taken]])

    methods = {"groups": foreseen(), "one group": foreseen(min=1, max=1)}
    methods["chance"] = 1 / np.bincount(task)[task]
    return score_table("choices", {name: scored(own) for name, own in methods.items()})
