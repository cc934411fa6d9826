"""Inference in pairwise Markov random fields whose nodes all have the same K states.

`building.network_of` makes a `network.Network` from arrays, and `solve.solve` gives its marginals
or its most probable (MAP) assignment. The methods are `elimination`, `loopy_bp` and `sampling`,
and `checking` tests propagation's answer. Compiled loops are in the modules `*_kernel`.
"""
