"""The baseline: lifelong PIBT with one exact distance table per robot, and no regions.

python -m benchmarks.baseline WORLD ROBOTS TICKS
"""

import json
import sys
import time

import numpy as np

from coordinator.planners.overrides import BaselinePlanner
from regions.dynamics.step import Environment
from worlds.actions import ACTION_REQUEST, STEP_RESULT
from worlds.events import MapConditions
from worlds.graphs import extract_largest_component
from worlds.grid import Grid
from worlds.load import load_world
from worlds.motion import TransitionModel, choose_starts, sample_initial_goals


def run_plain_pibt(grid: Grid, robot_count: int, tick_count: int) -> None:
    seed = 0
    model = TransitionModel.from_grid(grid, seed)
    start_cells = choose_starts(grid, robot_count, seed, None)
    environment = Environment(model, start_cells, has_collisions=True, uses_heuristics=False)
    environment.set_conditions(MapConditions.from_grid(grid))
    planner = BaselinePlanner(model, robot_count)
    planner.set_map(grid, model)

    requests = np.zeros(robot_count, ACTION_REQUEST)
    results = np.zeros(robot_count, STEP_RESULT)
    requests["robot"] = range(robot_count)
    requests["cell"] = start_cells
    requests["goal"] = sample_initial_goals(model, robot_count)
    for tick in range(tick_count):
        planner.apply_scores(requests, environment.kinematics.states, tick)
        environment.apply_actions(requests, results, tick)
        requests["cell"] = results["cell"]
        requests["goal"] = results["goal"]
        requests["arrival_count"] += results["has_arrived"]


def main() -> None:
    source, robot_count, tick_count = sys.argv[1:]
    grid = extract_largest_component(load_world(source).grid)
    run_plain_pibt(grid, 1, 1)  # load the kernels before the measurement
    start_seconds = time.perf_counter()
    run_plain_pibt(grid, int(robot_count), int(tick_count))
    print(json.dumps({"seconds": time.perf_counter() - start_seconds}))


if __name__ == "__main__":
    main()
