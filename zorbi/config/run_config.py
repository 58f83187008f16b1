"""Building the `RunConfig` of a scenario. Invalid input is rejected here, before Ray starts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coordinator.config import CoordinatorConfig
from coordinator.gamma.config import GammaConfig
from coordinator.partitioning.levels import add_hop_counts, build_hierarchy
from coordinator.partitioning.partition import assign_regions_to_hosts
from regions.config import Partition, RegionConfig, SensorConfig
from regions.gamma import Levels
from worlds.errors import UserError
from worlds.events import Timeline
from worlds.goals import GoalDistribution
from worlds.lanes import compute_contraflow_masks
from worlds.motion import choose_starts
from worlds.units import Clock
from worlds.world import World
from zorbi.config import defaults, memory, sizing
from zorbi.config.compatibility import validate_setting_compatibility
from zorbi.config.coordinator import build_coordinator_config
from zorbi.config.defaults import DEFAULT_TICK_COUNT
from zorbi.config.gamma import apply_report_period, build_gamma_config, estimate_gamma_bytes
from zorbi.config.memory import ACTOR_OVERHEAD_BYTES, validate_memory_requirements
from zorbi.config.partition import build_initial_partition
from zorbi.config.regions import build_kernel_parameters
from zorbi.config.sizing import choose_fixed_point_scale, choose_region_dimensions
from zorbi.config.world import build_clock, load_scenario_world
from zorbi.scenario.model import Scenario

MAX_ROBOTS_PER_CELL = 1_000  # with more, transition counts could overflow between syncs


@dataclass(frozen=True, eq=False)
class RunConfig:
    """A scenario with its inputs loaded and its defaults resolved: all that starts a run."""

    scenario: Scenario
    world: World  # before any event, with unreachable cells blocked
    clock: Clock
    timeline: Timeline
    start_cells: np.ndarray  # (robot_count,) int32
    coordinator_config: CoordinatorConfig | None  # set if every tick goes through the coordinator
    region_config: RegionConfig  # before any event
    ring_count: int
    tick_count: int | None  # None to run until every order has ended
    warm_up_ticks: int
    actor_count: int  # of region actors; 0 to run in this process
    gamma_config: GammaConfig
    estimated_memory_bytes: int  # without the overhead of the actor processes

    @property
    def robot_count(self) -> int:
        return len(self.start_cells)

    def replace_actor_count(self, actor_count: int) -> Self:
        """Return a copy that runs on `actor_count` region actors, or at most one per region."""
        partition = self.region_config.partition
        actor_count = min(actor_count, len(partition))
        host_region_offsets = assign_regions_to_hosts(partition, actor_count)
        region_config = replace(self.region_config, host_region_offsets=host_region_offsets)
        return replace(self, region_config=region_config, actor_count=actor_count)

    def build_region_config(
        self,
        partition: Partition,
        barriers: np.ndarray,
        contraflow: np.ndarray,
        traffic_start_tick: int,
    ) -> RegionConfig:
        """Return the region config for a changed map or partition, with the same host count."""
        initial = self.region_config
        return replace(
            initial,
            grid=replace(self.world.grid, barriers=barriers),
            contraflow=contraflow,
            partition=partition,
            levels=_build_levels(self.scenario, partition, len(initial.levels.group)),
            parameters=initial.parameters._replace(traffic_start_tick=traffic_start_tick),
            host_region_offsets=assign_regions_to_hosts(partition, initial.host_count),
        )


def build_run_config(scenario: Scenario) -> RunConfig:
    """Load and partition the world of a new run, and resolve its defaults."""
    world = load_scenario_world(scenario)
    cell_count = int(world.grid.free.sum())
    robot_count = resolve_robot_count(scenario, world, cell_count)
    validate_setting_compatibility(scenario, robot_count, world.orders is not None)
    landmark_count, ring_count, halo = choose_region_dimensions(scenario, robot_count, cell_count)
    if landmark_count > cell_count:
        raise UserError(
            f"{scenario.world}: {landmark_count:,} landmarks do not fit on its {cell_count:,} "
            "usable cells. Lower `landmarks`."
        )
    if landmark_count == 1 or scenario.remap == "hdgl":
        memory.validate_flat_table_size(scenario, cell_count)
    partition, radius = build_initial_partition(scenario, world.grid, landmark_count, ring_count)
    timeline = Timeline(scenario.events, world, build_clock(scenario, world), robot_count)
    scale = choose_fixed_point_scale(
        scenario, ring_count, radius, cell_count, timeline.compute_max_ticks_per_move()
    )
    return assemble_run_config(
        scenario, world, partition, fixed_point_scale=scale, ring_count=ring_count, halo=halo
    )


def assemble_run_config(
    scenario: Scenario,
    world: World,
    partition: Partition,
    *,
    fixed_point_scale: float,
    ring_count: int,
    halo: int,
) -> RunConfig:
    """Derive a RunConfig from these arguments, which are all that a stored run records.

    Opening a stored run calls this again. So the values derived here, except the actor count and
    the memory estimate, are part of stored format 1: the rules in `defaults`, the start cells, the
    levels of landmarks and the lanes.
    """
    cell_count = int(partition.sizes.sum())
    landmark_count = len(partition)
    clock = build_clock(scenario, world)
    robot_count = resolve_robot_count(scenario, world, cell_count)
    tick_count = defaults.choose_tick_count(scenario, has_orders=world.orders is not None)
    actor_count = sizing.choose_actor_count(
        scenario, robot_count, tick_count or DEFAULT_TICK_COUNT, partition
    )
    sync_period = defaults.choose_sync_period(scenario, robot_count, cell_count)
    gamma_config = build_gamma_config(scenario, landmark_count, sync_period)
    is_local_strategy = gamma_config.strategy_class.local
    level_count = defaults.choose_level_count(scenario, landmark_count, is_local_strategy)
    levels = _build_levels(scenario, partition, level_count)
    gamma_entry_count = int(levels.row_widths.sum())

    table_bytes = memory.estimate_table_bytes(scenario, partition, halo)
    gamma_bytes = estimate_gamma_bytes(gamma_config, gamma_entry_count)
    bytes_by_purpose = {
        f"the tables of its {landmark_count:,} regions": table_bytes,
        f"Γ over {landmark_count:,} landmarks": gamma_bytes,
        f"{robot_count:,} robots": robot_count * memory.BYTES_PER_ROBOT,
    }
    if scenario.planner == "pibt":
        bytes_by_purpose["plain PIBT's table for each robot"] = 4 * robot_count * cell_count
    actor_bytes = actor_count * (ACTOR_OVERHEAD_BYTES + 4 * world.grid.free.size)
    validate_memory_requirements(
        scenario, bytes_by_purpose | {f"{actor_count:,} actors": actor_bytes}
    )

    timeline = Timeline(scenario.events, world, clock, robot_count)
    start_cells = choose_starts(world.grid, robot_count, scenario.seed, world.starts)
    coordinator_config = build_coordinator_config(scenario, world, clock, timeline, start_cells)
    robots_per_cell = robot_count / cell_count
    parameters = build_kernel_parameters(
        scenario, coordinator_config, fixed_point_scale, robots_per_cell, tick_count, sync_period
    )
    sensor_config = None
    if parameters.has_sensor_noise:
        sensor_config = SensorConfig(scenario.sensor_noise, not scenario.beliefs, robot_count)
    region_config = RegionConfig(
        grid=world.grid,
        contraflow=compute_contraflow_masks(world.grid),
        partition=partition,
        levels=levels,
        parameters=parameters,
        halo=halo,
        host_region_offsets=assign_regions_to_hosts(partition, actor_count or 1),
        sensor_config=sensor_config,
        goal_distribution=GoalDistribution.from_grid(
            world.grid, scenario.goal_point, scenario.goal_areas, scenario.teleport
        ),
        is_flat=scenario.remap == "hdgl",
    )
    gamma_period = defaults.choose_gamma_period(
        scenario, robot_count, gamma_entry_count, has_coordinator=coordinator_config is not None
    )
    return RunConfig(
        scenario=scenario,
        world=world,
        clock=clock,
        timeline=timeline,
        start_cells=start_cells,
        coordinator_config=coordinator_config,
        region_config=region_config,
        ring_count=ring_count,
        tick_count=tick_count,
        warm_up_ticks=clock.resolve_tick(scenario.warm_up),
        actor_count=actor_count,
        gamma_config=apply_report_period(gamma_config, scenario, gamma_period),
        estimated_memory_bytes=sum(bytes_by_purpose.values()),
    )


def resolve_robot_count(scenario: Scenario, world: World, cell_count: int) -> int:
    """Return the requested or default robot count. Raise UserError if it exceeds the capacity."""
    robot_count = defaults.choose_robot_count(scenario, world, cell_count)
    capacity = cell_count if scenario.collisions else cell_count * MAX_ROBOTS_PER_CELL
    if robot_count > capacity:
        condition = " with collisions on" if scenario.collisions else ""
        raise UserError(
            f"{scenario.world}: {robot_count:,} robots do not fit. Its {cell_count:,} usable cells "
            f"hold at most {capacity:,}{condition}. Lower `robots`."
        )
    return robot_count


def _build_levels(scenario: Scenario, partition: Partition, level_count: int) -> Levels:
    levels = build_hierarchy(partition.neighbours, level_count, scenario.seed, scenario.branching)
    return add_hop_counts(levels) if scenario.routing == "thesis" else levels
