"""A network as its 2-core, into whose nodes the trees that hang from it are summed exactly."""

from dataclasses import replace

import numpy as np

from coterie.core.job import Job
from coterie.mrf.elimination import Elimination
from coterie.mrf.graph import adjacency_of, components, hanging_trees
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Integers


class Core:
    """`nodes` are those of `network`, in the whole. Only `auto` sums out the trees."""

    def __init__(self, whole: Network, options: Options) -> None:
        hanging: Integers = np.empty(0, np.int64)
        if options.method == "auto":
            hanging = hanging_trees(adjacency_of(whole))
        inside = np.ones(len(whole), np.bool_)
        inside[hanging] = False
        self.nodes, self.network = np.flatnonzero(inside), whole
        inner = inside[whole.first] & inside[whole.second]
        self._inner_rows, self._forest = inner[whole.queried > 0], whole.with_edges(~inner)
        if len(hanging):
            order = np.concatenate([hanging, self.nodes])
            self._trees = Elimination(self._forest, order, options, Job(threads=1))
            self._trees.up()
            logs = self._trees.gathered(self.nodes)
            logs -= logs.max(axis=1, keepdims=True)
            self.network = replace(whole.among(inside), log_potentials=logs)

    def whole(self, core: Solution) -> Solution:
        """A tree is given the error of its root, which can only fade along it."""
        if not self._forest.n_edges:
            return core
        self._trees.fix(self.nodes, core.marginals)
        trees, tree = self._trees.down(), components(self._forest)
        errors = np.bincount(tree[self.nodes], core.errors)[tree].astype(float)
        rows = len(self._inner_rows)
        relations, relation_errors = (
            np.empty((rows, core.relation_marginals.shape[1])),
            np.empty(rows),
        )
        relations[~self._inner_rows] = trees.relation_marginals
        relation_errors[~self._inner_rows] = errors[self._forest.queried_pairs()[0]]
        whole = Solution(trees.marginals, relations, errors, relation_errors, core.diagnostics)
        whole.put(self.nodes, np.flatnonzero(self._inner_rows), core)
        return whole
