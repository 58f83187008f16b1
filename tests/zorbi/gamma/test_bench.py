"""Input validation of `Bench`. The tests in tests/coordinator/gamma use it to run strategies."""

import pytest

from zorbi import UserError
from zorbi.gamma import Bench


@pytest.mark.parametrize(
    ("tails", "tips", "costs", "expected_message"),
    [
        ([0, 0], [1, 1], [1, 1], "twice"),
        ([0], [0], [1], "to itself"),
        ([0], [-1], [1], "indices from 0 to"),
        ([0], [1], [-1], "non-negative"),
        ([0], [1], [1, 2], "one for each edge"),
    ],
)
def test_an_invalid_graph_is_rejected(tails, tips, costs, expected_message):
    with pytest.raises(UserError, match=expected_message):
        Bench(tails, tips, costs)
