"""The cost of each reader, on a synthetic file of a typical size and on one ten times as large.

Each `_set_up_*` function writes its input files, and returns the call to be measured.
"""

import json
import math
import resource
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.suite import MapResolver, Table
from worlds.load import load_world
from worlds.orders.read import read_orders
from worlds.settings.orders import OrderFormat
from zorbi.scenario.loading import resolve_scenario
from zorbi.storage.archive import read_archive, write_archive

type ReadCall = Callable[[], object]
type SetUpFunction = Callable[[Path, int], ReadCall]  # takes a directory and a size

MAP_WIDTH = 200  # of the square map that tasks and orders use
OPEN_WORLD = f"open:{MAP_WIDTH}x{MAP_WIDTH}"
ORDERS_HEADER = "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y"
rng = np.random.default_rng(0)


def measure_readers(_resolve_map: MapResolver) -> Table:
    """CPU time and peak memory of each reader, and their growth at ten times the size."""
    yield "Reader", "Base size", "ms", "MB", "ms at 10×", "MB at 10×", "Time ratio", "Memory ratio"
    for name, (set_up, size, unit) in CASES.items():
        base_milliseconds, base_megabytes = _measure_case(set_up, size)
        large_milliseconds, large_megabytes = _measure_case(set_up, 10 * size)
        values = (
            base_milliseconds,
            base_megabytes,
            large_milliseconds,
            large_megabytes,
            large_milliseconds / base_milliseconds,
            large_megabytes / max(base_megabytes, 1),
        )
        yield name, f"{size:,} {unit}", *(f"{value:,.1f}" for value in values)


def _measure_case(set_up: SetUpFunction, size: int) -> tuple[float, float]:
    """Write and read in separate child processes, so that peak memory has the same baseline."""
    with TemporaryDirectory() as directory:
        set_up(Path(directory), size // 20)()  # loads libraries and kernels
        read = _call_in_subprocess(set_up, Path(directory), size)
        return _call_in_subprocess(_measure_call, read)


def _call_in_subprocess(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def _measure_call(read: ReadCall) -> tuple[float, float]:
    """Return the CPU milliseconds of `read`, and its increase of peak memory in megabytes."""
    start_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start_seconds = time.process_time()
    read()
    seconds = time.process_time() - start_seconds
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start_kilobytes
    return 1e3 * seconds, kilobytes / 2**10


def _write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("\n".join(lines) + "\n")
    return path


def _write_movingai_map(directory: Path, rows: list[str]) -> Path:
    header = f"type octile\nheight {len(rows)}\nwidth {len(rows)}\nmap"
    return _write_lines(directory / "a.map", [header, *rows])


def _sample_map_rows(cell_count: int, symbols: str, separator: str = "") -> list[str]:
    width = math.isqrt(cell_count)
    return [separator.join(row) for row in rng.choice(list(symbols), (width, width)).tolist()]


def _sample_integers(row_count: int, column_count: int, upper_bound: int) -> list[list[int]]:
    return rng.integers(upper_bound, size=(row_count, column_count)).tolist()


def _set_up_generator(kind: str, _directory: Path, cell_count: int) -> ReadCall:
    width = math.isqrt(cell_count)
    return partial(load_world, f"{kind}:{width}x{width}")


def _set_up_movingai_map(directory: Path, cell_count: int) -> ReadCall:
    path = _write_movingai_map(directory, _sample_map_rows(cell_count, "....@"))
    return partial(load_world, str(path))


def _set_up_plain_grid(directory: Path, cell_count: int) -> ReadCall:
    path = _write_lines(directory / "a.txt", _sample_map_rows(cell_count, "00001", ","))
    return partial(load_world, str(path))


def _set_up_ros_map(directory: Path, pixel_count: int, has_keep_out: bool = False) -> ReadCall:
    free_tile = np.full((25, 25), 254, np.uint8)
    tiles_per_row = math.isqrt(pixel_count) // len(free_tile)
    is_free = rng.random((tiles_per_row, tiles_per_row)) > 0.2
    Image.fromarray(np.kron(is_free, free_tile)).save(directory / "a.pgm")
    lines = [
        "image: a.pgm",
        "resolution: 0.05",
        "origin: [0, 0, 0]",
        "negate: 0",
        "occupied_thresh: 0.65",
        "free_thresh: 0.196",
    ]
    path = _write_lines(directory / "a.yaml", lines)
    return partial(load_world, str(path), keep_out=path if has_keep_out else None)


def _set_up_scen(directory: Path, row_count: int) -> ReadCall:
    _write_movingai_map(directory, ["." * MAP_WIDTH] * MAP_WIDTH)
    template = f"0\ta.map\t{MAP_WIDTH}\t{MAP_WIDTH}" + "\t{}" * 4 + "\t1.5"
    rows = (template.format(*values) for values in _sample_integers(row_count, 4, MAP_WIDTH))
    return partial(load_world, str(_write_lines(directory / "a.scen", ["version 1", *rows])))


def _set_up_lorr(directory: Path, task_count: int) -> ReadCall:
    _write_movingai_map(directory, ["." * MAP_WIDTH] * MAP_WIDTH)
    _write_lines(directory / "a.agents", ["1000", *map(str, range(1000))])
    tasks = _sample_integers(task_count, 2, MAP_WIDTH**2)
    rows = (f"{pickup},{dropoff}" for pickup, dropoff in tasks)
    _write_lines(directory / "a.tasks", [str(task_count), *rows])
    instance = {
        "mapFile": "a.map",
        "agentFile": "a.agents",
        "taskFile": "a.tasks",
        "teamSize": 1000,
    }
    return partial(load_world, str(_write_lines(directory / "a.json", [json.dumps(instance)])))


def _set_up_kiva(directory: Path, task_count: int) -> ReadCall:
    header = f"{MAP_WIDTH},{MAP_WIDTH}\n{MAP_WIDTH**2}\n0\n5000"
    _write_lines(directory / "a.map", [header, *["e" * MAP_WIDTH] * MAP_WIDTH])
    tasks = _sample_integers(task_count, 3, MAP_WIDTH**2)
    rows = (f"{release}\t{pickup}\t{dropoff}\t0\t0" for release, pickup, dropoff in tasks)
    return partial(load_world, str(_write_lines(directory / "a.task", [str(task_count), *rows])))


def _set_up_orders(directory: Path, row_count: int, date_format: str = "") -> ReadCall:
    """Releases are one second apart: timestamps in `date_format`, or else ticks."""
    time_origin = datetime(2027, 1, 4)
    lines = [ORDERS_HEADER]
    for index, coordinates in enumerate(_sample_integers(row_count, 4, MAP_WIDTH)):
        release_time = time_origin + timedelta(seconds=index)
        release = format(release_time, date_format) if date_format else index
        lines.append(f"A{index},{release},{','.join(map(str, coordinates))}")
    path = _write_lines(directory / "a.csv", lines)
    order_format = OrderFormat(timezone="Europe/Berlin", date_order="day-first")
    return partial(read_orders, path, load_world(OPEN_WORLD), order_format, 1.0)


def _set_up_metric_orders(directory: Path, row_count: int) -> ReadCall:
    """Every position is distinct, and 40% of them are on shelves and must be snapped."""
    world = load_world(f"warehouse:{MAP_WIDTH}x{MAP_WIDTH}", cell_size=1.0)
    lines = [ORDERS_HEADER]
    for index, coordinates in enumerate((rng.random((row_count, 4)) * (MAP_WIDTH - 1)).tolist()):
        lines.append(f"{index},{index}," + ",".join(f"{value:.2f}" for value in coordinates))
    path = _write_lines(directory / "a.csv", lines)
    return partial(read_orders, path, world, OrderFormat(), 1.0)


def _set_up_named_locations(directory: Path, row_count: int) -> ReadCall:
    location_count = row_count // 10
    points = _sample_integers(location_count, 2, MAP_WIDTH)
    location_rows = (f"Bin {index},{x},{y}" for index, (x, y) in enumerate(points))
    locations_path = _write_lines(directory / "bins.csv", ["name,x,y", *location_rows])
    order_rows = (
        f"{index},{index},Bin {pickup},Bin {dropoff}"
        for index, (pickup, dropoff) in enumerate(_sample_integers(row_count, 2, location_count))
    )
    path = _write_lines(directory / "a.csv", ["order,release,pickup,dropoff", *order_rows])
    order_format = OrderFormat(locations=locations_path)
    return partial(read_orders, path, load_world(OPEN_WORLD), order_format, None)


def _set_up_scenario(directory: Path, event_count: int) -> ReadCall:
    template = '[[events]]\nkind = "closed"\narea = [1, 1, 2, 2]\nat = "{}s"'
    events = map(template.format, range(event_count))
    path = _write_lines(directory / "a.toml", ['world = "open:9x9"', *events])
    return partial(resolve_scenario, str(path), {})


def _set_up_archive(directory: Path, record_count: int) -> ReadCall:
    path = directory / "a.msgpack"
    write_archive(path, [rng.bytes(20_000)] * record_count)
    return partial(_count_archive_bytes, path)


def _count_archive_bytes(path: Path) -> int:
    return sum(map(len, read_archive(path)))


_set_up_iso_dates = partial(_set_up_orders, date_format="%Y-%m-%d %H:%M:%S")
_set_up_named_months = partial(_set_up_orders, date_format="%d %b %Y %I:%M:%S %p")

CASES: dict[str, tuple[SetUpFunction, int, str]] = {  # name: (function, base size, unit)
    "rooms generator": (partial(_set_up_generator, "rooms"), 10**6, "cells"),
    "maze generator": (partial(_set_up_generator, "maze"), 10**6, "cells"),
    "MovingAI map": (_set_up_movingai_map, 10**6, "cells"),
    "Plain grid, with commas": (_set_up_plain_grid, 250_000, "cells"),
    "ROS map": (_set_up_ros_map, 2 * 10**6, "pixels"),
    "ROS map and keep-out mask": (partial(_set_up_ros_map, has_keep_out=True), 2 * 10**6, "pixels"),
    "MovingAI .scen": (_set_up_scen, 10_000, "rows"),
    "League of Robot Runners": (_set_up_lorr, 20_000, "tasks"),
    "kiva": (_set_up_kiva, 10_000, "tasks"),
    "Orders in ticks and cells": (_set_up_orders, 10_000, "rows"),
    "Orders with ISO dates": (_set_up_iso_dates, 10_000, "rows"),
    "Orders with named months": (_set_up_named_months, 10_000, "rows"),
    "Orders in metres, snapped": (_set_up_metric_orders, 10_000, "rows"),
    "Orders with locations": (_set_up_named_locations, 10_000, "rows"),
    "Scenario TOML": (_set_up_scenario, 500, "events"),
    "Stored archive": (_set_up_archive, 1_000, "records"),
}
