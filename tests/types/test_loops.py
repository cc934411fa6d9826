"""Networks with short loops, where plain propagation is sure of too much."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from enumeration import ALIKE, TWO, Case, marginals
from scipy.special import gammaln, logsumexp, softmax

from coterie.core.job import Job
from coterie.models.types.questions import reader
from coterie.mrf import checking, sampling, verdicts
from coterie.mrf.elimination import log_partition
from coterie.mrf.loopy_bp import Propagation
from coterie.mrf.method_choice import PROPAGATION, SAMPLING
from coterie.mrf.options import Budget, Options
from coterie.mrf.solve import solve
from coterie.present.types import sentence

NOT_EXACT = Options(budget=Budget(exact=0, max_exact_extra=0, checking=1e8, ample=2e8))


def potts(count, alike):
    return (1 + (alike - 1) * np.eye(count)).tolist()


def name(number):
    return f"p{number:05}"


def tied(pairs, table, seed=0, believed=0.2):
    rng, names = np.random.default_rng(seed), list("abcd"[: len(table)])
    beliefs = [
        (name(n), "type", rng.choice(names), 3.0)
        for n in sorted({n for pair in pairs for n in pair})
        if rng.random() < believed
    ]
    ties = [(name(a), name(b), "tie", None) for a, b in pairs]
    return Case({"names": names, "ties": {"tie": table}, "directed": ["tie"]}, beliefs, [], ties)


def teams(count, size, seed=0):
    """Each is tied twice to one of the three before it, so that elimination is still cheap."""
    rng, pairs = np.random.default_rng(seed), set()
    for team in range(count):
        pairs |= set(itertools.combinations(range(team * size, (team + 1) * size), 2))
        other = max(team - rng.integers(1, 4), 0)
        ends = rng.integers(size, size=(2, 2)) + size * np.array([other, team])
        pairs |= set(map(tuple, ends.tolist() if team else []))
    return sorted(pairs)


def at_random(people, links):
    pairs = np.sort(np.random.default_rng(1).integers(people, size=(links, 2)))
    return sorted({(a, b) for a, b in pairs.tolist() if a != b})


def exactly(case):
    return solve(case.network(), Options("exact"), Job())


TABLES = [
    potts(2, 1.1),
    potts(3, 1.25),
    potts(2, 2),
    potts(3, 3),
    potts(3, 0.2),
    [[1, 4, 1], [4, 1, 1], [1, 1, 2.2]],
    [[4, 2, 0.2], [3, 0.5, 3], [0.2, 6, 0.1]],
    [[3, 1, 0], [1, 2, 1], [0, 1, 3]],
    [[1, 5, 1, 1], [1, 1, 5, 1], [1, 1, 1, 5], [5, 1, 1, 1]],
]


def test_stated_errors_cover_the_distance_from_elimination():
    covered, methods = [], set()
    for seed, table in enumerate(TABLES):
        case = tied(teams(36, 5, seed), table, seed)
        solved = solve(case.network(), NOT_EXACT, Job(seed))
        distance = np.abs(solved.marginals - exactly(case).marginals)
        covered.append(np.mean(distance <= 2 * solved.errors[:, None] + 1e-9))
        methods |= set(solved.methods)
        assert solved.diagnostics.converged and solved.errors.mean() < 0.01
        assert distance.mean() < 0.01
    assert np.mean(covered) > 0.94 and min(covered) > 0.85
    assert {PROPAGATION, SAMPLING} <= methods


def test_relations_are_checked_where_no_marginal_could_show_the_fault():
    case = Case(TWO, [], [(name(a), name(b), "same", 1.4) for a, b in teams(40, 5)])
    truth = exactly(case).relation_marginals
    plain = solve(case.network(), Options("propagation"), Job())
    checked = solve(case.network(), NOT_EXACT, Job())
    assert np.abs(plain.relation_marginals - truth).mean() > 0.03 and np.isnan(plain.errors).all()
    assert np.abs(checked.relation_marginals - truth).mean() < 0.01


@pytest.mark.kernels
def test_one_hunch_cannot_make_a_crowd_surer_than_itself():
    case = tied(at_random(800, 3200), potts(2, 2), believed=0)
    case.beliefs = [(name(0), "type", "b", 1.2)]
    assert marginals(case.infer(method="propagation")).max() > 0.99
    result = case.infer()
    assert 0.54 < marginals(result).max() < 1.2 / 2.2 + 0.005 and result.run["converged"]


@pytest.mark.kernels
def test_bethe_terms_add_up_to_the_total_weight_of_a_tree():
    network = tied([(n // 3, n) for n in range(1, 60)], TABLES[6]).network()
    propagation = Propagation(network, Options(), Job())
    propagation.run()
    total = log_partition(network, np.arange(60)[::-1], Job())
    assert propagation.bethe_terms().sum() == pytest.approx(total, abs=1e-3)


def test_a_weightier_arrangement_is_found_that_chains_would_never_reach():
    case = tied(at_random(1000, 10_000), potts(4, 1.2), believed=0)
    case.settings["ties"]["tie"][0][0] = 1.6
    case.settings["ties"]["tie"][3][3] = 1.3
    case.settings["prior"] = [1, 1, 1, 6]
    # With ten ties a person, all being a weighs 1.6^10 = 110 a person, and all being d 83.
    assert marginals(case.infer(method="propagation"))[:, 3].mean() > 0.9
    result = case.infer()
    assert marginals(result)[:, 0].mean() > 0.9 and result.run["converged"]


def test_only_a_tight_knot_is_handed_over():
    knot = [(a + 3000, b + 3000) for a, b in itertools.combinations(range(8), 2)]
    case = tied([*at_random(3000, 7000), (5, 3000)], potts(2, 1.2))
    ties = [(name(a), name(b), "tie", 4.0) for a, b in knot]
    case.ties += ties
    case.beliefs.append((name(3001), "type", "a", 2.0))
    result = case.infer()
    assert 8 <= result.fitted.info.methods["sampling"] < 100
    # One tie joins the knot to the rest, so a belief can stand in for them.
    outside = replace(case, ties=case.ties[: -len(ties) - 1]).infer().marginal(name(5))
    beliefs = [row for row in case.beliefs if row[0] >= name(3000)]
    beliefs.append((name(5), "type", "a", outside[0] / outside[1]))
    alone = replace(case, beliefs=beliefs, ties=case.ties[-len(ties) - 1 :]).infer()
    assert marginals(result)[-8:] == pytest.approx(marginals(alone)[-8:], abs=0.015)


@pytest.mark.parametrize(("alike", "passes"), [(1.05, True), (1.45, False)])
def test_a_spot_check_passes_a_large_network_only_if_propagation_is_right(
    alike, passes, monkeypatch
):
    case, tried, trials = tied(teams(800, 5), potts(2, alike)), [], verdicts.trials
    monkeypatch.setattr(verdicts, "_SPOTS", 60)
    monkeypatch.setattr(verdicts, "trials", lambda *a: tried.append(len(a[0])) or trials(*a))
    options = replace(NOT_EXACT, budget=replace(NOT_EXACT.budget, edges_for_spot_check=0))
    solved = solve(case.network(), options, Job())
    assert tried[0] < 1000 and tried[1:] == ([] if passes else [4000])
    assert set(solved.methods) == {PROPAGATION if passes else SAMPLING}
    distance = np.abs(solved.marginals - exactly(case).marginals)
    assert np.mean(distance <= 2 * solved.errors[:, None]) > 0.93


@pytest.mark.parametrize(
    ("hubs", "alike", "held"), [(1, 1.4, True), (1, 1.4, False), (1, 1.15, True), (2, 1.4, True)]
)
def test_the_arrangements_around_a_hub_are_weighed_or_else_doubted(hubs, alike, held, monkeypatch):
    """Beliefs that nearly balance hold the ring in place, so that no chain can turn a hub."""
    ring = [(n, (n + 1) % 3000) for n in range(3000)]
    spokes = [(n, 3000 + n * hubs // 3000) for n in range(3000)] + [(0, 2999 + hubs)] * (hubs > 1)
    monkeypatch.setattr(checking, "_HUB", 1000 if held else np.inf)
    case = tied(ring + spokes, potts(3, alike), believed=0)
    case.beliefs = [(name(n), "type", "abc"[n % 3], 30.0) for n in range(2, 3000, 2)]
    options = replace(NOT_EXACT, budget=replace(NOT_EXACT.budget, sampling=3e8))
    solved, exact = solve(case.network(), options, Job()), exactly(case).marginals
    assert exact[3000:].max(axis=1).min() < 0.9
    if hubs == 1:
        assert solved.diagnostics.converged and set(solved.methods) == {PROPAGATION}
        assert solved.marginals == pytest.approx(exact, abs=0.005)
    else:
        assert set(solved.methods) == {SAMPLING}


def test_tempering_weighs_two_arrangements_that_chains_cannot_cross_between(monkeypatch):
    """Two sides are all c, or one is a and the other b. The truth is a sum over head counts."""
    size, logs = 24, np.array([[0, 0.6, 0], [0.6, 0, 0], [0, 0, 0.602]])
    counts = np.array([(a, b, size - a - b) for a in range(size + 1) for b in range(size + 1 - a)])
    weights = size * logsumexp(counts @ logs, axis=1) - gammaln(counts + 1).sum(axis=1)
    exact = softmax(weights) @ counts / size
    across = list(itertools.product(range(size), range(size, 2 * size)))
    network = tied(across, np.exp(logs).tolist(), believed=0).network()
    options = Options(budget=Budget(ample=1e8, sampling=2e9))
    tempered = solve(network, options, Job())
    assert np.abs(tempered.marginals - exact).max() < 2 * tempered.errors.max() < 0.16
    monkeypatch.setattr(sampling, "_SCANS_FOR_TEMPERING", np.inf)
    plain = solve(network, Options(budget=Budget(sampling=1e8)), Job())
    assert plain.errors.min() > 0.14 and not plain.diagnostics.converged


@pytest.mark.parametrize("maximise", [False, True])
def test_chains_in_a_banded_order_give_each_node_its_own_answer(maximise, monkeypatch):
    monkeypatch.setattr(sampling, "_NODES_IN_CACHE", 0)
    number = np.random.default_rng(0).permutation(30)
    case = tied([(number[a], number[b]) for a, b in teams(6, 5)], TABLES[6], believed=1)
    exact, sampled = (
        solve(case.network(), Options(method, maximise), Job()) for method in ("exact", "sampling")
    )
    assert sampled.marginals == pytest.approx(exact.marginals, abs=0.02)


def test_a_run_that_spends_its_budget_says_so():
    brief = tied(teams(400, 8), potts(3, 8), believed=0.5).infer(method="sampling", effort=0.01)
    errors = brief.record.people()["typeError"]
    assert not brief.run["converged"] and errors.mean() > 0.01
    assert (brief.run["meanError"], brief.run["worstError"]) == pytest.approx(
        (errors.mean(), errors.max())
    )
    assert "effort = 0.1" in sentence(brief.record.findings.notices[0])


@pytest.mark.parametrize(("method", "small"), [("sampling", 10_000), ("sampling", 0), ("exact", 0)])
def test_questions_about_teams_agree_with_elimination(method, small, monkeypatch):
    case = tied(teams(70, 7), potts(2, 2))
    case.settings |= TWO | {"names": ["a", "b"]}
    one, other, given = name(211), name(213), [f"{name(212)}:type=b"]
    exact, result = case.infer(), case.infer(method=method, effort=0.2)
    supposed, related = exact.marginal(one, given), exact.relation(one, other)
    monkeypatch.setattr(reader, "_SMALL_STUDY", small)
    monkeypatch.setattr(reader, "_MOST_SAMPLED_LINKS", 400)
    assert result.marginal(one, given) == pytest.approx(supposed, abs=0.03)
    assert result.relation(one, other) == pytest.approx(related, abs=0.03)
    assert ("everyone" in vars(result._reader)) == bool(small)
    rows, chances = result.contributions(one), result.marginal(one)
    assert rows["effect"].sum() == pytest.approx(np.log(chances.max() / chances.min()))
    # Propagation would have each teammate say nearly all that a tie can, which is log 2.
    assert rows.filter(source="neighbour")["effect"].abs().max() < 0.55


def test_suggestions_about_sampled_people_agree_with_elimination():
    case = tied(teams(4, 7), potts(2, 2))
    exact, sampled = (case.infer(method=method).suggest(3) for method in ("exact", "sampling"))
    assert sampled["information"].to_numpy() == pytest.approx(exact["information"], rel=0.1)


def test_a_newcomer_to_a_team_does_not_count_its_word_once_for_each_member():
    team = [(*two, "tie", None) for two in itertools.combinations("abcdefg", 2)]
    case = Case(ALIKE, [("a", "type", "x", 3.0)], [], team)
    ties = [("new", member, "tie", None) for member in "abcdefg"]
    placed = case.infer().place(Case(ALIKE, ties=ties).data())
    again = replace(case, ties=team + ties).infer().types.filter(pl.col("person") == "new")
    assert placed["probability"].to_numpy() == pytest.approx(again["probability"].to_numpy())
