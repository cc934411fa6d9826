"""How much each piece of evidence moved a person's probability of their likeliest group.

Effects are integrated gradients (Sundararajan, Taly and Yan, ICML 2017): all evidence is turned
up together from none to full, and each piece gets the change that it causes on the way.
"""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.family import Contributions
from coterie.mixture.params import shares_of
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.neighbours import Neighbours
from coterie.models.groups.records import Explanation
from coterie.numerics.arrays import Floats, softmax

# Nodes of the quadrature, by trial enough that the effects add up to within 1e-6.
_STEPS = 96


def explain(groups: StoredGroups, person: str) -> Explanation:
    believed = groups.memberships([person])[0]
    data = groups.record.data(["features", "choices", "ties"], [person])
    number = data.numbers([person]).astype(np.intp)
    pieces = []
    for block, family in groups.mixture(data).take(number).families.items():
        if groups.info.catalogue and isinstance(family, DirichletMultinomial):
            pieces.append(
                _left_out(groups, family, groups.info.catalogue.popularity_weight, believed)
            )
        else:
            pieces += family.contributions(groups.draws[block], exact=groups.sampled)
    pieces += _neighbours(groups, data, int(number[0]), believed)

    sizes, target = shares_of(groups.draws), int(believed.argmax())
    slopes = _mean_slopes(sizes, sum(terms.sum(axis=-1) for _, _, terms in pieces), target)
    parts = [pl.DataFrame(schema={"kind": pl.String, "evidence": pl.String, "effect": pl.Float64})]
    for kind, names, terms in pieces:
        effect = np.einsum("dg,dgp->p", slopes if len(terms) > 1 else slopes.sum(0)[None], terms)
        parts.append(
            pl.DataFrame({"kind": kind, "evidence": names, "effect": effect}, parts[0].schema)
        )
    rows = pl.concat(parts).sort(pl.col("effect").abs(), descending=True, maintain_order=True)
    share = float((sizes[:, target] / sizes.sum(axis=1)).mean())
    ends = [("prior", "the group's share of people", share)]
    if abs(rest := believed[target] - share - rows["effect"].sum()) > 1e-6:
        ends.append(("rest", "not traced to one fact", rest))
    first, last = (pl.DataFrame(part, rows.schema, orient="row") for part in (ends[:1], ends[1:]))
    return Explanation(person, groups.names[target], pl.concat([first, rows, last]))


def _mean_slopes(sizes: Floats, total: Floats | int, target: int) -> Floats:
    """The slope of the target's probability in each draw's and group's term, along the way."""
    nodes, weights = np.polynomial.legendre.leggauss(_STEPS)
    # Strong evidence settles the answer early, so the steps crowd at the start.
    along, weights = ((nodes + 1) / 2) ** 4, weights * 2 * ((nodes + 1) / 2) ** 3
    resp = softmax(np.log(sizes + 1e-300) + along[:, None, None] * total)
    slopes = resp[..., [target]] * (np.eye(sizes.shape[1])[target] - resp)
    return np.asarray(np.tensordot(weights, slopes, 1) / len(sizes))


def _left_out(
    groups: StoredGroups, shares: DirichletMultinomial, popularity_weight: float, believed: Floats
) -> Contributions:
    """In a catalogue, each group's taste without the person's own part in it."""
    options, draws, own = shares.counts.indices, groups.draws[shares.block], believed[:, None]
    support = draws["support"][..., None]
    least = popularity_weight * groups.codebook.popularity[options]
    seen = np.maximum(draws["taste"][..., options] * support - own, least)
    terms = np.log(seen / (support - own * len(options) + (len(options) - 1) / 2))
    return Contributions("choice", shares.options.gather(options).to_list(), terms)


def _neighbours(
    groups: StoredGroups, data: Dataset, person: int, believed: Floats
) -> list[Contributions]:
    if (ties := Neighbours.of(groups, data)) is None:
        return []
    ids = data.ids.gather(ties.adjacency[[person]].indices)
    far = ties.cavity(believed, groups.memberships(ids.to_list()))
    return [Contributions("neighbour", ids.to_list(), ties.log_messages(far).T[None])]
