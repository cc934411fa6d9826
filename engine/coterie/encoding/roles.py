"""Columns that are no evidence of groups: covariates, outcomes, and a survey's design."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.words import people
from coterie.encoding.answers import (
    NOT_AVAILABLE,
    Choice,
    Survey,
    choose,
    matching,
    meaning,
    survey,
)
from coterie.encoding.codebook import features_of, reads_features
from coterie.encoding.columns import COVARIATE, Column
from coterie.encoding.features import Features, encode
from coterie.encoding.shapes import choose_for_groups
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.settings import Settings
from coterie.settings.features import FeatureSettings


def features_with_roles(data: Dataset, settings: Settings) -> Features:
    """The evidence, and the covariates too if they are fitted with it."""
    groups, own = settings.groups, settings.features
    if not (reserved := _reserved(data, settings)):
        return features_of(data, settings)
    others = own.model_copy(update={"ignore": (*own.ignore, *groups.covariates, *groups.outcomes)})

    def with_roles(surveys: Sequence[Survey], _: FeatureSettings) -> Choice:
        evidence = reads_features(groups)
        columns, left = choose_for_groups(groups, surveys, others) if evidence else ([], {})
        left = {name: why for name, why in left.items() if name.lower() not in reserved}
        covariates, strays = covariate_columns(data, settings, surveys)
        left |= strays | outcome_columns(data, settings, surveys)[1]
        return [*columns, *covariates] if groups.one_step else columns, left

    return encode(data, own, choose=with_roles)


def covariate_columns(data: Dataset, settings: Settings, surveys: Sequence[Survey] = ()) -> Choice:
    """The columns, and why any of their cells were left out. The `surveys` save reading again."""
    patterns = settings.groups.covariates
    columns, strays = _columns(data, settings.features, "covariates", patterns, surveys)
    return [Column(column.name, COVARIATE, column.values) for column in columns], strays


def outcome_columns(data: Dataset, settings: Settings, surveys: Sequence[Survey] = ()) -> Choice:
    return _columns(data, settings.features, "outcomes", settings.groups.outcomes, surveys)


def _columns(
    data: Dataset,
    settings: FeatureSettings,
    role: str,
    patterns: Sequence[str],
    surveys: Sequence[Survey],
) -> Choice:
    if not patterns:
        return [], {}
    only = settings.model_copy(update={"use": patterns, "ignore": ()})
    columns, left = choose(surveys or [survey(data, only)], only)
    names = _names(data)
    wanted = {names[key].lower() for key in matching(patterns, names)}
    left |= {column.name: "tags, not one value each" for column in columns if column.kind == "tag"}
    for name, reason in left.items():
        if name.lower() in wanted:
            raise InputError(
                f"groups.{role} names {name!r}, which cannot be used ({reason}). Take it out, or "
                "give its kind in features.numeric or features.categorical if that was misread."
            )
    cells = tuple(f"{column.name}=" for column in columns)
    return columns, {name: reason for name, reason in left.items() if name.startswith(cells)}


def _names(data: Dataset) -> dict[str, str]:
    return {name.lower(): name for name in data.features["feature"].unique().sort()}


def _reserved(data: Dataset, settings: Settings) -> set[str]:
    """The covariates and outcomes in lower case, once no column is found to have two roles."""
    groups, features = settings.groups, settings.features
    if not (groups.covariates or groups.outcomes or features.surveyed):
        return set()
    roles = {
        "groups.covariates": groups.covariates,
        "groups.outcomes": groups.outcomes,
        **{f"features.{key}": (name,) for key, name in features.design().items()},
    }
    names = _names(data)
    for setting, patterns in roles.items():
        for pattern in patterns:
            if not matching([pattern], names):
                raise InputError(
                    f"{setting} names {pattern!r}, but the study has no such feature."
                    + did_you_mean(pattern, sorted(names.values()))
                )
    held = {setting: matching(patterns, names) for setting, patterns in roles.items()}
    # A wildcard in `use` gives way to any other role.
    held["features.use"] = {name.strip().lower() for name in features.use or ()}
    for (one, first), (other, second) in combinations(held.items(), 2):
        if both := first & second:
            raise InputError(
                f"{names[min(both)]!r} is in {one} and {other}, but a column can have only one "
                "role. Take it out of one of them."
            )
    return held["groups.covariates"] | held["groups.outcomes"]


def sampling_weights_of(data: Dataset, name: str, frequencies: Floats) -> Floats:
    """Scaled to a mean of 1 among the people who count, so that their scale changes nothing."""
    weights = encode(data, FeatureSettings(), [Column(name, "numeric")]).numbers[:, 0]
    _require_of_all(
        data,
        (weights >= 0) | (frequencies == 0),
        f"survey weight from 0 up in {name!r}",
        "Fill them in; a weight of 0 leaves a person out of the fit",
    )
    weights = np.nan_to_num(weights)
    if not (total := frequencies @ weights):
        raise InputError(f"Every survey weight in {name!r} is 0.")
    return np.asarray(weights * (frequencies @ (weights > 0) / total))


def clusters_of(data: Dataset, name: str, counted: Mask) -> Integers:
    """Each person's cluster, numbered from 0."""
    rows = data.features.filter(pl.col("feature").str.to_lowercase() == name.lower())
    rows = rows.select("person", answer=meaning(pl.col("value"))["answer"]).filter(~NOT_AVAILABLE)
    rows = rows.unique().filter(pl.col("person").is_unique())
    clusters = np.zeros(len(data), np.intp)
    clusters[rows["person"].to_numpy()] = rows["answer"].rank("dense").to_numpy()
    _require_of_all(
        data,
        (clusters > 0) | ~counted,
        f"single cluster in {name!r}",
        "Fill them in; someone who was drawn alone gets a cluster of their own",
    )
    if len(np.unique(clusters[counted])) < 2:
        raise InputError(f"Everyone is in one cluster of {name!r}. Errors need at least two.")
    return np.maximum(clusters - 1, 0)


def _require_of_all(data: Dataset, has: Mask, what: str, advice: str) -> None:
    if len(lacking := np.flatnonzero(~has)):
        raise InputError(
            f"There is no {what} for {people(len(lacking))}, such as "
            f"{data.ids[int(lacking[0])]!r}. {advice}."
        )
