"""What a run would believe under supposed facts, by reweighting its draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, ModelError, did_you_mean
from coterie.core.facts import parse_fact
from coterie.core.waves import WAVE
from coterie.encoding.answers import meaning
from coterie.mixture.families import utility_integrals
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.utility import Utility
from coterie.mixture.forecast import Forecast, GroupBeliefs
from coterie.mixture.model import Mixture
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.codec.waves import likeliest_by_wave, waves_of
from coterie.models.groups.neighbours import Neighbours
from coterie.models.groups.reads import READS
from coterie.models.groups.records import Beliefs
from coterie.numerics.arrays import Floats, Mask, softmax, softmax_and_logsumexp

_REWARDS = {"chose": None, "liked": True, "disliked": False}
_EXAMPLES = "'Ann:group=G1', 'Ann:chose=Tea', 'Ann:liked=Tea' or 'Ann:age=30'"
_FAINTEST = 1e-12


def _one_of(word: str, choices: Sequence[str], what: str) -> str:
    if word in choices:
        return word
    for choice in choices:
        if choice.casefold() == word.casefold():
            return choice
    raise InputError(f"This run has no {what} {word!r}.{did_you_mean(word, choices)}")


def _with_fact(
    groups: StoredGroups, data: Dataset, person: int, variable: str, value: str
) -> Dataset:
    """A choice is added to the person's others. A feature replaces what was known of it.

    In a panel, a feature is supposed of the last wave at which the person was seen.
    """
    if variable in _REWARDS:
        option = _one_of(value, groups.codebook.options.to_list(), "option")
        row = {"person": person, "option": option, "reward": _REWARDS[variable]}
        added = pl.from_dicts([row], data.choices.schema)
        return replace(data, choices=pl.concat([data.choices, added]))
    column = next(column for column in groups.codebook.columns if column.name == variable)
    values: list[str | None] = [value]
    if column.values:
        values = [_one_of(value, column.values, f"value of {variable} called")]
    elif column.kind == "tag":
        held = _one_of(value, ["true", "yes", "1", "false", "no", "0"], "state of a tag called")
        values = [None] * (held in ("true", "yes", "1"))
    elif not pl.Series([value]).cast(pl.Float64, strict=False).is_finite().fill_null(False)[0]:
        raise InputError(f"{variable} is a number, but the fact gives {value!r}.")
    same = (pl.col("person") == person) & (pl.col("feature").str.to_lowercase() == variable.lower())
    fact: dict[str, object] = {"person": person, "feature": variable}
    if waves_of(groups.record):
        own = likeliest_by_wave(groups.record, [data.ids[person]])
        fact[WAVE] = wave = own["wave"][max(own["seen"].arg_true(), default=0)]
        same &= meaning(pl.col(WAVE))["answer"].eq_missing(meaning(pl.lit(wave))["answer"])
    kept = data.features if column.kind == "tag" and column.values else data.features.filter(~same)
    added = pl.DataFrame([fact | {"value": one} for one in values], kept.schema)
    return replace(data, features=pl.concat([kept, added]))


def suppose(groups: StoredGroups, shown: Sequence[str], given: Sequence[str]) -> Beliefs:
    variables = ["group", *(_REWARDS if groups.codebook.taste else ())]
    variables += [column.name for column in groups.codebook.columns]
    facts = [parse_fact(fact, variables, _EXAMPLES) for fact in given]
    ids = list(dict.fromkeys([*shown, *(person for person, _, _ in facts)]))
    believed = groups.memberships(ids)
    supposed = data = groups.record.data(READS, ids)
    numbers = data.numbers(ids).astype(np.intp)
    ruled_out = np.zeros((len(groups), len(ids)))
    for person, variable, value in facts:
        place, variable = ids.index(person), _one_of(variable, variables, "feature")
        if variable == "group":
            ruled_out[
                np.array(groups.names) != _one_of(value, groups.names, "group"), place
            ] = -np.inf
        else:
            supposed = _with_fact(groups, supposed, int(numbers[place]), variable, value)

    old, new = (groups.mixture(rows).take(numbers) for rows in (data, supposed))
    before, after = (one.log_joint(groups.draws, exact=groups.sampled) for one in (old, new))
    if groups.info.ties_used or groups.info.catalogue:
        # What ties said, and leaving a person's own choices out, is in the stored memberships.
        recomputed = softmax(before, axis=1).mean(axis=0)
        anchor = np.log(believed.T + _FAINTEST) - np.log(recomputed + 1e-300)
        before, after = before + anchor, after + anchor
    resp = _reweighted(before, after + ruled_out)
    change = resp.sum(axis=0).T / (believed + _FAINTEST)
    for ties in Neighbours.of(groups, data):
        linked = ties.adjacency[numbers][:, numbers].toarray() > 0
        resp = _passed_on(ties, believed, change, resp, linked)

    own = [resp[..., ids.index(person)] for person in shown]
    together = None
    if len(shown) == 2:
        by_draw = np.maximum(own[0].sum(axis=1), 1e-300)
        shared = float(((own[0] * own[1]).sum(axis=1) / by_draw).sum())
        together = 1.0 if shown[0] == shown[1] else shared
    tastes = _tastes(groups, new.take(slice(1)), own[0]) if len(shown) == 1 else None
    return Beliefs(shown, np.array([one.sum(axis=0) for one in own]), together, tastes)


def _reweighted(before: Floats, after: Floats) -> Floats:
    """Each person's probability of each draw and group; draws count as they predicted the facts."""
    possible = np.isfinite(after.max(axis=1)).all(axis=1)
    if not possible.any():
        raise ModelError("The supposed facts contradict each other.")
    given_draw, log_evidence = softmax_and_logsumexp(after[possible], axis=1)
    ratios = (log_evidence - softmax_and_logsumexp(before[possible], axis=1)[1]).sum(axis=1)
    resp = np.zeros_like(after)
    resp[possible] = given_draw * softmax(ratios)[:, None, None]
    return resp


def _passed_on(
    ties: Neighbours, believed: Floats, change: Floats, resp: Floats, linked: Mask
) -> Floats:
    """Let each changed belief reach the neighbours among the people concerned."""
    passed = resp.copy()
    for person in np.flatnonzero(linked.any(axis=1)):
        old = ties.cavity(believed[person], believed[linked[person]] + _FAINTEST)
        new = old * change[linked[person]]
        field = ties.log_messages(new / new.sum(axis=1, keepdims=True)) - ties.log_messages(old)
        passed[..., person] *= softmax(field.sum(axis=0))
    return np.asarray(passed / passed.sum(axis=(0, 1)))


def _tastes(groups: StoredGroups, person: Mixture, resp: Floats) -> pl.DataFrame | None:
    options = groups.codebook.options
    if utility := person.find(Utility):
        own = utility_integrals.utilities(
            utility.counts, groups.draws[utility.block], resp[..., None]
        )
        return pl.DataFrame({"option": options, "mean": own["mean"][0], "sd": own["sd"][0]})
    if (shares := person.find(DirichletMultinomial)) is None:
        return None
    rows = Forecast(groups.draws, GroupBeliefs(resp.reshape(1, -1)), shares.counts).tastes(0)
    return rows.select(options.gather(rows["option"]), "mean", "sd")
