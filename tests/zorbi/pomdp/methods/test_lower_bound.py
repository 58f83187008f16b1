import numpy as np
import pytest

from zorbi import pomdp
from zorbi.pomdp.beliefs import BeliefFilter
from zorbi.pomdp.methods.lower_bound import LowerBound


def test_an_alpha_vector_equals_the_value_of_its_conditional_plan(tiger):
    lower_bound = LowerBound(BeliefFilter(tiger))
    beliefs = np.random.default_rng(0).dirichlet([0.3, 0.3], 50)
    for _ in range(6):
        lower_bound.back_up_beliefs(beliefs)
    (vector,), (bound_value,) = lower_bound.find_best_vectors(tiger.start[None])
    assert len((plan := lower_bound.extract_plan(vector)).action) > 6
    assert pomdp.evaluate(tiger, plan.build_controller(tiger)) == pytest.approx(bound_value)
