"""The summary of a run of types."""

from collections.abc import Sequence

import polars as pl

from coterie.core import words
from coterie.core.findings import matrix
from coterie.models.types import codec
from coterie.models.types.fitted import FittedTypes
from coterie.models.types.info import ErrorInfo, TypesInfo
from coterie.numerics.arrays import Floats
from coterie.present.sections import Section
from coterie.present.types import learned
from coterie.present.types.beliefs import METHOD_PHRASES, leaders, standard_error
from coterie.present.words import percent

_MOST_PEOPLE, _MOST_TYPES = 12, 16


def summary(fitted: FittedTypes) -> list[Section]:
    info = fitted.info
    text = [_size(info), *(learned.summary(info.learning) if info.learning else ())]
    if info.linked_pairs or not info.learning:
        text.append(_methods(info))
    if info.errors and info.errors.worst:
        text.append(errors(info.errors))
    if info.assignment_exact is not None:
        best = "likeliest" if info.assignment_exact else "best found; another may be likelier"
        text.append(f"The joint assignment is the {best}.")
    return [_by_person(fitted, text) if info.people <= _MOST_PEOPLE else _by_type(fitted, text)]


def errors(info: ErrorInfo) -> str:
    mean, worst = standard_error(info.mean), standard_error(info.worst)
    return f"Probabilities have a standard error of {mean} on average, and {worst} at worst."


def _size(info: TypesInfo) -> str:
    parts = [words.people(info.people), words.counted(len(info.types), "type")]
    if info.known_people:
        parts.append(f"{info.known_people:,} known")
    if info.linked_pairs:
        parts.append(words.counted(info.linked_pairs, "linked pair"))
    return f"{', '.join(parts)}."


def _methods(info: TypesInfo) -> str:
    parts = []
    for method, people in info.methods.items():
        part = METHOD_PHRASES[method] + (f" for {people:,}" if len(info.methods) > 1 else "")
        if method == "propagation" and info.propagation:
            part += f" ({words.counted(len(info.propagation.residuals), 'sweep')})"
        if method == "sampling" and info.sampling and not info.errors:
            part += f" (standard error at most {info.sampling.standard_error:.3f})"
        parts.append(part)
    return f"Inferred {', and '.join(parts)}."


def _by_person(fitted: FittedTypes, text: list[str]) -> Section:
    schema, people = fitted.schema, codec.people(fitted.record, ["marginals", "probability"])
    best = [_likeliest(schema.names, own) for own in matrix(people["marginals"], len(schema))]
    rows = people.select(person="id", likeliest=pl.Series(best), probability="probability")
    rows = rows.sort(-pl.col("probability").round(9), "person")
    text = [*text, f"A blind guess is right {percent(schema.prior.max())} of the time."]
    return Section("Types", text, rows, "probability", try_next=["show", rows["person"][0]])


def _likeliest(names: Sequence[str], marginal: Floats) -> str:
    first, *others = leaders(names, marginal)
    return f"{first} or {words.counted(len(others), 'other')}" if others else first


def _by_type(fitted: FittedTypes, text: list[str]) -> Section:
    rows = codec.type_totals(fitted.record).select(
        "type",
        "known",
        pl.col("likeliest").alias("likeliest for"),
        share=pl.col("expected") / fitted.info.people,
    )
    rows = rows.sort("share", descending=True, maintain_order=True)
    rarest = ["export", "ranking", "--type", rows["type"][-1], "--top", "10"]
    if len(rows) > _MOST_TYPES:
        text = [*text, f"The {_MOST_TYPES} commonest types:"]
    rows = rows if fitted.info.known_people else rows.drop("known")
    return Section("Types", text, rows.head(_MOST_TYPES), "share", try_next=rarest)
