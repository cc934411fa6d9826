"""Markov chain Monte Carlo over partitions, with any number of groups.

`sampler.sample` is the way in. `cost` needs no compiler, so it imports quickly.
"""
