"""A run that can be stepped, inspected and edited. The command line and the viewer use it too."""

import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Self

from worlds.errors import UserError
from zorbi.config.run_config import RunConfig
from zorbi.config.updates import add_event_to_config, set_end_tick
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.history import RunHistory
from zorbi.engine.tick_loop import TickLoop
from zorbi.results.result import Result
from zorbi.runtime.factory import create_transport
from zorbi.runtime.interruption import Stopped, add_resume_instructions, catch_stop_signals
from zorbi.scenario.loading import ScenarioSource
from zorbi.scenario.plugins import validate_plugins_loadable
from zorbi.scenario.writing import format_scenario_toml
from zorbi.simulation.launch import (
    LaunchRequest,
    build_launch_request,
    build_resume_request,
    list_output_names,
)
from zorbi.simulation.stored_runs import load_warm_start
from zorbi.simulation.summary import build_result
from zorbi.simulation.supervisor import RunSupervisor
from zorbi.simulation.view import SimulationView
from zorbi.storage import output_directory as files
from zorbi.storage.checkpoints import compute_digest, write_snapshot
from zorbi.storage.run_config import write_run_config

type DirectoryPath = str | os.PathLike[str]
type RunProgressCallback = Callable[[int, int | None], object]

_UNLIMITED_TICKS = 2**62


def run(
    world: ScenarioSource,
    *,
    out: DirectoryPath | None = None,
    overwrite: bool = False,
    resume: bool = False,
    **settings: Any,
) -> Result:
    """Run a world, an array, a scenario file or a `Scenario` to its end. `settings` override it.

    Output files go to the directory `out`. With `resume`, a run of the same scenario that `out`
    already contains is resumed.
    """
    with Simulation(world, out=out, overwrite=overwrite, resume=resume, **settings) as simulation:
        return simulation.run()


class Simulation(SimulationView):
    """Takes the same arguments as `run`. Close it, or use a `with` block, to stop its actors."""

    def __init__(
        self,
        world: ScenarioSource,
        *,
        out: DirectoryPath | None = None,
        overwrite: bool = False,
        resume: bool = False,
        **settings: Any,
    ) -> None:
        self._start_time = perf_counter()
        directory = None if out is None else Path(out)
        self._launch_run(build_launch_request(world, settings, directory, overwrite, resume))

    @classmethod
    def resume(cls, folder: DirectoryPath, **settings: Any) -> Self:
        """Resume a run from its output directory. `settings` may change `actors` or `address`."""
        simulation = cls._create_unlaunched()
        simulation._launch_run(build_resume_request(Path(folder), settings))
        return simulation

    @classmethod
    def from_run_config(cls, run_config: RunConfig) -> Self:
        """Start a run that has no output directory."""
        simulation = cls._create_unlaunched()
        simulation._launch_run(LaunchRequest(run_config))
        return simulation

    @classmethod
    def _create_unlaunched(cls) -> Self:
        simulation = cls.__new__(cls)
        simulation._start_time = perf_counter()
        return simulation

    def _launch_run(self, request: LaunchRequest) -> None:
        """Validate all input before Ray starts, and start Ray before any output is replaced."""
        run_config, directory, output_spec = request
        scenario = run_config.scenario
        validate_plugins_loadable(scenario)
        if scenario.start_from and (directory is None or output_spec):
            if directory and directory.resolve() == Path(scenario.start_from).resolve():
                raise UserError(f"{directory}: a run cannot overwrite the one that it starts from.")
            load_warm_start(Path(scenario.start_from), run_config.world.grid)

        with ExitStack() as cleanup, add_resume_instructions(directory):
            output = cleanup.enter_context(files.OutputDirectory(directory)) if directory else None
            storage_path = output.path if output else cleanup.enter_context(TemporaryDirectory())
            if output and output_spec:
                output.validate_output_paths(output_spec)
            transport = create_transport(scenario, uses_ray=run_config.actor_count > 0)
            cleanup.callback(transport.close)
            if scenario.address and scenario.actors is None:
                run_config = run_config.replace_actor_count(transport.count_cpus())
            if output and output_spec:
                output.initialize_contents(scenario, output_spec)
                write_run_config(output / files.RUN_CONFIG_FILE, run_config)
            self._output, self._run_config = output, run_config
            self._supervisor = RunSupervisor(run_config, transport, Path(storage_path))
            self.close = weakref.finalize(self, cleanup.pop_all().close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Running

    def step(self, ticks: int = 1) -> None:
        """Run `ticks` ticks, or fewer if the last order ends first."""
        supervisor, end_tick = self._get_supervisor(), self.tick + ticks
        while self.tick < end_tick and not supervisor.has_finished_orders:
            supervisor.run_window(end_tick)

    def run(self, progress: RunProgressCallback | None = None) -> Result:
        """Run to the scenario's end, and `finish`.

        `progress` is called with the completed and total ticks, or orders if `ticks` is not set.
        On Ctrl-C, SIGTERM or the time limit, this writes a checkpoint and raises `Stopped`.
        """
        supervisor, time_limit = self._get_supervisor(), self.scenario.time_limit
        tick_count = self._run_config.tick_count
        directory = self._output.path if self._output else None
        with (
            add_resume_instructions(directory),
            catch_stop_signals(is_enabled=directory is not None) as is_stop_requested,
        ):
            while not supervisor.has_ended:
                supervisor.run_window(_UNLIMITED_TICKS if tick_count is None else tick_count)
                if progress and tick_count is None:
                    progress(supervisor.ended_order_count, len(self.world.orders or ()))
                elif progress:
                    progress(self.tick, tick_count)
                has_timed_out = bool(time_limit and perf_counter() - self._start_time > time_limit)
                if (has_timed_out or is_stop_requested()) and not supervisor.has_ended:
                    supervisor.write_checkpoint_at_sync()
                    cause = "The time limit was reached" if has_timed_out else "Interrupted"
                    raise Stopped(f"{cause} at tick {self.tick:,}.", is_planned=has_timed_out)
            return self.finish()

    def finish(self) -> Result:
        """End the run at this tick, write its output files if `out` was given, and close it."""
        result = self._write_result(self._output)
        if self._output and self.scenario.checkpoint_every is None:
            files.remove_checkpoints(self._output.path)
        self.close()
        return result

    def save(self, folder: DirectoryPath, overwrite: bool = False) -> str:
        """Write the run so far as a finished one, with a scenario file that reproduces it.

        Return its digest. The simulation stays open.
        """
        supervisor = self._get_supervisor()
        run_config = set_end_tick(self._run_config, self.tick, supervisor.has_finished_orders)
        output_names = [*list_output_names(run_config), files.SESSION_FILE]
        output_spec = files.OutputSpec("run", output_names, None, run_config.world.source_paths)
        files.validate_output_directory(Path(folder), overwrite)
        with files.OutputDirectory(Path(folder)) as output:
            output.initialize_contents(run_config.scenario, output_spec)
            write_run_config(output / files.RUN_CONFIG_FILE, run_config)
            if supervisor.trajectory_writer:
                supervisor.trajectory_writer.copy_files(output.path)
            scenario_text = format_scenario_toml(run_config.scenario, output.resolve_input_path)
            (output / files.SESSION_FILE).write_text(scenario_text, "utf-8")
            return self._write_result(output).digest

    def _write_result(self, output: files.OutputDirectory | None) -> Result:
        """Return the result at this tick, and write it to `output` if there is one."""
        supervisor = self._get_supervisor()

        def collect_result(tick_loop: TickLoop) -> Result:
            if output:
                snapshot = supervisor.build_snapshot(tick_loop)
                digest = write_snapshot(output / files.RECORDS_FILE, snapshot)
            else:
                digest = compute_digest(tick_loop.actor_group.stream_records())
            seconds, directory = perf_counter() - self._start_time, output.path if output else None
            return build_result(supervisor, tick_loop, digest, seconds, directory)

        final_config = set_end_tick(self._run_config, self.tick, supervisor.has_finished_orders)
        result = supervisor.run_with_recovery(collect_result)
        result = replace(result, scenario=final_config.scenario)
        if output:
            from zorbi.simulation.outputs import write_outputs  # matplotlib is slow to import

            write_outputs(output, result, self.history.curve)
        return result

    # Editing

    def add_event(self, kind: str, **settings: Any) -> None:
        """Add an event that begins at this tick, or at a later `at`.

        The event is appended to `scenario`, so that a new run of it has the same digest.
        """
        supervisor = self._get_supervisor()
        if supervisor.has_finished_orders:
            raise UserError("The run has ended with its last order, so no event can be added.")
        run_config = add_event_to_config(self._run_config, {"kind": kind, **settings}, self.tick)
        if self._output:
            self._output.update_manifest(run_config.scenario, list_output_names(run_config))
            write_run_config(self._output / files.RUN_CONFIG_FILE, run_config)
        self._run_config = run_config
        supervisor.update_run_config(run_config)

    # Inspecting. `SimulationView` has the rest.

    @property
    def tick(self) -> int:
        return self._supervisor.tick

    @property
    def history(self) -> RunHistory:
        return self._supervisor.history

    @property
    def out_of_work(self) -> bool:
        """Whether the run has ended with its last order."""
        return self._supervisor.has_finished_orders

    def gamma_error(self) -> float:
        """Return the mean relative error of the Γ in use, and record it in `history`."""
        accuracy = self._get_supervisor().run_with_recovery(
            lambda tick_loop: tick_loop.gamma_scheduler.monitor.measure_accuracy()
        )
        self.history.gamma_errors.add_sample(self.tick, accuracy.error)
        return accuracy.error

    def _run_query[Value](self, query: Callable[[ActorGroup], Value]) -> Value:
        supervisor = self._get_supervisor()
        return supervisor.run_with_recovery(lambda tick_loop: query(tick_loop.actor_group))

    def _get_supervisor(self) -> RunSupervisor:
        if not self.close.alive:
            raise UserError("This simulation is closed. Its result has the final state.")
        return self._supervisor

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.close.alive else None
