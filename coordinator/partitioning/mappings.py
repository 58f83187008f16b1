"""Learning the NL and N mappings from the regions' statistics (thesis §8.1, §8.2, §9.1.1)."""

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import minimum_spanning_tree

from regions.config import Partition
from regions.learning.mapping_statistics import LANDMARK_DISTANCE
from regions.tables.index import compute_displacement_offsets
from worlds.actions import NO_GOAL
from worlds.graphs import get_row_indices
from worlds.grid import MOVE_COUNT, Grid
from worlds.rng import LANDMARK_STREAM, sample_permutation

MOVING_AVERAGE_WEIGHT = 0.2  # of the latest report
GOAL_TIMEOUT_TICKS_PER_CELL = 20  # multiplied by the mean number of cells in a region

# Per robot: the goal that it is near (or NO_GOAL), its arrival count, and when the approach began.
GOAL_APPROACH = np.dtype([("goal", "i4"), ("arrival_count", "i4"), ("start_tick", "i8")])


def update_moving_average(
    previous: np.ndarray, latest: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return the exponential moving average of each entry of `latest`.

    A single report is too noisy to reassign a cell by. The arrays are of LANDMARK_DISTANCE, and
    `shape` is (cells, landmarks).
    """
    old, new = (
        csr_array((entries["distance"], (entries["cell"], entries["landmark"])), shape)
        for entries in (previous, latest)
    )
    difference = (old - new).multiply(old > 0).multiply(new > 0)
    average = (new + np.float32(1 - MOVING_AVERAGE_WEIGHT) * difference).tocsr()
    average.sort_indices()
    distances = np.empty(average.nnz, LANDMARK_DISTANCE)
    distances["cell"] = get_row_indices(average)
    distances["landmark"] = average.indices
    distances["distance"] = average.data
    return distances


def assign_to_nearest_landmark(region_of: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return a copy of NL with each cell at its nearest landmark. The current one wins ties."""
    is_other_landmark = distances["landmark"] != region_of[distances["cell"]]
    ranked = distances[np.lexsort((is_other_landmark, distances["distance"], distances["cell"]))]
    cells, first_indices = np.unique(ranked["cell"], return_index=True)
    new_region_of = region_of.copy()
    new_region_of[cells] = ranked["landmark"][first_indices]
    return new_region_of


def find_timed_out_goals(
    partition: Partition, robots: np.ndarray, approaches: np.ndarray, tick: int
) -> np.ndarray:
    """Return the goals that a robot has been near, without arriving, for the timeout or longer.

    A goal is near if its landmark is within the rings of the robot's region. `approaches`, a
    GOAL_APPROACH per robot, is updated in place.
    """
    robots = robots[np.argsort(robots["id"])]
    cells, goals, arrival_counts = robots["cell"], robots["goal"], robots["arrival_count"]
    goal_regions = np.where(goals == NO_GOAL, 0, partition.goal_region_of[goals])
    is_in_rings = partition.rings[partition.region_of[cells], goal_regions]
    is_near = is_in_rings & (goals != NO_GOAL) & (goals != cells)
    has_same_goal = (approaches["goal"] == goals) & (approaches["arrival_count"] == arrival_counts)
    is_continuing = is_near & has_same_goal
    timeout_ticks = GOAL_TIMEOUT_TICKS_PER_CELL * partition.sizes.mean()
    is_timed_out = is_continuing & (tick - approaches["start_tick"] >= timeout_ticks)

    approaches["goal"] = np.where(is_near, goals, NO_GOAL)
    approaches["arrival_count"] = arrival_counts
    approaches["start_tick"][is_timed_out | ~is_continuing] = tick
    return np.unique(goals[is_timed_out])


def sample_adjacent_landmarks(partition: Partition, cells: np.ndarray, seed: int) -> np.ndarray:
    """Return for each cell a random other landmark in the rings of its own, if there is one."""
    own_landmarks = partition.goal_region_of[cells]
    random_priorities = 2 + sample_permutation(len(partition), seed, LANDMARK_STREAM)
    priorities = partition.rings[own_landmarks].multiply(random_priorities).tocsr()
    priorities.data[priorities.indices == own_landmarks[get_row_indices(priorities)]] = 1
    return priorities.argmax(axis=1)


def count_region_crossings(
    grid: Grid, region_of: np.ndarray, cells: np.ndarray, displacement_counts: np.ndarray
) -> csr_array:
    """Return (regions, regions) move counts, from `displacement_counts`: (cells, displacements)."""
    cell_indices, displacements = np.nonzero(displacement_counts)
    counts = displacement_counts[cell_indices, displacements].astype(float)
    start_cells = cells[cell_indices]
    end_cells = start_cells + compute_displacement_offsets(grid)[displacements]
    region_count = region_of.max() + 1
    entries = region_of[start_cells], region_of[end_cells]
    return csr_array((counts, entries), (region_count, region_count))


def count_border_edges(grid: Grid, region_of: np.ndarray) -> csr_array:
    """Return (regions, regions): the number of grid edges from each region to each."""
    cells = np.flatnonzero(region_of >= 0)
    has_exit = grid.exits[cells, None] >> np.arange(MOVE_COUNT) & 1
    return count_region_crossings(grid, region_of, cells, has_exit)


def select_most_crossed_links(
    border_counts: csr_array, crossing_counts: csr_array | None, neighbour_count: int
) -> np.ndarray:
    """Return (2, pairs): links from each region to its `neighbour_count` most-crossed neighbours.

    Longer borders win ties. The links of a maximum spanning tree are included, so that no goal
    becomes unreachable.
    """
    weights = border_counts / (2 * border_counts.max() + 1)
    if crossing_counts is not None:
        weights = weights + crossing_counts
    upper_weights = triu(weights + weights.T, 1, "csr")
    tree_links = minimum_spanning_tree(-upper_weights).nonzero()
    weights = (upper_weights + upper_weights.T).tocsr().sorted_indices()
    regions = get_row_indices(weights)
    order = np.lexsort((-weights.data, regions))
    ranks = np.arange(len(order)) - weights.indptr[regions]
    selected = order[ranks < neighbour_count]
    links = np.hstack([[regions[selected], weights.indices[selected]], tree_links]).astype(np.int32)
    return np.unique(np.sort(links, axis=0), axis=1)
