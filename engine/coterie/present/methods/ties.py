"""The methods of a run of ties."""

from collections.abc import Iterator

from coterie.core.words import counted, people
from coterie.models.ties.fitted import FittedTies


def sentences(fitted: FittedTies) -> Iterator[str]:
    info = fitted.info
    yield (
        f"Missing ties among {people(info.people)} with {counted(info.ties, 'recorded tie')} were "
        "predicted by supervised link prediction. A tenth of the recorded ties were hidden in each "
        f"of {counted(info.folds, 'fold')}. A ridge logistic regression, followed by "
        f"{counted(info.trees, 'gradient-boosted tree')}, learned to tell them from sampled pairs "
        "by common neighbours, paths of three steps, a spectral embedding, a degree-corrected "
        f"block model with {counted(info.blocks, 'block')}, and any features."
    )
    yield (
        "The sampling was undone as in a case-control study, and the probabilities were scaled on "
        f"the assumption that {info.missing:.0%} of all true ties went unrecorded at random."
    )
