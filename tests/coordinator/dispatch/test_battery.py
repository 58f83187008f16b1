import zorbi
from tests.coordinator.dispatch.helpers import list_pickup_and_delivery_ticks


def test_a_robot_with_a_low_battery_charges_before_its_next_order(write_map, write_orders):
    orders_path = write_orders((0, (1, 0), (0, 0)), (200, (4, 0), (19, 0)), (200, (12, 0), (10, 0)))

    result = zorbi.run(
        write_map("." * 20),
        robots=1,
        orders=orders_path,
        battery_life=19,
        charge_time=38,
        recharge_below=0.99,
        chargers=[(0, 0)],
    )

    charger_arrival_tick = 219 + 19
    charged_tick = charger_arrival_tick + 2 * (19 + 19)  # two ticks for each tick of battery used
    assert list_pickup_and_delivery_ticks(result)[1:] == [
        (204, 219),
        (charged_tick + 12, charged_tick + 14),
    ]
    assert result.work.depleted_battery_ticks > 0
