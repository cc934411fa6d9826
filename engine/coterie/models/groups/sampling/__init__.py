"""Markov chain Monte Carlo over partitions, for every kind of evidence and any number of groups.

`sampler.sample` is the way in. `cost` and `utility` need no compiler, so they import quickly.
"""
