"""The immutable inputs of a host: the partition and the learning parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from regions.gamma import Levels
from worlds.goals import UNIFORM_GOALS, GoalDistribution
from worlds.graphs import build_boolean_matrix, dilate_cell_sets
from worlds.grid import Grid
from worlds.jit import inlined


@dataclass(frozen=True, eq=False)
class Partition:
    """The landmark network ⟨L, NL, N⟩ (thesis §5.1). A region has its landmark's number."""

    landmarks: np.ndarray  # (regions,) int32; L: the cell of each landmark
    region_of: np.ndarray  # (cells,) int32; NL, or NL_FROM in §9.1; -1 unless the cell is free
    neighbours: csr_array  # (regions, regions); N: each region and its successors
    rings: csr_array  # (regions, regions); the landmarks that each region learns distances to
    to_region_of: np.ndarray | None = None  # (cells,) int32; NL_TO, with a TO mapping (§9.1)
    links: np.ndarray | None = None  # (2, pairs) regions; N, if it is not the region adjacency

    def __len__(self) -> int:
        return len(self.landmarks)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(regions,): the number of cells in each region."""
        return np.bincount(self.region_of[self.region_of >= 0])

    @property
    def goal_region_of(self) -> np.ndarray:
        """(cells,): the region that robots are routed to when a cell is their goal."""
        return self.region_of if self.to_region_of is None else self.to_region_of

    def get_member_cells(self, regions: np.ndarray) -> csr_array:
        """Return a boolean (len(regions), cells) matrix of the cells in each of `regions`."""
        row_of_region = np.full(len(self) + 1, -1, np.int32)  # the last entry is for region -1
        row_of_region[regions] = np.arange(len(regions))
        row_of_cell = row_of_region[self.region_of]
        cells = np.flatnonzero(row_of_cell >= 0)
        return build_boolean_matrix(row_of_cell[cells], cells, (len(regions), len(self.region_of)))

    def get_defining_arrays(self) -> dict[str, Any]:
        """Return the fields from which `build_landmark_network` derives the others."""
        names = "landmarks", "region_of", "to_region_of", "links"
        return {name: getattr(self, name) for name in names}


class LinearSchedule(NamedTuple):
    """A value that changes linearly for `duration_ticks`, and is then constant."""

    initial_value: float
    final_value: float
    duration_ticks: int


@inlined
def evaluate_schedule(schedule: LinearSchedule, tick: int) -> float:
    if tick >= schedule.duration_ticks:
        return schedule.final_value
    total_change = schedule.final_value - schedule.initial_value
    return schedule.initial_value + total_change * tick / schedule.duration_ticks


class ExplorationConfig(NamedTuple):
    """The exploration policy among moves, or among landmarks (thesis §4.2, chapter 7)."""

    is_enabled: bool
    uses_boltzmann: bool  # else uncertainty estimation (UE)
    temperature: float  # steps; Boltzmann's T
    confidence: float  # steps; UE's exploration bonus is confidence / visit count
    exploitation: LinearSchedule  # 1 − the probability of a uniformly random choice


class KernelParameters(NamedTuple):
    """The scalar settings that kernels read."""

    # General
    seed: int
    fixed_point_scale: float  # fixed-point units per step
    sync_period_ticks: int  # between value-iteration sweeps and ghost-cell exchanges
    freeze_tick: int  # the first tick at which nothing is learned

    # Prior
    has_map_prior: bool  # counts start with one slip-free transition per action
    has_exact_prior: bool  # counts start in the true proportions: the optimal agent

    # Value iteration
    tolerance: float  # steps; a smaller change of value triggers no further sweep

    # TD update
    uses_td_rule: bool  # else the counting rule
    learning_rate: LinearSchedule
    discount: float  # below 1, the TD update is Q-learning
    initial_value: float  # steps; the initial DG without a map prior
    updates_all_goals: bool  # else only the robot's current target is updated
    migrates_values: bool  # DG values move with their cells when the partition changes

    # Exploration
    uses_scouting: bool  # route robots to untried actions, and exclude blocked actions
    move_exploration: ExplorationConfig
    landmark_exploration: ExplorationConfig

    # Routing
    uses_thesis_routing: bool  # else potential-based routing
    flat_routing_end_tick: int  # before this tick, thesis routing targets every goal directly

    # Congestion costs
    uses_congestion_costs: bool
    uses_lanes: bool
    traffic_period_syncs: int  # between updates of the traffic rates
    traffic_start_tick: int  # the tick from which the traffic rates are averaged
    prior_density: float  # robots per cell; the initial occupancy rate

    # Environment
    uses_teleport: bool  # a robot restarts on a random cell after each goal
    has_sensor_noise: bool  # step results hold noisy readings, and robots maintain beliefs

    # Logging
    counts_visits: bool  # count visits per cell, for Kohonen landmark updates
    records_trajectories: bool  # log every robot's cell at every tick


class SensorConfig(NamedTuple):
    noise: float  # the probability that a reading is an adjacent cell
    uses_raw_readings: bool  # robots act on their readings, not on their beliefs
    robot_count: int


@dataclass(frozen=True, eq=False)
class RegionConfig:
    """The configuration from which every host, and the coordinator, is built."""

    grid: Grid
    contraflow: np.ndarray  # (cells,) uint8; bit a is set if move a opposes the cell's lane
    partition: Partition
    levels: Levels
    parameters: KernelParameters
    halo: int  # steps; cells this near to a region are among its targets
    host_region_offsets: np.ndarray  # (hosts + 1,); each host has a contiguous range of regions
    sensor_config: SensorConfig | None = None
    goal_distribution: GoalDistribution = UNIFORM_GOALS
    is_flat: bool = False  # every cell is a target of every region, as HDGL requires

    @property
    def host_count(self) -> int:
        return len(self.host_region_offsets) - 1

    def get_host_regions(self, host_index: int) -> np.ndarray:
        offsets = self.host_region_offsets
        return np.arange(offsets[host_index], offsets[host_index + 1])

    def get_cell_hosts(self, cells: np.ndarray) -> np.ndarray:
        """Return the index of the host that owns each cell."""
        regions = self.partition.region_of[cells]
        return np.searchsorted(self.host_region_offsets, regions, "right") - 1

    def find_required_landmarks(self, host_index: int) -> np.ndarray:
        """Return the landmarks whose rows of Γ a host reads."""
        regions, levels = self.get_host_regions(host_index), self.levels
        landmarks = self.partition.rings[regions].indices
        if self.parameters.uses_thesis_routing:  # it also routes between group representatives
            group_adjacency = csr_array(
                (np.ones(len(levels.neighbours)), levels.neighbours, levels.neighbour_offsets)
            )
            adjacent_groups = group_adjacency[np.unique(levels.group[:-1, regions])].indices
            landmarks = np.append(landmarks, levels.representatives[adjacent_groups])
        return np.unique(landmarks)

    def compute_cell_targets(self, regions: np.ndarray) -> csr_array:
        """Return a boolean (len(regions), cells) matrix of each region's target cells.

        With a TO mapping, these include the TO regions of the region's cells (§9.1.2) and of the
        landmarks in its rings.
        """
        partition = self.partition
        targets = partition.get_member_cells(regions)
        if self.is_flat:
            return csr_array(np.broadcast_to(partition.region_of >= 0, targets.shape))
        if (to_region_of := partition.to_region_of) is not None:
            cells = np.flatnonzero(to_region_of >= 0)
            shape = len(partition), len(to_region_of)
            to_members = build_boolean_matrix(to_region_of[cells], cells, shape)
            targets = (targets @ to_members.T + partition.rings[regions]) @ to_members
        return dilate_cell_sets(targets, self.grid, self.halo)
