"""The defaults that stored format 1 depends on, on both sides of each threshold.

The expected values were computed by the release that introduced format 1 (commit c7840fd). Do not
update them: a failure means that stored runs would resume with different results.
"""

from types import SimpleNamespace

import pytest

from zorbi.config import defaults
from zorbi.config.regions import build_kernel_parameters
from zorbi.config.world import build_clock
from zorbi.scenario.model import Scenario


def build_scenario(settings):
    return Scenario(world="open:9x9", **settings)


@pytest.mark.parametrize(
    ("settings", "start_count", "cell_count", "expected"),
    [
        ({}, None, 49, 1),
        ({}, None, 99, 1),
        ({}, None, 100, 2),
        ({}, 7, 1000, 7),
        ({}, 0, 1000, 1),
        ({"robots": 3}, 7, 1000, 3),
    ],
)
def test_robot_count_is_frozen(settings, start_count, cell_count, expected):
    scenario = build_scenario(settings)
    world = SimpleNamespace(starts=None if start_count is None else range(start_count))

    assert defaults.choose_robot_count(scenario, world, cell_count) == expected


@pytest.mark.parametrize(
    ("settings", "has_orders", "expected"),
    [({}, False, 1000), ({}, True, None), ({"ticks": 0}, False, 0), ({"ticks": 7}, True, 7)],
)
def test_tick_count_is_frozen(settings, has_orders, expected):
    assert defaults.choose_tick_count(build_scenario(settings), has_orders) == expected


@pytest.mark.parametrize(
    ("settings", "robot_count", "cell_count", "expected"),
    [
        ({}, 39, 1000, 10),
        ({}, 40, 1000, 5),
        ({}, 1001, 25000, 5),
        ({}, 1001, 25001, 10),
        ({"collisions": False}, 40, 1000, 10),
        ({"rule": "td"}, 40, 1000, 10),
        ({"sync_period": 7}, 40, 1000, 7),
    ],
)
def test_sync_period_is_frozen(settings, robot_count, cell_count, expected):
    scenario = build_scenario(settings)

    assert defaults.choose_sync_period(scenario, robot_count, cell_count) == expected


@pytest.mark.parametrize(
    ("sync_period", "robots_per_cell", "expected"),
    [
        (10, 1.0, 1),
        (10, 0.067, 1),
        (10, 0.066, 2),
        (5, 0.02, 10),
        (10, 0.00203, 49),
        (10, 0.00201, 50),
        (10, 0.0001, 50),
    ],
)
def test_traffic_period_is_frozen(sync_period, robots_per_cell, expected):
    assert defaults.choose_traffic_period(sync_period, robots_per_cell) == expected


@pytest.mark.parametrize(
    ("settings", "robot_count", "entry_count", "has_coordinator", "expected"),
    [
        ({}, 1000, 0, True, 50),
        ({}, 500, 81999, True, 50),
        ({}, 500, 82000, True, 51),
        ({}, 100, 199, False, 100),
        ({}, 100, 200, False, 101),
        ({}, 1000, 0, False, 100),
        ({}, 10, 0, False, 1000),
        ({}, 11, 1999, False, 999),
        ({}, 1, 0, False, 1000),
        ({"gamma_period": 7}, 10, 0, False, 7),
    ],
)
def test_gamma_period_is_frozen(settings, robot_count, entry_count, has_coordinator, expected):
    scenario = build_scenario(settings)

    period = defaults.choose_gamma_period(scenario, robot_count, entry_count, has_coordinator)

    assert period == expected


@pytest.mark.parametrize(
    ("settings", "landmark_count", "is_local_strategy", "expected"),
    [
        ({}, 2048, False, 1),
        ({}, 2049, False, 2),
        ({}, 4815, False, 2),
        ({}, 4816, False, 3),
        ({"branching": 4}, 2049, False, 3),
        ({}, 2049, True, 1),
        ({"levels": 3}, 10, False, 3),
    ],
)
def test_level_count_is_frozen(settings, landmark_count, is_local_strategy, expected):
    scenario = build_scenario(settings)

    assert defaults.choose_level_count(scenario, landmark_count, is_local_strategy) == expected


@pytest.mark.parametrize(
    ("settings", "tick_count", "expected"),
    [
        ({}, None, 200),
        ({}, 0, 200),
        ({}, 12, 2),
        ({}, 13, 3),
        ({}, 5000, 1000),
        ({"schedule_ticks": 7}, 5000, 7),
    ],
)
def test_schedule_length_is_frozen(settings, tick_count, expected):
    scenario = build_scenario(settings)

    assert defaults.choose_schedule_ticks(scenario, tick_count) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0.0),
        ({"prior": "exact"}, 0.0),
        ({"prior": "none"}, 10.0),
        ({"prior": "none", "confidence": 0}, 0.0),
    ],
)
def test_exploration_bonus_is_frozen(settings, expected):
    assert defaults.choose_confidence(build_scenario(settings)) == expected


@pytest.mark.parametrize(
    ("settings", "robot_count", "cell_count", "expected"),
    [
        ({}, 100, 10000, 1),
        ({"mode": "relay"}, 1, 10000, 1),
        ({"mode": "relay"}, 2, 10000, 2),
        ({"mode": "relay"}, 11, 10000, 2),
        ({"mode": "relay"}, 12, 10000, 3),
        ({"mode": "relay"}, 100, 199, 3),
        ({"mode": "relay"}, 100, 200, 4),
        ({"mode": "relay"}, 4095, 100000, 1023),
        ({"mode": "relay"}, 4096, 100000, 1024),
        ({"mode": "relay"}, 5000, 100000, 1024),
        ({"mode": "relay", "territories": 9}, 10, 100, 9),
        ({"mode": "relay", "territories": 9}, 8, 100, 8),
    ],
)
def test_territory_count_is_frozen(settings, robot_count, cell_count, expected):
    scenario = build_scenario(settings)

    assert defaults.choose_territory_count(scenario, robot_count, cell_count) == expected


@pytest.mark.parametrize(
    ("settings", "robot_count", "cell_count", "turn_ticks", "expected"),
    [
        ({}, 7, 100, 0, 1000),
        ({}, 7, 100, 2, 5000),
        ({"prior": "none"}, 7, 100, 0, 1714),
        ({"prior": "none"}, 7, 100, 1, 5142),
    ],
)
def test_stall_timeout_is_frozen(settings, robot_count, cell_count, turn_ticks, expected):
    scenario = build_scenario(settings)

    timeout = defaults.choose_stall_timeout_ticks(scenario, robot_count, cell_count, turn_ticks)

    assert timeout == expected


def test_sweep_tolerance_and_previous_run_weight_are_frozen():
    parameters = build_kernel_parameters(
        build_scenario({"start_from": "previous"}),
        coordinator_config=None,
        fixed_point_scale=64,
        robots_per_cell=0.1,
        tick_count=1000,
        sync_period=10,
    )

    assert (parameters.tolerance, parameters.traffic_start_tick) == (0.25, -1000)


def test_speed_is_frozen():
    world = SimpleNamespace(frame=SimpleNamespace(cell_size=0.5), orders=None)

    assert build_clock(build_scenario({}), world).tick_seconds == 0.5
