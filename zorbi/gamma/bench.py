"""A test bench that runs a Γ strategy on any directed graph, without a map or robots."""

import weakref
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array

from coordinator.actors import ShardActor
from coordinator.gamma.accuracy import Accuracy, compute_accuracy
from coordinator.gamma.blocks import BlockLayout
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.endpoint import GammaEndpoint, get_table_slices
from coordinator.gamma.graph import Graph
from coordinator.gamma.shortest_paths import compute_all_pairs_distances
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.topology import GammaTopology
from coordinator.partitioning.levels import build_hierarchy
from regions.edge_reports import EdgeReport
from worlds.errors import UserError
from worlds.graphs import build_boolean_matrix
from zorbi.config.gamma import build_gamma_config, estimate_gamma_bytes
from zorbi.config.memory import validate_memory_requirements
from zorbi.engine.actor_group import select_gamma_endpoint
from zorbi.runtime.factory import create_transport
from zorbi.runtime.transport import Future, as_list_argument, create_future
from zorbi.scenario.loading import resolve_scenario

_MAX_LANDMARK_COUNT = 2**24


class Bench:
    """Edge `i` leads from `tails[i]` to `tips[i]`, and Γ starts as the shortest paths over `costs`.

    `settings` are scenario settings: `gamma`, `gamma_delay` and so on. With `actors` above 0, the
    shards are Ray actors. A network partition isolates the second half of the landmarks.
    """

    def __init__(
        self, tails: ArrayLike, tips: ArrayLike, costs: ArrayLike, **settings: Any
    ) -> None:
        scenario, _ = resolve_scenario("bench", settings)
        self.graph, self._edge_order = _build_graph(np.asarray(tails), np.asarray(tips))
        self.tick = 0
        self._costs = self._convert_costs(costs)
        self._config = build_gamma_config(scenario, self.graph.landmarks)
        gamma_bytes = estimate_gamma_bytes(self._config, self.graph.landmarks**2)
        validate_memory_requirements(scenario, {"Γ": gamma_bytes})
        topology = _build_topology(self.graph)
        state = UpdaterState(start_tick=0, costs=self._costs, counters=CostCounters().get_state())
        if self._config.strategy_class.local:
            state["table"] = compute_all_pairs_distances(self.graph, self._costs)

        uses_ray = bool(scenario.actors or scenario.address)
        self._transport = create_transport(scenario, uses_ray)
        self.close = weakref.finalize(self, self._transport.close)
        self._pending_updates: list[Future[bool]] = []  # of the last step; may still be running
        self._start_updaters(topology, state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def step(self, costs: ArrayLike | None = None, crossings: ArrayLike = 1) -> None:
        """Report `costs` (None: unchanged) and each edge's `crossings`, and run one period."""
        config, transport, edge_order = self._config, self._transport, self._edge_order
        if costs is not None:
            self._costs = self._convert_costs(costs)
        crossing_counts = None
        if config.uses_crossings:
            crossings = np.broadcast_to(crossings, edge_order.shape)
            crossing_counts = crossings.astype(np.int64)[edge_order]
        report = create_future(transport.share_object(EdgeReport(self._costs, crossing_counts)))
        report_tick = self.tick + config.report_period
        previous_updates, self._pending_updates = self._pending_updates, []
        for tick in range(report_tick, report_tick + config.report_period, config.step_period):
            reports = as_list_argument([report] if tick == report_tick else [])
            for updater in self._updaters:
                update = updater.submit_call(GammaEndpoint.run_update, tick, reports)
                self._pending_updates.append(update)
        transport.get_results(previous_updates)  # as in a run, calls are submitted a period ahead
        self.tick = report_tick

    @property
    def table(self) -> np.ndarray:
        """(landmarks, landmarks): Γ as the regions hold it."""
        shard_tables = [
            get_table_slices(row_block)[0].reshape(self.graph.landmarks, -1)
            for (row_block,) in self._call_updaters(GammaEndpoint.get_row_blocks)
        ]
        return np.hstack(shard_tables)

    @property
    def accuracy(self) -> Accuracy:
        """The table's error, wrong next hops and loops, over all pairs and the latest costs."""
        targets = np.arange(self.graph.landmarks)
        return compute_accuracy(self.graph, self._costs, targets, self.table)

    @property
    def tally(self) -> CostCounters:
        """The strategy's total CPU seconds and, with `gamma_measure` set, messages and bytes."""
        statistics = self._call_updaters(GammaEndpoint.get_statistics)
        return CostCounters.sum_states(counters for counters, _ in statistics)

    def _start_updaters(self, topology: GammaTopology, state: UpdaterState) -> None:
        transport = self._transport
        actors = transport.spawn_actors(ShardActor, [()] * self._config.shard_count)
        self._updaters = [select_gamma_endpoint(actor) for actor in actors]
        arguments = transport.share_object(topology), transport.share_object(self._config)
        shared_state = transport.share_object(state)
        for index, updater in enumerate(self._updaters):
            updater.submit_one_way(GammaEndpoint.start_updater, *arguments, index, shared_state)
        self._call_updaters(GammaEndpoint.get_statistics)  # waits, and raises start-up errors

    def _call_updaters[Value](self, method: Callable[[GammaEndpoint], Value]) -> list[Value]:
        self._transport.get_results(self._pending_updates)
        return self._transport.call_all_and_wait(self._updaters, method)

    def _convert_costs(self, costs: ArrayLike) -> np.ndarray:
        """Validate `costs`, and return them as float32 in the edge order of `graph`."""
        costs = np.asarray(costs, np.float32)
        if costs.shape != self._edge_order.shape or not (costs >= 0).all():
            raise UserError(
                f"`costs` must be {len(self._edge_order):,} non-negative numbers, one for each "
                "edge. Use inf for a closed edge."
            )
        return abs(costs.take(self._edge_order))  # kernels compare bits, which fails for -0.0


def _build_graph(tails: np.ndarray, tips: np.ndarray) -> tuple[Graph, np.ndarray]:
    """Return the graph, and the index in `tails` and `tips` of each of its edges."""
    if not (tails.shape == tips.shape and _is_landmark_list(tails) and _is_landmark_list(tips)):
        raise UserError(
            "`tails` and `tips` must be non-empty lists of equal length, with integer landmark "
            f"indices from 0 to {_MAX_LANDMARK_COUNT - 1:,}."
        )
    landmark_count = int(max(tails.max(), tips.max())) + 1
    adjacency = build_boolean_matrix(tails, tips, (landmark_count, landmark_count))
    graph = Graph.from_adjacency(adjacency, adjacency)
    if len(graph.tips) < len(tails):
        raise UserError(
            "`tails` and `tips` must not list an edge twice, or an edge from a landmark to itself."
        )
    return graph, np.lexsort((tips, tails))


def _is_landmark_list(values: np.ndarray) -> bool:
    if values.ndim != 1 or len(values) == 0 or values.dtype.kind not in "iu":
        return False
    return bool(values.min() >= 0 and values.max() < _MAX_LANDMARK_COUNT)


def _build_topology(graph: Graph) -> GammaTopology:
    """Return a topology with one level, and one host that subscribes to every row."""
    landmark_count = graph.landmarks
    self_loops = eye_array(landmark_count, dtype=bool, format="csr")
    return GammaTopology(
        graph=graph,
        block_layout=BlockLayout.from_levels(build_hierarchy(self_loops, level_count=1, seed=0)),
        is_isolated_by_partition=2 * np.arange(landmark_count) >= landmark_count,
        host_region_offsets=np.array([0, landmark_count]),
        subscriber_row_masks=np.ones((1, landmark_count), bool),
    )
