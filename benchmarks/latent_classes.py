"""`--method em` beside StepMix, to the same log-likelihood.

Both get the same answers, number of classes, number of starts and cores. Coterie's time is the
whole of `infer`, from the study's rows to its findings, with bootstrap intervals. StepMix's is
`fit` alone, on a matrix that is already coded, with no intervals. On the large survey its starts
are cut short at 50 iterations, in its favour: a start that is stuck would run for minutes.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import measure, peer_python, print_table, run_peer
from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.models import groups
from coterie.settings import Settings

# people, items, levels, classes, how alike the classes are, starts, StepMix's iterations a start
SURVEYS = ((1_200, 10, 3, 4, 2.0, 20, 1_000), (100_000, 20, 4, 5, 1.0, 4, 50))


def survey(
    people: int, items: int, levels: int, classes: int, likeness: float
) -> tuple[np.ndarray, np.ndarray]:
    """The answers, and each person's class."""
    rng = np.random.default_rng(0)
    truth = rng.choice(classes, people, p=rng.dirichlet(np.full(classes, 10.0)))
    chances = rng.dirichlet(np.full(levels, likeness), (classes, items))
    return (rng.random((people, items, 1)) > chances.cumsum(2)[truth, :, :-1]).sum(2), truth


def compare(
    people: int, items: int, levels: int, classes: int, likeness: float, starts: int, limit: int
) -> dict[str, object]:
    answers, _ = survey(people, items, levels, classes, likeness)
    rows = pl.DataFrame(answers, [f"q{item}" for item in range(items)]).with_row_index("person")
    data = Dataset.from_tables([Table.of("people", "survey", rows)])
    chosen = {"method": "em", "min": classes, "max": classes, "starts": starts}
    settings = Settings.of({"groups": chosen})
    ours = measure(lambda: groups.fit(data, settings, Job()), repeats=3)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "answers.npy"), answers)
        script = Path(__file__).parent / "peers" / "stepmix_classes.py"
        peer = run_peer(peer_python("stepmix", ["stepmix"]), script, path, classes, starts, limit)
    theirs = peer.answer
    return {
        "survey": f"{people:,} × {items}, {classes} classes, {starts} starts",
        "Coterie (s)": ours.seconds,
        "StepMix (s)": theirs["seconds"],
        "times as fast": theirs["seconds"] / ours.seconds,
        "log-likelihood above StepMix": ours.answer.run["fitLogLikelihood"][0]
        - theirs["log_likelihood"],
        "our process MB": ours.peak,
        "their process MB": peer.peak,
    }


def main() -> None:
    print_table("Latent classes by EM", [compare(*shape) for shape in SURVEYS])


if __name__ == "__main__":
    main()
