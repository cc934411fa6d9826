"""What every term must do, and what a new one gets for one class and one line of the registry."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from learning.planted import ALIKE, Planted, column, ids, mixed

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.attributes import Attributes
from coterie.models import types
from coterie.models.types import learning, timing
from coterie.models.types.learning import design, fitting, scoring
from coterie.models.types.learning.batch import Contributions
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms import TERMS
from coterie.models.types.learning.terms.naive_bayes import COUNTED, NaiveBayes
from coterie.models.types.learning.terms.term import Term, TermFit, find
from coterie.models.types.learning.terms.topics import Topics
from coterie.models.types.learning.training import training_data
from coterie.models.types.learning.weight_priors import Role
from coterie.models.types.schema import Schema
from coterie.settings import Settings

each_term = pytest.mark.parametrize("kind", TERMS, ids=lambda kind: kind.name)


@pytest.fixture(scope="module")
def result():
    return mixed(300, 80).infer(directed=["pays"])


@pytest.fixture(scope="module")
def training():
    """With times, stripes and words, so that every term has something to learn."""
    planted, rng = mixed(900, 800), np.random.default_rng(2)
    stripe = 2 * rng.integers(4, size=900) + (planted.truth == 0) + rng.random(900)
    planted = planted.described(stripe=stripe).worded(60, each=2, topical=0.2)
    ties = planted.frames["ties"][::3]
    ties = ties.with_columns(time=rng.uniform(0, 100, len(ties)))
    tables = planted.having(ties=ties).frames.items()
    data = Dataset.from_tables(Table.of(kind, kind, rows) for kind, rows in tables)
    settings = Settings.of({"types": {"directed": ["pays"]}})
    schema = Schema.of(settings.types, data.beliefs)
    clock = timing.clock_of(data, settings.types)
    attributes = Attributes.of(data, settings.features, clock, schema.directed)
    return training_data(data, settings, schema, attributes, Job())


@pytest.fixture(scope="module")
def fit(training):
    return fitting.fit(training, Job())


def logits(term, batch):
    return np.array([own.logits for own in term.columns(batch)])


def test_terms_in_threads_give_the_same_logits(training, fit, monkeypatch):
    monkeypatch.setattr("coterie.models.types.learning.stack._FEWEST_IN_THREADS", 0)
    stack = fit.model.stack
    batch = stack.batch(training.inputs, fit.signals)
    assert stack.logits(batch, Job(threads=2)) == pytest.approx(stack.logits(batch), abs=1e-5)


@each_term
def test_a_batch_of_one_has_its_row_of_everyones_logits_and_its_parts_add_up(kind, training, fit):
    stack = fit.model.stack
    term, batch = (
        find(stack.terms, kind),
        stack.batch(training.inputs, fit.signals, np.array([150])),
    )
    own = logits(term, batch)[:, 0]
    everyone = logits(term, stack.batch(training.inputs, fit.signals))
    assert own == pytest.approx(everyone[:, 150], abs=1e-5)
    assert np.abs(own).max() > 0.01

    weights = {c.name: 1.0 + place for place, c in enumerate(term.columns(batch))}
    parts = Contributions.none(batch)
    term.explain(batch, weights, parts)
    rows = [
        parts.baseline,
        parts.features,
        *parts.neighbours,
        parts.activity,
        *parts.other.values(),
    ]
    assert np.vstack(rows).sum(axis=0) == pytest.approx(list(weights.values()) @ own, abs=1e-4)


@each_term
def test_logits_leave_out_a_persons_own_beliefs(kind, training, fit):
    stack, declared = fit.model.stack, training.inputs.declared.copy()
    declared[150] = [0, -np.inf, -np.inf]
    before, after = (
        logits(find(stack.terms, kind), stack.batch(inputs, fit.signals, np.array([150])))
        for inputs in (training.inputs, replace(training.inputs, declared=declared))
    )
    assert after == pytest.approx(before)


def test_labels_that_mean_nothing_gain_nothing_out_of_fold():
    # A term that saw the labels which its fold hides would predict them from the ties.
    planted = Planted.of(400, [0.5, 0.5], 0).tied(ALIKE, 2400)
    random = np.random.default_rng(0).choice(["a", "b"], 300).tolist()
    planted = planted.knowing(np.arange(300), random).described(
        noise=np.random.default_rng(1).normal(size=400)
    )
    assert planted.infer().run["learnedGain"] < 0.01


@pytest.mark.parametrize("kind", [NaiveBayes, Topics], ids=lambda kind: kind.name)
def test_a_few_labels_speak_for_words_that_no_labelled_person_has(kind, monkeypatch):
    planted = Planted.of(900, [0.5, 0.5], 30).worded(1500, each=10, topical=0.7)
    others = [term for term in TERMS if term not in (NaiveBayes, Topics)]
    losses = []
    for terms in (others, [*others, kind]):
        monkeypatch.setattr(fitting, "TERMS", terms)
        losses.append(planted.log_loss(column(planted.infer())))
    assert losses[1] < losses[0] - 0.03


def test_naive_bayes_judges_each_person_by_the_other_holders_of_their_tags(training, fit):
    stack, person = fit.model.stack, 150
    batch = stack.batch(training.inputs, fit.signals, np.array([person]))
    rows, beliefs = training.inputs.design.toarray(), fit.signals[COUNTED]
    held = (rows > 0) & design.is_level(training.inputs.attributes)
    held &= held.sum(axis=0) > 1
    usual = held.sum(axis=1) @ beliefs + 0.5
    others = np.delete(held, person, axis=0).T @ np.delete(beliefs, person, axis=0)
    expected = rows[person] @ np.log(others / usual + 3 / usual.sum())
    [[found]] = logits(find(stack.terms, NaiveBayes), batch)
    assert np.ptp(found - expected) < 1e-4


def test_the_stored_model_gives_the_evidence_that_training_did(result):
    scored = scoring.score(result.record, result.record.data(), Job())
    assert np.exp(scored) == pytest.approx(np.exp(column(result, "typeEvidence")), abs=0.02)


@dataclass(frozen=True)
class Parity(Term):
    """Whether a person's number is odd, which no other term can see."""

    name = "parity"

    table: np.ndarray

    @classmethod
    def applies(cls, inputs):
        return True

    @classmethod
    def fit(cls, data, earlier, job):
        fits = []
        for fold in data.folds.numbers:
            shown, counts = ~data.folds.hidden(fold), np.ones((2, data.folds.n_types))
            np.add.at(counts, (data.folds.people[shown] % 2, data.folds.types[shown]), 1)
            term = cls(np.log(counts / counts.sum(axis=0)))
            fits.append(TermFit(term, term.signals(data.inputs, job)))
        return fits

    def signals(self, inputs, job):
        return {"odd": np.arange(inputs.graph.people, dtype=np.float32) % 2}

    def columns(self, batch):
        yield Column(
            self.name, Role.OWN, self.table[batch.signals["odd"][batch.people].astype(int)]
        )

    def explain(self, batch, weights, into):
        into.other["feature", "parity", None] = weights[self.name] * logits(self, batch)[0]

    def arrays(self):
        return {"table": self.table}


@pytest.mark.parametrize("ties", [0, 300])
def test_a_new_term_is_trained_stored_explained_and_reused(ties):
    planted = replace(Planted.of(200, [0.5, 0.5], 80), truth=np.arange(200) % 2)
    planted = planted.knowing(np.arange(80)).described(noise=np.arange(200) % 7 * 1.5)
    planted = planted.tied(np.ones((2, 2)), ties) if ties else planted
    older = planted.infer()
    TERMS.append(Parity)
    try:
        result = planted.infer()
        record = result.record
        rows = learning.contributions(record, ids(151)[0])
        reuse = record.settings.overridden("types", {"reuse": True})
        again = types.fit(record.data(), reuse, Job(), record)
        assert "parity" not in learning.contributions(older.record, ids(151)[0])["name"]
    finally:
        TERMS.remove(Parity)

    assert planted.log_loss(column(result)) < 0.2 < 0.6 < planted.log_loss(column(older))
    assert np.diff(rows.filter(name="parity")["effect"][0])[0] > 2
    total = np.array(rows["effect"].to_list()).sum(axis=0)
    assert np.ptp(total - column(result, "typeEvidence")[151]) < 1e-4
    assert again.people["typeProbabilities"].to_numpy() == pytest.approx(column(result), abs=0.02)
    with pytest.raises(InputError, match="later release"):
        learning.contributions(record, ids(151)[0])


def test_a_run_is_stored_under_the_names_and_in_the_order_of_format_1(result):
    stored = result.record.array("learned")
    assert " ".join(stored.dtype.names) == (
        "prior doubt base feature_knots feature_weights block_weights circle_weights "
        "activity_knots activity_weights belief reached owner shares counts means dispersion "
        "term_names term_weights weightings derived derived_knots conduct conduct_knots clock "
        "mean_messages sweeps.shares sweeps.counts sweeps.means sweeps.dispersion "
        "later_terms naive_bayes.counts conduct.coef signal.counted signal.late"
    )
    pooled = ["votes", "share", "table"]
    assert set(stored["term_names"].tolist()) == {
        *("prior", "bias:0", "bias:1", "bias:2", "features", "imitation", "activity", "blocks"),
        *("known votes", "close share", "spread", "identity", "circle", "naive_bayes", "conduct"),
        *pooled,
        *(f"channel:{at} {name}" for at in range(3) for name in pooled),
    }
