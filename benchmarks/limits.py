"""Run each reader on worst-case input files, under a memory limit. Linux only.

python -m benchmarks.limits [PART OF A CASE'S NAME]
"""

import os
import resource
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from worlds.errors import UserError
from worlds.load import load_world
from worlds.orders.read import read_orders
from worlds.settings.orders import OrderFormat
from zorbi.scenario.loading import resolve_scenario

MAX_ADDRESS_SPACE_BYTES = 4 * 2**30  # including libraries
MILLION = 10**6
ORDERS_HEADER = "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\n"
# Valid files that reference the file under test, or that it references.
SUPPORT_FILES = {
    "small.map": "type octile\nheight 2\nwidth 500\nmap\n" + ("." * 500 + "\n") * 2,
    "a.agents": "1\n0\n",
    "a.json": '{"mapFile":"small.map","agentFile":"a.agents","taskFile":"a.tasks","teamSize":1}',
    "a.yaml": "image: a.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
    "occupied_thresh: 0.65\nfree_thresh: 0.6\n",
    "named.csv": "order,release,pickup,dropoff\n"
    + "".join(f"{index},0,bin {index}x,a\n" for index in range(20)),
}
ENTRY_FILE_NAMES = {"a.tasks": "a.json", "a.pgm": "a.yaml"}  # these are read through another file


class LimitCase(NamedTuple):
    name: str
    file_name: str
    chunks: Iterable[str]  # the file's contents, generated lazily


def _generate_chunks(header: str, template: str, count: int) -> Iterable[str]:
    """Yield `header`, then `template` formatted with each index below `count`."""
    return chain([header], map(template.format, range(count)))


def _iterate_cases() -> Iterator[LimitCase]:
    width = 2**14
    header = f"type octile\nheight {width}\nwidth {width}\nmap\n"
    yield LimitCase("The largest map", "a.map", _generate_chunks(header, "." * width + "\n", width))
    yield LimitCase("A map on one line", "a.map", repeat("a " * MILLION, 260))
    yield LimitCase("A map of wide characters", "a.map", repeat("😀" + "." * MILLION + "\n", 530))
    yield LimitCase("A map of empty lines", "a.map", repeat("\n" * MILLION, 530))
    yield LimitCase("A plain grid with commas", "a.txt", repeat("0," * width + "\n", width - 1))

    chunks = _generate_chunks("1999999\n", "999," * 10 + "\n", 2 * MILLION - 1)
    yield LimitCase("The most tasks and stops", "a.tasks", chunks)
    chunks = _generate_chunks("8000\n", "999," * 16_000 + "\n", 8_000)
    yield LimitCase("Too many stops", "a.tasks", chunks)
    row = "0 small.map 500 2 499 0 300 1 1." + "0" * 220 + "\n"
    chunks = _generate_chunks("version 1\n", row, 2 * MILLION - 1)
    yield LimitCase("The longest .scen", "a.scen", chunks)

    chunks = _generate_chunks("P6 8192 8192 255 ", "~" * 3 * 8192, 8192)
    yield LimitCase("The largest image", "a.pgm", chunks)
    chunks = _generate_chunks("P2 8192 8192 9 ", "9 " * 8192, 8192)
    yield LimitCase("The largest image, in text", "a.pgm", chunks)

    chunks = _generate_chunks(ORDERS_HEADER, "order {0},{0},1.{0},2.{0},9.{0},8.{0}\n", 5 * MILLION)
    yield LimitCase("The most orders", "a.csv", chunks)
    chunks = _generate_chunks(ORDERS_HEADER, "a,{0}x,-{0}1,b{0},c{0},d{0}\n", 5 * MILLION)
    yield LimitCase("Orders that are all invalid", "a.csv", chunks)
    chunks = _generate_chunks(ORDERS_HEADER, "," * 60_000 + "\n", 8_000)
    yield LimitCase("Orders of commas", "a.csv", chunks)
    chunks = _generate_chunks(ORDERS_HEADER + '"\n', '"' + "," * 60_000 + '"\n', 8_000)
    yield LimitCase("One unterminated row", "a.csv", chunks)
    chunks = _generate_chunks("name,x,y\n", "bin {0},1,1\n", 5 * MILLION)
    yield LimitCase("The most locations", "bins.csv", chunks)

    chunks = _generate_chunks("a", ".a", 2 * MILLION)
    yield LimitCase("A scenario with one long key", "a.toml", chunks)
    yield LimitCase("A scenario of brackets", "a.toml", _generate_chunks("a = ", "[", 4 * MILLION))
    walls = "[[0,0],[0,1]]," * 290_000
    yield LimitCase("A scenario of walls", "a.toml", [f"world='a'\nwalls=[{walls}]"])


def _read_file(file_name: str) -> Any:
    if file_name.endswith(".toml"):
        return resolve_scenario(file_name, {})
    if file_name.endswith(".csv"):
        locations_path = Path(file_name) if file_name == "bins.csv" else None
        orders_path = Path("named.csv" if locations_path else file_name)
        world = load_world("warehouse:20x20:1", cell_size=1.0)
        order_format = OrderFormat(decimal=".", locations=locations_path)
        return read_orders(orders_path, world, order_format, 1.0)
    return load_world(ENTRY_FILE_NAMES.get(file_name, file_name))


def _measure_case(case: LimitCase) -> None:
    """Limit this process's memory, read the file in the working directory, and print a row."""
    resource.setrlimit(resource.RLIMIT_AS, (MAX_ADDRESS_SPACE_BYTES, MAX_ADDRESS_SPACE_BYTES))
    try:
        _read_file(case.file_name)
        result = "read"
    except UserError as error:
        result = str(error).splitlines()[0][:100]
    except MemoryError:
        result = "OUT OF MEMORY"
    usage = resource.getrusage(resource.RUSAGE_SELF)
    file_megabytes = Path(case.file_name).stat().st_size // MILLION
    cpu_seconds = usage.ru_utime + usage.ru_stime
    peak_megabytes = usage.ru_maxrss // 2**10
    print(
        f"| {case.name} | {file_megabytes} | {cpu_seconds:.1f} | {peak_megabytes:,} | {result} |",
        flush=True,
    )


def _run_case(case: LimitCase) -> None:
    """Write the files of `case`, and measure it in a child process."""
    with TemporaryDirectory() as directory:
        for file_name, chunks in (*SUPPORT_FILES.items(), (case.file_name, case.chunks)):
            with Path(directory, file_name).open("w", encoding="utf-8") as file:
                file.writelines(chunks)
        if child_pid := os.fork():
            os.waitpid(child_pid, 0)
            return
        try:
            os.chdir(directory)
            _measure_case(case)
        except Exception as error:
            print(f"| {case.name} | | | | CRASHED: {error!r:.100} |", flush=True)
        os._exit(0)


def main() -> None:
    name_filter = "".join(sys.argv[1:])
    print("| Case | File MB | CPU seconds | Peak MB | Result |\n|---|---|---|---|---|", flush=True)
    for case in _iterate_cases():
        if name_filter in case.name:
            _run_case(case)


if __name__ == "__main__":
    main()
