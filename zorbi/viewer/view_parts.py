"""Converts a `SimulationView` to the data that the page draws.

The data is split into parts. Each has a version key that is cheap to compute, and is built and
sent only if the client's version differs.
"""

import zlib
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from worlds.errors import UserError
from worlds.grid import MOVE_DELTAS, Point
from zorbi.scenario.model import Scenario
from zorbi.simulation.replay import Replay
from zorbi.simulation.view import SimulationView
from zorbi.viewer import form, palette
from zorbi.viewer.protocol import (
    ChartsPart,
    FleetPart,
    LayerName,
    LayerPart,
    MapStatePart,
    PartitionPart,
    PolicyPart,
    RobotPart,
    ViewerMode,
    ViewPart,
    ViewSelection,
    WorldDescription,
)

MAX_SIDE_LENGTH = 2**14  # cells
MAX_CELL_COUNT = 2**25
MIN_CHART_POINTS = 10
MAX_CHART_POINTS = 100
GOALS_PER_CHART_POINT = 60  # with fewer, the curve is mostly noise
LAYER_MAX_QUANTILE = 0.995  # larger values are clipped, so that outliers do not set the scale


class PartBuilder(NamedTuple):
    version_key: Hashable  # changes whenever the result of `build_part` may change
    build_part: Callable[[], ViewPart]


def validate_drawable_size(view: SimulationView) -> None:
    """Raise UserError if the grid is too large to draw with one canvas pixel per cell."""
    grid = view.world.grid
    if max(grid.free.shape) > MAX_SIDE_LENGTH or grid.free.size > MAX_CELL_COUNT:
        raise UserError(
            f"{view.scenario.world}: the grid is {grid.width:,}×{grid.height:,} cells. Gaea "
            f"supports at most {MAX_SIDE_LENGTH:,} cells per side and {MAX_CELL_COUNT:,} in total."
        )


def describe_world(
    view: SimulationView, initial_scenario: Scenario, version: int
) -> WorldDescription:
    """Return the data that is constant while the session shows `view`."""
    grid = view.world.grid
    return WorldDescription(
        version=version,
        name=Path(view.scenario.world).name,
        mode=_get_viewer_mode(view),
        width=grid.width,
        height=grid.height,
        free_cell_count=int(np.count_nonzero(grid.free)),
        last_tick=view.ticks if isinstance(view, Replay) else None,
        actor_count=view.actors,
        has_orders=view.world.orders is not None,
        notes=view.world.notes,
        form_fields=form.describe_fields(view.scenario, initial_scenario),
        palette={"regions": palette.REGION_COLOURS, "features": palette.FEATURE_COLOURS},
    )


def get_part_builders(view: SimulationView, selection: ViewSelection) -> dict[str, PartBuilder]:
    """Return a builder for each part that a client with `selection` displays, by part name."""
    layer, goal, robot_index = selection.layer, selection.goal, selection.robot
    # The version of the learned tables. Unlike `view.tick`, it is constant in a replay.
    learned_tick_count = view.history.curve.tick_count
    cell_regions = view.regions
    partition_checksum = zlib.crc32(cell_regions.data, zlib.crc32(view.landmarks.data))
    latest_gamma_error = str(view.history.gamma_errors.samples[-1:])

    builders = {
        "map_state": PartBuilder(view.events, lambda: _build_map_state_part(view)),
        "partition": PartBuilder(
            partition_checksum, lambda: _build_partition_part(view, cell_regions)
        ),
        "fleet": PartBuilder(view.tick, lambda: _build_fleet_part(view)),
        "charts": PartBuilder(
            (learned_tick_count, latest_gamma_error), lambda: _build_charts_part(view)
        ),
    }
    if goal:
        builders["policy"] = PartBuilder(
            (learned_tick_count, goal), lambda: PolicyPart(goal=goal, moves=view.policy(goal))
        )
    if layer and (goal or layer != "value"):
        builders["layer"] = PartBuilder(
            (learned_tick_count, layer, goal), lambda: _build_layer_part(view, layer, goal)
        )
    if robot_index is not None:
        builders["robot"] = PartBuilder(
            (view.tick, robot_index), lambda: _build_robot_part(view, robot_index)
        )
    return builders


def _get_viewer_mode(view: SimulationView) -> ViewerMode:
    if not isinstance(view, Replay):
        return "live"
    return "final_state" if view.paths is None else "replay"


def _build_map_state_part(view: SimulationView) -> MapStatePart:
    cell_flags, edges = palette.compute_cell_flags_and_edges(view)
    return MapStatePart(cell_flags=cell_flags, edges=edges)


def _build_partition_part(view: SimulationView, cell_regions: np.ndarray) -> PartitionPart:
    landmarks = view.landmarks
    x, y = landmarks.T
    return PartitionPart(
        cell_regions=cell_regions,
        region_colours=palette.assign_region_colours(view),
        region_actors=view.owners[y, x].astype(np.int32),
        landmarks=landmarks.astype(np.uint16),
        landmark_edges=np.unique(np.sort(view.landmark_graph), axis=0).astype(np.int32),
    )


def _build_fleet_part(view: SimulationView) -> FleetPart:
    parcels = view.parcels
    is_carried = parcels["robot"] >= 0
    waiting = parcels[~is_carried]
    return FleetPart(
        tick=view.tick,
        timestamp=view.clock.format_timestamp(view.tick) if view.clock.tick_seconds else None,
        goals_reached=view.goals_reached,
        positions=view.positions.astype(np.uint16),
        loaded_robots=parcels["robot"][is_carried],
        waiting_parcels=np.column_stack([waiting["x"], waiting["y"]]).astype(np.uint16),
    )


def _build_charts_part(view: SimulationView) -> ChartsPart:
    history = view.history
    target_point_count = history.curve.goal_counts.sum() / GOALS_PER_CHART_POINT
    point_count = int(np.clip(target_point_count, MIN_CHART_POINTS, MAX_CHART_POINTS))
    return ChartsPart(
        goal_rates=history.curve.compute_goal_rates(point_count),
        handoff_rates=history.handoff_rates(point_count),
        gamma_errors=history.gamma_errors.to_array(),
    )


def _build_robot_part(view: SimulationView, robot_index: int) -> RobotPart:
    robot = view.robot(robot_index)
    return RobotPart(
        index=robot_index,
        position=robot.position,
        goal=robot.goal,
        goals_reached=robot.arrivals,
        region=robot.region,
        actor=robot.actor,
        next_landmark=robot.next_landmark,
        steps_left=robot.steps_left,
        task=robot.task,
        order=robot.order,
        order_stops=robot.stops,
    )


def _build_layer_part(view: SimulationView, name: LayerName, goal: Point | None) -> LayerPart:
    match name:
        case "flow":
            flow = np.nan_to_num(view.flow)
            part = _quantize_layer(name, flow.sum(axis=2))
            part["moves"] = _find_dominant_moves(flow)
            return part
        case "value":
            assert goal is not None
            return _quantize_layer(name, view.value(goal))
        case "slip":
            return _quantize_layer(name, view.slip)
        case "delay":
            delay = view.delay  # None if the run has no coordinator
            values = np.zeros(view.world.grid.free.shape) if delay is None else delay
            return _quantize_layer(name, values)


def _quantize_layer(name: LayerName, values: np.ndarray) -> LayerPart:
    """Map `values`, (height, width), linearly to the levels 1 to 255, and NaN to level 0."""
    positive_values = values[values > 0]
    max_value = 1.0
    if len(positive_values):
        max_value = float(np.quantile(positive_values, LAYER_MAX_QUANTILE, method="higher"))
    levels = np.nan_to_num(1 + 254 * (values / max_value).clip(0, 1), nan=0).astype(np.uint8)
    return LayerPart(name=name, levels=levels, max_value=max_value)


def _find_dominant_moves(flow: np.ndarray) -> np.ndarray:
    """Return the move with the largest net flow in each cell, given `flow`, (height, width, 4).

    The result is -1 unless that net flow exceeds both 1/3 of the cell's total flow and 1/50 of the
    total flow of the busiest cell.
    """
    move_vectors = np.array(MOVE_DELTAS, np.float32)
    total_flow = flow.sum(axis=2)
    net_flow = flow @ move_vectors @ move_vectors.T  # each move's flow minus that of its opposite
    is_dominant = net_flow.max(axis=2) > np.maximum(total_flow / 3, total_flow.max() / 50)
    return np.where(is_dominant, net_flow.argmax(axis=2), -1).astype(np.int8)
