"""The ways in which neighbours become evidence. Each is a sum over a person's ties."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coterie.models.types.evidence import known_types
from coterie.models.types.learning.network import Listeners, Network
from coterie.models.types.learning.slices import Steps
from coterie.numerics.arrays import Reals, Wholes, normalised

_STRAY = 0.1
_FAINT = 0.02
_SPREAD_STEPS = 12
_SPREAD_REACH = 0.9


@dataclass(frozen=True)
class Term:
    """`voices` holds, by channel, what each person says to their neighbours: (people, K).

    A listener adds up what they hear and multiplies it by their `scale`, because many ties are
    not as many independent witnesses. With a `floor`, the term is the logarithm of that.
    """

    name: str
    voices: Mapping[int, Reals]
    scale: Reals
    floor: float | None = None

    def value(self, listeners: Listeners) -> Reals:
        """(listeners, K)."""
        heard = np.asarray(sum(listeners.matrices[at] @ said for at, said in self.voices.items()))
        heard *= self.scale[listeners.people, None]
        return heard if self.floor is None else np.log1p(heard / self.floor)

    def parts(self, listener: Listeners) -> dict[int, Reals]:
        """By channel, (ties, K): the share of each tie in the value of a single listener."""
        scale, parts = self.scale[listener.people], {}
        for at, voice in self.voices.items():
            matrix = listener.matrices[at]
            parts[at] = scale * matrix.data[:, None] * voice[matrix.indices]
        if self.floor is None:
            return parts
        total = sum(part.sum(axis=0) for part in parts.values())
        slope = self.value(listener) / np.maximum(total, 1e-30)
        return {at: part * slope for at, part in parts.items()}


def damping(degree: Reals, power: float = 0.5) -> Reals:
    return np.maximum(degree, 1) ** np.float32(-power)


@dataclass(frozen=True)
class Signals:
    """What the rest of the network hears of each person. None of it includes their own beliefs.

    voice: (people, K) log evidence, as of the round before.
    reached: (people, K) how much of each type's labels has spread to them.
    states: (people, S) the block model's log evidence.
    identity, features: (people, channels, K) what a tie to them says, by who they are and by
        their features. A study without features has no channels in the latter.
    degree: (people,). circle_scale: (people,) see `design.circle_scale`.
    """

    voice: Reals
    reached: Reals
    states: Reals
    identity: Reals
    features: Reals
    degree: Reals
    circle_scale: Reals


@dataclass(frozen=True)
class Usual:
    """(K,) each: the belief about the average neighbour, and the labels that reach on average."""

    belief: Reals
    reached: Reals

    @classmethod
    def of(cls, signals: Signals, declared: Reals) -> "Usual":
        belief = signals.degree @ normalised(signals.voice + declared) + np.float32(0.5)
        everyone = np.full(len(declared), 1 / len(declared), np.float32)
        return cls(belief / belief.sum(), everyone @ signals.reached + everyone[0] / 2)


def tie_terms(
    network: Network, signals: Signals, declared: Reals, usual: Usual, tables: Sequence[Reals]
) -> Iterator[Term]:
    """`tables` face each channel. Channels share terms, and a few have corrections by channel."""
    channels, root = range(len(tables)), damping(signals.degree)
    beliefs, known = normalised(signals.voice + declared), known_types(declared)
    odds = beliefs / usual.belief
    votes = np.log(_STRAY + (1 - _STRAY) * odds)

    def everywhere(voice: Reals) -> dict[int, Reals]:
        return dict.fromkeys(channels, voice)

    by_table = {at: np.log(beliefs @ t.T / (t @ usual.belief)) for at, t in enumerate(tables)}
    for name, voices, power, floor in (
        ("votes", everywhere(votes), 0.5, None),
        ("share", everywhere(odds), 1.0, _STRAY),
        ("table", by_table, 0.5, None),
    ):
        yield Term(name, voices, damping(signals.degree, power), floor)
        for at in channels if len(channels) > 1 else ():
            scale = damping(network.degrees[at], power)
            yield Term(f"channel:{at} {name}", {at: voices[at]}, scale, floor)
    yield Term("known votes", everywhere(votes * (known >= 0)[:, None]), root)
    # A tie to a hub says less than a tie to someone who has few.
    yield Term("close share", everywhere(odds * root[:, None]), root, _FAINT)
    passed_on = _passed_on(_seeds(known, len(usual.belief)), signals.reached, root)
    yield Term("spread", everywhere(passed_on / usual.reached), root, _STRAY)
    yield Term("identity", dict(enumerate(signals.identity.swapaxes(0, 1))), root)
    if signals.features.size:
        voices = dict(enumerate(signals.features.swapaxes(0, 1)))
        yield Term("circle", voices, signals.circle_scale)


def _seeds(known: Wholes, count: int) -> Reals:
    return np.asarray(known[:, None] == np.arange(count), np.float32)


def _passed_on(seeds: Reals, reached: Reals, root: Reals) -> Reals:
    return (seeds + reached) * (_SPREAD_REACH * root[:, None])


def spread_labels(network: Network, declared: Reals) -> Steps[Reals]:
    """(people, K): label spreading, which reaches further than the rounds do."""
    seeds, root = _seeds(known_types(declared), declared.shape[1]), damping(network.degree)
    reached = np.zeros_like(seeds)
    for step in range(_SPREAD_STEPS if network.channels else 0):
        said = _passed_on(seeds, reached, root)
        reached = root[:, None] * sum(channel.matrix @ said for channel in network.channels)
        yield step / _SPREAD_STEPS
    return reached


def blocks_term(states: Reals, belongs: Reals, prior: Reals) -> Reals:
    """The block model's verdict, with a floor: on real networks it is far too sure."""
    return np.log(_FAINT + normalised(states) @ belongs / prior)
