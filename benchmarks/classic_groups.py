"""The four classic settings in a warm process, from files to result, against exact values.

WebPPL's particle filter is known to take 0.9 to 15 s on such settings and to be off by up to 0.05.
It is not run here. A third of that error is 0.017, which is 3.3 standard errors at a tolerance
of 0.005.
"""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from itertools import combinations
from typing import Any

import numpy as np

import coterie
from benchmarks.exact_groups import exact
from benchmarks.harness import measure, print_table
from coterie.mixture.families.utility_integrals import from_moments
from coterie.models.groups.inference import group_prior, prepare
from coterie.settings.groups import USUAL_TOLERANCE

DEMOS = "own-tastes", "several-groups", "stereotypes", "rare-preference"
SEEDS = range(20)


def compare(demo: str) -> Iterator[dict[str, object]]:
    folder = files("coterie") / "demos" / demo
    sources = [str(path) for path in folder.iterdir() if path.name.endswith((".csv", "model.toml"))]
    infer = partial(coterie.infer, "groups", *sources)
    record = infer().record
    data, settings = record.data(), record.settings
    _, mixture, ties = prepare(data, settings)
    chances, moments = exact(mixture, ties, group_prior(settings.groups, len(mixture)), 1_000_000)
    tastes, pairs = from_moments(moments), list(combinations(data.ids, 2))

    def error(result: Any) -> float:
        counts, found = result.group_count, result.tastes.sort("person", "option")
        together = result.together(pairs)["probability"]
        gaps = (
            np.r_[together, counts["probability"], counts["occupied"]] - chances,
            found["mean"].to_numpy() - tastes["mean"].ravel(),
            found["sd"].to_numpy() - tastes["sd"].ravel(),
        )
        return float(abs(np.concatenate(gaps)).max())

    for tolerance in (0.005, USUAL_TOLERANCE):
        runs = [measure(partial(infer, seed=seed, tolerance=tolerance)) for seed in SEEDS]
        yield {
            "setting": demo,
            "tolerance": tolerance,
            "median seconds": np.median([run.seconds for run in runs]),
            "most seconds": max(run.seconds for run in runs),
            "largest error": max(error(run.answer) for run in runs),
            "peak MB": max(run.peak for run in runs),
        }


def main() -> None:
    rows = [row for demo in DEMOS for row in compare(demo)]
    print_table(f"Classic settings, {len(SEEDS)} seeds", rows)


if __name__ == "__main__":
    main()
