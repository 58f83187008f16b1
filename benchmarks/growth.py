"""The cost of each feature at a typical size, and with 10× the cells, robots, orders or ticks."""

from typing import NamedTuple

import zorbi
from benchmarks.measure import RunMeasurement, measure_zorbi
from benchmarks.suite import MapResolver, Table


class GrowthCase(NamedTuple):
    feature: str
    scaled_quantity: str
    command_template: str  # the world and options of `zorbi run`, formatted with each of `sizes`
    sizes: tuple[int, int]


MAP_WIDTHS = 200, 632
SCALED_MAP = "random:{0}x{0}:0.15 --ticks 200"  # the default is one robot per 50 cells
SCALED_FLEET = "random:300x300:0.15 --robots {}"
WAREHOUSE = "warehouse:161x63"
SCALED_DEMAND = f"{WAREHOUSE} --robots 100 --set demand.rate=0.2 --set demand.orders={{}}"

CASES = [
    GrowthCase("Partition, tables and Γ", "cells", SCALED_MAP, MAP_WIDTHS),
    GrowthCase(
        "Learning with no prior", "cells", f"{SCALED_MAP} --prior none --trans-prob 0.5", MAP_WIDTHS
    ),
    GrowthCase("The td rule", "cells", f"{SCALED_MAP} --rule td --prior none", MAP_WIDTHS),
    GrowthCase("Checkpoints", "cells", f"{SCALED_MAP} --checkpoint-every 50", MAP_WIDTHS),
    GrowthCase(
        "No collisions", "robots", f"{SCALED_FLEET} --no-collisions --ticks 200", (30_000, 300_000)
    ),
    GrowthCase("Collisions", "robots", f"{SCALED_FLEET} --ticks 300", (2_000, 20_000)),
    GrowthCase(
        "Beliefs", "robots", f"{SCALED_FLEET} --ticks 300 --sensor-noise 0.3", (2_000, 20_000)
    ),
    GrowthCase("Dispatch and its report", "orders", SCALED_DEMAND, (2_000, 20_000)),
    GrowthCase("Relay", "orders", f"{SCALED_DEMAND} --mode relay", (300, 3_000)),
    GrowthCase(
        "Traffic, with paths",
        "ticks",
        f"{WAREHOUSE} --robots 500 --paths --ticks {{}}",
        (2_000, 20_000),
    ),
]


def measure_growth(_resolve_map: MapResolver) -> Table:
    """Entire commands in one process, minus a 10×10 run. 10× the work may cost up to 15×."""
    yield "Feature", "Ten times the", "Seconds", "At 10×", "Ratio", "MB", "At 10×", "Ratio"
    # Compile the kernels for beliefs and dispatch before any measurement.
    zorbi.run("open:9x9", robots=2, sensor_noise=0.1, mode="relay", demand={"rate": 1, "orders": 2})
    minimal_runs = [measure_zorbi("run", "open:10x10") for _ in range(3)]
    overhead = min(minimal_runs, key=lambda run: run.seconds)
    overhead_megabytes = _get_driver_megabytes(overhead)
    for case in CASES:
        runs = [_measure_case(case, size) for size in case.sizes]
        seconds = [run.seconds - overhead.seconds for run in runs]
        megabytes = [max(_get_driver_megabytes(run) - overhead_megabytes, 1) for run in runs]
        values = *seconds, seconds[1] / seconds[0], *megabytes, megabytes[1] / megabytes[0]
        yield case.feature, case.scaled_quantity, *(f"{value:,.1f}" for value in values)


def _measure_case(case: GrowthCase, size: int) -> RunMeasurement:
    world, _, options = case.command_template.format(size).partition(" ")
    return measure_zorbi("run", world, f"{options} --actors 0")


def _get_driver_megabytes(run: RunMeasurement) -> float:
    return run.summary["driver_peak_memory_mb"]
