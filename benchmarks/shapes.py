"""Inferring types, from rows to findings, on networks of many shapes at two sizes.

`--million` runs a million people with ten million ties instead; `--small` a tenth of the sizes.
"""

import sys
from collections.abc import Callable

import numpy as np

from benchmarks.harness import Measured, measure, print_table
from benchmarks.networks import Study, random_pairs, related, tied, tree, triangles
from coterie.core.findings import Findings
from coterie.core.job import Job
from coterie.models.types import fit


def with_hub(people: int) -> Study:
    source, target = random_pairs(people, 3 * people)
    others = np.arange(1, people)
    return tied((np.append(source, 0 * others), np.append(target, others)), 4)


SHAPES: dict[str, Callable[[int], Study]] = {
    "3 types": lambda people: tied(random_pairs(people, 5 * people), 3),
    "7 types": lambda people: tied(random_pairs(people, 5 * people), 7),
    "40 types": lambda people: tied(random_pairs(people, 5 * people), 40),
    "power law": lambda people: tied(random_pairs(people, 5 * people, skew=3), 4),
    "a hub tied to all": with_hub,
    "relation beliefs": lambda people: related(random_pairs(people, 5 * people)),
    "tree": lambda people: related(tree(people)),
    "triangles": lambda people: tied(triangles(people // 3), 4),
}


def timed(study: Study) -> Measured[Findings]:
    return measure(lambda: fit(*study, Job()), 2)


def described(run: Measured[Findings]) -> dict[str, object]:
    found = {
        key: run.answer.run.get(key, "") for key in ("people", "method", "sweeps", "converged")
    }
    return {**found, "converged": str(found["converged"]), "s": run.seconds, "peak MB": run.peak}


def main() -> None:
    if "--million" in sys.argv:
        run = timed(tied(random_pairs(10**6, 10**7), 4))
        print_table("Ten million ties, 4 types", [described(run)])
        return
    people, rows = 10_000 if "--small" in sys.argv else 100_000, []
    for shape, make in SHAPES.items():
        tenth, full = timed(make(people // 10)), timed(make(people))
        rows.append({"shape": shape, **described(full), "× a tenth": full.seconds / tenth.seconds})
    print_table("Types on other shapes", rows)


if __name__ == "__main__":
    main()
