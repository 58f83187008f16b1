import numpy as np

from tests.zorbi.pomdp.helpers import build_random_nodes
from zorbi import pomdp


def test_the_confidence_interval_has_its_nominal_coverage(build_random_model, load_controller):
    model = build_random_model(0)
    controller = load_controller(model, **build_random_nodes(0))
    value = pomdp.evaluate(model, controller)
    estimates = [pomdp.simulate(model, controller, 300, seed) for seed in range(30)]
    errors = [(estimate.mean - value) / estimate.standard_error for estimate in estimates]
    assert sum(estimate.low <= value <= estimate.high for estimate in estimates) >= 29
    assert 0.7 < np.std(errors) < 1.3
