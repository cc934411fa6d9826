"""What learning costs as a network grows, without a database.

python -m benchmarks.learning_scale [--people N]
"""

import argparse
import time

import numpy as np

from benchmarks import labelled
from benchmarks.harness import measure, print_table
from coterie.job import Job
from coterie.models import types
from coterie.models.scores import measures


def _row(people: int) -> dict[str, object]:
    network, reports = labelled.planted(people, 10 * people), []
    job = Job(progress=lambda stage, done: reports.append(time.perf_counter()))
    done = measure(lambda: types.infer(network.data, network.settings, job))
    chances, unknown = done.answer.people["typeProbabilities"].to_numpy(), network.unknown
    return {
        "people": people,
        "ties": 10 * people,
        "seconds": done.seconds,
        "peak MB": done.peak,
        "longest silence s": np.diff(reports).max(),
        **measures(chances[unknown], network.truth[unknown]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1_000_000)
    people = parser.parse_args().people
    print_table("Learning four types and inferring them", [_row(people // 10), _row(people)])


if __name__ == "__main__":
    main()
