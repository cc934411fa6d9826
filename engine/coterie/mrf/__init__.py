"""Inference in pairwise Markov random fields whose nodes all have the same K states.

`building.network_of` makes a `network.Network` from arrays, and `solve.solve` gives its marginals
or its most probable (MAP) assignment. The methods are `elimination`, `loopy_bp` and `tempering`,
each with its compiled loops in a module `*_kernel` beside it.
"""
