"""Building a run's result, and the contents of summary.json."""

from pathlib import Path
from typing import Any

import numpy as np

from coordinator.core import Coordinator
from zorbi.answers import compute_order_metrics
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.tick_loop import TickLoop
from zorbi.results.result import Result
from zorbi.runtime import resources
from zorbi.simulation.assumptions import format_assumptions, format_notes
from zorbi.simulation.supervisor import RunSupervisor

NO_ARRIVAL_THRESHOLD_TICKS = 1_000  # before a fleet is reported as stuck
MAX_LISTED_CELLS = 5


def build_result(
    supervisor: RunSupervisor,
    tick_loop: TickLoop,
    digest: str,
    total_seconds: float,
    output_directory: Path | None,
) -> Result:
    run_config, actor_group, tick_count = (
        supervisor.run_config,
        tick_loop.actor_group,
        tick_loop.tick,
    )
    grid, partition = run_config.world.grid, actor_group.region_config.partition
    robots, curve = actor_group.gather_robots(), supervisor.history.curve
    occupancy = delay = None
    resolution_seconds = 0.0
    if run_config.coordinator_config:
        traffic = actor_group.coordinator.call_and_wait(Coordinator.get_traffic_totals)
        occupancy = traffic.compute_occupancy(run_config.robot_count).reshape(grid.free.shape)
        delay = traffic.delay_ticks.reshape(grid.free.shape)
        resolution_seconds = traffic.resolution_seconds

    goal_count = int(curve.goal_counts.sum())
    summary = {
        "world": run_config.scenario.world,
        "cells": int(partition.sizes.sum()),
        "ticks": tick_count,
        "robots": run_config.robot_count,
        "regions": len(partition),
        "levels": len(actor_group.region_config.levels.group),
        "actors": run_config.actor_count,
        "seed": run_config.scenario.seed,
        "goals_reached": goal_count,
        "goals_per_tick": goal_count / max(tick_count, 1),
        "handoffs": supervisor.history.handoff_count,
        "digest": digest,
        "assumptions": format_assumptions(run_config),
        "notes": format_notes(run_config) + _describe_deadlock(supervisor, robots, delay),
        **_summarize_usage(supervisor, actor_group, total_seconds, resolution_seconds),
    }
    monitor, measurements = tick_loop.gamma_scheduler.monitor, None
    if monitor.measurement_period:
        measurements = monitor.build_measurements(curve)
        change_ticks = run_config.timeline.change_ticks
        summary["gamma"] = monitor.build_summary(measurements, change_ticks, tick_count)
    order_results = actor_group.coordinator.call_and_wait(Coordinator.get_order_results)
    if order_results is not None:
        summary["orders"] = compute_order_metrics(
            order_results,
            run_config.world,
            run_config.clock,
            tick_count=tick_count,
            robot_count=run_config.robot_count,
            warm_up_ticks=run_config.warm_up_ticks,
            delay=delay,
        )

    paths = None
    if supervisor.trajectory_writer:  # a temporary file is about to be deleted, so it is not mapped
        paths = np.load(supervisor.trajectory_writer.array_path, "r" if output_directory else None)
    return Result(
        scenario=run_config.scenario,
        world=run_config.world,
        clock=run_config.clock,
        summary=summary,
        out=output_directory,
        positions=grid.convert_to_points(robots["cell"]),
        goals=grid.convert_to_points(robots["goal"]),
        arrivals=robots["arrival_count"].copy(),
        curve=curve.compute_goal_rates(),
        regions=partition.region_of.reshape(grid.free.shape),
        landmarks=grid.convert_to_points(partition.landmarks),
        partition=partition,
        occupancy=occupancy,
        delay=delay,
        work=order_results,
        gamma=measurements,
        paths=paths,
    )


def _summarize_usage(
    supervisor: RunSupervisor,
    actor_group: ActorGroup,
    total_seconds: float,
    resolution_seconds: float,
) -> dict[str, Any]:
    """Region actors run in parallel, so the time under "regions" is that of the busiest one."""
    usage, host_count = actor_group.get_usage(), len(actor_group.hosts)
    region_seconds = max(host["busy_seconds"] for host in usage[:host_count])
    coordinator_seconds = usage[-1]["busy_seconds"]
    seconds = {
        "total": total_seconds,
        "ticks": supervisor.stepping_seconds,
        "checkpoints": supervisor.checkpoint_seconds,
        "regions": region_seconds,
        "coordinator": coordinator_seconds - resolution_seconds,
        "arbiter": resolution_seconds,
        "waiting": max(total_seconds - region_seconds - coordinator_seconds, 0),
    }
    roles = [f"regions {index}" for index in range(host_count)]
    roles += [f"shard {index}" for index in range(len(actor_group.shard_actors))]
    roles.append("coordinator")
    step_count = supervisor.run_config.robot_count * supervisor.executed_tick_count
    return {
        "steps_per_second": round(step_count / supervisor.stepping_seconds) if step_count else 0,
        "seconds": {name: round(value, 3) for name, value in seconds.items()},
        "bytes_exchanged": sum(actor["bytes_sent"] for actor in usage),
        "recoveries": supervisor.recovery_count,
        "driver_peak_memory_mb": resources.get_peak_memory_mb(),
        "actor_usage": [{"actor": role, **actor} for role, actor in zip(roles, usage, strict=True)],
    }


def _describe_deadlock(
    supervisor: RunSupervisor, robots: np.ndarray, delay: np.ndarray | None
) -> list[str]:
    """Return a note if robots without orders block each other and none has arrived for long."""
    world, curve = supervisor.run_config.world, supervisor.history.curve
    if delay is None or world.orders is not None:
        return []
    active_bucket_count = np.flatnonzero(curve.goal_counts).max(initial=-1) + 1
    stalled_ticks = curve.tick_count - active_bucket_count * curve.bucket_ticks
    if not stalled_ticks or stalled_ticks < min(NO_ARRIVAL_THRESHOLD_TICKS, curve.tick_count / 2):
        return []
    delays = delay.flat[robots["cell"]]
    if delays.mean() < stalled_ticks / 10:
        return []
    worst_cells = robots["cell"][np.argsort(delays)[::-1][:MAX_LISTED_CELLS]]
    points = "; ".join(f"{x},{y}" for x, y in world.grid.convert_to_points(worst_cells))
    return [
        f"No goal was reached in the last {stalled_ticks:,} ticks. Robots are stuck at {points}."
    ]
