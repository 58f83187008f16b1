import numpy as np
import pytest

from zorbi.gamma import Bench, Strategy


class NoUpdate(Strategy):
    def step(self, view):
        return view.table


def test_accuracy_counts_errors_wrong_hops_and_loops():
    bench = Bench([0, 1, 0, 1], [1, 0, 2, 2], [1, 1, 9, 1], gamma=NoUpdate)
    assert bench.accuracy == (0, 0, 0)
    bench.step([1, 1, 9, np.inf])  # for target 2, landmarks 0 and 1 are each other's next hop
    assert bench.accuracy == pytest.approx(((7 / 9 + 9 / 10) / 6, 1 / 4, 2 / 6))
