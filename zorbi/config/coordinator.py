"""Building the coordinator's and dispatcher's configuration, in units of ticks and cells."""

import math

import numpy as np

from coordinator.config import CoordinatorConfig
from coordinator.dispatch.state import DispatchConfig, DispatchParameters
from worlds.coordinates import CoordinateResolver
from worlds.errors import UserError
from worlds.events import Timeline
from worlds.order_book import OrderBook
from worlds.plugins import PluginReference
from worlds.units import Clock
from worlds.world import World
from zorbi.config import defaults
from zorbi.config.compatibility import reject_changed_settings
from zorbi.runtime import resources
from zorbi.scenario.model import Scenario


def build_coordinator_config(
    scenario: Scenario, world: World, clock: Clock, timeline: Timeline, start_cells: np.ndarray
) -> CoordinatorConfig | None:
    """Return the coordinator's per-tick configuration, or None if hosts can run ticks alone."""
    robot_count = len(start_cells)
    turn_ticks = convert_setting_to_ticks(scenario, "turn_time", clock)
    if world.orders is None:
        reject_changed_settings(
            scenario,
            ["mode", "load_time", "battery_life", "warm_up"],
            "applies to orders, and there are none. Set `orders` or `demand`",
        )
    planner = None
    if isinstance(scenario.planner, PluginReference):
        planner = scenario.planner.load_plugin()
    dispatch_config = None
    if world.orders is not None:
        dispatch_config = _build_dispatch_config(scenario, world, world.orders, clock, robot_count)
    config = CoordinatorConfig(
        start_cells=start_cells,
        has_collisions=scenario.collisions and robot_count > 1,
        uses_baseline=scenario.planner == "pibt",
        planner=planner,
        max_planner_memory_bytes=resources.get_memory_limit_bytes(),
        turn_ticks=float(turn_ticks),
        has_events=bool(timeline.events),
        dispatch_config=dispatch_config,
        stops_after_last_order=scenario.ticks is None,
        has_sensor_noise=scenario.sensor_noise > 0,
        records_trajectories=scenario.paths,
    )
    needs_coordinator = (
        config.has_collisions
        or config.uses_baseline
        or config.planner
        or config.has_sensor_noise
        or config.turn_ticks
        or config.has_events
        or config.dispatch_config
    )
    return config if needs_coordinator else None


def convert_setting_to_ticks(scenario: Scenario, name: str, clock: Clock) -> float:
    """Return the duration setting `name` in fractional ticks, or 0 if it is unset."""
    try:
        return clock.convert_to_fractional_ticks(getattr(scenario, name) or 0)
    except UserError as error:
        raise UserError(f"`{name}`: {error}") from None


def _build_dispatch_config(
    scenario: Scenario, world: World, order_book: OrderBook, clock: Clock, robot_count: int
) -> DispatchConfig:
    def convert_to_integer_ticks(name: str) -> int:
        return clock.convert_to_ticks(convert_setting_to_ticks(scenario, name, clock))

    cell_count = int(world.grid.free.sum())
    battery_life_ticks = convert_to_integer_ticks("battery_life")
    if scenario.battery_life is not None and not battery_life_ticks:
        raise UserError("`battery_life` must be at least one tick.")
    turn_ticks = convert_setting_to_ticks(scenario, "turn_time", clock)
    parameters = DispatchParameters(
        is_relay_mode=scenario.mode == "relay",
        load_ticks=convert_to_integer_ticks("load_time"),
        battery_life_ticks=battery_life_ticks,
        charge_ticks=convert_to_integer_ticks("charge_time"),
        recharge_after_ticks=max(math.floor(battery_life_ticks * (1 - scenario.recharge_below)), 1),
        max_inbound_robots=scenario.station_cap or 0,
        max_open_orders=math.ceil((order_book.open_orders_per_robot or 0) * robot_count),
        stall_timeout_ticks=defaults.choose_stall_timeout_ticks(
            scenario, robot_count, cell_count, turn_ticks
        ),
        last_reopening_tick=0,
    )
    charger_cells = _resolve_charger_cells(scenario, world)
    territory_count = defaults.choose_territory_count(scenario, robot_count, cell_count)
    return DispatchConfig(order_book, parameters, charger_cells, territory_count)


def _resolve_charger_cells(scenario: Scenario, world: World) -> np.ndarray:
    order_format = scenario.order_format
    resolver = CoordinateResolver(world, order_format.coordinates, order_format.snap)
    cells = [
        resolver.resolve_cell(position, "`chargers`: the charger at")
        for position in scenario.chargers
    ]
    occupied_cells = set()
    for (x, y), cell in zip(scenario.chargers, cells, strict=True):
        if cell in occupied_cells:
            raise UserError(f"`chargers`: the charger at {x:g},{y:g} shares a cell with another.")
        occupied_cells.add(cell)
    return np.array(cells, np.int32)
