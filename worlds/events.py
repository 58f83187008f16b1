"""Dynamic maps: the conditions that a scenario's events produce at each tick.

No state of a run depends on an event that has not started, so events can be added during a run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from worlds.coordinates import CoordinateResolver
from worlds.errors import UserError
from worlds.grid import EAST, MOVE_COUNT, NORTH, SOUTH, WEST, Grid
from worlds.settings.events import (
    BreakdownEvent,
    ClearedEvent,
    ClosedEvent,
    Event,
    SlipperyEvent,
    SlowEvent,
    WallEvent,
)
from worlds.units import Clock
from worlds.world import World

NEVER = 2**62  # the end tick of a permanent event
# The edge from `cell` in direction `move`, which is open with probability `pass_prob` each tick.
POROUS_EDGE = np.dtype([("cell", "i4"), ("move", "i4"), ("pass_prob", "f4")])
_MOVE_BY_SIDE = {"north": NORTH, "south": SOUTH, "east": EAST, "west": WEST}

type _PassProbByEdge = dict[tuple[int, int], float]  # keyed by (cell, move)


class EventBounds(NamedTuple):
    """Worst-case values over all started events. They determine the stall timeout of orders."""

    max_ticks_per_move: float = 1.0
    min_pass_prob: float = 1.0
    last_reopening_tick: int = 0  # the latest finite end of a closure, wall or breakdown


@dataclass(frozen=True, eq=False)
class MapConditions:
    """The true state of the map between two consecutive event boundaries.

    A closed area is surrounded by one-way membranes, so that robots inside it can still leave.
    """

    grid: Grid
    closed: np.ndarray  # (cell_count,) bool
    ticks_per_move: np.ndarray  # (cell_count,) float32, by source cell; empty means 1 everywhere
    porous_edges: np.ndarray  # (edge_count,) POROUS_EDGE
    repair_tick_by_robot: dict[int, int]  # has an entry for each broken-down robot
    event_bounds: EventBounds

    @classmethod
    def from_grid(cls, grid: Grid) -> Self:
        """Return the conditions with no event."""
        return cls(
            grid=grid,
            closed=np.zeros(grid.free.size, bool),
            ticks_per_move=np.zeros(0, np.float32),
            porous_edges=np.zeros(0, POROUS_EDGE),
            repair_tick_by_robot={},
            event_bounds=EventBounds(),
        )

    def find_changed_cells(self, other: Self) -> np.ndarray:
        """Return the cells whose transitions or move durations may differ under `other`."""
        grid = self.grid
        is_changed = grid.exits != other.grid.exits
        changed_edges = set(self.porous_edges.tolist()) ^ set(other.porous_edges.tolist())
        for cell, move, _ in changed_edges:
            is_changed[[cell, cell + grid.move_offsets[move]]] = True
        # A slip uses the exits of the intended cell, so changed exits also affect the neighbours.
        changed_cells = np.flatnonzero(is_changed)
        exits = grid.undirected_exits | other.grid.undirected_exits
        for move in range(MOVE_COUNT):
            sources = _select_cells_with_exit(changed_cells, exits, move)
            is_changed[sources + grid.move_offsets[move]] = True
        is_changed |= (grid.trans_prob != other.grid.trans_prob).ravel()
        if len(self.ticks_per_move):
            other_ticks_per_move = other.ticks_per_move if len(other.ticks_per_move) else 1
            is_changed |= self.ticks_per_move != other_ticks_per_move
        return np.flatnonzero(is_changed)


class ScheduledEvent(NamedTuple):
    """An event with its times resolved to ticks and its area resolved to cells."""

    event: Event
    start_tick: int
    end_tick: int  # exclusive, or NEVER
    cells: np.ndarray  # int32; empty for a breakdown


class Timeline:
    """A scenario's scheduled events, and the map conditions that they produce.

    In the methods, `robot_cells` has the cell of each robot at `tick`. A breakdown closes it.
    """

    def __init__(
        self, events: Sequence[Event], world: World, clock: Clock, robot_count: int
    ) -> None:
        self._grid = world.grid
        self.events: list[ScheduledEvent] = []
        for number, event in enumerate(events, 1):
            try:
                self.events.append(_schedule_event(event, world, clock, robot_count))
            except UserError as error:
                raise UserError(f"event {number} ({event.kind}): {error}") from None
        start_ticks = {scheduled.start_tick for scheduled in self.events}
        end_ticks = {scheduled.end_tick for scheduled in self.events}
        self.change_ticks = sorted((start_ticks | end_ticks) - {NEVER})

    def compute_max_ticks_per_move(self) -> float:
        """Return the duration of the slowest move at tick 0."""
        return self._compute_event_bounds(0).max_ticks_per_move

    def compute_conditions(self, tick: int, robot_cells: np.ndarray) -> MapConditions:
        """Return the conditions at `tick`."""
        return self._apply_events(self.list_active_events(tick), tick, robot_cells)

    def compute_permanent_conditions(self, tick: int, robot_cells: np.ndarray) -> MapConditions:
        """Return the conditions that remain once every temporary event active at `tick` ends."""
        permanent_events = [
            scheduled for scheduled in self.list_active_events(tick) if scheduled.end_tick == NEVER
        ]
        return self._apply_events(permanent_events, tick, robot_cells)

    def list_active_events(self, tick: int) -> list[ScheduledEvent]:
        return [
            scheduled
            for scheduled in self.events
            if scheduled.start_tick <= tick < scheduled.end_tick
        ]

    def _compute_event_bounds(self, tick: int) -> EventBounds:
        min_speed_factor: float = 1
        min_pass_prob: float = 1
        last_reopening_tick = 0
        for event, start_tick, end_tick, _ in self.events:
            if start_tick > tick:
                continue
            if isinstance(event, SlowEvent):
                min_speed_factor = min(min_speed_factor, event.speed_factor)
            if isinstance(event, WallEvent) and event.pass_prob:
                min_pass_prob = min(min_pass_prob, event.pass_prob)
            if isinstance(event, ClosedEvent | WallEvent | BreakdownEvent) and end_tick != NEVER:
                last_reopening_tick = max(last_reopening_tick, end_tick)
        return EventBounds(1 / min_speed_factor, min_pass_prob, last_reopening_tick)

    def _apply_events(
        self, events: list[ScheduledEvent], tick: int, robot_cells: np.ndarray
    ) -> MapConditions:
        """Apply `events` in order: where areas of one kind overlap, the later event overrides."""
        grid = self._grid
        event_bounds = self._compute_event_bounds(tick)
        has_slow_cells = event_bounds.max_ticks_per_move > 1
        ticks_per_move = np.ones(grid.free.size if has_slow_cells else 0, np.float32)
        trans_prob = grid.trans_prob.copy()
        barriers = grid.barriers.flatten()
        is_closed = np.zeros(grid.free.size, bool)
        pass_prob_by_edge: _PassProbByEdge = {}
        for event, _, _, cells in events:
            match event:
                case SlipperyEvent():
                    trans_prob.flat[cells] = event.trans_prob
                case SlowEvent() if has_slow_cells:
                    ticks_per_move[cells] = 1 / event.speed_factor
                case ClosedEvent():
                    is_closed[cells] = True
                case WallEvent() if event.pass_prob:
                    move = _MOVE_BY_SIDE[event.side]
                    for cell in cells.tolist():
                        pass_prob_by_edge[cell, move] = event.pass_prob
                case WallEvent():
                    move = _MOVE_BY_SIDE[event.side]
                    barriers[cells] |= 1 << move
                    barriers[cells + grid.move_offsets[move]] |= 1 << (move ^ 1)
                case ClearedEvent():
                    trans_prob.flat[cells] = grid.trans_prob.flat[cells]
                    is_closed[cells] = False
                    if has_slow_cells:
                        ticks_per_move[cells] = 1
                    _remove_event_walls(grid, cells, barriers, pass_prob_by_edge)
        repair_tick_by_robot = _find_repair_ticks(events)
        is_closed[robot_cells[list(repair_tick_by_robot)]] = True
        _block_entries(grid, is_closed, barriers)
        porous_edges = [(*edge, pass_prob) for edge, pass_prob in sorted(pass_prob_by_edge.items())]
        return MapConditions(
            grid=replace(grid, trans_prob=trans_prob, barriers=barriers.reshape(grid.free.shape)),
            closed=is_closed,
            ticks_per_move=ticks_per_move,
            porous_edges=np.array(porous_edges, POROUS_EDGE),
            repair_tick_by_robot=repair_tick_by_robot,
            event_bounds=event_bounds,
        )


def _select_cells_with_exit(cells: np.ndarray, exits: np.ndarray, move: int) -> np.ndarray:
    return cells[exits[cells] >> move & 1 == 1]


def _find_repair_ticks(events: list[ScheduledEvent]) -> dict[int, int]:
    """Return the end tick of the last-ending breakdown of each robot."""
    return {
        scheduled.event.robot: scheduled.end_tick
        for scheduled in sorted(events, key=lambda scheduled: scheduled.end_tick)
        if isinstance(scheduled.event, BreakdownEvent)
    }


def _remove_event_walls(
    grid: Grid, cells: np.ndarray, barriers: np.ndarray, pass_prob_by_edge: _PassProbByEdge
) -> None:
    """Reset each edge of `cells` to its state in `grid`, in both directions, in place."""
    for move in range(MOVE_COUNT):
        sources = _select_cells_with_exit(cells, grid.undirected_exits, move)
        neighbours = sources + grid.move_offsets[move]
        for edge_cells, direction in (sources, move), (neighbours, move ^ 1):
            other_directions = np.uint8(0xFF ^ 1 << direction)
            barriers[edge_cells] &= grid.barriers.flat[edge_cells] | other_directions
            if pass_prob_by_edge:
                for cell in edge_cells.tolist():
                    pass_prob_by_edge.pop((cell, direction), None)


def _block_entries(grid: Grid, is_closed: np.ndarray, barriers: np.ndarray) -> None:
    """Set the bit in `barriers` of every move from an open cell to a closed cell."""
    closed_cells = np.flatnonzero(is_closed)
    for move in range(MOVE_COUNT):
        sources = _select_cells_with_exit(closed_cells, grid.undirected_exits, move)
        neighbours = sources + grid.move_offsets[move]
        barriers[neighbours[~is_closed[neighbours]]] |= 1 << (move ^ 1)


def _schedule_event(event: Event, world: World, clock: Clock, robot_count: int) -> ScheduledEvent:
    start_tick = clock.resolve_tick(event.at)
    end_tick = NEVER if event.until is None else clock.resolve_tick(event.until)
    if end_tick <= start_tick:
        raise UserError(f"`until` ({event.until}) must be later than `at` ({event.at}).")
    if isinstance(event, BreakdownEvent):
        if event.robot >= robot_count:
            raise UserError(
                f"there is no robot {event.robot}: robots are numbered 0 to {robot_count - 1}."
            )
        return ScheduledEvent(event, start_tick, end_tick, np.zeros(0, np.int32))
    cells = CoordinateResolver(world, event.coordinates).resolve_rectangle(event.area, "`area`")
    if isinstance(event, WallEvent):
        move = _MOVE_BY_SIDE[event.side]
        cells = _select_cells_with_exit(cells, world.grid.undirected_exits, move)
        if not len(cells):
            raise UserError(f"the {event.side} side of its `area` is already blocked.")
    return ScheduledEvent(event, start_tick, end_tick, cells)
