"""The sources of learned evidence. To add one, subclass `Term` in a module and list it here."""

from coterie.models.types.learning.terms import (
    activity,
    affinity,
    blocks,
    boosted_trees,
    conduct,
    features,
    label_spreading,
    naive_bayes,
    neighbour_features,
    neighbour_identity,
    prior,
    self_training,
    share,
    topics,
    votes,
)
from coterie.models.types.learning.terms.term import Term

TERMS: list[type[Term]] = [
    prior.Prior,
    features.OwnFeatures,
    self_training.SelfTraining,
    naive_bayes.NaiveBayes,
    activity.Activity,
    conduct.Conduct,
    blocks.BlockModel,
    votes.Votes,
    share.Share,
    affinity.Affinity,
    label_spreading.LabelSpreading,
    neighbour_identity.NeighbourIdentity,
    neighbour_features.NeighbourFeatures,
    topics.Topics,
    boosted_trees.BoostedTrees,
]
"""The prior comes first, and a term comes after any whose fit it uses."""
