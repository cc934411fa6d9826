"""How much each piece of evidence moved a person's probability of their likeliest group.

Effects are integrated gradients (Sundararajan, Taly and Yan, ICML 2017): all evidence is turned
up together from none to full, and each piece gets the change that it causes on the way.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.mixture.families.cells import sum_by
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.family import Contributions
from coterie.mixture.model import Mixture
from coterie.mixture.params import Params, shares_of
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.neighbours import Neighbours
from coterie.models.groups.reads import READS
from coterie.models.groups.records import Explanation
from coterie.numerics.arrays import Floats, Integers, softmax

# Nodes of the quadrature, by trial enough that the effects add up to within 1e-6.
_STEPS = 96
_CELLS_AT_ONCE = 2**22
# An explanation costs about so many placings, so many people get fewer draws.
_COST = 8


def explain(groups: StoredGroups, person: str) -> Explanation:
    rows = reasons(groups, [person])
    return Explanation(person, rows["group"][0], rows.drop("person", "group"))


def reasons(groups: StoredGroups, people: Sequence[str] | None) -> pl.DataFrame:
    if people is not None:
        groups.membership_lists(people)  # Refuses anyone who is not in the run.
    data = groups.record.data(READS, people)
    if people is None:
        places, known = groups.known(data.ids)
    else:
        places = np.arange(len(data))
        known = groups.memberships(data.ids.to_list())
    believed = np.full((len(data), len(groups)), np.nan)
    believed[places] = known
    numbers = (places if people is None else data.numbers(people)).astype(np.intp)

    mixture, ties = groups.mixture(data), Neighbours.of(groups, data)
    draws = groups.draws_for(_COST * len(numbers))
    size, parts = max(_CELLS_AT_ONCE // (_STEPS * shares_of(draws).size), 1), []
    for start in range(0, len(numbers), size):
        some = numbers[start : start + size]
        pieces = _own(groups, mixture.take(some), draws, believed[some])
        pieces += [_neighbours(layer, data, some, believed) for layer in ties]
        rows = _effects(pieces, shares_of(draws), believed[some])
        own = some[rows["person"].to_numpy()]
        group = pl.Series(groups.names).gather(believed[own].argmax(axis=1))
        parts.append(rows.with_columns(person=data.ids.gather(own), group=group))
    return pl.concat(parts).select("person", "group", "kind", "evidence", "effect")


def _effects(pieces: list[Contributions], sizes: Floats, believed: Floats) -> pl.DataFrame:
    """For each person by their place: the share, the largest effects first, and any rest."""
    each, target = np.arange(len(believed)), believed.argmax(axis=1)
    owned = [(piece, each if piece.people is None else piece.people) for piece in pieces]
    total = np.zeros((*sizes.shape, len(each)))
    for piece, people in owned:
        total += sum_by(piece.terms, people, len(each))
    slopes = _mean_slopes(sizes, total, target)
    share = (sizes / sizes.sum(axis=1, keepdims=True)).mean(axis=0)[target]
    parts = [_rows(each, "prior", ["the group's share of people"], share)]
    rest = believed.max(axis=1) - share
    for (kind, names, terms, _), people in owned:
        own = slopes if len(terms) > 1 else slopes.sum(axis=0, keepdims=True)
        effect = np.einsum("dgp,dgp->p", own[..., people], terms)
        parts.append(_rows(people, kind, names, effect))
        rest -= np.bincount(people, effect, len(each))
    untraced = np.abs(rest) > 1e-6
    parts.append(_rows(each[untraced], "rest", ["not traced to one fact"], rest[untraced]))
    source = pl.col("kind")
    order = "person", source != "prior", source == "rest", -pl.col("effect").abs()
    return pl.concat(parts).sort(order, maintain_order=True)


def _rows(people: Integers, kind: str, names: list[str], effect: Floats) -> pl.DataFrame:
    evidence = pl.Series(names * len(people) if len(names) == 1 else names, dtype=pl.String)
    rows = {"person": people.astype(np.int64), "evidence": evidence, "effect": effect}
    return pl.DataFrame(rows).with_columns(kind=pl.lit(kind))


def _mean_slopes(sizes: Floats, total: Floats, target: Integers) -> Floats:
    """The slope of each person's target in each draw's and group's term, along the way."""
    nodes, weights = np.polynomial.legendre.leggauss(_STEPS)
    # Strong evidence settles the answer early, so the steps crowd at the start.
    along, weights = ((nodes + 1) / 2) ** 4, weights * 2 * ((nodes + 1) / 2) ** 3
    resp = softmax(np.log(sizes + 1e-300)[..., None] + along[:, None, None, None] * total, axis=2)
    own = resp[:, :, target, np.arange(len(target))][:, :, None]
    slopes = own * (np.eye(sizes.shape[1])[:, target] - resp)
    return np.asarray(np.tensordot(weights, slopes, 1) / len(sizes))


def _own(
    groups: StoredGroups, mixture: Mixture, draws: Params, believed: Floats
) -> list[Contributions]:
    pieces = []
    for block, family in mixture.families.items():
        if groups.info.catalogue and isinstance(family, DirichletMultinomial):
            least = groups.info.catalogue.popularity_weight * groups.codebook.popularity
            pieces.append(_left_out(family, draws, least, believed))
        else:
            pieces += family.contributions(draws[block], exact=groups.sampled)
    return pieces


def _left_out(
    shares: DirichletMultinomial, draws: Params, least: Floats, believed: Floats
) -> Contributions:
    """In a catalogue, each group's taste without the person's own part in it."""
    made, fitted = shares.counts.tocoo(), draws[shares.block]
    own, count = believed[made.row].T, np.diff(shares.counts.indptr)[made.row]
    support = fitted["support"][..., None]
    seen = np.maximum(fitted["taste"][..., made.col] * support - own, least[made.col])
    terms = np.log(seen / (support - own * count + (count - 1) / 2))
    return Contributions("choice", shares.options.gather(made.col).to_list(), terms, made.row)


def _neighbours(
    ties: Neighbours, data: Dataset, people: Integers, believed: Floats
) -> Contributions:
    """`believed` is NaN for whoever has come since the run."""
    own, other = ties.adjacency[people].nonzero()
    in_run = ~np.isnan(believed[other, 0])
    own, other = own[in_run], other[in_run]
    logs = ties.log_messages(ties.cavity(believed[people[own]], believed[other]))
    names = [*map(ties.named, data.ids.gather(other))]
    return Contributions("neighbour", names, logs.T[None], own)
