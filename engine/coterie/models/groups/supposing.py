"""What a run would believe under supposed facts, by reweighting its draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, ModelError, did_you_mean
from coterie.models.groups.codebook import ties_of
from coterie.models.groups.evidence import Evidence, Floats
from coterie.models.groups.forecast import Beliefs, Forecast
from coterie.models.groups.kinds import normalised
from coterie.models.groups.placing import joint_log_likelihood
from coterie.models.groups.stored import StoredGroups
from coterie.present.groups.sections import Seen

_REWARDS = {"chose": None, "liked": True, "disliked": False}
_FAINTEST = 1e-12


def _parsed(fact: str) -> tuple[str, str, str]:
    subject, equals, value = fact.partition("=")
    person, colon, variable = subject.rpartition(":")
    if not (equals and colon and person.strip() and variable.strip()):
        raise InputError(
            f"Expected a fact such as 'Ann:group=G1', 'Ann:chose=Tea', 'Ann:liked=Tea' or "
            f"'Ann:age=30', but found {fact!r}."
        )
    return person.strip(), variable.strip(), value.strip()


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
    """A choice is added to the person's others. A feature replaces what was known of it."""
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
    kept = data.features if column.kind == "tag" and column.values else data.features.filter(~same)
    added = pl.DataFrame([(person, variable, one) for one in values], kept.schema, orient="row")
    return replace(data, features=pl.concat([kept, added]))


def suppose(groups: StoredGroups, shown: Sequence[str], given: Sequence[str]) -> Seen:
    facts = [_parsed(fact) for fact in given]
    ids = list(dict.fromkeys([*shown, *(person for person, _, _ in facts)]))
    believed = groups.memberships(ids)
    supposed = data = groups.record.data(["features", "choices", "ties"], ids)
    numbers = data.numbers(ids).astype(np.intp)
    variables = ["group", *(_REWARDS if groups.codebook.taste else ())]
    variables += [column.name for column in groups.codebook.columns]
    ruled_out = np.zeros((len(groups), len(ids)))
    for person, variable, value in facts:
        place, variable = ids.index(person), _one_of(variable, variables, "feature")
        if variable == "group":
            ruled_out[
                np.array(groups.names) != _one_of(value, groups.names, "group"), place
            ] = -np.inf
        else:
            supposed = _with_fact(groups, supposed, int(numbers[place]), variable, value)

    old, new = (groups.evidence(rows).of_people(numbers) for rows in (data, supposed))
    before, after = (joint_log_likelihood(one, groups.draws, groups.sampled) for one in (old, new))
    if groups.record.run["tiesUsed"] or not groups.record.run["drawsAligned"]:
        # What ties said, and leaving a person's own choices out, is in the stored memberships.
        recomputed = normalised(before, axis=1)[0].mean(axis=0)
        anchor = np.log(believed.T + _FAINTEST) - np.log(recomputed + 1e-300)
        before, after = before + anchor, after + anchor
    chances = _reweighted(before, after + ruled_out)
    if groups.record.run["tiesUsed"] and (ties := ties_of(data)):
        linked = ties.linked[numbers][:, numbers].toarray() > 0
        chances = _passed_on(groups, believed, chances, linked)

    own = [chances[..., ids.index(person)] for person in shown]
    together = None
    if len(shown) == 2:
        by_draw = np.maximum(own[0].sum(axis=1), 1e-300)
        shared = float(((own[0] * own[1]).sum(axis=1) / by_draw).sum())
        together = 1.0 if shown[0] == shown[1] else shared
    tastes = _tastes(groups, new.of_people(slice(1)), own[0]) if len(shown) == 1 else None
    return Seen(shown, np.array([one.sum(axis=0) for one in own]), together, tastes)


def _reweighted(before: Floats, after: Floats) -> Floats:
    """Each person's chance of each draw and group; draws count as they foresaw the facts."""
    possible = np.isfinite(after.max(axis=1)).all(axis=1)
    if not possible.any():
        raise ModelError("The supposed facts contradict each other.")
    given_draw, foreseen = normalised(after[possible], axis=1)
    ratios = (foreseen - normalised(before[possible], axis=1)[1]).sum(axis=1)
    chances = np.zeros_like(after)
    chances[possible] = given_draw * normalised(ratios, axis=0)[0][:, None, None]
    return chances


def _passed_on(
    groups: StoredGroups, believed: Floats, chances: Floats, linked: np.ndarray
) -> Floats:
    """Let each changed belief reach the neighbours among the people concerned."""
    change = chances.sum(axis=0).T / (believed + _FAINTEST)
    passed = chances.copy()
    for person in np.flatnonzero(linked.any(axis=1)):
        old = groups.without_their_tie(believed[person], believed[linked[person]] + _FAINTEST)
        new = old * change[linked[person]]
        field = groups.tie_terms(new / new.sum(axis=1, keepdims=True)) - groups.tie_terms(old)
        passed[..., person] *= normalised(field.sum(axis=0), axis=0)[0]
    return np.asarray(passed / passed.sum(axis=(0, 1)))


def _tastes(groups: StoredGroups, evidence: Evidence, chances: Floats) -> pl.DataFrame | None:
    options = groups.codebook.options
    if evidence.utility:
        from coterie.models.groups.sampling.utility import utilities

        mean, sd, _ = utilities(evidence.utility, groups.draws, chances[..., None])
        return pl.DataFrame({"end": options, "mean": mean[0], "sd": sd[0]})
    if evidence.shares is None:
        return None
    rows = Forecast(groups.draws, Beliefs(chances.reshape(1, -1)), evidence.shares.counts).tastes(0)
    return rows.select("mean", "sd", end=options.gather(rows["option"]))
