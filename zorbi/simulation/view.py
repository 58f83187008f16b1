"""Read-only queries about a run at one tick, live or replayed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from coordinator.core import Coordinator, TrafficTotals
from coordinator.dispatch.results import OrderResults
from coordinator.dispatch.state import TaskKind
from regions import queries
from regions.config import RegionConfig
from regions.host import RegionHost
from worlds.errors import UserError
from worlds.grid import Point
from worlds.settings.events import Event
from worlds.units import Clock
from worlds.world import World
from zorbi.config.run_config import RunConfig
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.history import RunHistory
from zorbi.scenario.model import Scenario
from zorbi.simulation.map_state import PARCEL, MapState, compute_parcel_positions
from zorbi.storage.checkpoints import compute_digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Robot:
    number: int
    position: Point
    goal: Point | None
    arrivals: int
    region: int
    actor: int
    next_landmark: Point | None  # None if its target is the goal itself, or it knows no route
    steps_left: float | None  # its region's learned estimate
    task: str | None  # None without orders
    order: str | None
    stops: tuple[Point, ...]  # of that order


class SimulationView(ABC):
    """Positions are x,y. Layers are (height, width), with NaN or -1 where they are undefined."""

    _run_config: RunConfig

    @property
    @abstractmethod
    def tick(self) -> int: ...

    @property
    @abstractmethod
    def history(self) -> RunHistory: ...

    @abstractmethod
    def _run_query[Value](self, query: Callable[[ActorGroup], Value]) -> Value: ...

    # The run

    @property
    def scenario(self) -> Scenario:
        """The scenario, with any events that were added."""
        return self._run_config.scenario

    @property
    def world(self) -> World:
        return self._run_config.world

    @property
    def clock(self) -> Clock:
        return self._run_config.clock

    @property
    def actors(self) -> int:
        """The number of region actors, or 0 in-process."""
        return self._run_config.actor_count

    @property
    def goals_reached(self) -> int:
        return int(self.history.curve.goal_counts.sum())

    @property
    def curve(self) -> np.ndarray:
        """(intervals, 2): an interval's last tick, and its goals per tick."""
        return self.history.curve.compute_goal_rates()

    def digest(self) -> str:
        """Return a hash of the robots and of everything that regions have learned."""
        return self._run_query(lambda actor_group: compute_digest(actor_group.stream_records()))

    # The map

    @property
    def events(self) -> tuple[Event, ...]:
        """The events that are active in the next tick."""
        active_events = self._run_config.timeline.list_active_events(self.tick)
        return tuple(scheduled.event for scheduled in active_events)

    @property
    def floor(self) -> MapState:
        """The true state of the map in the next tick."""
        robot_cells = self._convert_to_cells(self.positions)
        conditions = self._run_config.timeline.compute_conditions(self.tick, robot_cells)
        return MapState.from_conditions(conditions)

    @property
    def regions(self) -> np.ndarray:
        """Each cell's region."""
        return self._reshape_to_grid(self._region_config.partition.region_of.copy())

    @property
    def landmarks(self) -> np.ndarray:
        """(regions, 2): each region's landmark."""
        return self.world.grid.convert_to_points(self._region_config.partition.landmarks)

    @property
    def landmark_graph(self) -> np.ndarray:
        """(arcs, 2): the pairs of regions such that a move leads from the first to the second."""
        arcs = np.column_stack(self._region_config.partition.neighbours.nonzero())
        return arcs[arcs[:, 0] != arcs[:, 1]]

    @property
    def owners(self) -> np.ndarray:
        """The region actor that hosts each cell."""
        cells = np.arange(self.world.grid.free.size)
        return self._reshape_to_grid(self._region_config.get_cell_hosts(cells))

    # The fleet

    @property
    def positions(self) -> np.ndarray:
        """(robots, 2): each robot's cell."""
        return self.world.grid.convert_to_points(self._fetch_robots()["cell"])

    @property
    def goals(self) -> np.ndarray:
        """(robots, 2): each robot's goal. A robot with no goal has a y of -1."""
        return self.world.grid.convert_to_points(self._fetch_robots()["goal"])

    @property
    def work(self) -> OrderResults | None:
        """The results of the orders so far, or None without orders."""
        return self._call_coordinator(Coordinator.get_order_results)

    @property
    def parcels(self) -> np.ndarray:
        """A record of `order`, `x`, `y` and `robot` for each open order. -1 is for no robot."""
        order_book, width = self.world.orders, self.world.grid.width
        if order_book is None or not (order_results := self.work):
            return np.zeros(0, PARCEL)
        return compute_parcel_positions(self.tick, order_results, order_book, self.positions, width)

    def robot(self, number: int) -> Robot:
        """Return the state of one robot: its position, route and task."""
        robots, region_config = self._fetch_robots(), self._region_config
        if not 0 <= number < len(robots):
            raise UserError(f"There is no robot {number}: they are 0 to {len(robots) - 1}.")
        cell, goal, arrival_count = robots[["cell", "goal", "arrival_count"]][number].tolist()
        distance, landmark = np.nan, -1
        if goal >= 0:
            _, estimates = self._estimate_routes(goal, cell)
            distance, landmark = estimates[0].tolist()
        landmark_cell = region_config.partition.landmarks[landmark]

        task, order = self._fetch_robot_task(number)
        order_name, stop_cells = None, []
        if (order_book := self.world.orders) and order >= 0:
            start, end = order_book.stop_offsets[order : order + 2]
            order_name, stop_cells = order_book.names[order], order_book.stops[start:end].tolist()
        return Robot(
            number=number,
            position=self._convert_to_point(cell),
            goal=self._convert_to_point(goal) if goal >= 0 else None,
            arrivals=arrival_count,
            region=int(region_config.partition.region_of[cell]),
            actor=int(region_config.get_cell_hosts(np.array(cell))),
            next_landmark=self._convert_to_point(landmark_cell) if landmark >= 0 else None,
            steps_left=None if np.isnan(distance) else distance,
            task=task,
            order=order_name,
            stops=tuple(map(self._convert_to_point, stop_cells)),
        )

    def _fetch_robots(self) -> np.ndarray:
        return self._run_query(ActorGroup.gather_robots)

    def _fetch_robot_task(self, robot: int) -> tuple[str | None, int]:
        """Return the label of a robot's task, and the index of its order or -1."""
        tasks = self._call_coordinator(Coordinator.get_robot_tasks)
        if tasks is None:
            return None, -1
        return TaskKind(tasks["kind"][robot]).label, tasks["order"][robot]

    # Learned layers

    def policy(self, goal: Point) -> np.ndarray:
        """Return int8: the greedy action towards x,y."""
        goal_cell = self.world.grid.resolve_cell(goal, "goal")
        return self._run_query(lambda actor_group: actor_group.compute_policy(goal_cell))

    def value(self, goal: Point) -> np.ndarray:
        """Return the learned steps to x,y, including the costs of congestion and slow cells."""
        cells, estimates = self._estimate_routes(self.world.grid.resolve_cell(goal, "goal"), None)
        return self._build_layer(cells, estimates["distance"])

    @property
    def slip(self) -> np.ndarray:
        """The fraction of the observed moves from each cell that slipped."""
        exits = self._region_config.grid.exits
        return self._build_layer(*self._query_hosts(queries.compute_slip_rates, exits))

    @property
    def flow(self) -> np.ndarray:
        """(height, width, 4): moves per tick to the north, south, east and west."""
        tick_count = self.history.curve.tick_count
        return self._build_layer(*self._query_hosts(queries.compute_flow_rates, tick_count))

    @property
    def occupancy(self) -> np.ndarray | None:
        """The fraction of ticks for which each cell was occupied, if ticks are coordinated."""
        if not (traffic := self._fetch_traffic_totals()):
            return None
        return self._reshape_to_grid(traffic.compute_occupancy(self._run_config.robot_count))

    @property
    def delay(self) -> np.ndarray | None:
        """The ticks lost to other robots on each cell, if ticks are coordinated."""
        if not (traffic := self._fetch_traffic_totals()):
            return None
        return self._reshape_to_grid(traffic.delay_ticks.astype(np.float32))

    def plot(self, what: str = "fleet", goal: Point | None = None) -> Figure:
        """Plot the fleet, the regions, the curve, or a layer by its name."""
        from zorbi.plotting.run_plots import plot_view  # matplotlib is slow to import

        return plot_view(self, what, goal)

    def _repr_html_(self) -> str | None:
        from zorbi.plotting.notebook import render_view_html

        return render_view_html(self)

    def _estimate_routes(self, goal: int, cell: int | None) -> queries.CellQueryResult:
        """Estimate the route to `goal` from `cell`, or from every cell if that is None.

        Γ ends at the goal's landmark, so the distance from that landmark to the goal is added.
        """
        partition, estimate = self._region_config.partition, queries.compute_route_estimates
        goal_landmark_cell = int(partition.landmarks[partition.region_of[goal]])
        _, (last_leg,) = self._query_hosts(estimate, goal, goal_landmark_cell)
        cells, estimates = self._query_hosts(estimate, goal, cell)
        estimates["distance"][estimates["landmark"] >= 0] += np.nan_to_num(last_leg["distance"])
        return cells, estimates

    # Access to the actors

    @property
    def _region_config(self) -> RegionConfig:
        """The current configuration, which events and repartitioning replace."""
        return self._run_query(lambda actor_group: actor_group.region_config)

    def _fetch_traffic_totals(self) -> TrafficTotals | None:
        if not self._run_config.coordinator_config:
            return None
        return self._call_coordinator(Coordinator.get_traffic_totals)

    def _call_coordinator[Value](self, method: Callable[[Coordinator], Value]) -> Value:
        return self._run_query(lambda actor_group: actor_group.coordinator.call_and_wait(method))

    def _query_hosts[*Arguments](
        self,
        query: Callable[[RegionHost, *Arguments], queries.CellQueryResult],
        *arguments: *Arguments,
    ) -> queries.CellQueryResult:
        results = self._run_query(lambda actor_group: actor_group.call_hosts(query, *arguments))
        cells, values = map(np.concatenate, zip(*results, strict=True))
        return cells, values

    # Conversions

    def _build_layer(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        layer = np.full((self.world.grid.free.size, *values.shape[1:]), np.nan, np.float32)
        layer[cells] = values
        return self._reshape_to_grid(layer)

    def _reshape_to_grid(self, layer: np.ndarray) -> np.ndarray:
        return layer.reshape(*self.world.grid.free.shape, *layer.shape[1:])

    def _convert_to_point(self, cell: int) -> Point:
        y, x = divmod(int(cell), self.world.grid.width)
        return x, y

    def _convert_to_cells(self, points: np.ndarray) -> np.ndarray:
        return points @ np.array([1, self.world.grid.width])
