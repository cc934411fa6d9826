"""Check a fit's memberships against short Gibbs chains, and mend those that are too sure.

Belief propagation takes a person's neighbours for independent witnesses. In a tight team they only
echo each other, while the team as a whole may belong to either of two groups. The chains therefore
move whole teams as well as people. They keep the fit's parameters.
"""

from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.mixture.couplings.communities import Graph
from coterie.mixture.couplings.labels import Relabelling, Teams
from coterie.numerics.arrays import Floats, Integers, grouped

# All set by hand. Each chain gets so many additions, within these limits on its sweeps.
_CHAINS, _CHAIN_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 8, 40_000_000, 2, 60
# A membership is replaced if the chains put it lower by so much, and by so many standard errors.
_MATERIAL, _ERRORS = 0.02, 3.0
_TEAM_LEVELS, _TEAM_DRAWS = 3, 2


def checked(moves: Relabelling, memberships: Floats, job: Job) -> Floats:
    ties, (people, groups) = moves.ties, memberships.shape
    likeliest, sure = memberships.argmax(axis=1), memberships.max(axis=1)
    work = len(ties.far_ends) * (4 if moves.planted else groups) + 8 * people * groups
    sweeps = int(np.clip(_CHAIN_WORK // work, _FEWEST_SWEEPS, _MOST_SWEEPS))
    teams = _teams(Graph.of(ties), likeliest, job.rng(4))
    chain = partial(_chain, moves, teams, likeliest, sure, sweeps, Job(job.seed))
    total, of_likeliest = np.zeros_like(memberships), []
    # A few at a time, since each holds a table of people by groups.
    for first in range(0, _CHAINS, job.threads):
        numbers = range(_CHAINS)[first : first + job.threads]
        for found in job.map(chain, numbers):
            total += found
            of_likeliest.append(found[np.arange(people), likeliest])
        job.progress("Checking the probabilities", numbers.stop / _CHAINS)
    error = np.std(of_likeliest, axis=0, ddof=1) / np.sqrt(_CHAINS)
    too_sure = sure - np.mean(of_likeliest, axis=0) > np.maximum(_ERRORS * error, _MATERIAL)
    mended = memberships.copy()
    mended[too_sure] = total[too_sure] / _CHAINS
    return mended


def _teams(graph: Graph, labels: Integers, rng: np.random.Generator) -> list[Teams]:
    """Sets of people who are tied closely, at several scales, and are a minority of their group."""
    found: list[Teams] = []
    sizes, modularity = np.bincount(labels), np.ones((graph.own.shape[1], 2))
    for _ in range(_TEAM_DRAWS):
        team: Integers = np.arange(len(graph))
        coarse, fence = graph, labels
        for _ in range(_TEAM_LEVELS):
            parts = coarse.parts(fence, modularity, rng)
            team, coarse = parts[team], coarse.merged(parts)
            fence = np.empty(len(coarse), np.int64)
            fence[team] = labels
            members = np.bincount(team)
            kept = (members > 1) & (2 * members < sizes[fence])
            if kept.any():
                people = np.flatnonzero(kept[team])
                order, starts = grouped((np.cumsum(kept) - 1)[team[people]], int(kept.sum()))
                found.append((starts.astype(np.int64), people[order]))
    return found


def _chain(
    moves: Relabelling,
    teams: list[Teams],
    likeliest: Integers,
    sure: Floats,
    sweeps: int,
    job: Job,
    number: int,
) -> Floats:
    """The mean of each person's conditional probabilities, from a start at the likeliest groups."""
    rng, labels, groups = job.rng(5, number), likeliest.copy(), moves.affinities.shape[1]
    record, sizes = np.zeros((len(labels), groups)), np.bincount(likeliest, minlength=groups)
    # Groups can trade names, which says nothing of who is with whom. So one that keeps fewer of
    # its members than halfway between the fit and chance is put back.
    least = (np.bincount(likeliest, sure, groups) + sizes**2 / len(labels)) / 2
    burn_in = sweeps // 6
    for sweep in range(burn_in + sweeps):
        for own in teams[(number + sweep) % _TEAM_DRAWS :: _TEAM_DRAWS]:
            moves.sweep(labels, rng, own)
        moves.sweep(labels, rng, record=record if sweep >= burn_in else None)
        strayed = (np.bincount(likeliest, labels == likeliest, groups) < least)[likeliest]
        labels[strayed] = likeliest[strayed]
    record /= sweeps
    return record
