"""Writing and reading setup.msgpack, from which a run resumes without its original inputs."""

from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from coordinator.partitioning.partition import build_landmark_network
from regions.serialization import deserialize_value, serialize_value
from worlds.frame import Frame
from worlds.grid import Grid
from worlds.order_book import OrderBook
from worlds.world import World
from zorbi.config.run_config import RunConfig, assemble_run_config
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.plugins import validate_plugins_unchanged
from zorbi.storage.archive import read_archive, wrap_decode_errors, write_archive
from zorbi.storage.format_v1 import RUN_CONFIG


def write_run_config(path: Path, run_config: RunConfig) -> None:
    world, region_config = run_config.world, run_config.region_config
    contents = {
        "scenario": run_config.scenario.model_dump_json(),
        "grid": asdict(world.grid),
        "frame": world.frame._asdict() if world.frame else None,
        "free_pixels": world.free_pixels,
        "start_cells": world.starts,
        "notes": world.notes,
        "orders": None if world.orders is None else _encode_order_book(world.orders),
        "partition": region_config.partition.get_defining_arrays(),
        "tables": {
            "fixed_point_scale": region_config.parameters.fixed_point_scale,
            "ring_count": run_config.ring_count,
            "halo": region_config.halo,
        },
    }
    write_archive(path, [serialize_value(RUN_CONFIG.encode_value(contents))])


def read_stored_world(path: Path) -> World:
    with wrap_decode_errors(path):
        return _decode_world(_read_contents(path))


def read_run_config(path: Path, overrides: dict[str, Any]) -> RunConfig:
    """`overrides` are settings, such as `actors`, that do not change what the run computes."""
    with wrap_decode_errors(path):
        contents = _read_contents(path)
        stored_scenario = Scenario.model_validate_json(contents["scenario"])
        world, table_settings = _decode_world(contents), contents["tables"]
    scenario, _ = resolve_scenario(stored_scenario, overrides)
    validate_plugins_unchanged(path.parent, stored_scenario, scenario)
    world = _restore_time_zone(world, scenario)
    ring_count = table_settings["ring_count"]
    partition = build_landmark_network(world.grid, ring_count=ring_count, **contents["partition"])
    return assemble_run_config(scenario, world, partition, **table_settings)


def _read_contents(path: Path) -> dict[str, Any]:
    return RUN_CONFIG.decode_value(deserialize_value(next(read_archive(path))))


def _decode_world(contents: dict[str, Any]) -> World:
    return World(
        grid=Grid(**contents["grid"]),
        frame=Frame(**contents["frame"]) if contents["frame"] else None,
        free_pixels=contents["free_pixels"],
        starts=contents["start_cells"],
        orders=_decode_order_book(contents["orders"]) if contents["orders"] else None,
        notes=tuple(contents["notes"]),
    )


def _encode_order_book(order_book: OrderBook) -> dict[str, Any]:
    time_origin = str(order_book.time_origin) if order_book.time_origin else None
    return vars(order_book) | {"time_origin": time_origin}


def _decode_order_book(fields: dict[str, Any]) -> OrderBook:
    time_origin = datetime.fromisoformat(fields["time_origin"]) if fields["time_origin"] else None
    return replace(OrderBook(**fields), time_origin=time_origin, notes=tuple(fields["notes"]))


def _restore_time_zone(world: World, scenario: Scenario) -> World:
    """The stored time origin has only a UTC offset, which ignores daylight saving time."""
    order_book, zone = world.orders, scenario.order_format.zone_info
    if order_book is None or not (
        order_book.time_origin and order_book.time_origin.tzinfo and zone
    ):
        return world
    time_origin = order_book.time_origin.astimezone(zone)
    return replace(world, orders=replace(order_book, time_origin=time_origin))
