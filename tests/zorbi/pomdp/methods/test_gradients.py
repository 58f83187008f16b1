import numpy as np
import pytest

from zorbi import pomdp
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.methods.gradients import ControllerEvaluation, ControllerParameters
from zorbi.pomdp.methods.nlp import NonlinearProgram


def test_the_gradient_of_a_recursive_controller_matches_finite_differences(build_random_model):
    model = build_random_model(0, discount=0.9)
    rng = np.random.default_rng(0)
    action_models = ActionModels.from_model(model)
    program = NonlinearProgram.build_recursive(action_models, model.start, (3, 2))
    parameters = program.decode_logits(rng.normal(size=program.variable_count))
    perturbation = ControllerParameters(
        *(table * rng.normal(size=table.shape) * 1e-4 for table in parameters)
    )
    center, above, below = (
        ControllerEvaluation(
            action_models,
            model.start,
            ControllerParameters(
                *(
                    table + sign * offset
                    for table, offset in zip(parameters, perturbation, strict=True)
                )
            ),
        )
        for sign in (0, 1, -1)
    )
    predicted = sum(
        (gradient * offset).sum()
        for gradient, offset in zip(center.compute_gradient(), perturbation, strict=True)
    )
    assert predicted == pytest.approx((above.value - below.value) / 2, rel=1e-4)
    assert center.value == pytest.approx(
        pomdp.evaluate(model, parameters.build_controller(model, program.node_names))
    )
