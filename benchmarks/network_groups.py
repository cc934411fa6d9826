"""Default groups from ties alone, beside Leiden and graph-tool.

python -m benchmarks.network_groups [agreement | speed PEOPLE...]

A tenth of the ties is hidden from every method. Agreement is the normalised mutual information with
the truth, among people with ties. The log-loss is that of naming the far end of a hidden tie, by
one rule from each method's memberships. Coterie is not told which ties are directed or hostile, and
the peers are. Its time is the whole of `infer`, from rows to findings, and theirs is the search
alone. graph-tool is skipped unless the system's Python has it, as are its networks.
"""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import measure, peer_python, print_table, run_peer
from benchmarks.networks import SCRIPTS
from benchmarks.planted_networks import Known, communities, planted
from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.models import groups
from coterie.models.groups.evaluating_ties import far_end_chances
from coterie.numerics.arrays import Floats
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


def main() -> None:
    part, *sizes = sys.argv[1:] or ["both"]
    groups.fit(communities([50] * 3, 10, 0.3, 0).dataset(), Settings.of({}), Job())
    if part != "speed":
        # Constants were chosen on the seed 1.
        networks = real() | planted(seed=2)
        print_table("Agreement", [compare(name, own) for name, own in networks.items()])
    if part != "agreement":
        rows = []
        for people in map(int, sizes or (100, 1_000, 10_000, 100_000)):
            count = round(people**0.5 / 3)
            network = communities([people // count] * count, 12, 0.3, seed=2, tail=2.5)
            rows.append(compare("planted", network))
        print_table("Speed", rows)


if __name__ == "__main__":
    main()
