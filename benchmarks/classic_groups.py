"""The four classic settings in a warm process, from files to result, against exact values.

WebPPL's particle filter is known to take 0.9 to 15 s on such settings and to be off by up to 0.05.
It is not run here.
"""

from functools import partial
from importlib.resources import files
from itertools import combinations

import numpy as np

import coterie
from benchmarks.exact_groups import exact
from benchmarks.harness import measure, print_table
from coterie.models.groups.codebook import prepare
from coterie.models.groups.inference import group_prior
from coterie.models.groups.sampling.utility import from_moments

DEMOS = "own-tastes", "several-groups", "stereotypes", "rare-preference"
SEEDS = range(5)


def compare(demo: str) -> dict[str, object]:
    folder = files("coterie") / "demos" / demo
    sources = [str(path) for path in folder.iterdir() if path.name.endswith((".csv", "model.toml"))]
    infer = partial(coterie.infer, "groups", *sources)
    record = infer().record
    data, settings = record.data(), record.settings
    evidence = prepare(data, settings)[1]
    chances, moments = exact(evidence, group_prior(settings.groups, len(evidence)), 1_000_000)
    tastes, pairs = from_moments(moments), list(combinations(data.ids, 2))
    runs, errors = [measure(partial(infer, seed=seed)) for seed in SEEDS], []
    for run in runs:
        counts, found = run.answer.group_count, run.answer.tastes.sort("person", "option")
        together = run.answer.together(pairs)["probability"]
        gaps = (
            np.r_[together, counts["probability"], counts["occupied"]] - chances,
            found["mean"].to_numpy() - tastes.mean.ravel(),
            found["sd"].to_numpy() - tastes.sd.ravel(),
        )
        errors.append(abs(np.concatenate(gaps)).max())
    return {
        "setting": demo,
        "people": len(evidence),
        "median seconds": np.median([run.seconds for run in runs]),
        "most seconds": max(run.seconds for run in runs),
        "largest error": max(errors),
    }


def main() -> None:
    print_table(f"Classic settings, {len(SEEDS)} seeds", [compare(demo) for demo in DEMOS])


if __name__ == "__main__":
    main()
