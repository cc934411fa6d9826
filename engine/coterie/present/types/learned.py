"""What a run of types learned, in words."""

from coterie.core.findings import Notice
from coterie.models.types.learning.codec import LearningInfo


def summary(learning: LearningInfo) -> list[str]:
    return list(learning.summary)


def sentence(notice: Notice) -> str:
    raise TypeError(notice)
