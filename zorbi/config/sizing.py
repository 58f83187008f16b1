"""Defaults that can be retuned: each is stored with a run, or does not affect its results."""

import math
from typing import NamedTuple

from regions.config import Partition
from regions.tables.arrays import UNKNOWN_VALUE
from worlds.errors import UserError
from zorbi.config.defaults import MAX_SMALL_MAP_CELLS, is_crowded
from zorbi.runtime import resources
from zorbi.scenario.model import Scenario

MIN_FIXED_POINT_SCALE = 2  # stored units per step of distance
MAX_FIXED_POINT_SCALE = 64


def choose_actor_count(
    scenario: Scenario, robot_count: int, tick_count: int, partition: Partition
) -> int:
    """Return the number of region actors, or 0 to run in this process."""
    region_count = len(partition)
    if scenario.actors == "regions":
        return region_count
    if scenario.actors is not None:
        return min(scenario.actors, region_count)
    # Ray takes seconds to start and 1 to 2 ms per tick, so only a large job runs faster on it.
    has_many_steps = robot_count >= 20_000 and robot_count * tick_count >= 5e7
    has_many_cells = partition.sizes.sum() >= 5e5
    if has_many_steps or has_many_cells or scenario.address:
        return min(resources.get_cpu_count(), region_count)
    return 0


class RegionDimensions(NamedTuple):
    landmark_count: int
    ring_count: int  # a region learns distances to landmarks up to this many regions away
    halo: int  # and to cells up to this many steps outside it


def choose_region_dimensions(
    scenario: Scenario, robot_count: int, cell_count: int
) -> RegionDimensions:
    """Choose the number of regions, and how far the targets of each region's table extend.

    More targets give shorter routes, so small maps get more. In dense traffic, values change
    constantly and propagate faster through fewer regions. With the td rule, the cost of every
    step grows with the number of targets.
    """
    cells_per_region, ring_count, halo = 48, 3, 2
    if scenario.routing == "thesis":
        cells_per_region = min(round(math.sqrt(cell_count)), 100)  # as in the thesis's experiments
    elif scenario.rule == "counting":
        if is_crowded(scenario, robot_count, cell_count) and cell_count <= 200_000:
            cells_per_region, ring_count, halo = 48, 5, 8
        elif cell_count <= MAX_SMALL_MAP_CELLS:
            cells_per_region, ring_count, halo = 24, 6, 6
    requested_landmark_count = len(scenario.landmark_cells) or scenario.landmarks
    return RegionDimensions(
        landmark_count=requested_landmark_count or max(round(cell_count / cells_per_region), 1),
        ring_count=scenario.rings or ring_count,
        halo=halo if scenario.halo is None else scenario.halo,
    )


def choose_fixed_point_scale(
    scenario: Scenario,
    ring_count: int,
    region_radius: int,
    cell_count: int,
    max_ticks_per_move: float,
) -> int:
    """Return the largest power-of-two scale at which every stored distance fits in 16 bits.

    `region_radius` is a rough bound on the steps between a cell and its landmark.
    """
    max_path_steps = min((2 * ring_count + 2) * (region_radius + 1), cell_count)
    max_step_cost = 5 + max_ticks_per_move  # with slip and traffic, averaged over a long path
    max_distance = max_path_steps * max_step_cost
    if scenario.rule == "q":
        max_distance = max(max_distance, 1.01 / (1 - scenario.discount))
    scale = 2 ** math.floor(math.log2(UNKNOWN_VALUE / max_distance))
    if scale < MIN_FIXED_POINT_SCALE:
        raise UserError(
            f"{scenario.world}: with so few landmarks, regions would have to store paths of up to "
            f"{max_path_steps:,} steps, which overflows their 16-bit tables. Raise `landmarks`."
        )
    return min(scale, MAX_FIXED_POINT_SCALE)
