"""Evidence learned from the people whose type is known: from features, choices and ties.

SciPy is slow to import, so each function here imports what it needs when it is called.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.encoding.attributes import CHOSE, Attributes
from coterie.models.types import timing
from coterie.models.types.evidence import declared_logs, known_types, tie_kinds
from coterie.models.types.learning import codec, labels
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, Mask, log
from coterie.settings import Settings


@dataclass(frozen=True)
class Learned:
    """`log_evidence`, shape (people, types), stands in for the log prior of each person.

    It leaves out the person's own beliefs. `findings` is to be merged into those of the run.
    """

    log_evidence: Floats
    findings: Findings


def learn(
    data: Dataset, settings: Settings, job: Job, previous: Record | None = None
) -> Learned | None:
    """None when the declared model is all that there is."""
    if settings.types.reuse:
        from coterie.models.types.learning.scoring import reuse

        return Learned(*reuse(data, settings, job, previous))
    schema = Schema.of(settings.types, data.beliefs)
    labels.require_several_types(schema)
    kinds = [kind for kind in tie_kinds(data.ties, schema) if kind not in schema.ties]
    clock = timing.clock_of(data, settings.types)
    attributes = None
    if kinds or len(data.features) or len(data.choices):
        attributes = Attributes.of(data, settings.features, clock, schema.directed, schema.ties)
    learnable, declared = bool(kinds or attributes), declared_logs(data, schema)
    known = known_types(declared)
    if (learnable or settings.graph is not None) and not len(data.relations):
        labels.require_somebody_unknown(known, settings)
    if not learnable and not labels.shares_stand(data, known, schema, settings):
        return None
    if shortage := labels.shortage(known, schema, kinds):
        nothing = Findings(
            codec.NOTHING_LEARNED, data.ids.alias("id").to_frame(), notices=[shortage]
        )
        return Learned(np.tile(log(schema.prior), (len(data), 1)), nothing)
    from coterie.models.types.learning.training import trained

    job.progress("Preparing to learn", None)
    if attributes is None:
        attributes = Attributes.of(data, settings.features, clock)
    log_evidence, findings = trained(data, settings, schema, attributes, declared, job)
    return Learned(np.where(schema.prior > 0, log_evidence, -np.inf), findings)


def score(record: Record, rows: Dataset, is_member: Mask) -> Floats:
    """(people, types): the log evidence of those in these rows, were the rows added to the run."""
    from coterie.models.types.learning import newcomers

    return newcomers.score(record, rows, is_member, Job(threads=1))


def knows_choices(record: Record) -> bool:
    from coterie.encoding.conduct import CHOICES
    from coterie.models.types.learning.stack_codec import StoredModel

    by_option = any(column.name == CHOSE for column in codec.feature_columns(record))
    return by_option or any(one.other == CHOICES for one in StoredModel.of(record).model.conduct)


def derived_from(record: Record) -> list[str]:
    """The features of which the run took dates, vectors or comparisons."""
    from coterie.models.types.learning.stack_codec import StoredModel

    return [name for measure in StoredModel.of(record).model.derived for name in measure[1:]]


def contributions(record: Record, person: str) -> pl.DataFrame:
    """Rows of `source, name, detail, effect`, where `source` is prior, feature, ties, choices
    or neighbour.

    An effect has a log weight for each type, with mean 0. The effects add up to the person's log
    evidence, but for a constant.
    """
    [rows] = contributions_of(record, [person])
    return rows.drop("person")


def contributions_of(record: Record, people: Sequence[str] | None) -> Iterator[pl.DataFrame]:
    """The same with `person`, for these people or for everyone, a batch of them at a time."""
    from coterie.models.types.learning import explaining

    return explaining.contributions(record, people)


def supposed_evidence(
    record: Record, people: Sequence[str], supposed: Mapping[str, Floats]
) -> Floats:
    """The change in these people's log evidence, were others' beliefs multiplied as supposed.

    A supposition reaches as far as the neighbours' neighbours.
    """
    from coterie.models.types.learning.supposing import change_in_evidence

    return change_in_evidence(record, people, supposed)


def information(record: Record, top: int = 100) -> pl.DataFrame:
    """Rows of `person, information`: the best labels to find out, each given those before it."""
    from coterie.models.types.learning.suggesting import most_informative

    return most_informative(record, top)
