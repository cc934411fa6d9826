import itertools
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from enumeration import Case, Enumeration, alike_or_not

import coterie
from coterie.core.errors import InputError
from coterie.present.types import sentence

DEMO = Path(coterie.__file__).parent / "demos" / "socionics"
FILES = [DEMO / name for name in ("beliefs.csv", "relations.csv", "model.toml")]
CASE = Case(
    {
        "names": list("abc"),
        "relations": [list("sbl"), list("lsb"), list("bls")],
        "prior": [3, 2, 1],
    },
    [("p", "type", "a", 4.0), ("k", "type", "b", None), ("t", "type", "c", 2.0)],
    [(*pair, "b", 5.0) for pair in ("pq", "qr", "rp", "sk")] + [("r", "s", "s", 9.0)],
)


def plus(case, beliefs=(), relations=()):
    return replace(case, beliefs=[*case.beliefs, *beliefs], relations=[*case.relations, *relations])


def test_any_pair_comes_from_the_joint_marginal():
    truth, pairs = Enumeration(CASE), list(itertools.permutations("pqskt", 2))
    for *claim, chance in CASE.infer().table("relations", pairs=pairs).iter_rows():
        assert chance == pytest.approx(truth.relation(*claim))


def test_what_if_agrees_with_enumeration():
    truth = Enumeration(plus(CASE, [("s", "type", "c", None)], [("t", "q", "l", None)]))
    result, given = CASE.infer(), ["s:Type=C", "t, q:relation=l"]
    assert result.marginal("p", given) == pytest.approx(truth.marginals()[1])
    assert result.relation("p", "t", given)[1] == pytest.approx(truth.relation("p", "t", "b"))
    assert "before" in result.show("p", "t", given)[0].rows.columns
    with pytest.raises(InputError, match="contradicts"):
        result.show("p", given=["k:type=a"])


def test_effects_add_up_and_each_is_what_leaving_it_out_changes():
    result = CASE.infer()
    rival, best = np.argsort(result.marginal("r"))[-2:]

    def odds(case):
        return np.subtract(*np.log(Enumeration(case).marginals()[3, [best, rival]]))

    rows = result.contributions("r")
    assert rows["effect"].sum() == pytest.approx(odds(CASE))
    for other in "pqs":
        kept = [row for row in CASE.relations if {*row[:2]} != {"r", other}]
        without = odds(replace(CASE, relations=kept))
        assert rows.filter(name=other)["effect"].item() == pytest.approx(odds(CASE) - without)
    assert result.explain("p")[1].rows["person"].to_list() == ["p", "r", "s", "k"]


def test_suggestions_are_mutual_information_with_everyone():
    truth = Enumeration(CASE)
    relation = np.unique(truth.table, return_inverse=True)[1]
    table = CASE.infer().suggest(100)
    assert set(table["ask"]) == {"type", "relation"}
    for _, person, other, information in table.iter_rows():
        answer = relation[truth.of[person], truth.of[other]] if other else truth.of[person]
        total = 0
        for own in truth.all:
            joint = np.bincount(3 * answer + own, truth.chances, 9).reshape(3, 3)
            apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            total += (joint[joint > 0] * np.log(joint[joint > 0] / apart[joint > 0])).sum()
        assert information == pytest.approx(total, abs=1e-8)


def test_a_large_study_is_answered_from_the_surroundings():
    rng = random.Random(0)
    beliefs = [
        (str(n), "type", rng.choice("abc"), rng.choice([3.0, None])) for n in range(9, 3000, 9)
    ]
    pairs = [(0, 1), (1, 2), *(rng.sample(range(3000), 2) for _ in range(9000))]
    case = Case(alike_or_not(3), beliefs, [(str(a), str(b), "same", 1.5) for a, b in pairs])
    result, again = case.infer(), plus(case, [("0", "type", "b", None)]).infer()
    for person in "12":
        assert result.marginal(person, ["0:type=b"]) == pytest.approx(
            again.marginal(person), abs=3e-3
        )
    assert abs(again.marginal("1")[1] - result.marginal("1")[1]) > 0.02
    assert result.contributions("1").filter(source="loops")["effect"].abs().sum() < 1e-3
    assert "everyone" not in vars(result._reader)
    assert len(result.suggest(2)) == 2


def test_an_explanation_words_the_rows_behind_each_effect():
    result = CASE.infer()
    details = dict(result.explain("p")[0].rows.select("name", "detail").iter_rows())
    assert (details["type"], details["q"], details["r"]) == ("a ×4", "b ×5", "b ×5 (from them)")


def test_a_run_and_its_beliefs_are_records():
    fitted = CASE.infer(joint=True).fitted
    info, beliefs = fitted.info, fitted.query(["p", "k"], ["q:type=a"])
    assert (info.people, info.known_people, info.linked_pairs) == (6, 1, 5)
    assert (info.methods, info.assignment_exact, info.propagation) == ({"exact": 6}, True, None)
    supposed = Enumeration(plus(CASE, [("q", "type", "a", None)]))
    assert [person.known for person in beliefs.people] == [False, True]
    assert beliefs.people[0].type.before == pytest.approx(Enumeration(CASE).marginals()[1])
    assert beliefs.people[0].type.probabilities == pytest.approx(supposed.marginals()[1])
    assert beliefs.relation.probabilities[0] == pytest.approx(supposed.relation("p", "k", "s"))


def test_rows_that_a_run_does_not_use_are_named():
    settings = {"names": ["x", "y"], "ties": {"knows": [[2, 1], [1, 2]], "pays": [[1, 1], [1, 1]]}}
    case = Case(settings, ties=[("a", "b", "knows", None), ("b", "b", "knows", None)])
    assert list(map(sentence, case.infer().record.findings.notices)) == [
        "Left out: 1 tie from a person to themselves, such as 'b'.",
        "No tie is of these kinds, which have a table: pays.",
    ]


def test_the_demo_needs_no_numba():
    script = f"import coterie, sys; coterie.infer('types', *{list(map(str, FILES))});"
    script += "print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_four_beliefs_that_the_published_program_used_give_its_figure():
    used = pl.col("source") + pl.col("target")
    four = pl.read_csv(FILES[1]).filter(used.is_in(["LevItu", "DilRya", "UliUrb", "ItuOwa"]))
    result = coterie.infer("types", FILES[0], FILES[2], relations=four)
    chance = result.types.filter(person="Itu", value="NeTi")["probability"].item()
    assert chance == pytest.approx(0.13804, abs=1e-5)


def test_saved_queries_and_stored_answers(study):
    study.ingest(*FILES)
    result = study.infer("types")
    types, relations = result.types.filter(variable="type"), result.relations
    own = types.filter(person="Itu").sort("probability", descending=True)
    asked = study.query("person-types", person="Itu")
    assert asked["probability"].to_list() == pytest.approx(own["probability"].to_list())
    best = study.query("types").filter(person="Itu").row(0)
    assert best[1:3] == ("NeTi", pytest.approx(own["probability"][0]))
    ranked = study.query("likely-of-type", type="NeTi", top=2)["person"]
    assert ranked.to_list() == study.export("ranking", type="NeTi", top=2)["person"].to_list()
    expected = study.query("type-counts").filter(type="NeTi")["expected"].item()
    assert expected == pytest.approx(types.filter(value="NeTi")["probability"].sum())
    pair = study.query("relations-of", person="Lev").row(0)
    most = relations.filter(source="Lev")["probability"].max()
    assert (*pair[:2], pair[3]) == ("Lev", "Itu", pytest.approx(most))
    duals = relations.filter(relation="duality")["probability"].sort(descending=True).to_list()
    found = study.query("pairs-in-relation", relation="duality")["probability"]
    assert found.to_list() == pytest.approx(duals)
    given = ["Lev:type=SiFe"]
    assert study.result("types").marginal("Itu", given) == pytest.approx(
        result.marginal("Itu", given)
    )
    assert "Supposing" in repr(study.show("Itu", given=given))
    assert "Why Itu is NeTi" in repr(study.explain("Itu"))
