"""Whole jobs with default settings, from files to everyone's answer, beside a peer's.

python -m benchmarks.jobs [NAME]...

Coterie is timed twice, in new processes: as `ingest`, `infer` and `export` with Neo4j running, and
as a script that calls `coterie.infer`. Each is the better of two rounds, since the first compiles.
A peer's time is that of its whole process. LightGBM's alone leaves out starting and reading.
A peer that is not installed is skipped.
"""

import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks import command, default_groups, loops, network_groups, simulated_alerts
from benchmarks.boosting import by_lightgbm
from benchmarks.harness import measure, peer_python, print_table, run_peer, run_process
from benchmarks.latent_classes import survey
from benchmarks.networks import SCRIPTS, teams, tied
from benchmarks.planted_networks import communities
from benchmarks.server import warm_server
from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.core.tables import PERSON_COLUMNS
from coterie.models.types.fitting import problem_of
from coterie.numerics.arrays import Floats
from coterie.numerics.metrics import log_loss
from coterie.settings import Settings

PEOPLE, ROUNDS = 10_000, 2
SCRIPT = "import coterie, sys; _, m, f, t, o = sys.argv; coterie.infer(m, f).table(t).write_csv(o)"
TABLES = {"types": ("types", "value"), "groups": ("memberships", "group")}


@dataclass(frozen=True)
class Task:
    """`score` takes a row of probabilities for each person. `peers` have seconds and such rows."""

    model: str
    measure: str
    score: Callable[[Floats], float]
    peers: Mapping[str, tuple[float, Floats]]
    types: Sequence[str] = ()


def _certain(labels: list[int]) -> Floats:
    names, places = np.unique(labels, return_inverse=True)
    return np.eye(len(names))[places]


def _grouping(truth: np.ndarray, peers: Mapping[str, tuple[float, Floats]]) -> Task:
    def agreement(memberships: Floats) -> float:
        return float(adjusted_rand_score(truth, memberships.argmax(axis=1)))

    return Task("groups", "adjusted Rand index", agreement, peers)


def _write_people(folder: Path, values: np.ndarray) -> None:
    rows = pl.DataFrame(values, orient="row")
    ids = pl.int_range(len(rows)).cast(pl.String).str.zfill(8)
    rows.with_columns(person=ids).write_csv(folder / "people.csv")


def _write_study(folder: Path, data: Dataset, settings: Settings) -> None:
    data.ids.to_frame("person").write_csv(folder / "people.csv")
    for kind, rows in data.frames.items():
        if len(rows):
            ends = [end for end in PERSON_COLUMNS[kind] if end in rows]
            named = rows.with_columns(data.ids.gather(rows[end]).alias(end) for end in ends)
            named.select(own for own in named if own.count()).write_csv(folder / f"{kind}.csv")
    (folder / "model.toml").write_text(settings.to_toml(), "utf-8")


def answers(folder: Path) -> Task:
    """2,000 people in four classes answer ten questions."""
    values, truth = survey(2_000, 10, 3, 4, 1.0)
    _write_people(folder, values)
    python = peer_python("stepmix", ["stepmix"])
    peer = run_peer(python, SCRIPTS / "stepmix_choice.py", folder / "people.csv")
    return _grouping(truth, {"StepMix": (peer.seconds, _certain(peer.answer["labels"]))})


def numbers(folder: Path) -> Task:
    """Four groups in five correlated columns."""
    _, values, truth = default_groups.planted(PEOPLE, 4, 5, "normal")
    _write_people(folder, values)
    if not (rscript := shutil.which("Rscript")):
        return _grouping(truth, {})
    for name, rows in {"fitted": values, "held_out": values[:2]}.items():
        pl.DataFrame(rows, orient="row").write_csv(folder.parent / f"{name}.csv")
    peer = run_peer(rscript, default_groups.SCRIPT, folder.parent)
    return _grouping(truth, {"mclust": (peer.seconds, _certain(peer.answer["groups"]))})


def friendships(folder: Path) -> Task:
    """Twenty communities, with heavy-tailed degrees and two ties in five at random."""
    network = communities([PEOPLE // 20] * 20, 12, 0.4, seed=3, tail=2.5)
    _write_study(folder, network.dataset(), Settings())
    np.savez(path := folder.parent / "ties.npz", people=PEOPLE, **vars(network))
    peers = {
        name: run_peer(python, script, path)
        for name, (python, script) in network_groups.peers(PEOPLE).items()
    }
    found = {name: (peer.seconds, _certain(peer.answer["labels"])) for name, peer in peers.items()}
    return _grouping(network.truth, found)


def accounts(folder: Path) -> Task:
    """Accounts that pay each other, of which a tenth are known to be good or bad."""
    network = simulated_alerts.accounts(201, PEOPLE)[0]
    network = network.knowing(np.random.default_rng(0).choice(PEOPLE, PEOPLE // 10, replace=False))
    _write_study(folder, network.data, network.settings)
    peer, unknown = measure(lambda: by_lightgbm(network)), network.unknown

    def loss(chances: Floats) -> float:
        return log_loss(chances[unknown, network.truth[unknown]])

    return Task("types", "log-loss", loss, {"LightGBM": (peer.seconds, peer.answer)}, network.names)


def close_teams(folder: Path) -> Task:
    """A declared table on teams of eight, against the long chains of `loops`."""
    data, settings = tied(teams(PEOPLE), 2, 2.0)
    _write_study(folder, data, settings)
    network = problem_of(data, settings, Job()).network
    truth = loops.reference("teams, strong", network, 2.0).mean(axis=0)
    peer, theirs = loops.by_pgmax(network)
    peers = {"PGMax": (peer.seconds, theirs)}
    return Task(
        "types", "mean error", lambda found: loops.distance(found, truth), peers, ["t0", "t1"]
    )


TASKS = {task.__name__: task for task in (answers, numbers, friendships, accounts, close_teams)}


def _by_commands(model: str, folder: Path, output: Path) -> float:
    lines = ("ingest", folder), ("infer", model), ("export", TABLES[model][0], "-o", output)
    seconds = sum(command.run(*line, study="job").seconds for line in lines)
    command.run("drop", "--yes", study="job")
    return seconds


def _by_script(model: str, folder: Path, output: Path) -> float:
    arguments = [model, str(folder), TABLES[model][0], str(output)]
    return run_process([sys.executable, "-c", SCRIPT, *arguments], stderr=DEVNULL).seconds


def _probabilities(task: Task, output: Path) -> Floats:
    rows = pl.read_csv(output, schema_overrides={"person": pl.String})
    wide = rows.pivot(TABLES[task.model][1], index="person", values="probability").sort("person")
    return wide.select(task.types or pl.exclude("person")).fill_null(0).to_numpy()


def compared(name: str, scratch: Path) -> list[dict[str, object]]:
    (folder := scratch / name / "input").mkdir(parents=True)
    task, output = TASKS[name](folder), scratch / name / "answers.csv"
    found = {}
    for way, work in {"Coterie, commands": _by_commands, "Coterie, script": _by_script}.items():
        seconds = min(work(task.model, folder, output) for _ in range(ROUNDS))
        found[way] = seconds, _probabilities(task, output)
    return [
        {"job": name, "by": way, "seconds": seconds, "measure": task.measure}
        | {"value": task.score(chances)}
        for way, (seconds, chances) in {**found, **task.peers}.items()
    ]


def main() -> None:
    with warm_server() as scratch:
        rows = [row for name in sys.argv[1:] or TASKS for row in compared(name, scratch)]
    print_table("Whole jobs", rows)


if __name__ == "__main__":
    main()
