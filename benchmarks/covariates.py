"""Covariates and the bootstrap test beside StepMix and poLCA, to the same log-likelihood.

All get the same data, classes and starts. Coterie's time is the whole of `infer`, with standard
errors, intervals and residuals. poLCA's includes its standard errors, and StepMix's has none.
StepMix is set to take full Newton steps for covariates. Its bootstrap test is timed
on a few samples and scaled to 99, counting the fits to the data as one more sample.

python -m benchmarks.covariates [covariates] [bootstrap]
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.coverage import fit
from benchmarks.harness import Measured, measure, peer_python, print_table, run_peer
from coterie.models.groups.fitted import FittedGroups
from coterie.numerics.arrays import softmax

SCRIPTS = Path(__file__).parent / "peers"
PEOPLE, ITEMS, LEVELS, CLASSES, COVARIATES, STARTS = 2_000, 10, 3, 3, 3, 10
SAMPLES, PEERS_SAMPLES = 99, 2


def study() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(PEOPLE, COVARIATES))
    priors = softmax(x @ rng.normal(0, 0.5, (COVARIATES, CLASSES)))
    truth = (rng.random((PEOPLE, 1)) > priors.cumsum(1)[:, :-1]).sum(1)
    chances = rng.dirichlet(np.full(LEVELS, 2.0), (CLASSES, ITEMS))
    return (rng.random((PEOPLE, ITEMS, 1)) > chances.cumsum(2)[truth, :, :-1]).sum(2), x


def row(job: str, ours: Measured[FittedGroups], theirs: dict[str, float]) -> dict[str, object]:
    gap = ours.answer.fit["log_likelihood"][0] - theirs["log_likelihood"]
    return {
        "job": job,
        "Coterie (s)": ours.seconds,
        "peer (s)": theirs["seconds"],
        "times as fast": theirs["seconds"] / ours.seconds,
        "log-likelihood above the peer": gap,
    }


def compare(folder: Path, jobs: Sequence[str]) -> Iterator[dict[str, object]]:
    answers, x = study()
    items = pl.DataFrame(answers + 1, [f"q{n}" for n in range(ITEMS)]).with_row_index("person")
    rows = items.hstack(pl.DataFrame(x, [f"x{n}" for n in range(COVARIATES)]))
    rows.write_csv(table := folder / "rows.csv")
    np.savez(arrays := folder / "rows.npz", answers=answers, covariates=x)
    chosen = {"min": CLASSES, "max": CLASSES, "starts": STARTS}
    python = peer_python("stepmix", ["stepmix"])
    stepmix = python, SCRIPTS / "stepmix_covariates.py", arrays, CLASSES, STARTS
    regression = measure(lambda: fit(rows, {}, covariates="x*", **chosen), repeats=3)
    if "covariates" in jobs:
        yield row("covariates, StepMix", regression, run_peer(*stepmix, 0).answer)
        if rscript := shutil.which("Rscript"):
            polca = run_peer(rscript, SCRIPTS / "polca_covariates.R", table, CLASSES, STARTS)
            yield row("covariates, poLCA", regression, polca.answer)
    if "bootstrap" in jobs:
        test = measure(lambda: fit(items, {}, bootstrap=SAMPLES, **chosen))
        theirs = run_peer(*stepmix, PEERS_SAMPLES).answer
        theirs["seconds"] *= (SAMPLES + 1) / (PEERS_SAMPLES + 1)
        yield row("bootstrap test, StepMix", test, theirs)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = list(compare(Path(folder), sys.argv[1:] or ["covariates", "bootstrap"]))
    print_table(f"{PEOPLE:,} people, {ITEMS} items, {CLASSES} classes, {STARTS} starts", rows)


if __name__ == "__main__":
    main()
