"""The families of a mixture, side by side in shared arrays that one compiled loop can sweep."""

from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from coterie.mixture.mcmc.kernels import (
    MOVE,
    SCORE,
    UPDATE,
    FamilyState,
    GibbsSpec,
    Random,
    call_move,
    call_score,
)
from coterie.mixture.params import SIZES
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inlined, inner

Columns = dict[str, dict[str, Integers]]
"""Where each parameter lies in a row of `Families.groups`, in the parameter's own shape."""

_SCORE, _PROPOSE, _UPDATE = range(3)


class Families(NamedTuple):
    """The fields of `FamilyState`, for all families. Column 0 of `groups` is a group's size.

    kernels: (families, 3), addresses that hold in one process only.
    bounds: (families + 1, 2), where each family begins in `prior` and in `groups`.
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


def repeated(family: GibbsSpec, person: Integers) -> GibbsSpec:
    """With one row for each entry of `person`, so that a weight becomes so many people."""
    numbered = family.pattern.astype(np.int64)
    numbered.data = np.arange(numbered.nnz)
    pattern = numbered[person]
    cells = [plane[pattern.data] for plane in family.cells]
    personal = [plane[person] for plane in family.personal]
    return replace(family, pattern=pattern, cells=cells, personal=personal)


def parameter_columns(specs: dict[str, GibbsSpec]) -> Columns:
    columns: Columns = {SIZES: {"share": np.array(0)}}
    first = 1
    for block, spec in specs.items():
        columns[block] = {}
        for name, shape in spec.shapes.items():
            columns[block][name] = first + np.arange(prod(shape)).reshape(shape)
            first += prod(shape)
    return columns


def pack(specs: dict[str, GibbsSpec], people: int, slots: int) -> Families:
    families = list(specs.values())
    sizes = [(len(family.prior), sum(map(prod, family.shapes.values()))) for family in families]
    bounds = np.cumsum([(0, 1), *sizes], axis=0)
    ends = np.cumsum([0, *(family.pattern.nnz for family in families)])
    packed = Families(
        kernels=np.zeros((len(families), 3), np.int64),
        bounds=bounds,
        starts=np.zeros((len(families), people + 1), np.int64),
        columns=np.zeros(ends[-1], np.int64),
        cells=np.zeros((max((len(family.cells) for family in families), default=0), ends[-1])),
        personal=np.zeros((len(families), 2, people)),
        prior=np.concatenate([np.zeros(0), *(family.prior for family in families)]),
        groups=np.zeros((slots, bounds[-1, 1])),
        work=np.zeros(
            (max((family.work_rows for family in families), default=0), max(people, bounds[-1, 1]))
        ),
    )
    for index, family in enumerate(families):
        own = slice(ends[index], ends[index + 1])
        packed.starts[index] = ends[index] + family.pattern.indptr
        packed.columns[own] = family.pattern.indices
        for plane, values in enumerate(family.cells):
            packed.cells[plane, own] = values
        for plane, values in enumerate(family.personal):
            packed.personal[index, plane] = values
    return packed


def kernels_of(family: GibbsSpec) -> list[tuple[Any, Any]]:
    """Each with its signature, in the order of `Families.kernels`."""
    return [(family.score, SCORE), (family.propose, MOVE), (family.update, MOVE)]


@inlined
def _state_of(families: Families, index: int) -> FamilyState:
    first, end = families.bounds[index], families.bounds[index + 1]
    prior, groups = families.prior[first[0] : end[0]], families.groups[:, first[1] : end[1]]
    starts, personal = families.starts[index], families.personal[index]
    return FamilyState(
        starts, families.columns, families.cells, personal, prior, groups, families.work
    )


@inner
def score(families: Families, first: int, last: int, people: Integers, scores: Floats) -> None:
    """Set scores[g, p] to the log-likelihood of people[p] in group g, for g in first..last."""
    for group in range(first, last):
        for place in range(len(people)):
            scores[group, place] = 0.0
    for index in range(len(families.kernels)):
        call_score(
            families.kernels[index, _SCORE],
            (_state_of(families, index), first, last, people, scores),
        )


@inner
def move(families: Families, rng: Random, group: int, members: Integers, mode: int) -> float:
    """Have every family update a group or, by `mode`, propose for it."""
    weight = 0.0
    for index in range(len(families.kernels)):
        kernel = families.kernels[index, _UPDATE if mode == UPDATE else _PROPOSE]
        weight += call_move(kernel, (_state_of(families, index), rng, group, members, mode))
    return weight


@inlined
def copy_group(groups: Floats, source: int, target: int) -> None:
    for column in range(groups.shape[1]):
        groups[target, column] = groups[source, column]
