"""Hide some known labels, infer them again, and score the answers beside simple baselines."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.encoding.ties import Sparse
from coterie.models.types.codec import marginals_in
from coterie.models.types.evidence import declared_logs, known_types, tie_graph
from coterie.models.types.fitting import fit
from coterie.models.types.schema import Schema, declared_names
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.metrics import measures, score_table
from coterie.settings import Settings

# With this many hidden labels, an accuracy has a standard error of 0.025 at most.
_ENOUGH_HIDDEN = 400
_MAX_ROUNDS = 5
# For the baselines: PageRank's customary chance of a restart, and steps that leave 1% to do.
_RESTART = 0.15
_STEPS = 30


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    """A hidden person loses every belief about them, those about attributes too.

    With few labels, other labels are hidden in further rounds and the scores are pooled.
    """
    schema = Schema.of(settings.types, data.beliefs)
    known = known_types(declared_logs(data, schema)) if len(schema) else np.zeros(0, np.int32)
    labelled = np.flatnonzero((known >= 0) & (known != schema.background))
    if len(labelled) < 2:
        raise InputError(
            f"Evaluation hides known labels, so it needs at least 2, and found {len(labelled)}. "
            "Ingest beliefs without a weight, or label some people."
        )
    # A type whose only label is hidden must still exist.
    names = {} if declared_names(settings.types) else {"names": list(schema.names)}
    settings = settings.overridden("types", {"reuse": False, "joint": False, **names})
    ties = tie_graph(data, schema).adjacency(np.float32)
    answers: dict[str, list[Floats]] = {}
    truths = []
    for hidden in _hidden_sets(labelled, known, hide, job.rng(0)):
        shown = known.copy()
        shown[hidden] = -1
        beliefs = data.beliefs.filter(~pl.col("person").is_in(pl.Series(hidden).implode()))
        marginals = marginals_in(fit(replace(data, beliefs=beliefs), settings, job))
        # With examples of one type only, the hidden ones must be found among all the unknown.
        scored = hidden if schema.background is None else np.flatnonzero(shown < 0)
        for method, own in {"coterie": marginals, **_baselines(ties, shown, schema)}.items():
            answers.setdefault(method, []).append(own[scored])
        truths.append(known[scored])
    return score_table("labels", {m: _scores(own, truths, schema) for m, own in answers.items()})


def _hidden_sets(
    labelled: Integers, known: Integers, hide: float, rng: np.random.Generator
) -> Iterator[Integers]:
    """Sets that do not overlap, each with about the same share of every type."""
    shuffled = rng.permutation(labelled)
    by_type = shuffled[np.argsort(known[shuffled], kind="stable")]
    size = int(np.clip(round(hide * len(labelled)), 1, len(labelled) - 1))
    rounds = min(_MAX_ROUNDS, len(labelled) // size, -(-_ENOUGH_HIDDEN // size))
    for offset in range(rounds):
        yield np.sort(by_type[np.arange(size) * len(labelled) // size + offset]).astype(np.int32)


def _baselines(ties: Sparse, shown: Integers, schema: Schema) -> Mapping[str, Floats]:
    seeds = (shown[:, None] == np.arange(len(schema))).astype(np.float32)
    counts = seeds.sum(axis=0) + 0.5
    shares = counts / counts.sum() if schema.background is None else schema.prior
    baselines = {"type shares": np.broadcast_to(shares, seeds.shape)}
    if not ties.nnz:
        return baselines
    degree, reached = np.maximum(ties.sum(axis=1), 1)[:, None], seeds
    if schema.background is not None:
        for _ in range(_STEPS):
            reached = _RESTART * seeds + (1 - _RESTART) * (ties @ (reached / degree))
        return {"personalised PageRank": reached, **baselines}
    for _ in range(_STEPS):
        reached = np.where(shown[:, None] >= 0, seeds, ties @ reached / degree)
    # A pinch of the shares gives an answer where no label reaches, and keeps the log-loss finite.
    reached = reached + 0.01 * shares * (reached.sum(axis=1, keepdims=True) + 1e-6)
    return {"label propagation": reached / reached.sum(axis=1, keepdims=True), **baselines}


def _scores(answers: list[Floats], truths: list[Integers], schema: Schema) -> dict[str, float]:
    """Precision at k: of the k likeliest of a type, the share that are, where k were hidden."""
    truth = np.concatenate(truths)
    scores = measures(np.concatenate(answers), truth) if schema.background is None else {}
    for type_ in np.unique(truth[truth >= 0]):
        rounds = [(own[:, type_], true == type_) for own, true in zip(answers, truths, strict=True)]
        name, count = schema.names[type_], (truth == type_).sum()
        scores[f"precision_at_k:{name}"] = sum(_found(*each, 1) for each in rounds) / count
        if schema.background is not None:
            scores[f"recall_at_10k:{name}"] = sum(_found(*each, 10) for each in rounds) / count
    return scores


def _found(scores: Floats, wanted: Mask, times: int) -> float:
    """How many of the wanted are among `times` as many best scores; equal scores share places."""
    places = min(times * int(wanted.sum()), len(scores))
    if not places:
        return 0.0
    last = np.sort(scores)[-places]
    above = scores > last
    return float(wanted[above].sum() + wanted[scores == last].mean() * (places - above.sum()))
