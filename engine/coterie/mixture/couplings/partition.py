"""Find groups in ties alone, on plain arrays: how many there are, and who is in which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.encoding.layers import Layer
from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.communities import (
    Graph,
    communities,
    merged_down,
    polished,
    renumbered,
)
from coterie.mixture.couplings.roles import roles, two_sided
from coterie.mixture.couplings.spectral import spectral_labels
from coterie.numerics.arrays import Floats, Integers
from coterie.settings.groups import Form

# Set by hand, for time. The starts together visit about so many ends of ties, so many layers each
# lead a start of their own, and a full table starts from so many groups.
_SEARCH_ENDS, _MOST_STARTS, _LEADING_LAYERS = 100_000, 6, 4
_FIRST_ROLES, _MOST_ROLES = 16, 256
# A full table with more groups must gain, for each doubling of them, this share of what the
# communities gained for each doubling. docs/network-groups.md says how it was chosen.
_WORTH_SPLITTING = 0.15
# In nats. Odds of 20 to 1, since the groups were found in the finer layers and flatter them.
_COST_OF_A_CHANNEL = 3.0


@dataclass(frozen=True)
class Partition:
    """`evidence` is in nats, over that of one group. Groups are numbered without gaps."""

    labels: Integers
    planted: bool
    evidence: float

    @classmethod
    def of(cls, ties: Channels, labels: Integers, planted: bool) -> "Partition":
        return cls(labels, planted, Tally.of(ties, labels, planted).evidence)

    @property
    def groups(self) -> int:
        return int(self.labels.max()) + 1

    def affinities(self, ties: Channels) -> Floats:
        """(channels, groups, groups): how many times likelier a tie is than by chance."""
        return Tally.of(ties, self.labels, self.planted).affinities()


def find_partition(
    ties: Channels, job: Job, most: int | None = None, form: Form = "auto"
) -> Partition:
    """The communities, or the groups of a full table if those say enough more."""
    linked = np.flatnonzero(ties.degree)
    if len(linked) == len(ties.degree):
        return _search(ties, job, most or len(linked), form)
    found = _search(ties.among(linked), job, most or len(linked), form)
    labels = np.full(len(ties.degree), np.bincount(found.labels).argmax())
    labels[linked] = found.labels
    return replace(found, labels=labels)


def _search(ties: Channels, job: Job, most: int, form: Form) -> Partition:
    nothing = Partition(np.zeros(len(ties.degree), np.int64), form == "planted", 0.0)
    if most == 1:
        return nothing
    starts, graph = int(np.clip(_SEARCH_ENDS // ties.ends.sum(), 1, _MOST_STARTS)), Graph.of(ties)
    planted = _best([nothing, *_planted(ties, graph, job, most, starts)])

    def tables(sources: list[int | Integers]) -> Partition:
        work = partial(_full, ties, most, Job(job.seed))
        return _best([nothing, *job.map(work, enumerate(sources), "Looking for roles")])

    groups = _FIRST_ROLES
    sources: list[int | Integers] = [groups >> number % 2 for number in range(starts)]
    if 1 < planted.groups <= _MOST_ROLES // 2:
        sources.append(two_sided(ties, planted.labels, job.rng(3)))
    full = tables(sources)
    while True:
        # Faint communities are easier to reach through a table than from single people.
        if (
            full.groups > 1
            and (labels := polished(ties, graph, full.labels, job.rng(6))[0]).max() < most
        ):
            planted = _best([planted, Partition.of(ties, labels, planted=True)])
        wanted = form == "full" or (form == "auto" and says_more(full, planted))
        if not wanted or full.groups < 0.7 * groups or groups >= _MOST_ROLES:
            return full if wanted else planted
        groups *= 2
        full = _best([full, tables([groups])])


def plainest(ties: Channels, labels: Integers, planted: bool) -> Channels:
    """The same ties, without the directions and weights that say nothing of these groups."""
    if (nominations := ties.nominations) is None or all(len(own) == 1 for own in ties.readings):
        return ties

    def evidence(layers: Sequence[Layer]) -> float:
        tally = Tally.of(Channels(nominations.channels(layers)), labels, planted)
        return tally.evidence - _COST_OF_A_CHANNEL * len(tally.pairs)

    labels = renumbered(labels)
    chosen = [max(own, key=evidence) if len(own) > 1 else own[0] for own in ties.readings]
    if all(one is own[-1] for one, own in zip(chosen, ties.readings, strict=True)):
        return ties
    return Channels.layered(nominations, [[one] for one in chosen])


def says_more(full: Partition, planted: Partition) -> bool:
    """Real communities always have some inner pattern, which is no reason to cut them all up."""
    if planted.groups == 1 or full.groups <= planted.groups:
        return full.evidence > planted.evidence
    doublings = np.log(full.groups / planted.groups) / np.log(planted.groups)
    return bool(full.evidence > planted.evidence * (1 + _WORTH_SPLITTING * doublings))


def _best(found: Iterable[Partition]) -> Partition:
    return max(found, key=lambda partition: partition.evidence)


def _planted(ties: Channels, graph: Graph, job: Job, most: int, starts: int) -> list[Partition]:
    """Nothing says which kinds of tie bind, so the largest layers each lead a start too."""
    layers = len(ties.firsts)
    largest = np.argsort(-ties.ends[ties.firsts], kind="stable")[:_LEADING_LAYERS]
    trusted = [np.ones(layers), *(np.eye(layers)[largest] if layers > 1 else ())]
    trusted += [np.ones(layers)] * (starts - len(trusted))
    work = partial(_communities, ties, graph, most, Job(job.seed))
    return job.map(work, enumerate(trusted), "Looking for communities")


def _communities(
    ties: Channels, graph: Graph, most: int, job: Job, start: tuple[int, Floats]
) -> Partition:
    found = communities(ties, graph, start[1], job.rng(1, start[0]))
    within = (one if one.max() < most else merged_down(ties, one, most) for one in found)
    return _best(Partition.of(ties, labels, planted=True) for labels in within)


def _full(ties: Channels, most: int, job: Job, start: tuple[int, int | Integers]) -> Partition:
    """From a partition, or from so many spectral clusters."""
    number, source = start
    rng = job.rng(2, number)
    labels = spectral_labels(ties, source, rng) if isinstance(source, int) else source
    return Partition.of(ties, roles(ties, labels, most, rng), planted=False)
