"""Whole runs on planted groups and on awkward input."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.calibration import EVIDENCE, p_values, simulated
from benchmarks.simulated_groups import names, under_shares, under_utility
from scipy.sparse import csr_array

from coterie.core.job import Job
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.bernoulli import Bernoulli
from coterie.mixture.families.utility import Utility
from coterie.mixture.family import Sampled
from coterie.mixture.mcmc import stopping
from coterie.mixture.mcmc.cost import whole_weights, worth_sampling
from coterie.mixture.mcmc.sampler import Chains, sample
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.mixture.registry import FAMILIES

UNEQUAL = np.repeat([0, 1, 2], [200, 50, 50])
TASTES = np.array([[0.9, 0.6, 0.1, 0.1, 0.3], [0.1, 0.2, 0.9, 0.5, 0.1], [0.2, 0.1, 0.1, 0.6, 0.9]])


@pytest.fixture(autouse=True)
def brief_runs(monkeypatch):
    monkeypatch.setattr(stopping, "_FOR_PRECISION", 0.05)
    monkeypatch.setattr(stopping, "_FOR_AMPLE", 0.1)


def tagged(labels, tags=12, noise=0.05):
    rng = np.random.default_rng(0)
    held = (labels[:, None] == np.arange(tags) % (labels.max() + 1)) ^ (
        rng.random((len(labels), tags)) < noise
    )
    return Mixture.of(np.ones(len(labels)), Bernoulli((), csr_array(1.0 * held)))


def tied(labels, within, between):
    chances = np.where(labels[:, None] == labels, within, between)
    linked = np.triu(np.random.default_rng(0).random(chances.shape) < chances, 1)
    linked = 1.0 * (linked | linked.T)
    return Mixture.of(np.ones(len(labels))), Channels.of_adjacency(csr_array(linked))


def agreement(found, planted):
    """The share of pairs that both put together, or both apart."""
    return ((found[:, None] == found) == (planted[:, None] == planted)).mean()


CALIBRATED = "utility", "shares", "answers dummies tags", "numeric skewed lognormal bounded"


@pytest.mark.parametrize("evidence", CALIBRATED)
def test_the_truth_has_a_uniform_rank_among_the_draws(evidence):
    found = p_values(evidence, people=12, sweeps=300, simulations=120)
    assert min(found.values()) > 0.002, found


def test_every_sampled_family_is_calibrated():
    rng, labels = np.random.default_rng(0), np.arange(12) % 2
    for kinds in CALIBRATED, EVIDENCE:
        mixtures = [simulated(evidence, labels, rng).mixture for evidence in kinds]
        covered = {type(family) for mixture in mixtures for family in mixture.families.values()}
        assert {family for family in FAMILIES if issubclass(family, Sampled)} <= covered


@pytest.mark.parametrize("kind", ["utility", "shares", "tags"])
def test_chains_from_one_group_and_from_eight_find_three_unequal_ones(kind):
    rng = np.random.default_rng(1)
    mixture = {
        "utility": lambda: under_utility(rng, UNEQUAL, 5, 40, 0, TASTES).mixture,
        "shares": lambda: under_shares(rng, UNEQUAL, 20, np.full(300, 30)).mixture,
        "tags": lambda: tagged(UNEQUAL),
    }[kind]()
    chains = Chains(mixture, None, GroupPrior(1, 8, False), Job(), [1, 8])
    chains.warm_up()
    chains.extend(1000)
    draws = chains.draws()
    for occupied, labels in zip(draws.occupied, draws.labels, strict=True):
        assert np.bincount(occupied).argmax() == 3
        assert agreement(labels[-1], UNEQUAL) > 0.9


@pytest.mark.kernels
@pytest.mark.parametrize(("groups", "within", "between"), [(3, 0.2, 0.01), (2, 0.01, 0.15)])
def test_ties_alone_find_cliques_and_opposite_camps(groups, within, between):
    planted = np.arange(150) % groups
    found = sample(*tied(planted, within, between), GroupPrior(1, 6, False), Job())
    assert agreement(found.memberships.argmax(axis=1), planted) > 0.97
    affinity = found.estimates["ties"]["any"].mean[np.ix_(*[found.memberships.mean(0) > 0.1] * 2)]
    assert ((affinity > 1) == (np.eye(groups, dtype=bool) == (within > between))).all()


def test_ties_that_are_noise_make_one_group():
    found = sample(*tied(np.arange(150) % 3, 0.05, 0.05), GroupPrior(1, 6, False), Job())
    assert found.occupied.argmax() == 0


def test_four_chains_give_two_clean_groups_one_numbering():
    planted = np.repeat([0, 1], 20)
    found = sample(tagged(planted), None, GroupPrior(1, 4, False), Job())
    own = found.memberships.argmax(axis=1)
    assert agreement(own, planted) == 1
    assert np.median(found.memberships.max(axis=1)) > 0.95
    mean, low, high = (part[own[0]] for part in found.estimates["tags"]["probability"])
    assert mean == pytest.approx(np.tile([0.9, 0.1], 6), abs=0.15)
    assert ((low < mean) & (mean < high)).all()
    kept = found.draw_of_label >= 0
    first = found.draws["tags"]["probability"][found.draw_of_label[kept], found.labels[0, kept]]
    assert first.mean(axis=0) == pytest.approx(mean, abs=0.02)
    assert found.draws["sizes"]["share"].sum(axis=1) == pytest.approx(1, abs=1e-5)


class ByValue(ThreadPoolExecutor):
    """Like a cluster, it shares no memory with its tasks."""

    def submit(self, work, task):
        work, task = pickle.loads(pickle.dumps((work, task)))
        return super().submit(lambda: pickle.loads(pickle.dumps(work(task))))


def test_the_seed_alone_decides_the_result():
    labels = np.arange(20) % 2
    mixture = under_utility(np.random.default_rng(0), labels, 3, 10, 3).mixture
    with ByValue(2) as cluster:
        jobs = Job(threads=1), Job(threads=3), Job(cluster=cluster), Job(seed=1)
        one, *same, other = (sample(mixture, None, GroupPrior(1, 3, False), job) for job in jobs)
    for found in same:
        assert np.array_equal(found.labels, one.labels)
        assert np.array_equal(found.personal["utility"]["mean"], one.personal["utility"]["mean"])
    assert not np.array_equal(other.personal["utility"]["mean"], one.personal["utility"]["mean"])


def test_a_finer_tolerance_gives_a_smaller_error(monkeypatch):
    monkeypatch.undo()  # A brief run would stop short of any tolerance.
    mixture = tagged(np.arange(6) % 2, tags=3, noise=0.3)
    for tolerance in (0.006, 0.002):
        found = sample(mixture, None, GroupPrior(1, 3, False), Job(), tolerance=tolerance)
        assert tolerance / 3 < found.chains.error <= tolerance


def test_a_run_cut_short_says_that_it_did_not_converge(monkeypatch):
    for limit in "_FOR_PRECISION", "_FOR_AMPLE", "_FOR_CONVERGENCE":
        monkeypatch.setattr(stopping, limit, 0)
    vague = tagged(np.arange(2000) % 2, tags=3, noise=0.4)
    found = sample(vague, None, GroupPrior(1, 6, False), Job())
    assert not found.converged
    assert found.chains.effective_size < stopping.LEAST_EFFECTIVE_SIZE


def test_progress_is_reported_up_to_the_end():
    done = []
    job = Job(progress=lambda stage, fraction: done.append(fraction))
    sample(tagged(np.arange(30) % 2), None, GroupPrior(1, 3, False), job)
    assert len(done) > 2
    assert done[-1] == 1


def test_one_person_with_5000_tags_has_finite_memberships():
    found = sample(tagged(np.array([0]), tags=5000), None, GroupPrior(1, 2, False), Job())
    assert found.memberships.max() == 1
    assert found.group_count == pytest.approx([0.5, 0.5], abs=0.06)


def test_thousands_of_rows_pin_a_taste_and_an_unchosen_option_stays_finite():
    chosen = np.array([[3000, 1000, 0], [0, 0, 0], [0, 0, 0]], float)
    hits = np.array([[0, 0, 0], [4000, 0, 0], [1500, 0, 0]], float)
    losses = np.array([[0, 0, 0], [0, 4000, 0], [3500, 0, 0]], float)
    mixture = Mixture.of(np.ones(3), Utility((), names(3), chosen, hits, losses, 0.1))
    found = sample(mixture, None, GroupPrior(1, 3, False), Job())
    assert found.converged
    assert np.isfinite([*found.personal["utility"].values()]).all()
    assert found.personal["utility"]["choice"][0] == pytest.approx([0.75, 0.25, 0], abs=0.005)
    assert found.personal["utility"]["mean"][1:, 0] == pytest.approx([0.999, 0.3], abs=0.003)


@pytest.mark.parametrize(("people", "equal"), [(3, True), (100, False)])
def test_without_evidence_the_prior_comes_back(people, equal, monkeypatch):
    monkeypatch.setattr(stopping, "_FOR_PRECISION", 0.3)
    found = sample(Mixture.of(np.ones(people)), None, GroupPrior(2, 4, equal), Job())
    assert found.group_count == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.02)
    # Two people share one of k groups with a chance of 1 / k, or 2 / (k + 1) if sizes are free.
    together = np.mean([1 / k if equal else 2 / (k + 1) for k in (2, 3, 4)])
    assert (found.labels[0] == found.labels[1:]).mean() == pytest.approx(together, abs=0.015)


def test_only_small_studies_with_whole_weights_are_worth_sampling():
    small = tagged(np.arange(100) % 2)
    assert worth_sampling(small, None)
    assert not whole_weights(replace(small, weights=np.full(100, 1.5)))
    assert not worth_sampling(replace(small, weights=np.full(100, 1e4)), None)
