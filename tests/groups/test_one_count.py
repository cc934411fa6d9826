"""Every view of a run has the same groups, and its advice points one way, by any method."""

import re

import numpy as np
import polars as pl
import pytest
from groups.planted import choices, dataset, fit, ids, notices, survey, ties, truth_of

from coterie.present.report.groups import chapter


def faint_survey(rng, truth):
    return {"people": survey(truth, rng.integers(3, 6), rng.uniform(0.3, 0.7), rng)}


def numbers(rng, truth):
    values = rng.normal(2.5 * truth[:, None], 1 + truth[:, None], (len(truth), 2))
    return {"people": pl.DataFrame(values).with_columns(person=pl.Series(ids(range(len(truth)))))}


def network(rng, truth):
    return {"ties": ties(truth, rng.uniform(0.1, 0.3), 0.04, rng)}


def network_and_survey(rng, truth):
    return network(rng, truth) | faint_survey(rng, truth)


def catalogue(rng, truth):
    return {"choices": choices(truth, rng.dirichlet(np.full(150, 0.5), 3), 15, seed=rng)}


STUDIES = {
    "fit": (faint_survey, 400, {}),
    "em": (faint_survey, 400, {"method": "em", "criterion": "aic", "starts": 6}),
    "numbers": (numbers, 150, {}),
    "sampling": (faint_survey, 30, {"method": "sampling", "tolerance": 0.03}),
    "ties": (network, 90, {}),
    "ties by em": (network_and_survey, 90, {"method": "em", "criterion": "aic", "starts": 6}),
    "catalogue": (catalogue, 240, {}),
}
RANGES = [{}, {"max": 2}, {"min": 2, "max": 5}, {"min": 5, "max": 5}]


def check(result, least):
    groups, (headline, *sections) = result.groups, result.summary()
    names, count = set(groups["name"]), len(groups)
    assert re.search(r" in (\d+) groups?, by", headline.text[0])[1] == str(count)
    assert len(headline.rows) == min(count, 12)
    assert set(headline.rows["group"]) <= names
    assert set(result.memberships["group"]) == set(result.profiles["group"]) == names
    assert result.memberships["probability"].sum() == pytest.approx(result.info.people)
    assert result.run["groups"] == count
    assert chapter(result.fitted).facts[1][0] == str(count)

    likeliest = set(result.record.people()["group"])
    assert likeliest <= set(result.record.links("MEMBER_OF")["end"]) <= names
    assert set(groups.filter("empty")["name"]) == names - likeliest
    assert count == max(len(likeliest), least)
    if result.info.method != "sampling":
        assert result.group_count.sort("occupied")["groups"][-1] == count
    said = " ".join(line for section in sections for line in section.text)
    assert re.findall(r"(?:is at|the run has) (\d+)", said)[-1:] in ([], [str(count)])

    advice = notices(result)
    spare = "Lower groups.min" in advice or "duplicate" in advice or "Empty" in advice
    assert not (spare and "Raise groups.max" in advice)
    if "Lower groups.min" in advice:
        assert count == least > 1
    else:
        assert names == likeliest
    if "Raise groups.max" in advice and result.info.method != "sampling":
        assert count == result.info.max_groups
    assert not ('to "sampling"' in advice and 'to "variational"' in advice)


@pytest.mark.parametrize("seed", range(len(RANGES)))
@pytest.mark.parametrize("kind", STUDIES)
def test_all_views_have_one_count_and_advice_points_one_way(kind, seed):
    make, people, settings = STUDIES[kind]
    rng, limits = np.random.default_rng(seed), RANGES[seed % len(RANGES)]
    truth = truth_of(*rng.multinomial(people, rng.dirichlet([6, 4, 2])))
    check(fit(dataset(**make(rng, truth)), **settings, **limits), limits.get("min", 1))


@pytest.mark.parametrize("method", ["auto", "em"])
def test_a_fit_with_a_group_that_is_nobodys_likeliest_is_passed_over(method):
    """A tenth of people say yes a little more often, and never so often as to be found out."""
    yes = (np.arange(16)[:, None] >> np.arange(4)) & 1
    chance = [np.where(yes, p, 1 - p).prod(axis=1) for p in (0.5, 0.7)]
    people = pl.DataFrame(yes).with_columns(
        person=pl.Series(ids(range(16))), n=(1e6 * (0.9 * chance[0] + 0.1 * chance[1])).round()
    )
    result = fit(dataset(people=people), features={"weight": "n"}, method=method, max=2)
    assert result.fit["bic"].arg_min() == 1
    assert "so the run has 1 group." in " ".join(result.summary()[1].text)
    check(result, 1)
