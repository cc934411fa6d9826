import itertools
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from enumeration import ALIKE, TWO, Case, Enumeration, alike_or_not, cases, marginals
from hypothesis import HealthCheck, assume, given, settings

from coterie.core.errors import InputError, LimitError, ModelError
from coterie.core.job import Job
from coterie.models.types import socionics
from coterie.models.types.exports import to_networkx, to_pgmpy
from coterie.mrf.options import Budget, Options, Stopping
from coterie.mrf.reference_bp import messages_of
from coterie.mrf.solve import solve
from coterie.numerics.arrays import softmax
from coterie.settings import Settings

SOCIONICS = {"names": list(socionics.NAMES), "relations": socionics.relations()}


def examples(count):
    quiet = list(HealthCheck)
    return settings(
        max_examples=count, deadline=None, derandomize=True, suppress_health_check=quiet
    )


def agrees(case, within, **options):
    truth = Enumeration(case)
    if not truth.possible:
        with pytest.raises(ModelError, match="cannot all hold"):
            case.infer(**options)
        return None
    result = case.infer(**options)
    assert marginals(result) == pytest.approx(truth.marginals(), abs=within)
    for *claim, chance in result.relations.iter_rows():
        assert chance == pytest.approx(truth.relation(*claim), abs=within)
    if options.get("joint"):
        best = truth.log_weight(result.assignment["type"])
        assert best == pytest.approx(truth.logs.max(), abs=within * 100)
    return result


def clique(size, count, weight):
    rng, schema = random.Random(size), alike_or_not(count)
    people = [f"p{number:02}" for number in range(size)]
    beliefs = [(p, "type", rng.choice(schema["names"]), rng.uniform(1, 3)) for p in people]
    return Case(
        schema, beliefs, [(*two, "same", weight) for two in itertools.combinations(people, 2)]
    )


def loopy(size, weight, links=4):
    rng = random.Random(size)
    beliefs = [(f"p{n}", "type", rng.choice("abc"), 3.0) for n in range(0, size, 3)]
    pairs = [rng.sample(range(size), 2) for _ in range(links * size)]
    return Case(alike_or_not(3), beliefs, [(f"p{a}", f"p{b}", "same", weight) for a, b in pairs])


@examples(80)
@given(cases())
def test_exact_inference_agrees_with_enumeration(case):
    agrees(case, 1e-9, joint=True)


@pytest.mark.kernels
@examples(25)
@given(cases())
def test_so_does_its_compiled_form_in_many_slices(case):
    truth = Enumeration(case)
    assume(truth.possible)
    options = Options("exact", budget=Budget(interpreted_steps=0, exact_slice=150))
    solved = solve(case.network(), options, Job())
    assert solved.marginals == pytest.approx(truth.marginals(), abs=1e-9)
    assert solved.relation_marginals == pytest.approx(
        solve(case.network(), Options("exact"), Job()).relation_marginals, abs=1e-9
    )
    best = solve(case.network(), replace(options, maximise=True), Job()).marginals.argmax(axis=1)
    assert truth.log_weight(np.array(truth.names)[best]) == pytest.approx(truth.logs.max())


@pytest.mark.kernels
def test_compiled_propagation_agrees_with_the_plain_one_on_loops():
    case = loopy(1500, 1.5)
    case.relations += [("p1", "p2", "same", None), ("p2", "p4", "other", 1e40)]
    network = case.network()
    solved = solve(network, Options("propagation", stopping=Stopping(1e-6)), Job())
    uniform, clamped = np.full(solved.marginals.shape, 1 / 3), np.zeros(len(network), bool)
    plain = softmax(network.log_potentials + messages_of(network, uniform, clamped).incoming)
    assert len(solved.diagnostics.residuals) > 3
    assert np.abs(solved.marginals - plain).max() < 1e-4


def test_propagation_that_runs_out_of_sweeps_says_so():
    options = Options("propagation", stopping=Stopping(max_sweeps=2))
    diagnostics = solve(loopy(100, 2.0).network(), options, Job()).diagnostics
    assert len(diagnostics.residuals) == 2 and not diagnostics.converged


def test_nodes_past_the_last_colour_are_updated_one_by_one():
    network, options = (
        clique(80, 3, 1.02).network(),
        Options("propagation", stopping=Stopping(1e-6)),
    )
    one, many = (solve(network, options, Job(threads=n)).marginals for n in (1, 8))
    incoming = messages_of(network, one, np.zeros(80, bool)).incoming
    assert np.array_equal(one, many)
    assert one == pytest.approx(softmax(network.log_potentials + incoming), abs=1e-4)


@examples(60)
@given(cases(tree=True))
def test_propagation_is_exact_on_trees(case):
    agrees(case, 1e-4, joint=True, method="propagation", tolerance=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_so_it_is_with_many_types_whether_or_not_a_relation_fixes_the_other_type(seed, count=11):
    rng, names = np.random.default_rng(seed), [f"t{number}" for number in range(count)]
    # Each relation is a permutation, until two of them are given one name.
    steps = (rng.permutation(count)[:, None] + rng.permutation(count)) % count
    table = np.array([f"r{max(step, 1)}" for step in range(count)])[steps].tolist()
    beliefs = [(f"p{n % 4}", "type", rng.choice(names), rng.uniform(0, 20)) for n in range(20)]
    relations = [("p0", "p1", "r2", 9.0), ("p2", "p1", "r3", 30.0), ("p1", "p3", "r1", 5.0)]
    case = Case({"names": names, "relations": table}, beliefs, relations)
    agrees(case, 1e-4, method="propagation", tolerance=1e-6)


@examples(12)
@given(cases())
def test_sampling_agrees_with_enumeration(case):
    agrees(case, 0.02, method="sampling")


@examples(12)
@given(cases())
def test_pgmpy_agrees_with_enumeration_or_refuses_extreme_weights(case):
    try:
        agrees(case, 1e-5, method="pgmpy")
    except ModelError as error:
        assert "range of pgmpy" in str(error)
        assert any(row[-1] in (1e-90, 1e70) for row in case.beliefs + case.relations)


@pytest.mark.kernels
@pytest.mark.parametrize("weight", [1.6, 1e6, None])
def test_sampling_mixes_in_a_clique_however_strong(weight):
    agrees(clique(8, 4, weight), 0.02, method="sampling")


def test_sampling_mixes_with_certain_socionic_relations():
    links = [("a", "b", "supervisor", None), ("c", "d", "requester", None)]
    links += [("b", "c", "duality", 9.0), ("a", "d", "mirror", 20.0)]
    beliefs = [("a", "type", "TeSi", 8.0), ("d", "type", "NiFe", 5.0)]
    agrees(Case(SOCIONICS, beliefs, links), 0.02, method="sampling")


def test_a_dense_core_is_sampled_and_its_tail_is_summed_out():
    case = clique(15, 4, 50.0)
    tail = ["p00", *(f"t{number:03}" for number in range(300))]
    case.relations += [(*two, "same", None) for two in itertools.pairwise(tail)]
    case.beliefs.append((tail[-1], "type", "b", 7.0))
    result = case.infer(joint=True)
    # All are alike, so each type weighs as much as the product of everyone's beliefs in it.
    weights = np.array([np.prod([b[3] for b in case.beliefs if b[2] == t]) for t in "abcd"])
    assert result.run["method"] == "sampling"
    assert np.abs(marginals(result) - weights / weights.sum()).max() < 0.02
    assert set(result.assignment["type"]) == {"abcd"[weights.argmax()]}


def test_a_cost_past_the_limit_is_refused_before_it_is_spent():
    people = itertools.combinations(map(str, range(30)), 2)
    case = Case(SOCIONICS, [], [(*two, "duality", 1.01) for two in people])
    with pytest.raises(LimitError, match="30 people"):
        case.infer(method="exact")
    assert case.infer().run["method"] == "sampling"


@pytest.mark.parametrize("method", ["exact", "propagation", "sampling", "pgmpy"])
def test_a_type_ruled_out_in_a_loop_is_exactly_zero(method):
    case = clique(3, 3, 2.0)
    case.beliefs.append(("p00", "type", "b", 0.0))
    found = marginals(case.infer(method=method))
    assert found[0, 1] == 0 and np.isfinite(found).all() and found[1:].min() > 0


@pytest.mark.parametrize("method", ["auto", "propagation"])
def test_a_hub_weighs_thousands_of_neighbours(method):
    beliefs = [(f"p{n}", "type", "xy"[n > 2500], 1e9) for n in range(5001)]
    case = Case(ALIKE, beliefs, [], [("hub", person, "tie", None) for person, *_ in beliefs])
    assert case.infer(method=method).marginal("hub") == pytest.approx([2 / 3, 1 / 3], abs=1e-3)


def test_the_result_depends_on_neither_threads_nor_row_order():
    case = loopy(30_000, 1.3)
    first = case.infer(Job(threads=1))
    random.Random(0).shuffle(case.relations)
    second = case.infer(Job(threads=2))
    assert "propagation" in first.run["methods"] and first.run["converged"]
    assert np.array_equal(marginals(first), marginals(second))
    assert first.relations.equals(second.relations)


@pytest.mark.parametrize(("weight", "warm"), [(1.15, True), (5.0, False)])
def test_a_rerun_starts_warm_only_where_no_old_belief_can_survive(weight, warm):
    case = loopy(600, weight)
    before = case.infer()
    case.beliefs = case.beliefs[2:]
    again = case.infer(previous=before)
    assert again.run["warmStart"] == warm
    assert np.abs(marginals(again) - marginals(case.infer())).max() < 2e-4


@pytest.mark.parametrize("pairs", [["ab"], ["ba"], ["ab", "ba"]])
def test_an_undirected_tie_counts_once(pairs):
    case = Case(ALIKE, [("b", "type", "x", None)], [], [(*two, "tie", None) for two in pairs])
    assert case.infer().marginal("a") == pytest.approx([2 / 3, 1 / 3])


def test_types_named_by_numbers_are_names():
    result = Case({"names": [2, 1, 0]}, [("a", "type", "2", None), ("b", "type", "0", 2.0)]).infer()
    assert result.types.filter(person="a", value="2")["probability"].item() == 1


def test_an_odd_loop_of_opposites_clashes_without_any_label():
    links = [(*two, "other", None) for two in [("Ann", "Ben"), ("Ben", "Cy"), ("Cy", "Ann")]]
    links += [(f"A{n}", f"AA{n}", "same", None) for n in range(40)]
    with pytest.raises(ModelError, match="of Cy to Ann is other") as refusal:
        Case(TWO, [], links).infer(method="propagation")
    assert "AA" not in str(refusal.value)


def test_a_misspelt_relation_is_refused_with_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'duality'"):
        Case({"schema": "socionics"}, [], [("a", "b", "dualty", 2.0)]).infer()


def test_exports_hold_the_same_model_and_rows():
    from pgmpy.inference import VariableElimination

    case = clique(4, 3, 2.0)
    network = to_pgmpy(case.data(), Settings.of({"types": case.settings}))
    weights = VariableElimination(network).query(["p01"], show_progress=False).values
    assert weights / weights.sum() == pytest.approx(Enumeration(case).marginals()[1])
    assert to_networkx(case.data())["p00"]["p01"][0] == {"relation": "same", "weight": 2.0}


def test_components_and_chains_give_the_same_in_other_processes():
    case = clique(14, 4, 1.1)
    case.relations += [(f"a{n}", f"b{n}", "same", 2.0 + n) for n in range(4)]
    network, options = case.network(), Options(budget=Budget(batch=1))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as cluster:
        apart = solve(network, options, Job(cluster=cluster))
    assert len(set(apart.methods)) == 2 and apart.diagnostics.draws
    here = solve(network, options, Job())
    assert np.array_equal(apart.relation_marginals, here.relation_marginals)
