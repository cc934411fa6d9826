"""A study as the objects of other libraries."""

from typing import Any

from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.models.types.clashes import explaining_clashes
from coterie.models.types.fitting import problem_of
from coterie.models.types.labels import labelled
from coterie.mrf.constraints import make_consistent
from coterie.mrf.junction_tree import markov_network
from coterie.settings import Settings


def to_pgmpy(data: Dataset, settings: Settings) -> Any:
    """A `DiscreteMarkovNetwork` whose variables are people's ids and whose states are the types."""
    data, _ = labelled(data, settings.types)
    problem = problem_of(data, settings, Job())
    with explaining_clashes(data, problem.schema):
        make_consistent(problem.network, problem.network.log_potentials, Job())
    return markov_network(problem.network, data.ids.to_list(), problem.schema.names)


def to_networkx(data: Dataset) -> Any:
    """A `MultiDiGraph` of people by id, with their features, and an edge for each row as typed.

    A tie's edge has `kind`, a relation belief's has `relation`, and either may have `weight`.
    A tag is true, and several values of one feature are joined by "; ".
    """
    import networkx as nx

    ids, graph = data.ids.to_list(), nx.MultiDiGraph()
    graph.add_nodes_from(ids)
    features = data.features.unique().sort(data.features.columns)
    by_feature = features.group_by("person", "feature", maintain_order=True).agg("value")
    for person, feature, values in by_feature.iter_rows():
        graph.nodes[ids[person]][feature] = "; ".join(filter(None, values)) or True
    for rows in (data.ties, data.relations):
        for row in rows.sort(rows.columns).iter_rows(named=True):
            ends = ids[row.pop("source")], ids[row.pop("target")]
            graph.add_edge(*ends, **{key: cell for key, cell in row.items() if cell is not None})
    return graph
