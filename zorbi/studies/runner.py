"""Running many scenarios, each on one CPU: in parallel as Ray tasks, or serially in-process."""

import math
import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from worlds.errors import UserError
from zorbi.config.memory import ACTOR_OVERHEAD_BYTES
from zorbi.config.run_config import RunConfig, build_run_config
from zorbi.results.result import Result
from zorbi.runtime import resources
from zorbi.scenario.model import Scenario
from zorbi.simulation.live import Simulation

if TYPE_CHECKING:
    from zorbi.runtime.cluster.nodes import NodeRegistry

# Called with the number of completed runs and the total number of runs.
type ProgressCallback = Callable[[int, int], object]
type MeasureFunction[Metrics] = Callable[[Result], Metrics]

# The total size of cached pickled run configs. The others are rebuilt when their run starts.
MAX_CACHED_CONFIG_BYTES = 2**28
RAY_OVERHEAD_SECONDS = 6  # to start Ray, load the kernels in its workers, and stop it


@dataclass(frozen=True)
class _Job:
    """The run of one validated scenario."""

    scenario_index: int
    scenario: Scenario
    estimated_seconds: float
    estimated_memory_bytes: int
    cached_config: bytes | None  # the pickled RunConfig, if it fits in MAX_CACHED_CONFIG_BYTES

    def build_arguments[Metrics](
        self, measure: MeasureFunction[Metrics]
    ) -> tuple[bytes, MeasureFunction[Metrics]]:
        """Return the arguments of `_run_scenario`.

        The run config is pickled explicitly, because Ray would deliver its arrays read-only.
        """
        return self.cached_config or pickle.dumps(build_run_config(self.scenario)), measure


class Experiment:
    """A batch of scenarios, validated on construction and executed by `run`.

    The first scenario's `actors`, `address` and `nodes` determine where all of them run. Input
    files are read in this process, so workers need access only to a `start_from` directory.

    `validate_config` may reject a scenario by raising UserError. With `fail_fast`, the first
    UserError of any scenario is raised, and the remaining runs are cancelled.
    """

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        validate_config: Callable[[RunConfig], object] = lambda run_config: None,
        fail_fast: bool = False,
    ) -> None:
        self.source_paths: dict[Path, None] = {}  # the input files, as an ordered set
        self.worker_count = 0  # the number of Ray workers, or 0 for in-process runs
        self._actors_setting = scenarios[0].actors
        self._address = scenarios[0].address
        self._node_count = scenarios[0].nodes
        self._fail_fast = fail_fast
        self._node_registry: NodeRegistry | None = None  # set while connected to Ray
        self._validation_errors: dict[int, UserError] = {}  # by scenario index
        self._jobs: list[_Job] = []
        total_config_bytes = 0
        for scenario_index, scenario in enumerate(map(_build_worker_scenario, scenarios)):
            try:
                run_config = build_run_config(scenario)
                validate_config(run_config)
            except UserError as error:
                if fail_fast:
                    raise
                self._validation_errors[scenario_index] = error.with_traceback(None)
                continue
            pickled_config = pickle.dumps(run_config)
            total_config_bytes += len(pickled_config)
            job = _Job(
                scenario_index,
                scenario,
                _estimate_run_seconds(run_config),
                _estimate_memory_bytes(run_config, len(pickled_config)),
                pickled_config if total_config_bytes <= MAX_CACHED_CONFIG_BYTES else None,
            )
            self._jobs.append(job)
            self.source_paths |= dict.fromkeys(run_config.world.source_paths)
        if not self._jobs:
            raise self._validation_errors[0]
        # Longest job first, which shortens the makespan.
        self._jobs.sort(key=lambda job: -job.estimated_seconds)

    @contextmanager
    def connect_workers(self) -> Iterator[None]:
        """Start or connect to Ray if the runs require it, and validate its nodes.

        `run` does this itself. Connect beforehand to fail before any output is replaced.
        """
        if self._node_registry or not self._should_use_ray():
            yield
            return
        from zorbi.runtime.cluster.nodes import NodeRegistry
        from zorbi.runtime.cluster.session import open_ray_session  # Ray is slow to import

        with open_ray_session(self._address):
            self._node_registry = NodeRegistry(self._node_count)
            try:
                yield
            finally:
                self._node_registry = None

    def run[Metrics](
        self, measure: MeasureFunction[Metrics], progress: ProgressCallback | None = None
    ) -> list[Metrics | UserError]:
        """Return `measure(result)` for each scenario in order, or the error that rejected it.

        `measure` runs in the worker, so it must be picklable.
        """
        results: dict[int, Metrics | UserError] = dict(self._validation_errors)
        if progress:
            progress(0, len(self._jobs))
        with self.connect_workers(), closing(self._run_jobs(measure)) as completed_jobs:
            for completed_count, (job, result) in enumerate(completed_jobs, 1):
                if self._fail_fast and isinstance(result, UserError):
                    raise result
                results[job.scenario_index] = result
                if progress:
                    progress(completed_count, len(self._jobs))
        return [results[scenario_index] for scenario_index in sorted(results)]

    def _should_use_ray(self) -> bool:
        if self._actors_setting is not None:
            return self._actors_setting != 0
        if self._address:
            return True
        serial_seconds = sum(job.estimated_seconds for job in self._jobs)
        longest_job_seconds = self._jobs[0].estimated_seconds
        parallel_seconds = max(serial_seconds / resources.get_cpu_count(), longest_job_seconds)
        return serial_seconds > parallel_seconds + RAY_OVERHEAD_SECONDS

    def _run_jobs[Metrics](
        self, measure: MeasureFunction[Metrics]
    ) -> Generator[tuple[_Job, Metrics | UserError]]:
        """Yield each job with its result, in order of completion."""
        if not self._node_registry:
            for job in self._jobs:
                yield job, _run_scenario(*job.build_arguments(measure))
            return
        from zorbi.runtime.cluster.tasks import TaskSpec, run_tasks  # Ray is slow to import

        tasks = [
            TaskSpec(partial(job.build_arguments, measure), job.estimated_memory_bytes)
            for job in self._jobs
        ]
        max_concurrency = self._actors_setting if isinstance(self._actors_setting, int) else None
        completed_tasks = run_tasks(_run_scenario, tasks, self._node_registry, max_concurrency)
        with closing(completed_tasks):
            for task in completed_tasks:
                self.worker_count = max(self.worker_count, task.peak_worker_count)
                yield self._jobs[task.task_index], task.value


def _build_worker_scenario(scenario: Scenario) -> Scenario:
    """Return `scenario` set to run in one process, to completion, in any working directory."""
    overrides: dict[str, object] = {"actors": 0, "checkpoint_every": 0, "time_limit": None}
    if scenario.start_from:
        overrides["start_from"] = str(Path(scenario.start_from).absolute())
    return scenario.model_copy(update=overrides)


def _run_scenario[Metrics](
    pickled_config: bytes, measure: MeasureFunction[Metrics]
) -> Metrics | UserError:
    try:
        with Simulation.from_run_config(pickle.loads(pickled_config)) as simulation:
            return measure(simulation.run())
    except UserError as error:
        return error.with_traceback(None)


def _estimate_run_seconds(run_config: RunConfig) -> float:
    """Return a rough duration, sufficient to order the jobs and to decide whether to use Ray."""
    cell_count = int(run_config.region_config.partition.sizes.sum())
    tick_count = math.inf if run_config.tick_count is None else run_config.tick_count
    order_book = run_config.world.orders
    if order_book is not None:
        travel_ticks = len(order_book.stops) * math.sqrt(cell_count) / run_config.robot_count
        tick_count = min(tick_count, max(order_book.release_ticks.max(initial=0), travel_ticks))
    return 2e-5 * cell_count + tick_count * (1e-4 + 1e-6 * run_config.robot_count)


def _estimate_memory_bytes(run_config: RunConfig, config_bytes: int) -> int:
    """Return a worker's peak memory. `config_bytes` is the size of the pickled `run_config`."""
    return 2 * ACTOR_OVERHEAD_BYTES + run_config.estimated_memory_bytes + 3 * config_bytes
