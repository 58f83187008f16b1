"""The speed of the RL environments and of planner plugins.

To compare with POGEMA, set POGEMA_PYTHON to an interpreter in which it is installed.
"""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import zorbi
from benchmarks.suite import MapResolver, Table

ROBOT_COUNT = 10_000
POGEMA_STEP_COUNT = 50
EXAMPLE_PLANNERS_PATH = Path(__file__).parents[1] / "examples" / "planners.py"


def measure_environments(resolve_map: MapResolver) -> Table:
    """Robot steps per second on Paris_1_256, with random actions and 11×11 observations."""
    from zorbi.rl import BatchedEnv, FleetEnv, GoalEnv, GoalVectorEnv

    yield "Interface", "Robots", "Steps/s", "Times POGEMA"
    world = resolve_map("Paris_1_256")
    rng = np.random.default_rng(0)
    batched_env = BatchedEnv(world, robots=ROBOT_COUNT)
    fleet_env = FleetEnv(world, robots=ROBOT_COUNT)
    pogema_rate = _measure_pogema(~batched_env.grid.free)
    pogema_text = f"{pogema_rate:,.0f}" if pogema_rate else "POGEMA_PYTHON is not set"
    yield "POGEMA", f"{ROBOT_COUNT:,}", pogema_text, ""

    def build_action_dict(actions: np.ndarray) -> dict[str, int]:
        return dict(zip(fleet_env.possible_agents, actions.tolist(), strict=True))

    cases: list[tuple[Any, int, int, Callable[[np.ndarray], Any]]] = [
        (batched_env, ROBOT_COUNT, 500, np.asarray),
        (BatchedEnv(world, robots=ROBOT_COUNT // 10), ROBOT_COUNT // 10, 2_000, np.asarray),
        (fleet_env, ROBOT_COUNT, 30, build_action_dict),
        (GoalVectorEnv(world, num_envs=ROBOT_COUNT), ROBOT_COUNT, 500, np.asarray),
        (GoalEnv(world), 1, 10_000, np.ndarray.item),
    ]
    for env, robot_count, step_count, convert_actions in cases:
        random_actions = rng.integers(5, size=(step_count + 1, robot_count))
        warm_up_actions, *action_batches = map(convert_actions, random_actions)
        env.reset()
        env.step(warm_up_actions)  # loads the kernels
        start_seconds = time.perf_counter()
        for actions in action_batches:
            env.step(actions)
        step_rate = robot_count * step_count / (time.perf_counter() - start_seconds)
        ratio = ""
        if pogema_rate and robot_count == ROBOT_COUNT:
            ratio = f"{step_rate / pogema_rate:.1f}"
        yield type(env).__name__, f"{robot_count:,}", f"{step_rate:,.0f}", ratio


def measure_planners(resolve_map: MapResolver) -> Table:
    """The cost of planners written in Python, with 1,500 robots in warehouse-10-20-10-2-1."""
    yield "Planner", "Goals per tick", "Steps/s"
    world = resolve_map("warehouse-10-20-10-2-1")
    planners = {"zorbi": "zorbi", "fleet.learned": lambda fleet: fleet.learned, "pibt": "pibt"}
    for name in "shortest", "Lanes", "AvoidCrowds":
        planners[name] = f"{EXAMPLE_PLANNERS_PATH}:{name}"
    for name, planner in planners.items():
        zorbi.run("open:9x9", robots=2, ticks=1, planner=planner)  # loads the kernels
        result = zorbi.run(world, robots=1_500, planner=planner, actors=0)
        yield name, f"{result.goals_per_tick:.2f}", f"{result.summary['steps_per_second']:,}"


def _measure_pogema(is_blocked: np.ndarray) -> float | None:
    """Return POGEMA's agent steps per second, or None if POGEMA_PYTHON is not set."""
    interpreter = os.environ.get("POGEMA_PYTHON")
    if not interpreter:
        return None
    script_path = Path(__file__).with_name("pogema_steps.py")
    with TemporaryDirectory() as directory:
        map_path = Path(directory, "blocked.npy")
        np.save(map_path, is_blocked)
        arguments = map_path, str(ROBOT_COUNT), str(POGEMA_STEP_COUNT)
        return float(subprocess.check_output([interpreter, "-I", script_path, *arguments]))
