import pytest
from oracles import ExactModel

import zorbi


@pytest.fixture
def measure_efficiency(tmp_path_factory):
    """Run without collisions, and return optimal steps / the learned policy's expected steps."""

    def compute_efficiency(world, goal_count=5, **options):
        output_directory = tmp_path_factory.mktemp("run")
        result = zorbi.run(world, out=output_directory, collisions=False, actors=0, **options)
        model = ExactModel(result.regions >= 0, options.get("trans_prob", 1.0))
        goals = model.sample_goals(goal_count)
        return model.compute_efficiency(goals, zorbi.policy_of(output_directory, goals))

    return compute_efficiency
