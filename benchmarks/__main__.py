"""Print the benchmarks as Markdown tables. Run it from the checkout, on an idle Linux machine."""

import argparse
from functools import partial
from pathlib import Path

import zorbi
from benchmarks import gamma, growth, performance, pomdp, readers, rl, thesis, viewer
from benchmarks.suite import Suite, Table

SUITES: dict[str, Suite] = {
    "speed": performance.measure_speed,
    "traffic": performance.measure_throughput,
    "small": performance.measure_small_jobs,
    "size": performance.measure_map_scaling,
    "actors": performance.measure_actor_scaling,
    "growth": growth.measure_growth,
    "sensors": performance.measure_sensor_noise,
    "features": performance.measure_stored_run_commands,
    "readers": readers.measure_readers,
    "gamma": gamma.measure_gamma_maintenance,
    "gamma_repair": gamma.measure_gamma_repair,
    "gamma_study": gamma.measure_gamma_study,
    "methods": thesis.measure_thesis_methods,
    "reproduction": thesis.measure_reproduction,
    "viewer": viewer.measure_viewer,
    "rl": rl.measure_environments,
    "planners": rl.measure_planners,
    "solving": pomdp.measure_solver,
    "discovery": pomdp.measure_hierarchy_discovery,
    "hierarchical_hmm": pomdp.measure_hierarchical_hmm,
}

# Generated worlds of similar size and structure, used when the MovingAI maps are not available.
FALLBACK_WORLDS = {
    "warehouse-10-20-10-2-1": "warehouse:161x63:1",
    "Paris_1_256": "random:240x240:0.15",
    "Berlin_0_1024": "random:960x960:0.15",
    "den312d": "rooms:56x56:12",
    "random-64-64-20": "random:64x64",
    "room-64-64-8": "rooms:64x64",
    "ost003d": "rooms:120x120:24",
    "random-32-32-20": "random:32x32",
    "maze-128-128-2": "maze:128x128",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", action="append", choices=SUITES, help="a suite to run; may be repeated"
    )
    parser.add_argument(
        "--maps", type=Path, help="a directory of MovingAI maps; by default, maps are generated"
    )
    return parser.parse_args()


def resolve_map(map_directory: Path | None, name: str) -> str:
    return str(map_directory / f"{name}.map") if map_directory else FALLBACK_WORLDS[name]


def print_table(caption: str | None, table: Table) -> None:
    headings = next(table)
    print(f"\n{caption}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in table:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    if not arguments.maps:
        print("--maps was not given, so a generated map replaces each named map.")
    for collisions in True, False:  # compile the kernels before any measurement
        zorbi.run("open:9x9", robots=2, collisions=collisions)
    for name in arguments.only or SUITES:
        suite = SUITES[name]
        print_table(suite.__doc__, suite(partial(resolve_map, arguments.maps)))


if __name__ == "__main__":
    main()
