import numpy as np

from coordinator.dispatch.results import DELIVERED, DELIVERY
from worlds.units import Clock
from zorbi.reports.charts import plot_open_orders


def test_a_one_tick_peak_of_open_orders_is_plotted():
    deliveries = np.array([(DELIVERED, 50_001, 50_001, 50_002, 0, 1, -1)] * 7, DELIVERY)

    [step_patch] = plot_open_orders(deliveries, 1_000_000, Clock()).axes[0].patches

    assert step_patch.get_data().values.max() == 7
