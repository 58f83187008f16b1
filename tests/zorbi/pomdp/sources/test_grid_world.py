import numpy as np

from tests.zorbi.pomdp.helpers import convert_to_dense
from zorbi import pomdp


def test_a_world_slips_after_moving_and_observes_adjacent_cells_under_noise(write_map):
    model = pomdp.load(write_map("....", "@.@@"), goal=(3, 0), trans_prob=0.6, sensor_noise=0.3)
    assert model.states == ("x0y0", "x1y0", "x2y0", "x3y0", "x1y1")
    east = model.actions.index("east")
    np.testing.assert_allclose(
        convert_to_dense(model, model.transition)[east, 0], [0.1, 0.7, 0.1, 0, 0.1]
    )
    np.testing.assert_allclose(
        convert_to_dense(model, model.sensor)[east, 1], [0.1, 0.7, 0.1, 0, 0.1]
    )
    assert model.is_terminal.tolist() == [False, False, False, True, False]
