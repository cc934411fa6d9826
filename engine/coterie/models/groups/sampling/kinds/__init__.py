"""Every kind of evidence that concerns one person at a time, side by side in shared arrays.

To add a kind, write its kernels (see `kind`) and list its description in `_DESCRIBE`.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from coterie.models.groups.evidence import Evidence, Floats
from coterie.models.groups.sampling.kinds import features, rewards, shares, utility
from coterie.models.groups.sampling.kinds.kind import (
    MOVE,
    SCORE,
    UPDATE,
    Description,
    Integers,
    Kind,
    Random,
    call_move,
    call_score,
)
from coterie.numerics.native import address, inlined, inner

_DESCRIBE: dict[str, Callable[[Any], Description]] = {
    "answers": features.answers,
    "tags": features.tags,
    "numbers": features.numbers,
    "utility": utility.utility,
    "shares": shares.shares,
    "rewards": rewards.rewards,
}
_SCORE, _PROPOSE, _UPDATE = range(3)


class Kinds(NamedTuple):
    """The fields of `Kind`, for all kinds. Column 0 of `groups` is a group's size.

    kernels: (kinds, 3), addresses that hold in one process only.
    bounds: (kinds + 1, 2), where each kind begins in `prior` and in `groups`.
    """

    kernels: Integers
    bounds: Integers
    starts: Integers
    columns: Integers
    cells: Floats
    personal: Floats
    prior: Floats
    groups: Floats
    work: Floats


def describe(evidence: Evidence, person: Integers) -> dict[str, Description]:
    """With one row for each entry of `person`, so that a weight becomes so many people."""
    described = {}
    for name, description in _DESCRIBE.items():
        if (rows := getattr(evidence, name)) is not None:
            described[name] = description(rows)
            if len(person) > len(evidence):
                described[name] = _repeated(described[name], person)
    return described


def _repeated(kind: Description, person: Integers) -> Description:
    numbered = kind.pattern.astype(np.int64)
    numbered.data = np.arange(numbered.nnz)
    pattern = numbered[person]
    cells = [plane[pattern.data] for plane in kind.cells]
    personal = [plane[person] for plane in kind.personal]
    return replace(kind, pattern=pattern, cells=cells, personal=personal)


def parameter_columns(described: dict[str, Description]) -> dict[str, slice | int]:
    """Where each parameter lies in a row of `groups`."""
    columns: dict[str, slice | int] = {"size": 0}
    first = 1
    for kind in described.values():
        for name, length in kind.parameters.items():
            columns[name] = first if length is None else slice(first, first + length)
            first += 1 if length is None else length
    return columns


def pack(described: dict[str, Description], people: int, slots: int) -> Kinds:
    kinds = list(described.values())
    sizes = [
        (len(kind.prior), sum(1 if n is None else n for n in kind.parameters.values()))
        for kind in kinds
    ]
    bounds = np.cumsum([(0, 1), *sizes], axis=0)
    ends = np.cumsum([0, *(kind.pattern.nnz for kind in kinds)])
    packed = Kinds(
        kernels=np.zeros((len(kinds), 3), np.int64),
        bounds=bounds,
        starts=np.zeros((len(kinds), people + 1), np.int64),
        columns=np.zeros(ends[-1], np.int64),
        cells=np.zeros((max((len(kind.cells) for kind in kinds), default=0), ends[-1])),
        personal=np.zeros((len(kinds), 2, people)),
        prior=np.concatenate([np.zeros(0), *(kind.prior for kind in kinds)]),
        groups=np.zeros((slots, bounds[-1, 1])),
        work=np.zeros(
            (max((kind.work_rows for kind in kinds), default=0), max(people, bounds[-1, 1]))
        ),
    )
    for index, kind in enumerate(kinds):
        own = slice(ends[index], ends[index + 1])
        packed.starts[index] = ends[index] + kind.pattern.indptr
        packed.columns[own] = kind.pattern.indices
        for plane, values in enumerate(kind.cells):
            packed.cells[plane, own] = values
        for plane, values in enumerate(kind.personal):
            packed.personal[index, plane] = values
    return packed


def kernels_of(kind: Description) -> tuple[int, int, int]:
    return address(kind.score, SCORE), address(kind.propose, MOVE), address(kind.update, MOVE)


@inlined
def _kind(kinds: Kinds, index: int) -> Kind:
    first, end = kinds.bounds[index], kinds.bounds[index + 1]
    prior, groups = kinds.prior[first[0] : end[0]], kinds.groups[:, first[1] : end[1]]
    starts, personal = kinds.starts[index], kinds.personal[index]
    return Kind(starts, kinds.columns, kinds.cells, personal, prior, groups, kinds.work)


@inner
def score(kinds: Kinds, first: int, last: int, people: Integers, scores: Floats) -> None:
    """Set scores[g, p] to the log-likelihood of people[p] in group g, for g in first..last."""
    for group in range(first, last):
        for place in range(len(people)):
            scores[group, place] = 0.0
    for index in range(len(kinds.kernels)):
        call_score(kinds.kernels[index, _SCORE], (_kind(kinds, index), first, last, people, scores))


@inner
def move(kinds: Kinds, rng: Random, group: int, members: Integers, mode: int) -> float:
    """Have every kind update a group or, by `mode`, propose for it."""
    weight = 0.0
    for index in range(len(kinds.kernels)):
        kernel = kinds.kernels[index, _UPDATE if mode == UPDATE else _PROPOSE]
        weight += call_move(kernel, (_kind(kinds, index), rng, group, members, mode))
    return weight


@inlined
def copy_group(groups: Floats, source: int, target: int) -> None:
    for column in range(groups.shape[1]):
        groups[target, column] = groups[source, column]
