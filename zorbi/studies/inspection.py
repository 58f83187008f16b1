"""`zorbi inspect`: a scenario before its first tick, described as text and drawn as a map."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from worlds.coordinates import CoordinateResolver
from worlds.grid import EAST, NORTH, SOUTH, WEST
from worlds.settings.events import BreakdownEvent, Event
from zorbi.config.run_config import build_run_config
from zorbi.config.world import load_original_world
from zorbi.plotting.figures import ACCENT_COLOUR
from zorbi.results.formatting import format_count
from zorbi.scenario.model import Scenario
from zorbi.studies.annotated_map import AreaLayer, MarkerLayer, plot_annotated_map

# The exit bitmasks of a cell in an aisle that is one cell wide.
_NARROW_AISLE_EXITS = 1 << NORTH | 1 << SOUTH, 1 << EAST | 1 << WEST
_MAX_LISTED_EVENTS = 20
_MAX_LISTED_CELLS = 3
_LINE_WIDTH = 100
_LABEL_WIDTH = 11
_EVENT_COLOURS = {"slippery": "#8fd0ee", "slow": "#c3a6e0", "closed": "#ee8f8f", "wall": "#b08968"}


class ScenarioInspection:
    """Loads and validates the same inputs as a run, and so raises the same errors."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._run_config = build_run_config(scenario)
        self._world = self._run_config.world
        self.source_paths = self._world.source_paths
        grid = self._world.grid
        self._unreachable_cells = np.flatnonzero(
            load_original_world(scenario).grid.free & ~grid.free
        )
        self._narrow_cells = np.flatnonzero(np.isin(grid.undirected_exits, _NARROW_AISLE_EXITS))
        self._dead_end_cells = np.flatnonzero(np.bitwise_count(grid.undirected_exits) == 1)

    def __str__(self) -> str:
        indent = " " * _LABEL_WIDTH
        paragraphs = (
            textwrap.fill(
                text,
                _LINE_WIDTH,
                initial_indent=label.ljust(_LABEL_WIDTH),
                subsequent_indent=indent,
            )
            for label, text in self._describe_scenario()
        )
        return "\n".join([self._scenario.world, *paragraphs])

    def build_figure(self) -> Figure:
        title = Path(self._scenario.world).name
        return plot_annotated_map(
            self._world, title, self._build_area_layers(), self._build_marker_layers()
        )

    def _describe_scenario(self) -> Iterator[tuple[str, str]]:
        """Yield the label and the text of each paragraph."""
        world, grid = self._world, self._world.grid
        region_sizes = self._run_config.region_config.partition.sizes
        usable_count, unreachable_count = int(grid.free.sum()), len(self._unreachable_cells)
        yield "Size", f"{grid.width:,}×{grid.height:,} cells"
        yield "Scale", self._describe_scale()
        yield "Free cells", f"{usable_count:,} usable; {unreachable_count:,} unreachable"
        yield "Regions", f"{len(region_sizes):,}; the largest has {region_sizes.max():,} cells"
        narrow_cells = self._describe_cells(self._narrow_cells)
        yield "Narrow", f"{narrow_cells} where robots cannot pass each other"
        yield "Dead ends", self._describe_cells(self._dead_end_cells)
        yield "Robots", self._describe_robots()
        yield "Orders", self._describe_orders()
        events = self._scenario.events
        for event_number, event in enumerate(events[:_MAX_LISTED_EVENTS], 1):
            yield f"Event {event_number}", self._describe_event(event)
        if len(events) > _MAX_LISTED_EVENTS:
            yield "", f"and {len(events) - _MAX_LISTED_EVENTS:,} more events"
        order_notes = world.orders.notes if world.orders else ()
        for note in dict.fromkeys((*world.notes, *order_notes)):
            yield "Note", note

    def _describe_scale(self) -> str:
        frame, grid = self._world.frame, self._world.grid
        tick_seconds = self._run_config.clock.tick_seconds
        time_scale = f"a tick is {tick_seconds:.6g} s" if tick_seconds else "times are ticks"
        if frame is None:
            return f"positions are cells, as column,row from the top left; {time_scale}"
        cell_size = frame.cell_size
        return (
            f"{grid.width * cell_size:,.6g}×{grid.height * cell_size:,.6g} m in cells of "
            f"{cell_size:g} m; bottom left at x {frame.x:g} m, y {frame.y:g} m; {time_scale}"
        )

    def _describe_cells(self, cells: np.ndarray) -> str:
        """Return the number of `cells`, and the coordinates of the first few."""
        count_text = format_count(len(cells), "cell")
        if not len(cells):
            return count_text
        points = self._world.grid.convert_to_points(cells[:_MAX_LISTED_CELLS])
        examples = [f"{x},{y}" for x, y in points]
        if len(cells) > _MAX_LISTED_CELLS:
            examples.append("…")
        return f"{count_text} ({'; '.join(examples)})"

    def _describe_robots(self) -> str:
        start_count = 0 if self._world.starts is None else len(self._world.starts)
        starts = f"{start_count:,} starts are given" if start_count else "starts are random"
        return f"{self._run_config.robot_count:,}; {starts}"

    def _describe_orders(self) -> str:
        order_book, clock = self._world.orders, self._run_config.clock
        if order_book is None:
            return "none, so robots get random goals"
        if not len(order_book):
            return "0"
        first_release = clock.format_timestamp(int(order_book.release_ticks[0]))
        last_release = clock.format_timestamp(int(order_book.release_ticks[-1]))
        if order_book.open_orders_per_robot:
            release_times = "as others end"
        elif first_release == last_release:
            release_times = f"at {first_release}"
        else:
            release_times = f"from {first_release} to {last_release}"
        stop_count, cell_count = len(order_book.stops), len(np.unique(order_book.stops))
        return (
            f"{len(order_book):,}, released {release_times}, "
            f"with {stop_count:,} stops on {cell_count:,} cells"
        )

    def _describe_event(self, event: Event) -> str:
        clock = self._run_config.clock
        settings = event.model_dump(exclude={"kind", "at", "until", "area", "coordinates"})
        parts = [event.kind, *(f"{name} = {value}" for name, value in settings.items())]
        if not isinstance(event, BreakdownEvent):
            parts.append(f"on {self._describe_cells(np.unique(self._resolve_area(event)))}")
        start = clock.format_timestamp(clock.resolve_tick(event.at))
        if event.until is None:
            parts.append(f"from {start} on")
        else:
            end = clock.format_timestamp(clock.resolve_tick(event.until))
            parts.append(f"from {start} to {end}")
        return ", ".join(parts)

    def _resolve_area(self, event: Event) -> np.ndarray:
        """Return the cells in the event's `area`."""
        assert not isinstance(event, BreakdownEvent)
        return CoordinateResolver(self._world, event.coordinates).resolve_rectangle(event.area)

    def _build_area_layers(self) -> Iterator[AreaLayer]:
        yield AreaLayer("unreachable", "#a9afb8", self._unreachable_cells)
        yield AreaLayer("narrow aisle", "#f6e3b0", self._narrow_cells)
        yield AreaLayer("dead end", "#eda23b", self._dead_end_cells)
        for event in self._scenario.events:
            if colour := _EVENT_COLOURS.get(event.kind):
                yield AreaLayer(f"{event.kind} event", colour, self._resolve_area(event))

    def _build_marker_layers(self) -> Iterator[MarkerLayer]:
        if order_book := self._world.orders:
            stops, stop_offsets = order_book.stops, order_book.stop_offsets
            yield MarkerLayer("pickup", "^", ACCENT_COLOUR, stops[stop_offsets[:-1]])
            yield MarkerLayer("drop-off", "v", "#c2382e", stops[stop_offsets[1:] - 1])
        if self._world.starts is not None:
            yield MarkerLayer("start", "o", "#2f8f5b", self._world.starts)
        resolver = CoordinateResolver(self._world)
        charger_cells = [
            resolver.resolve_cell(position, "charger") for position in self._scenario.chargers
        ]
        yield MarkerLayer("charger", "P", "#8d54b0", np.array(charger_cells, int))
