"""Defaults that are recomputed whenever a stored run is opened. They are part of stored format 1.

A stored run records its scenario, but not the values that these rules and constants give, so
retuning one would change the results of resumed runs. To change a rule, first store its result
in new runs, and keep the old rule for format 1. tests/zorbi/config/test_defaults.py pins them.

Defaults that are stored, or that do not affect results, are in `sizing` and can be retuned.
"""

import math

from coordinator.partitioning.levels import compute_level_count
from worlds.world import World
from zorbi.scenario.model import Scenario

DEFAULT_TICK_COUNT = 1_000
DEFAULT_CELLS_PER_ROBOT = 50
DEFAULT_SPEED = 1.0  # metres per second
DEFAULT_SYNC_PERIOD_TICKS = 10
MAX_SMALL_MAP_CELLS = 25_000

DEFAULT_SCHEDULE_FRACTION = 0.2  # of the run's tick count
DEFAULT_CONFIDENCE_STEPS = 10.0  # UE's exploration bonus, when there is no prior
CONVERGENCE_TOLERANCE_STEPS = 0.25  # a smaller change of a value does not trigger another sweep
PREVIOUS_RUN_WEIGHT_TICKS = 1_000  # traffic from `start_from` counts as this many observed ticks

DEFAULT_ROBOTS_PER_TERRITORY = 4
DEFAULT_MIN_TERRITORY_CELLS = 50
DEFAULT_MAX_TERRITORIES = 1_024
BASE_STALL_TIMEOUT_STEPS = 1_000


def choose_robot_count(scenario: Scenario, world: World, cell_count: int) -> int:
    if scenario.robots:
        return scenario.robots
    if world.starts is not None:
        return max(len(world.starts), 1)
    return max(cell_count // DEFAULT_CELLS_PER_ROBOT, 1)


def choose_tick_count(scenario: Scenario, has_orders: bool) -> int | None:
    """Return the length of the run, or None to run until every order has ended."""
    if scenario.ticks is None and not has_orders:
        return DEFAULT_TICK_COUNT
    return scenario.ticks


def is_crowded(scenario: Scenario, robot_count: int, cell_count: int) -> bool:
    return scenario.collisions and robot_count >= cell_count / 25


def choose_sync_period(scenario: Scenario, robot_count: int, cell_count: int) -> int:
    """Return the ticks between syncs.

    Dense traffic benefits from more recent edge costs, so the period is halved where the sweeps
    that propagate them are cheap.
    """
    if scenario.sync_period:
        return scenario.sync_period
    has_cheap_sweeps = scenario.rule == "counting" and cell_count <= MAX_SMALL_MAP_CELLS
    if has_cheap_sweeps and is_crowded(scenario, robot_count, cell_count):
        return DEFAULT_SYNC_PERIOD_TICKS // 2
    return DEFAULT_SYNC_PERIOD_TICKS


def round_up_to_sync(tick_count: int, sync_period: int) -> int:
    """Return the smallest multiple of `sync_period` that is at least `tick_count`."""
    return -(-tick_count // sync_period) * sync_period


def choose_traffic_period(sync_period: int, robots_per_cell: float) -> int:
    """Return the syncs between updates of the traffic rates.

    In this time an average cell is occupied for about one tick. Shorter counts are mostly noise.
    """
    return min(max(round(1 / (robots_per_cell * sync_period)), 1), 50)


def choose_gamma_period(
    scenario: Scenario, robot_count: int, gamma_entry_count: int, has_coordinator: bool
) -> int:
    """Return the ticks between updates of Γ, so that they cost no more than the ticks between."""
    update_cost = 10_000 + gamma_entry_count // 2  # both costs are estimates, in robot steps
    tick_cost = robot_count + (500 if has_coordinator else 0)
    min_period = 50 if has_coordinator else 100  # traffic changes distances faster than slip does
    return scenario.gamma_period or min(max(update_cost // tick_cost, min_period), 1_000)


def choose_level_count(scenario: Scenario, landmark_count: int, is_local_strategy: bool) -> int:
    """Return the number of levels of landmarks. A local Γ strategy supports only one."""
    if scenario.levels:
        return scenario.levels
    return 1 if is_local_strategy else compute_level_count(landmark_count, scenario.branching)


def choose_schedule_ticks(scenario: Scenario, tick_count: int | None) -> int:
    """Return the ticks over which scheduled settings change to their final values."""
    run_ticks = tick_count or DEFAULT_TICK_COUNT
    return scenario.schedule_ticks or round(DEFAULT_SCHEDULE_FRACTION * run_ticks)


def choose_confidence(scenario: Scenario) -> float:
    """Return UE's exploration bonus, in steps."""
    if scenario.confidence is not None:
        return scenario.confidence
    return DEFAULT_CONFIDENCE_STEPS if scenario.prior == "none" else 0.0


def choose_territory_count(scenario: Scenario, robot_count: int, cell_count: int) -> int:
    if scenario.mode != "relay":
        return 1
    default_count = min(
        robot_count // DEFAULT_ROBOTS_PER_TERRITORY,
        cell_count // DEFAULT_MIN_TERRITORY_CELLS,
        DEFAULT_MAX_TERRITORIES,
    )
    return min(scenario.territories or max(default_count, 2), robot_count)


def choose_stall_timeout_ticks(
    scenario: Scenario, robot_count: int, cell_count: int, turn_ticks: float
) -> int:
    """Return the ticks without progress on any order after which open orders count as stuck."""
    exploration_steps = 50 * cell_count // robot_count if scenario.prior == "none" else 0
    max_ticks_per_step = 1 + 2 * turn_ticks  # a move after a half turn
    return math.ceil((BASE_STALL_TIMEOUT_STEPS + exploration_steps) * max_ticks_per_step)
