"""The methods of a run of types."""

from collections.abc import Iterator

from coterie.core.words import counted, people
from coterie.models.types.fitted import FittedTypes

_METHODS = {
    "exact": "exactly, by variable elimination",
    "propagation": "by loopy belief propagation",
    "sampling": "by Gibbs sampling with cluster moves",
    "pgmpy": "exactly, by pgmpy's junction tree",
}


def sentences(fitted: FittedTypes) -> Iterator[str]:
    info, prior = fitted.info, fitted.schema.prior
    yield (
        f"The types of {people(info.people)}, of whom {info.known_people:,} were known, were "
        f"modelled as a pairwise Markov random field with {counted(len(info.types), 'type')} and "
        f"{counted(info.linked_pairs, 'linked pair')}."
    )
    if learned := info.learning:
        yield (
            f"Each person's prior was learned from {counted(learned.labels, 'label')} by stacked "
            "collective classification, which weighs the evidence of features and ties by its "
            "predictions of cross-validated labels. Nobody was left out for a missing feature."
        )
    elif prior.min() == prior.max():
        yield "The prior over types was uniform."
    else:
        shares = (f"{name} {share:.3g}" for name, share in zip(info.types, prior, strict=True))
        yield f"The prior over types was {', '.join(shares)}."
    parts = [f"{_METHODS[name]}, for {people(count)}" for name, count in info.methods.items()]
    yield f"Marginal probabilities were found {', and '.join(parts)}."
