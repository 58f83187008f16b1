"""The cost of maintaining Γ: each strategy compared with scipy, and the effect of sharding."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, floyd_warshall

from benchmarks.measure import measure_zorbi
from benchmarks.suite import MapResolver, Table
from zorbi.config.run_config import build_run_config
from zorbi.gamma import Bench, Graph, Strategy, View
from zorbi.runtime.cluster.session import open_ray_session
from zorbi.scenario.model import Scenario

LANDMARK_COUNT = 2_000
PERIOD_COUNT = 200
CHANGED_EDGE_FRACTION = 0.01  # per period
ERROR_SAMPLE_COUNT = 5  # evenly spaced periods at which the error is measured
REPAIR_PERIOD_COUNT = 10


class NoUpdateStrategy(Strategy):
    def step(self, view: View) -> np.ndarray:
        return view.table


def measure_gamma_maintenance(_resolve_map: MapResolver) -> Table:
    """Γ over 2,000 landmarks, with 1% of the edges doubling or halving in each of 200 periods."""
    yield "Edges", "Method", "CPU ms per period", "Wall ms per period", "Mean error"
    for ring_count in 3, 1:
        graph, costs = _build_landmark_graph(ring_count)
        edge_count = f"{len(costs):,}"
        matrix = _build_cost_matrix(graph, costs)
        for solver in floyd_warshall, dijkstra:
            start_seconds = time.process_time()
            solver(matrix)
            milliseconds = 1e3 * (time.process_time() - start_seconds)
            yield edge_count, f"scipy's {solver.__name__}, once", f"{milliseconds:,.0f}", "", ""
        yield edge_count, "repair, the default", *_measure_strategy(graph, costs)
        yield edge_count, "no updates", *_measure_strategy(graph, costs, gamma=NoUpdateStrategy)
        if ring_count == 3:
            with open_ray_session():
                for shard_count, label in (1, "one shard"), (2, "two shards"):
                    settings = {"gamma_shards": shard_count, "actors": shard_count}
                    values = _measure_strategy(graph, costs, **settings)
                    yield edge_count, f"repair on Ray, {label}", *values


def measure_gamma_repair(_resolve_map: MapResolver) -> Table:
    """CPU milliseconds per period over 2,000 landmarks, by the number of changed edges."""
    strategies = "sparse", "repair"
    yield "Edges changed", *strategies
    graph, initial_costs = _build_landmark_graph(ring_count=3)
    for changed_edge_count in 1, 4, 16, 40, 400:
        milliseconds = []
        for strategy in strategies:
            bench = Bench(graph.tails, graph.tips, initial_costs, gamma=strategy, gamma_measure=1)
            cost_sequence = _generate_costs(initial_costs, changed_edge_count)
            for costs in islice(cost_sequence, REPAIR_PERIOD_COUNT):
                bench.step(costs)
            milliseconds.append(f"{1e3 * bench.tally.seconds / REPAIR_PERIOD_COUNT:.1f}")
        yield str(changed_edge_count), *milliseconds


def measure_gamma_study(_resolve_map: MapResolver) -> Table:
    """The default study of Γ."""
    yield "Workload", "Seconds"
    yield "zorbi study gamma", f"{measure_zorbi('study', 'gamma').seconds:.0f}"


def _build_landmark_graph(ring_count: int) -> tuple[Graph, np.ndarray]:
    """Return the landmark graph of a partitioned map, and Euclidean edge costs."""
    scenario = Scenario(world="random:346x346", landmarks=LANDMARK_COUNT, rings=ring_count)
    region_config = build_run_config(scenario).region_config
    partition = region_config.partition
    graph = Graph.from_adjacency(partition.rings, partition.neighbours)
    points = region_config.grid.convert_to_points(partition.landmarks)
    return graph, np.hypot(*(points[graph.tails] - points[graph.tips]).T)


def _build_cost_matrix(graph: Graph, costs: np.ndarray) -> csr_array:
    return csr_array((costs, graph.tips, graph.first))


def _generate_costs(initial_costs: np.ndarray, changed_edge_count: int) -> Iterator[np.ndarray]:
    """Yield the costs of each period. In each, random edges double or halve."""
    rng = np.random.default_rng(0)
    costs = initial_costs.copy()
    for _ in range(PERIOD_COUNT):
        edges = rng.choice(len(costs), changed_edge_count, replace=False)
        costs[edges] *= rng.choice([0.5, 2], len(edges))
        yield costs.copy()


def _measure_strategy(
    graph: Graph, initial_costs: np.ndarray, **settings: Any
) -> tuple[str, str, str]:
    """Return CPU and wall milliseconds per period, and the mean relative error, as text."""
    changed_edge_count = round(CHANGED_EDGE_FRACTION * len(initial_costs))
    targets = np.arange(0, LANDMARK_COUNT, 50)
    errors = []
    cpu_seconds = wall_seconds = 0.0
    with Bench(graph.tails, graph.tips, initial_costs, **settings) as bench:
        cost_sequence = list(_generate_costs(initial_costs, changed_edge_count))
        for period, costs in enumerate(cost_sequence, 1):
            is_sampled = period % (PERIOD_COUNT // ERROR_SAMPLE_COUNT) == 0
            start_seconds = time.perf_counter()
            bench.step(costs)
            if is_sampled:
                cpu_seconds = bench.tally.seconds  # blocks until the actors have finished
            wall_seconds += time.perf_counter() - start_seconds
            if is_sampled:
                exact = dijkstra(_build_cost_matrix(graph, costs).T, indices=targets).T
                errors.append((abs(bench.table[:, targets] - exact) / exact.clip(1e-9)).mean())
    return (
        f"{1e3 * cpu_seconds / PERIOD_COUNT:,.1f}",
        f"{1e3 * wall_seconds / PERIOD_COUNT:,.1f}",
        f"{np.mean(errors):.4%}",
    )
