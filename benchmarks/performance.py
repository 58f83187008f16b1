"""Suites that measure simulation runs: speed, throughput, and scaling with map size and actors."""

import os
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import zorbi
from benchmarks.measure import measure_baseline, measure_python_command, measure_zorbi
from benchmarks.suite import MapResolver, Table

CONGESTED_WORKLOADS = {  # map name: (robot count, tick count)
    "warehouse-10-20-10-2-1": (1_500, 1_000),
    "Paris_1_256": (10_000, 2_500),
    "den312d": (800, 1_000),
    "random-64-64-20": (1_000, 1_000),
    "room-64-64-8": (1_000, 1_000),
    "ost003d": (3_000, 1_000),
    "random-32-32-20": (400, 1_000),
    "maze-128-128-2": (1_000, 1_000),
}
NO_COLLISION_OPTIONS = "--no-collisions --trans-prob 0.2"


def measure_speed(resolve_map: MapResolver) -> Table:
    """Robot steps per second for the entire command, compared with plain PIBT's loop alone."""
    yield "Workload", "Seconds", "Steps/s", "MB", "PIBT steps/s", "PIBT MB", "Ratio"
    for map_name, robot_count, tick_count, options, baseline_robot_count in (
        ("Paris_1_256", 100_000, 1_000, f"{NO_COLLISION_OPTIONS} --actors 2", 10_000),
        ("Paris_1_256", 10_000, 2_500, "--actors 2", 10_000),
        ("Berlin_0_1024", 2_000, 1_000, "", 2_000),
        ("warehouse-10-20-10-2-1", 1_500, 1_000, "", 1_500),
    ):
        world = resolve_map(map_name)
        baseline = measure_baseline(world, baseline_robot_count, tick_count)
        run = measure_zorbi("run", world, f"--robots {robot_count} --ticks {tick_count} {options}")
        step_rate = robot_count * tick_count / run.seconds
        baseline_step_rate = baseline_robot_count * tick_count / baseline.seconds
        values = step_rate, run.peak_megabytes, baseline_step_rate, baseline.peak_megabytes
        yield (
            f"{map_name}, {robot_count:,} robots, {tick_count:,} ticks {options}",
            f"{run.seconds:.1f}",
            *(f"{value:,.0f}" for value in values),
            f"{step_rate / baseline_step_rate:.2f}",
        )


def measure_throughput(resolve_map: MapResolver) -> Table:
    """Goals per tick over three seeds, under congestion and with robots on 1% of the cells."""
    yield "Map", "Robots", "Ticks", "zorbi", "PIBT", "Ratio", "Ratio at 1%"
    for map_name, (robot_count, tick_count) in CONGESTED_WORKLOADS.items():
        world = resolve_map(map_name)
        zorbi_rate, pibt_rate = _compare_planners(world, robot_count, tick_count)
        cell_count = zorbi.run(world, ticks=0, actors=0).summary["cells"]
        sparse_rate, sparse_pibt_rate = _compare_planners(world, cell_count // 100, tick_count)
        values = zorbi_rate, pibt_rate, zorbi_rate / pibt_rate, sparse_rate / sparse_pibt_rate
        formatted_values = (f"{value:.2f}" for value in values)
        yield map_name, f"{robot_count:,}", f"{tick_count:,}", *formatted_values


def measure_small_jobs(_resolve_map: MapResolver) -> Table:
    """Start-up, a single robot, the example warehouse day, and a sweep of that day."""
    yield "Workload", "Result"
    yield "zorbi --help", f"{measure_python_command('-m', 'zorbi', '--help').seconds:.2f} s"
    for actor_count in 0, 2:
        run = measure_zorbi("run", "open:10x10", f"--actors {actor_count}")
        yield f"open:10x10 --actors {actor_count}", f"{run.seconds:.2f} s"
    options = "--robots 1 --rule td --prior none --trans-prob 0.2 --ticks 5000000"
    summary = measure_zorbi("run", "open:30x30", options).summary
    yield "One robot on open:30x30, td rule", f"{summary['steps_per_second']:,} steps/s"
    day = measure_zorbi("run", "examples/warehouse/day.toml")
    yield "The example day", f"{day.seconds:.1f} s"
    sweep = measure_zorbi("sweep", "examples/warehouse/day.toml", "--vary robots=15:40:5 --seeds 5")
    yield "30 runs of it", f"{sweep.seconds:.0f} s, or {sweep.seconds / day.seconds:.1f} days"


def measure_stored_run_commands(_resolve_map: MapResolver) -> Table:
    """Commands and Python calls that create or read a stored run of the example shift."""
    yield "Workload", "Seconds"
    scenario_path = "examples/warehouse/shift.toml"
    with TemporaryDirectory() as directory:
        run_directory = Path(directory, "run")
        for arguments in (
            ("inspect", scenario_path, "--out", Path(directory, "world.png")),
            ("run", scenario_path, "--paths", "--out", run_directory),
            ("resume", run_directory),
            ("policy", run_directory, "--goal", "1,20", "--out", Path(directory, "policy.npy")),
            ("render", run_directory),
        ):
            yield (
                f"zorbi {arguments[0]}",
                f"{measure_python_command('-m', 'zorbi', *arguments).seconds:.1f}",
            )
        for label, function, argument in (
            ("zorbi.run()", zorbi.run, scenario_path),
            ("zorbi.Replay()", zorbi.Replay, run_directory),
        ):
            start_seconds = time.perf_counter()
            function(argument)
            yield label, f"{time.perf_counter() - start_seconds:.1f}"


def measure_map_scaling(_resolve_map: MapResolver) -> Table:
    """Time and memory per free cell as the world grows, minus those of a 10×10 run."""
    yield (
        "World",
        "Robots",
        "Seconds",
        "MB",
        "µs per cell",
        "Bytes per cell",
        "Driver MB",
        "Coordinator MB",
    )
    options = "--no-collisions --trans-prob 0.8 --ticks 200 --checkpoint-every 100 --actors 2"
    overhead = measure_zorbi("run", "open:10x10", options)
    for width in 512, 1024, 2048:
        world = f"random:{width}x{width}"
        robot_count = width**2 * 1_000_000 // 2048**2
        run = measure_zorbi("run", world, f"--robots {robot_count} {options}")
        cell_count = run.summary["cells"]
        coordinator_usage = run.summary["actor_usage"][-1]
        values = (
            robot_count,
            run.seconds,
            run.peak_megabytes,
            (run.seconds - overhead.seconds) * 1e6 / cell_count,
            (run.peak_megabytes - overhead.peak_megabytes) * 2**20 / cell_count,
            run.summary["driver_peak_memory_mb"],
            coordinator_usage["peak_memory_mb"],
        )
        yield world, *(f"{value:,.0f}" for value in values)


def measure_actor_scaling(resolve_map: MapResolver) -> Table:
    """Milliseconds per tick by core count and actor count, excluding start-up."""
    yield (
        "Workload",
        "Cores",
        "Actors",
        "Tick",
        "Regions",
        "Coordinator",
        "Collision resolution",
        "kB exchanged",
    )
    world = resolve_map("Paris_1_256")
    available_cores = sorted(os.sched_getaffinity(0))
    options_by_workload = {
        "no collisions": f"--robots 100000 --ticks 200 {NO_COLLISION_OPTIONS}",
        "collisions": "--robots 10000 --ticks 200",
    }
    for workload, core_count, actor_counts in (
        ("no collisions", 1, (1, 2)),
        ("no collisions", 2, (1, 2, 4, 8, 16, 32)),
        ("collisions", 2, (1, 2, 8)),
    ):
        os.sched_setaffinity(0, available_cores[:core_count])
        for actor_count in actor_counts:
            options = f"{options_by_workload[workload]} --actors {actor_count}"
            summary = measure_zorbi("run", world, options).summary
            tick_count = summary["ticks"]
            milliseconds = (
                f"{1e3 * summary['seconds'][phase] / tick_count:.2f}"
                for phase in ("ticks", "regions", "coordinator", "arbiter")
            )
            kilobytes = f"{summary['bytes_exchanged'] / tick_count / 1e3:,.0f}"
            yield workload, str(core_count), str(actor_count), *milliseconds, kilobytes
    os.sched_setaffinity(0, available_cores)


def measure_sensor_noise(resolve_map: MapResolver) -> Table:
    """Sensor noise of 0.3 at trans_prob 0.8: goals per tick over three seeds, and run time."""
    yield "Robots act on", "den312d, 200 robots", "Fraction", "Paris_1_256, 10,000 robots", "Ratio"
    noise_free_values = None
    for label, sensor_settings in (
        ("Perfect readings", {}),
        ("Beliefs", {"sensor_noise": 0.3}),
        ("Noisy readings", {"sensor_noise": 0.3, "beliefs": False}),
    ):
        settings: dict[str, Any] = sensor_settings | {"trans_prob": 0.8, "actors": 0}
        goal_rate = _compute_mean_goal_rate(resolve_map("den312d"), robots=200, **settings)
        result = zorbi.run(resolve_map("Paris_1_256"), robots=10_000, ticks=500, **settings)
        seconds = result.summary["seconds"]["total"]
        if noise_free_values is None:
            noise_free_values = goal_rate, seconds
        noise_free_rate, noise_free_seconds = noise_free_values
        yield (
            label,
            f"{goal_rate:.2f}",
            f"{goal_rate / noise_free_rate:.2f}",
            f"{seconds:.1f} s",
            f"{seconds / noise_free_seconds:.2f}",
        )


def _compare_planners(world: str, robot_count: int, tick_count: int) -> tuple[float, float]:
    """Return the mean goals per tick of the default planner and of plain PIBT."""
    settings = {"robots": robot_count, "ticks": tick_count, "actors": 0}
    return (
        _compute_mean_goal_rate(world, planner="zorbi", **settings),
        _compute_mean_goal_rate(world, planner="pibt", **settings),
    )


def _compute_mean_goal_rate(world: str, **settings: Any) -> float:
    """Return goals per tick, averaged over three seeds."""
    return mean(zorbi.run(world, seed=seed, **settings).goals_per_tick for seed in range(3))
