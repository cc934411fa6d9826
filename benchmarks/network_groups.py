"""Default groups from ties alone, beside Leiden and graph-tool.

python -m benchmarks.network_groups [agreement | calibration | speed PEOPLE...]

A tenth of the ties is hidden from every method. Agreement is the normalised mutual information with
the truth, among people with ties. The log-loss is that of naming the far end of a hidden tie, by
one rule from each method's memberships. Coterie is not told which ties are directed or hostile, and
the peers are. Its time is the whole of `infer`, from rows to findings, and theirs is the search
alone. graph-tool is skipped unless the system's Python has it, as are its networks.

Calibration sets the mean probability of each person's likeliest group beside how often it is right,
on networks with many triangles, over six seeds. The types model gets the same ties, and the truth
of 8% of people.
"""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import measure, peer_python, print_table, run_peer
from benchmarks.networks import SCRIPTS
from benchmarks.planted_networks import Known, closed, communities, in_teams, planted
from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.models import groups, types
from coterie.models.groups.evaluating_ties import far_end_chances
from coterie.models.types.codec import marginals_in
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.metrics import log_loss
from coterie.settings import Settings

SYSTEM_PYTHON, GRAPH_TOOL = "/usr/bin/python3", SCRIPTS / "graph_tool_groups.py"
# graph-tool takes many minutes on more.
MOST_FOR_GRAPH_TOOL = 30_000
# Each with the property that holds its truth, and whether it is directed.
COLLECTION = (
    ("football", "value", False),
    ("polbooks", "value", False),
    ("adjnoun", "value", False),
    ("serengeti-foodweb", "group", True),
    ("polblogs", "value", True),
)
Row = dict[str, object]


@cache
def has_graph_tool() -> bool:
    check = [SYSTEM_PYTHON, "-c", "import graph_tool"]
    return Path(SYSTEM_PYTHON).exists() and not subprocess.call(check, stderr=subprocess.DEVNULL)


def real() -> dict[str, Known]:
    club = nx.karate_club_graph()
    found = {"karate": Known.of([club.nodes[node]["club"] for node in club], list(club.edges))}
    for name, truth, directed in COLLECTION if has_graph_tool() else ():
        network = run_peer(SYSTEM_PYTHON, GRAPH_TOOL, "collection", name, truth).answer
        found[name] = Known.of(network["truth"], network["ends"], directed)
    return found


def peers(people: int) -> dict[str, tuple[Path, Path]]:
    """Each peer's interpreter and script."""
    leiden = peer_python("leidenalg", ["leidenalg", "numpy"])
    found = {"Leiden": (leiden, SCRIPTS / "leiden_groups.py")}
    if has_graph_tool() and people <= MOST_FOR_GRAPH_TOOL:
        found["graph-tool"] = Path(SYSTEM_PYTHON), GRAPH_TOOL
    return found


def answers(network: Known) -> dict[str, tuple[Floats, float]]:
    """Each method's memberships and seconds."""
    data = network.dataset()
    ours = measure(lambda: groups.fit(data, Settings.of({}), Job()))
    assert ours.answer.run["converged"]
    found = {"Coterie": (ours.answer.people["groupProbabilities"].to_numpy(), ours.seconds)}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "ties.npz"), people=len(network.truth), **vars(network))
        for name, (python, script) in peers(len(network.truth)).items():
            answer = run_peer(python, script, path).answer
            names, labels = np.unique(answer["labels"], return_inverse=True)
            found[name] = np.eye(len(names))[labels], answer["seconds"]
    return found


def held_out_loss(memberships: Floats, kept: Known, hidden: Known) -> float:
    """Under a planted partition or a full table, whichever has more evidence for these groups."""
    directed = np.unique(kept.kind).astype(str).tolist() if kept.directed else []
    graph, unseen = (TieGraph.of(own.dataset(), directed) for own in (kept, hidden))
    ties, labels = Channels(graph.channels), memberships.argmax(axis=1)
    forms = (Tally.of(ties, labels, planted, memberships.shape[1]) for planted in (True, False))
    tables = max(forms, key=lambda form: form.evidence).affinities()
    each = zip(unseen.channels, ties.degrees[ties.mirror], tables, strict=True)
    chances = [far_end_chances(own.matrix, far, memberships, table) for own, far, table in each]
    return log_loss(np.concatenate(chances))


def compare(name: str, network: Known) -> Row:
    hide = np.random.default_rng(0).random(len(network.ends)) < 0.1
    kept, hidden = network.take(~hide), network.take(hide)
    linked = np.unique(kept.ends)
    truth = network.truth[linked]
    row: Row = {"network": name, "people": len(network.truth), "groups": len(set(truth))}
    for method, (memberships, seconds) in answers(kept).items():
        labels = memberships.argmax(axis=1)
        row[f"{method}: groups"] = len(set(labels[linked]))
        row[f"{method}: NMI"] = round(normalized_mutual_info_score(truth, labels[linked]), 2)
        row[f"{method}: log-loss"] = held_out_loss(memberships, kept, hidden)
        row[f"{method}: s"] = seconds
    return row


def said_and_right(memberships: Floats, truth: Integers) -> tuple[float, float]:
    """Of each person's likeliest group, with the groups named to suit the truth."""
    order = linear_sum_assignment(-np.eye(memberships.shape[1])[truth].T @ memberships)[1]
    right = memberships[:, order].argmax(axis=1) == truth
    return float(memberships.max(axis=1).mean()), float(right.mean())


def calibration(network: Known) -> dict[str, tuple[float, float]]:
    data, truth, count = network.dataset(), network.truth, int(network.truth.max()) + 1
    found = {}
    for label, method in (("groups", "auto"), ("every tie", "em")):
        settings = Settings.of({"groups": {"min": count, "max": count, "method": method}})
        memberships = groups.fit(data, settings, Job()).people["groupProbabilities"].to_numpy()
        found[label] = said_and_right(memberships, truth)
    known = np.random.default_rng(0).random(len(truth)) < 0.08
    labels = pl.DataFrame({"person": np.arange(len(truth), dtype=np.int32), "value": truth})
    labels = labels.filter(known).with_columns(pl.col("value").cast(str), variable=pl.lit("type"))
    data = Dataset.of(data.ids, {"ties": data.ties, "beliefs": labels})
    marginals = marginals_in(types.fit(data, Settings.of({}), Job()))
    found["types"] = said_and_right(marginals[~known], truth[~known])
    return found


def mean_calibration(name: str) -> Row:
    runs = [calibration(clustered(seed)[name]) for seed in range(20, 26)]
    means = {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}
    return {"network": name} | {key: "{:.2f} / {:.2f}".format(*own) for key, own in means.items()}


def clustered(seed: int) -> dict[str, Known]:
    sparse = communities([500] * 3, 6, 0.42, seed)
    return {
        "teams of one group each": in_teams(1_600, 8, 1.2, 0, seed),
        "teams, a tenth stray": in_teams(1_600, 8, 2, 0.1, seed),
        "teams, a quarter stray": in_teams(1_600, 8, 4, 0.25, seed),
        "no closure": sparse,
        "a third closed": closed(sparse, 0.6, seed),
        "half closed": closed(sparse, 1.3, seed),
    }


def main() -> None:
    part, *sizes = sys.argv[1:] or ["all"]
    groups.fit(communities([50] * 3, 10, 0.3, 0).dataset(), Settings.of({}), Job())
    if part in ("agreement", "all"):
        # Constants were chosen on the seed 1.
        networks = real() | planted(seed=2)
        print_table("Agreement", [compare(name, own) for name, own in networks.items()])
    if part in ("calibration", "all"):
        print_table("Said / right", list(map(mean_calibration, clustered(0))))
    if part in ("speed", "all"):
        rows = []
        for people in map(int, sizes or (100, 1_000, 10_000, 100_000)):
            count = round(people**0.5 / 3)
            network = communities([people // count] * count, 12, 0.3, seed=2, tail=2.5)
            rows.append(compare("planted", network))
        print_table("Speed", rows)


if __name__ == "__main__":
    main()
