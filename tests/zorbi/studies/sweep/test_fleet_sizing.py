import math

from worlds.units import Clock
from zorbi.studies.sweep.fleet_sizing import recommend_fleet_size
from zorbi.studies.sweep.metrics import SweepConfiguration, SweepRunMetrics

TARGET_TICKS = 100
PERCENTILE = 95


def build_fleet(robot_count, delivery_times, congestion_fraction=0.0, invalid_reason=None):
    """Return a configuration with one run for each percentile in `delivery_times`."""
    aisle_segment = {"ticks": 9, "from": {"cell": [3, 1]}, "to": {"cell": [7, 1]}}
    order_metrics = {
        "late": 0,
        "stuck_at": [],
        "flat_share": 0,
        "statuses": {"unreleased": 0},
        "bottleneck": {"saturated": False, "delay": aisle_segment},
    }
    summary = {"robots": robot_count, "seed": 0, "orders": order_metrics}
    runs = []
    for delivery_time in delivery_times:
        metrics = {
            "delivery_percentile": delivery_time,
            "station_load": 0.1,
            "utilisation": 0.9,
            "charging_share": 0,
            "held_share": congestion_fraction,
        }
        runs.append(SweepRunMetrics(metrics, summary, Clock(), TARGET_TICKS, invalid_reason))
    return SweepConfiguration({"robots": robot_count}, tuple(runs))


def get_recommendation(*fleets):
    (recommendation,) = recommend_fleet_size(list(fleets), PERCENTILE)
    return recommendation


def test_the_upper_bound_and_not_the_mean_must_meet_the_target():
    high_variance = build_fleet(10, [80, 90, 99])
    low_variance = build_fleet(20, [80, 81, 82])
    assert get_recommendation(low_variance, high_variance).robots == 20
    assert get_recommendation(high_variance).cause == "few_seeds"


def test_larger_fleets_that_fail_are_listed():
    recommendation = get_recommendation(
        build_fleet(10, [300, 310]),
        build_fleet(20, [50, 51]),
        build_fleet(30, [60, math.inf]),
        build_fleet(40, [70, 71]),
    )
    assert recommendation.robots == 20
    assert recommendation.failing_larger_fleet_sizes == (30,)
    assert recommendation.to_dict()["larger_that_fail"] == (30,)


def test_a_smaller_fleet_with_invalid_runs_causes_a_warning():
    recommendation = get_recommendation(
        build_fleet(10, [50, 51], invalid_reason="flat_battery"), build_fleet(20, [50, 51])
    )
    assert recommendation.robots == 20
    assert "Fleets of 10 are excluded: robots worked with a depleted" in recommendation.warnings[-1]


def test_a_congested_aisle_is_reported_with_its_location():
    recommendation = get_recommendation(
        build_fleet(10, [300, 310]), build_fleet(40, [500, 510], congestion_fraction=0.6)
    )
    assert recommendation.cause == "aisle"
    assert "from cell 3,1 to cell 7,1" in recommendation.text
