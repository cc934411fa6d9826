"""Diagnostics, alignment and quadrature, each against an independent answer."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from benchmarks.simulated_groups import own_utilities
from scipy.signal import lfilter

from coterie.mixture.families import utility_integrals as utility
from coterie.mixture.mcmc.relabel import relabel
from coterie.numerics.diagnostics import precision, to_arviz


@pytest.mark.parametrize(("memory", "draws"), [(0, 200), (0.8, 500), (0.5, 9001), (0.98, 20000)])
def test_diagnostics_agree_with_arviz(memory, draws):
    traces = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(20, 4, draws)))
    found, axes = precision(traces), {"chain_axis": 1, "draw_axis": 2}
    assert found.r_hat == pytest.approx(array_stats.rhat(traces, method="split", **axes), abs=0.007)
    sizes = found.effective_size / array_stats.ess(traces, method="mean", **axes)
    errors = found.error / array_stats.mcse(traces, method="mean", **axes)
    assert [np.median(sizes), np.median(errors)] == pytest.approx([1, 1], abs=0.1)


def test_a_constant_is_exact_unless_the_chains_disagree_on_it():
    traces = np.ones((2, 4, 100))
    traces[1, 0] = 2
    found = precision(traces)
    assert (found.r_hat[0], found.error[0], found.effective_size[0]) == (1, 0, 400)
    assert found.r_hat[1] > 2
    assert found.effective_size[1] < 10


def test_traces_convert_to_arviz():
    traces = {"taste": np.random.default_rng(0).random((4, 50, 3, 2))}
    posterior = to_arviz(traces)["posterior"]
    assert (posterior.sizes["chain"], posterior.sizes["draw"]) == (4, 50)
    assert np.array_equal(posterior["taste"], traces["taste"])


@pytest.mark.parametrize("seed", range(5))
def test_alignment_undoes_any_renumbering(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(4), [30, 20, 12, 8])
    noisy = np.where(rng.random((200, 70)) < 0.1, rng.integers(5, size=(200, 70)), truth)
    shuffles = rng.permuted(np.tile(np.arange(5), (200, 1)), axis=1)
    labels = np.take_along_axis(shuffles, noisy, axis=1).astype(np.uint8)
    renamed, numbers, memberships = relabel(labels, labels[0], 5)
    assert np.array_equal(renamed, shuffles[0][noisy])
    assert np.array_equal(renamed, np.take_along_axis(numbers, labels, axis=1))
    assert np.array_equal(memberships.argmax(axis=1), shuffles[0][truth])


@pytest.mark.parametrize(("copies", "tolerance"), [(1, 0.025), (12_000, 0.1)])
def test_quadrature_agrees_with_simulated_people(copies, tolerance):
    chosen = np.array([[0, 0, 0], [1, 0, 0], [5, 0, 2], [0, 0, 0], [2, 1, 0]], float)
    hits, losses = np.zeros((2, 5, 3))
    hits[3], losses[3], losses[4, 0] = [5, 0, 1], [0, 3, 1], 2
    taste, spread = np.array([[0.7, 0.3, 0.1], [0.98, 0.02, 0.05]]), np.array([0.05, 0.1])
    many = np.repeat(taste[:, None], 200_000, axis=1)
    own = own_utilities(np.random.default_rng(0), many, spread[:, None])
    shares = own / own.sum(axis=2, keepdims=True)
    weights = np.exp(np.log(shares) @ chosen.T + np.log(own) @ hits.T + np.log1p(-own) @ losses.T)

    rows = tuple(np.tile(count, (copies, 1)) for count in (chosen, hits, losses))
    draws = {"taste": taste[None], "spread": spread[None]}
    found = utility.log_likelihood(rows, draws)
    assert found[0, :, -5:] == pytest.approx(np.log(weights.mean(axis=1)), abs=tolerance)
    mean, square, choice = (
        np.einsum("gsp,gso->po", weights / weights.sum(axis=(0, 1)), values)
        for values in (own, own**2, shares)
    )
    tastes = utility.utilities(rows, draws, np.exp(found) / np.exp(found).sum(axis=1))
    exact = np.array([mean, np.sqrt(square - mean**2), choice])
    assert np.array([*tastes.values()])[:, -5:] == pytest.approx(exact, abs=tolerance / 4)
