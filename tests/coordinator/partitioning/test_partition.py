from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from coordinator.partitioning.levels import build_hierarchy, compute_level_count
from coordinator.partitioning.partition import assign_regions_to_hosts, partition_grid
from worlds.graphs import build_move_graph, extract_largest_component, find_free_cells
from worlds.load import load_world


def partition_world(world, landmark_count, membranes=()):
    grid = extract_largest_component(load_world(world).grid.copy_with_membranes(membranes))
    partition, _ = partition_grid(grid, landmark_count, ring_count=2, seed=0)
    return grid, partition


def test_gamma_row_width_grows_slowly_with_the_landmark_count():
    mean_widths = []
    for world, landmark_count in ("open:200x200", 2_500), ("open:640x640", 25_000):
        _, partition = partition_world(world, landmark_count)
        levels = build_hierarchy(partition.neighbours, compute_level_count(landmark_count), seed=0)
        mean_widths.append(levels.row_widths.mean())
    assert mean_widths[1] < 1.5 * mean_widths[0] < 600


def test_every_region_is_strongly_connected_on_a_map_with_membranes():
    membranes = [((x, y), (x + 1, y)) for x in range(1, 19, 2) for y in range(18)]
    grid, partition = partition_world("open:20x20", 8, membranes=membranes)
    cells = find_free_cells(grid)
    adjacency = build_move_graph(grid, cells)
    for region in range(len(partition)):
        nodes = np.flatnonzero(partition.region_of[cells] == region)
        component_count, _ = connected_components(adjacency[nodes][:, nodes], connection="strong")
        assert component_count == 1
    np.testing.assert_array_equal(partition.region_of[partition.landmarks], range(len(partition)))


@pytest.mark.parametrize("host_count", [2, 7, 32, 200])
def test_host_loads_are_balanced_and_nonzero(host_count):
    _, partition = partition_world("rooms:100x100", 200)
    region_offsets = assign_regions_to_hosts(partition, host_count)
    cell_counts = [partition.sizes[start:end].sum() for start, end in pairwise(region_offsets)]
    assert min(cell_counts) > 0
    assert sum(cell_counts) == partition.sizes.sum()
    assert max(cell_counts) <= np.mean(cell_counts) + partition.sizes.max()
