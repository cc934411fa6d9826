"""How much each feature, choice and neighbour moved a person's chance of their likeliest group.

Effects are integrated gradients (Sundararajan, Taly and Yan, ICML 2017): all evidence is turned
up together from none to full, and each piece gets the change that it causes on the way.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.models.groups.codebook import ties_of
from coterie.models.groups.evidence import Evidence, Floats
from coterie.models.groups.kinds import Mixture, normalised
from coterie.models.groups.kinds.choices import ChoiceKind
from coterie.models.groups.kinds.features import tag_log_chances
from coterie.models.groups.kinds.kind import sum_by
from coterie.models.groups.placing import joint_log_likelihood
from coterie.models.groups.stored import StoredGroups

Pieces = tuple[str, list[str], Floats]
"""A kind of evidence, the names of its pieces, and their terms: (draws or 1, groups, pieces)."""

_STEPS = 96


def effects(groups: StoredGroups, person: str) -> pl.DataFrame:
    believed = groups.memberships([person])[0]
    data = groups.record.data(["features", "choices", "ties"], [person])
    number = data.numbers([person]).astype(np.intp)
    evidence = groups.evidence(data).of_people(number)
    pieces = [*_features(groups, evidence), *_choices(groups, evidence, believed)]
    pieces += _neighbours(groups, data, int(number[0]), believed)

    sizes, target = groups.draws["size"], int(believed.argmax())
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
    return pl.concat([first, rows, last])


def _mean_slopes(sizes: Floats, total: Floats | int, target: int) -> Floats:
    """The slope of the target's chance in each draw's and group's term, averaged along the way."""
    nodes, weights = np.polynomial.legendre.leggauss(_STEPS)
    # Strong evidence settles the answer early, so the steps crowd at the start.
    along, weights = ((nodes + 1) / 2) ** 4, weights * 2 * ((nodes + 1) / 2) ** 3
    chances = normalised(np.log(sizes + 1e-300) + along[:, None, None] * total, axis=-1)[0]
    slopes = chances[..., [target]] * (np.eye(sizes.shape[1])[target] - chances)
    return np.asarray(np.tensordot(weights, slopes, 1) / len(sizes))


def _features(groups: StoredGroups, evidence: Evidence) -> Iterator[Pieces]:
    draws, codebook, kinds = groups.draws, groups.codebook, Mixture(evidence).kinds

    def labels(kind: str) -> list[str]:
        return [
            f"{column.name}={value}" if value else column.name
            for column in codebook.columns
            if column.kind == kind
            for value in column.values or [""]
        ]

    if evidence.answers:
        given, names = evidence.answers.given.indices, labels("categorical")
        yield "feature", [names[n] for n in given], kinds["answers"].table(draws)[..., given]
    if evidence.tags:
        has, names = evidence.tags.held.indices, labels("tag")
        held, lacked = tag_log_chances(draws)
        yield "feature", [names[n] for n in has], held[..., has]
        if len(has) < len(names):
            lacking = np.delete(lacked, has, -1).sum(-1, keepdims=True)
            yield "feature", ["the tags they lack"], lacking
    if evidence.numbers:
        known, names = np.flatnonzero(~np.isnan(evidence.numbers.values[0])), labels("numeric")
        values = evidence.numbers.values[0] * codebook.scales + codebook.centres
        terms = kinds["numbers"].table(draws) * kinds["numbers"].cells.toarray()[0]
        terms = np.sum(np.split(terms, 3, axis=-1), axis=0)
        yield "feature", [f"{names[n]}={values[n]:.6g}" for n in known], terms[..., known]


def _choices(groups: StoredGroups, evidence: Evidence, believed: Floats) -> Iterator[Pieces]:
    for name, kind in Mixture(evidence).kinds.items():
        if not isinstance(kind, ChoiceKind) or not len(kind.option):
            continue
        options, place = np.unique(kind.option, return_inverse=True)
        if name == "shares" and "support" in groups.draws:
            terms = _left_out(groups, options, believed)
        else:
            cells = kind.table(groups.draws) * kind.cells.toarray()[0]
            terms = sum_by(cells[..., : len(place)], place, len(options))
            # The cell of a person's total is shared among the options that make it up.
            if (made := _choices_made(evidence)[options]).any():
                terms += cells[..., len(place) :].sum(axis=-1, keepdims=True) * made / made.sum()
        if name == "utility" and groups.sampled:
            alone = Evidence(evidence.weights, utility=evidence.utility)
            gap = [joint_log_likelihood(alone, groups.draws, exact) for exact in (True, False)]
            with np.errstate(invalid="ignore"):
                terms += np.nan_to_num(gap[0] - gap[1]) / len(options)
        label = "reward" if name == "rewards" else "choice"
        yield label, groups.codebook.options.gather(options).to_list(), terms


def _choices_made(evidence: Evidence) -> Floats:
    if evidence.utility:
        return np.asarray(evidence.utility.chosen[0])
    assert evidence.shares is not None
    return np.asarray(evidence.shares.counts.toarray()[0])


def _left_out(groups: StoredGroups, options: np.ndarray, believed: Floats) -> Floats:
    """In a catalogue, each group's taste without the person's own part in it."""
    support, own = groups.draws["support"][..., None], believed[:, None]
    least = groups.record.run["popularityWeight"] * groups.codebook.popularity[options]
    seen = np.maximum(groups.draws["taste"][..., options] * support - own, least)
    return np.asarray(np.log(seen / (support - own * len(options) + (len(options) - 1) / 2)))


def _neighbours(groups: StoredGroups, data: Dataset, person: int, believed: Floats) -> list[Pieces]:
    if not groups.record.run["tiesUsed"] or (ties := ties_of(data)) is None:
        return []
    ids = data.ids.gather(ties.linked[[person]].indices)
    if groups.record.run["stale"]:
        ids = ids.gather(groups.known(ids)[0])
    far = groups.without_their_tie(believed, groups.memberships(ids.to_list()))
    return [("neighbour", ids.to_list(), groups.tie_terms(far).T[None])]
