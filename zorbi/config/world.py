"""Loading a scenario's world and orders, and building its clock."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from worlds.errors import UserError
from worlds.generators import estimate_min_free_cell_count
from worlds.graphs import extract_largest_component, find_free_cells
from worlds.load import is_generator, load_world
from worlds.order_book import OrderBook
from worlds.units import Clock
from worlds.world import World
from zorbi.config.defaults import DEFAULT_SPEED
from zorbi.config.memory import MIN_BYTES_PER_FREE_CELL, validate_memory_requirements
from zorbi.scenario.model import Scenario
from zorbi.scenario.plugins import list_plugin_paths


def load_scenario_world(scenario: Scenario) -> World:
    """Return the world with its orders, restricted to its largest strongly connected component."""
    full_world = _load_full_world(scenario)
    usable_world = _block_unreachable_cells(full_world, scenario.world)
    source_paths = list(usable_world.source_paths)
    if scenario.orders:
        source_paths.append(Path(scenario.orders))
        if scenario.order_format.locations:
            source_paths.append(scenario.order_format.locations)
    source_paths += list_plugin_paths(scenario)
    order_book = _load_orders(scenario, full_world, usable_world)
    return replace(usable_world, orders=order_book, source_paths=tuple(source_paths))


def build_clock(scenario: Scenario, world: World) -> Clock:
    time_origin = world.orders.time_origin if world.orders is not None else None
    tick_seconds = _compute_tick_seconds(scenario, world)
    return Clock(tick_seconds, time_origin or scenario.order_format.time_origin)


def _compute_tick_seconds(scenario: Scenario, world: World) -> float | None:
    """Return the duration of a tick, or None if the run has no time scale."""
    if world.frame:
        return scenario.tick_seconds or world.frame.cell_size / (scenario.speed or DEFAULT_SPEED)
    if scenario.speed or scenario.robot_size:
        raise UserError(
            f"{scenario.world}: `speed` and `robot_size` are in metres, but this world has no "
            "scale. Set `cell_size`."
        )
    return scenario.tick_seconds


def load_original_world(scenario: Scenario) -> World:
    """Read or generate the map as its source describes it, including unreachable cells."""
    return load_world(
        scenario.world,
        seed=scenario.seed,
        cell_size=scenario.cell_size,
        robot_size=scenario.robot_size,
        keep_out=Path(scenario.keep_out) if scenario.keep_out else None,
    )


def _load_full_world(scenario: Scenario) -> World:
    """Read or generate the map, and apply the scenario's walls, membranes and `trans_prob`."""
    if is_generator(scenario.world):  # generating a world that is too large would take long
        min_bytes = MIN_BYTES_PER_FREE_CELL * estimate_min_free_cell_count(scenario.world)
        validate_memory_requirements(scenario, {"the tables of its cells": min_bytes})
    world = load_original_world(scenario)
    free_count = int(world.grid.free.sum())
    min_bytes = MIN_BYTES_PER_FREE_CELL * free_count
    validate_memory_requirements(scenario, {f"the tables of {free_count:,} free cells": min_bytes})
    grid = world.grid.copy_with_walls(scenario.walls).copy_with_membranes(scenario.membranes)
    trans_prob = np.full(grid.free.shape, scenario.trans_prob, np.float32)
    return replace(world, grid=replace(grid, trans_prob=trans_prob))


def _block_unreachable_cells(world: World, world_name: str) -> World:
    """Block the cells outside the largest strongly connected component, and note how many."""
    grid = extract_largest_component(world.grid)
    free_count, usable_count = int(world.grid.free.sum()), int(grid.free.sum())
    if usable_count < 2:
        raise UserError(
            f"{world_name}: robots need at least 2 free cells that are reachable from each other, "
            f"but it has only {usable_count}."
        )
    notes = list(world.notes)
    if usable_count < free_count:
        x, y = grid.convert_to_points(np.flatnonzero(world.grid.free & ~grid.free)[0])
        notes.append(
            f"{free_count - usable_count:,} of the {free_count:,} free cells, such as {x},{y}, "
            "are unreachable: robots could not both enter and leave them, so they are not used."
        )
    if world.starts is not None and (blocked_count := int((~grid.free.flat[world.starts]).sum())):
        notes.append(
            f"{blocked_count:,} of the given start cells are unreachable, "
            "and random cells replace them."
        )
    return replace(world, grid=grid, notes=tuple(notes))


def _load_orders(scenario: Scenario, full_world: World, usable_world: World) -> OrderBook | None:
    """Generate orders on `usable_world`, or read them from a file.

    A file's stops are resolved on `full_world`, so a stop outside `usable_world` is not an error:
    its order ends as unreachable.
    """
    if scenario.demand:
        from worlds.orders.generate import generate_orders

        tick_seconds = _compute_tick_seconds(scenario, usable_world)
        clock = Clock(tick_seconds, scenario.order_format.time_origin)
        free_cells = find_free_cells(usable_world.grid)
        return generate_orders(scenario.demand, usable_world, free_cells, clock, scenario.seed)
    if not scenario.orders:
        return full_world.orders
    orders_path = Path(scenario.orders)
    if orders_path.suffix.lower() == ".task":
        from worlds.readers.kiva import read_kiva_tasks

        return read_kiva_tasks(orders_path, Path(scenario.world))
    from worlds.orders.read import read_orders

    tick_seconds = _compute_tick_seconds(scenario, full_world)
    return read_orders(orders_path, full_world, scenario.order_format, tick_seconds)
