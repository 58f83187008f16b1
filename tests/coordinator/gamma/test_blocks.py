import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from coordinator.gamma.blocks import RowInstaller
from coordinator.gamma.central import CentralUpdater
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.topology import GammaTopology
from regions.edge_reports import EdgeReport
from regions.gamma import UNREACHABLE, Gamma
from zorbi.config.gamma import build_gamma_config
from zorbi.config.run_config import build_run_config
from zorbi.scenario.model import Scenario


@pytest.mark.parametrize(("level_count", "shard_count"), [(1, 1), (1, 3), (2, 1), (3, 2)])
@pytest.mark.parametrize("strategy", ["floyd-warshall", "sparse", "repair"])
def test_each_block_holds_the_shortest_paths_of_its_subgraph(strategy, level_count, shard_count):
    settings = {"landmarks": 300, "rings": 2, "levels": level_count, "gamma_shards": shard_count}
    scenario = Scenario(world="random:40x40", gamma=strategy, **settings)
    region_config = build_run_config(scenario).region_config
    gamma_config = build_gamma_config(scenario, 300)
    topology = GammaTopology.from_region_config(region_config, has_dispatcher=False)
    graph, shard_indices = topology.graph, range(shard_count)
    rng = np.random.default_rng(0)
    costs = rng.integers(1, 900, len(graph.tips)).astype(np.float32)
    state = UpdaterState(start_tick=0, costs=costs, counters=CostCounters().get_state())
    updaters = [CentralUpdater(topology, gamma_config, index, state) for index in shard_indices]

    for tick, change_count in (10, len(costs)), (20, 3):
        costs = costs.copy()
        new_costs = rng.choice([1, 500, np.inf], change_count)
        costs[rng.integers(len(costs), size=change_count)] = new_costs
        for updater in updaters:
            updater.run_update(tick, [EdgeReport(costs, None)])
    gamma = Gamma.from_levels(region_config.levels, np.arange(graph.landmarks))
    layouts = [topology.get_updater_layout(index, gamma_config) for index in shard_indices]
    installer = RowInstaller(gamma, layouts, fixed_point_scale=1)
    installer.install_rows([updater.get_row_blocks()[0] for updater in updaters])

    shape = graph.landmarks, graph.landmarks
    assert_blocks_equal_dijkstra(gamma, csr_array((costs, graph.tips, graph.first), shape))


def assert_blocks_equal_dijkstra(gamma, cost_matrix):
    levels = gamma.levels
    csr_arrays = levels.column_starts + 1, levels.neighbours, levels.neighbour_offsets
    column_starts = csr_array(csr_arrays).toarray() - 1  # (groups, groups); -1 if not adjacent
    for level, group_of in enumerate(levels.group):
        for group in np.unique(group_of):
            sources = np.flatnonzero(column_starts[group_of, group] >= 0)
            targets = np.flatnonzero(levels.is_representative[level] & (group_of == group))
            subgraph = cost_matrix[sources][:, sources]
            expected = dijkstra(subgraph.T, indices=sources.searchsorted(targets))
            child_indices = levels.child_index[level, targets]
            columns = column_starts[group_of[sources], group] + child_indices[:, None]
            actual = gamma.distance[gamma.row_starts[sources] + columns * gamma.stride[sources]]
            np.testing.assert_array_equal(actual, np.minimum(expected, UNREACHABLE))
