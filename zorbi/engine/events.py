"""Applying a scenario's events to the actors."""

from bisect import bisect_right

import numpy as np

from coordinator.core import Coordinator
from coordinator.partitioning.partition import repair_partition
from regions.host import RegionHost
from worlds.events import MapConditions
from worlds.lanes import compute_contraflow_masks
from zorbi.config.regions import uses_repartitioning
from zorbi.config.run_config import RunConfig
from zorbi.engine.actor_group import ActorGroup

# Traffic statistics restart if an event changes the exits of more than this fraction of cells.
TRAFFIC_RESET_THRESHOLD = 0.005


class EventApplier:
    """Tracks the map conditions, which depend on the last change and the robots' cells then."""

    def __init__(self, actor_group: ActorGroup, run_config: RunConfig) -> None:
        self.run_config = run_config
        self.last_change_tick = 0
        self.cells_at_last_change = run_config.start_cells
        self._actor_group = actor_group

    def find_next_change_tick(self, tick: int) -> int | None:
        """Return the first tick after `tick` at which an event begins or ends."""
        change_ticks = self.run_config.timeline.change_ticks
        index = bisect_right(change_ticks, tick)
        return change_ticks[index] if index < len(change_ticks) else None

    def is_change_due(self, tick: int) -> bool:
        return tick > self.last_change_tick and self.find_next_change_tick(tick - 1) == tick

    def apply_initial_conditions(self) -> None:
        without_events = MapConditions.from_grid(self.run_config.world.grid)
        self._invalidate_regions(self.send_conditions(), without_events)

    def apply_change(self, tick: int) -> bool:
        """Apply the events that begin or end at `tick`. Return whether regions need a sweep."""
        previous = self._compute_conditions()
        coordinator = self._actor_group.coordinator
        self.last_change_tick = tick
        self.cells_at_last_change = coordinator.call_and_wait(Coordinator.get_robot_cells)
        return self._invalidate_regions(self.send_conditions(), previous)

    def send_conditions(self) -> MapConditions:
        """Send the true map conditions to the coordinator, and return them."""
        conditions, robot_cells = self._compute_conditions(), self.cells_at_last_change
        timeline, share_object = self.run_config.timeline, self._actor_group.transport.share_object
        permanent = timeline.compute_permanent_conditions(self.last_change_tick, robot_cells)
        arguments = share_object(conditions), share_object(permanent), robot_cells
        self._actor_group.coordinator.call_and_wait(Coordinator.set_conditions, *arguments)
        return conditions

    def _compute_conditions(self) -> MapConditions:
        timeline = self.run_config.timeline
        return timeline.compute_conditions(self.last_change_tick, self.cells_at_last_change)

    def _invalidate_regions(self, current: MapConditions, previous: MapConditions) -> bool:
        """Reset the experience of every changed cell to the prior. Return whether any was reset.

        The partition is repaired around new walls. Robots must learn slip, slow cells and porous
        edges from experience. Under the thesis's routing they must learn the walls too.
        """
        run_config, actor_group, tick = self.run_config, self._actor_group, self.last_change_tick
        parameters = actor_group.region_config.parameters
        changed_cells = current.find_changed_cells(previous)
        is_frozen = tick >= max(parameters.freeze_tick, 1)
        if not len(changed_cells) or is_frozen or parameters.uses_thesis_routing:
            return False

        is_learned = uses_repartitioning(run_config.scenario)
        base_config = actor_group.region_config if is_learned else run_config.region_config
        partition = repair_partition(base_config.partition, current.grid, run_config.ring_count)
        changed_exit_count = np.count_nonzero(current.grid.exits != previous.grid.exits)
        resets_traffic = changed_exit_count / partition.sizes.sum() > TRAFFIC_RESET_THRESHOLD
        region_config = run_config.build_region_config(
            partition,
            current.grid.barriers,
            compute_contraflow_masks(current.grid, current.closed),
            tick if resets_traffic else parameters.traffic_start_tick,
        )
        actor_group.apply_region_config(region_config, tick)
        actor_group.call_hosts(RegionHost.reset_to_prior, changed_cells)
        return True
