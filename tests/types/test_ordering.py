import numpy as np
import pytest
from benchmarks.networks import random_pairs, tied

from coterie.core.job import Job
from coterie.models.types.fitting import problem_of
from coterie.mrf.elimination_order import bucket_cost, eliminate
from coterie.mrf.graph import components


@pytest.mark.parametrize(("people", "ties", "types"), [(30, 25, 2), (30, 60, 3), (12, 200, 5)])
def test_an_order_is_given_up_only_if_it_costs_more_than_the_budget(people, ties, types):
    network = problem_of(*tied(random_pairs(people, ties), types), Job()).network
    component = components(network)
    whole = eliminate(network, None, component, np.full(component.max() + 1, np.inf))
    cost = np.bincount(component[whole.order], bucket_cost(types, whole.width))
    enough, too_little = cost * 1.001, cost * 0.999
    assert np.array_equal(eliminate(network, None, component, enough).order, whole.order)
    assert enough == pytest.approx(cost * 0.001)
    eliminate(network, None, component, too_little)
    assert (too_little < 0).all()


def test_a_hopeless_order_is_given_up_long_before_its_budget_is_spent():
    network = problem_of(*tied(random_pairs(2_000, 10_000), 2), Job()).network
    done = eliminate(network, None, np.zeros(len(network), np.int32), np.array([1e7]))
    assert 0 < bucket_cost(2, done.width).sum() < 1e6
