"""The default `infer groups` beside mclust's default, on tables of numbers with known groups.

python -m benchmarks.default_groups [MOST PEOPLE THAT MCLUST GETS]

Both are fitted to nine people in ten. Agreement is the adjusted Rand index on those, and the
log-loss is minus the mean log density of the others. Coterie's time is the whole of `infer` in
memory, with intervals, and mclust's is that of `Mclust`. Without `Rscript` and mclust, the peer is
skipped, and so are the data sets that come with it.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import measure, print_table, run_peer
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.models import groups
from coterie.numerics.arrays import softmax_and_logsumexp
from coterie.settings import Settings

SCRIPT = Path(__file__).parent / "peers" / "mclust_groups.R"
Case = tuple[str, np.ndarray, np.ndarray]
Noise = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

NOISES: dict[str, Noise] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(4, shape) / np.sqrt(2),
    "skewed": lambda rng, shape: rng.gamma(4, 0.5, shape),
}
# people, groups, columns, noise
PLANTED = (
    (100, 2, 3, "normal"),
    (1_000, 5, 6, "normal"),
    (1_000, 3, 4, "heavy-tailed"),
    (1_000, 4, 4, "skewed"),
    (10_000, 4, 5, "normal"),
    (100_000, 4, 5, "normal"),
)


def planted(people: int, count: int, columns: int, noise: str) -> Case:
    """The nearest two groups are 4.5 deviations apart, and the columns correlate."""
    rng = np.random.default_rng([people, count])
    truth = rng.choice(count, people, p=rng.dirichlet(np.full(count, 8.0)))
    centres = rng.normal(size=(count, columns))
    values = (4.5 * centres / pdist(centres).min())[truth] + NOISES[noise](rng, (people, columns))
    mixing = np.eye(columns) + 0.4 * rng.normal(size=(columns, columns))
    return f"{count} {noise} groups", (values @ mixing).round(4), truth


def cases(rscript: str | None, folder: Path) -> Iterator[Case]:
    yield "iris", *datasets.load_iris(return_X_y=True)
    yield "wine", *datasets.load_wine(return_X_y=True)
    if rscript:
        (public := folder / "public").mkdir()
        run_peer(rscript, SCRIPT, public, "data")
        for path in sorted(public.glob("*.csv")):
            rows = pl.read_csv(path, infer_schema_length=None)
            yield path.stem, rows[:, 1:].to_numpy(), rows[:, 0].to_numpy()
    yield from (planted(*shape) for shape in PLANTED)


def study_of(values: np.ndarray) -> Dataset:
    rows = pl.DataFrame(values, orient="row")
    rows = rows.with_columns(person=pl.int_range(len(rows)).cast(pl.String).str.zfill(7))
    return Dataset.from_tables([Table.of("people", "people", rows)])


def compare(case: Case, rscript: str | None, folder: Path) -> dict[str, object]:
    name, values, truth = case
    held = np.random.default_rng(0).permutation(len(values)) < len(values) / 10
    data, settings, truth = study_of(values[~held]), Settings.of({}), truth[~held]
    ours = measure(lambda: groups.fit(data, settings, Job()))
    stored = groups.load(MemoryRecord("groups", ours.answer, data, settings, 0)).stored
    others = stored.mixture(study_of(values[held]))
    density = softmax_and_logsumexp(others.log_joint(stored.draws)[0], axis=0)[1].sum()
    row = {
        "data": name,
        "people": len(values),
        "groups": len(stored),
        "agreement": adjusted_rand_score(truth, stored.memberships().argmax(axis=1)),
        "log-loss": float(-(density + others.log_jacobian()) / held.sum()),
        "seconds": ours.seconds,
    }
    if not rscript:
        return row
    for part, people in {"fitted": ~held, "held_out": held}.items():
        pl.DataFrame(values[people], orient="row").write_csv(folder / f"{part}.csv")
    theirs = run_peer(rscript, SCRIPT, folder).answer
    return row | {
        "mclust's groups": len(set(theirs["groups"])),
        "its agreement": adjusted_rand_score(truth, theirs["groups"]),
        "its log-loss": theirs["log_loss"],
        "its seconds": theirs["seconds"],
    }


def main() -> None:
    most, rscript = int(sys.argv[1]) if sys.argv[1:] else np.inf, shutil.which("Rscript")
    if (
        rscript
        and subprocess.run([rscript, "-e", "library(mclust)"], capture_output=True).returncode
    ):
        rscript = None
    groups.fit(study_of(planted(*PLANTED[0])[1]), Settings.of({}), Job())  # Loads the kernel.
    with tempfile.TemporaryDirectory() as name:
        rows = [
            compare(case, rscript if len(case[1]) <= most else None, Path(name))
            for case in cases(rscript, Path(name))
        ]
    print_table("Default groups beside mclust", rows)


if __name__ == "__main__":
    main()
