"""The ways in which neighbours' beliefs become evidence. Each is a sum over a person's ties."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coterie.models.types.arrays import Flags, Reals
from coterie.models.types.learning.network import Channel

_STRAY = 0.1
_BLOCKS_FLOOR = 0.02
PULL_POWER = 0.6


@dataclass(frozen=True)
class Term:
    """`voices` holds, by channel, what each person says to their neighbours: (people, K).

    A listener adds up what they hear and divides by their degree to the `power`, because many
    ties are not as many independent witnesses. A `curved` term then takes the logarithm.
    """

    name: str
    voices: Mapping[int, Reals]
    power: float
    curved: bool = False

    def value(self, channels: Sequence[Channel]) -> Reals:
        """(listeners, K)."""
        heard = np.sum([channels[at].matrix @ voice for at, voice in self.voices.items()], axis=0)
        heard *= self._scale(channels)[:, None]
        return np.log1p(heard / _STRAY) if self.curved else np.asarray(heard)

    def parts(self, channels: Sequence[Channel]) -> dict[int, Reals]:
        """By channel, (ties, K): the share of each tie in the value of the only listener."""
        scale, parts = self._scale(channels), {}
        for at, voice in self.voices.items():
            matrix = channels[at].matrix
            parts[at] = scale * matrix.data[:, None] * voice[matrix.indices]
        if not self.curved:
            return parts
        total = sum(part.sum(axis=0) for part in parts.values())
        slope = self.value(channels) / np.maximum(total, 1e-30)
        return {at: part * slope for at, part in parts.items()}

    def _scale(self, channels: Sequence[Channel]) -> Reals:
        degree = np.sum([channels[at].degree for at in self.voices], axis=0)
        return np.maximum(degree, 1) ** np.float32(-self.power)


def neighbour_terms(
    beliefs: Reals, known: Flags, degree: Reals, usual: Reals, tables: Sequence[Reals]
) -> Iterator[Term]:
    """`usual`, (K,), is the belief about the average neighbour. `tables` face each channel."""
    everywhere = range(len(tables))
    odds = beliefs / usual
    votes = np.log(_STRAY + (1 - _STRAY) * odds)
    by_table = {at: np.log(beliefs @ table.T / (table @ usual)) for at, table in enumerate(tables)}
    for term in (
        Term("votes", dict.fromkeys(everywhere, votes), 0.5),
        Term("share", dict.fromkeys(everywhere, odds), 1.0, curved=True),
        Term("table", by_table, 0.5),
    ):
        yield term
        for at in everywhere if len(tables) > 1 else ():
            yield Term(f"{term.name}:{at}", {at: term.voices[at]}, term.power, term.curved)
    yield Term("known votes", dict.fromkeys(everywhere, votes * known[:, None]), 0.5)
    # A tie to a hub says less than a tie to someone who has few.
    close = odds / np.sqrt(np.maximum(degree, 1))[:, None]
    yield Term("close share", dict.fromkeys(everywhere, close), 0.5, curved=True)


def blocks_term(type_chances: Reals, prior: Reals) -> Reals:
    """The block model's verdict, with a floor: on real networks it is far too sure."""
    return np.log(_BLOCKS_FLOOR + type_chances / prior)
