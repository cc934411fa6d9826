"""Finite mixture models, fitted by EM or sampled by MCMC.

A `model.Mixture` is a set of `families`, each the likelihood of one kind of evidence about one
person. `couplings` hold evidence that joins people, such as ties. `selection`, `with_ties`,
`catalogue` and `mcmc.sampler` each turn a mixture into a `posterior.Posterior`.
"""
