"""The state that all clients share (a live run, a replay or both) and the command handlers."""

import itertools
import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, validate_call

from worlds.errors import UserError
from worlds.settings.events import Event
from worlds.units import MAX_TICKS
from zorbi.config.defaults import DEFAULT_SYNC_PERIOD_TICKS
from zorbi.runtime.interruption import Stopped
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.simulation.live import Simulation
from zorbi.simulation.replay import Replay
from zorbi.simulation.view import SimulationView
from zorbi.viewer import form
from zorbi.viewer.exports import build_export_file
from zorbi.viewer.playback import PlaybackController
from zorbi.viewer.protocol import (
    EmptyReply,
    ErrorReply,
    ExportKind,
    ExportReply,
    PlaybackSettings,
    Reply,
    SaveReply,
    SessionStatus,
    VersionedPart,
    ViewSelection,
    ViewUpdateReply,
)
from zorbi.viewer.view_parts import describe_world, get_part_builders, validate_drawable_size

DEFAULT_SCENARIO = Scenario(world="rooms:53x35", robots=120, trans_prob=0.9)
GAMMA_MEASURE_TIME_FRACTION = 0.1  # of wall-clock time
MAX_GAMMA_MEASURE_INTERVAL_SECONDS = 5
RECORDING_PAUSE_BYTES = 2**31  # playback pauses each time the recorded paths grow by this much
PATH_POINT_BYTES = 8  # per robot and tick

# These errors are shown in the page. Any other exception stops the server.
_REPORTED_ERRORS = UserError, Stopped, OSError

Tick = Annotated[int, Field(ge=0, le=MAX_TICKS)]


class ViewerSession:
    """Owns the run that Gaea shows. Not thread-safe: use it only from the main thread.

    `source` is a world or scenario to run, the output directory of a run to replay, or None for
    `DEFAULT_SCENARIO`. `settings` override the scenario. Runs are saved in `output_directory`.
    """

    def __init__(
        self, source: str | None, settings: dict[str, Any], output_directory: Path
    ) -> None:
        self._output_directory = output_directory
        self._playback = PlaybackController()
        self._simulation: Simulation | None = None
        self._replay: Replay | None = None
        self._saved_directory: Path | None = None
        self._world_version = 0
        self._pause_reason = ""
        self._next_gamma_measure_time = 0.0

        if source is None or not Path(source).is_dir():
            scenario, _ = resolve_scenario(source or DEFAULT_SCENARIO, settings)
            # Unlike `zorbi run`, the viewer records paths by default.
            overrides = {} if "paths" in scenario.model_fields_set else {"paths": True}
            self._initial_scenario, _ = resolve_scenario(scenario, overrides)
            self._start_simulation(self._initial_scenario)
        elif settings:
            raise UserError(
                f"{source}: the settings of a stored run cannot be changed. "
                f"Remove `{min(settings)}`."
            )
        else:
            self._replay = Replay(source)
            self._initial_scenario = self._replay.scenario
            validate_drawable_size(self._replay)
            self._set_view(self._replay)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._simulation:
            self._simulation.close()

    def run_due_ticks(self) -> float:
        """Run the ticks that are due, and return the seconds until the next tick is due."""
        view = self._view
        try:
            return self._playback.run_due_ticks(view.tick, view.scenario.ticks, self._advance_ticks)
        except _REPORTED_ERRORS as error:
            self._pause_with_reason(str(error))
            return math.inf

    def handle_request(self, request: str) -> Reply:
        """Validate and execute `request`, the JSON text `[command, arguments]`."""
        start_time = perf_counter()
        try:
            match json.loads(request):
                case [str(command), dict(arguments)] if command in COMMAND_HANDLERS:
                    handler = validate_call(COMMAND_HANDLERS[command])
                    return handler(self, **arguments) or EmptyReply()
            return ErrorReply(error="Invalid request: expected a known command and its arguments.")
        except ValidationError as error:
            return ErrorReply(error=f"{error.errors()[0]['msg']}.")
        except (json.JSONDecodeError, *_REPORTED_ERRORS) as error:
            return ErrorReply(error=str(error))
        finally:
            self._playback.request_handling_seconds += perf_counter() - start_time

    # Command handlers. Their parameter names are the keys of a request's arguments.

    def get_view_updates(
        self,
        world_version: int,
        part_versions: dict[str, str],
        deferred_parts: list[str],
        selection: ViewSelection,
    ) -> ViewUpdateReply:
        """Return the status, and each part that is out of date and not in `deferred_parts`.

        `world_version` and `part_versions` describe the client's copy. If `world_version` is out of
        date, the other arguments refer to another run and are ignored.
        """
        self._measure_gamma_error_if_due()
        reply = ViewUpdateReply(status=self._get_status(), parts={})
        if world_version != self._world_version:
            reply["world"] = describe_world(self._view, self._initial_scenario, self._world_version)
            part_versions, deferred_parts, selection = {}, [], ViewSelection()
        for name, builder in get_part_builders(self._view, selection).items():
            version = str(hash(builder.version_key))
            if version != part_versions.get(name) and name not in deferred_parts:
                start_time = perf_counter()
                data = builder.build_part()
                reply["parts"][name] = VersionedPart(
                    version=version, build_seconds=perf_counter() - start_time, data=data
                )
        return reply

    def start_playback(self) -> None:
        """Start running. A replay that is at its last tick restarts from tick 0."""
        view = self._view
        if isinstance(view, Replay) and view.tick == view.ticks:
            view.seek(0)
        self._pause_reason = ""
        self._playback.start_playback()

    def pause_playback(self) -> None:
        self._playback.is_running = False

    def step_one_tick(self) -> None:
        self._pause_with_reason("")
        self._advance_ticks(1)

    def configure_playback(
        self,
        ticks_per_second: Annotated[Tick, Field(gt=0)] | None,
        breakpoint_ticks: list[Tick],
        breakpoint_period_ticks: Tick | None,
    ) -> None:
        playback = self._playback
        playback.ticks_per_second = ticks_per_second
        playback.breakpoint_ticks = tuple(sorted(breakpoint_ticks))
        playback.breakpoint_period_ticks = breakpoint_period_ticks or None
        if playback.is_running:
            playback.start_playback()  # reset the schedule for the new speed

    def seek_to_tick(self, tick: Tick) -> None:
        if not isinstance(self._view, Replay):
            raise UserError("A live run cannot be rewound. Save the session, then replay it.")
        self._view.seek(tick)

    def add_event(self, event: Event) -> None:
        simulation = self._get_displayed_simulation()
        simulation.add_event(**event.model_dump(exclude_unset=True))
        if simulation.tick == 0:  # the event starts at tick 1, and is not drawn before then
            simulation.step()

    def restart_simulation(self, changed_fields: dict[str, str]) -> ErrorReply | None:
        """Start a new run with the form's `changed_fields`, without the events of `add_event`."""
        self._get_displayed_simulation()  # raises in a replay
        try:
            scenario = form.apply_changes(self._scenario, self._initial_scenario, changed_fields)
            self._start_simulation(scenario)
        except UserError as error:
            return ErrorReply(error=str(error), field_name=form.find_error_field(error))
        return None

    def save_run(self) -> SaveReply:
        """Save the live run in the first unused directory of session-1, session-2 and so on."""
        simulation = self._get_displayed_simulation()
        candidates = (self._output_directory / f"session-{number}" for number in itertools.count(1))
        directory = next(path for path in candidates if not os.path.lexists(path))
        digest = simulation.save(directory)
        self._saved_directory = directory
        self._replay = None
        return SaveReply(directory=str(directory), tick=simulation.tick, digest=digest)

    def select_run(self, run_kind: Literal["live", "saved"]) -> None:
        """Show the live run, or a replay of the most recently saved one."""
        if not (self._simulation and self._saved_directory):
            raise UserError("No session has been saved.")
        if run_kind == "live":
            self._set_view(self._simulation)
        else:
            self._replay = self._replay or Replay(self._saved_directory)
            self._set_view(self._replay)

    def export_file(self, export_kind: ExportKind) -> ExportReply:
        return build_export_file(self._view, export_kind)

    # The displayed run

    def _start_simulation(self, scenario: Scenario) -> None:
        """Replace the live run. If `scenario` is rejected, the previous run stays open."""
        simulation = Simulation(scenario)
        try:
            validate_drawable_size(simulation)
        except UserError:
            simulation.close()
            raise
        if self._simulation:
            self._simulation.close()
        self._simulation = simulation
        self._scenario = scenario  # unlike `simulation.scenario`, it never includes added events
        self._set_view(simulation)

    def _set_view(self, view: SimulationView) -> None:
        self._view = view
        self._world_version += 1
        self._robot_count = len(view.positions)
        self._pause_with_reason("")
        if isinstance(view, Replay) and view.paths is not None:
            view.seek(0)

    def _get_displayed_simulation(self) -> Simulation:
        if not isinstance(self._view, Simulation):
            raise UserError("A replay is read-only.")
        return self._view

    def _pause_with_reason(self, reason: str) -> None:
        self._playback.is_running = False
        self._pause_reason = reason

    def _advance_ticks(self, tick_count: int) -> None:
        if isinstance(self._view, Replay):
            self._advance_replay(self._view, tick_count)
        else:
            self._advance_simulation(self._get_displayed_simulation(), tick_count)

    def _advance_replay(self, replay: Replay, tick_count: int) -> None:
        target_tick = min(replay.tick + tick_count, replay.ticks)
        if target_tick == replay.ticks:
            self.pause_playback()
        replay.seek(target_tick)

    def _advance_simulation(self, simulation: Simulation, tick_count: int) -> None:
        """Run `tick_count` ticks, and raise Stopped if playback must then pause."""
        start_tick = simulation.tick
        simulation.step(tick_count)
        if simulation.out_of_work:
            raise Stopped("Every order has ended.")
        period_ticks = RECORDING_PAUSE_BYTES // (PATH_POINT_BYTES * self._robot_count)
        if (
            simulation.scenario.paths
            and simulation.tick // period_ticks > start_tick // period_ticks
        ):
            raise Stopped("Paused: the recorded paths use another 2 GiB of temporary disk space.")

    def _measure_gamma_error_if_due(self) -> None:
        """Add a sample to the Γ error chart, at a rate limited by the cost of measuring it."""
        simulation = self._view
        start_time = perf_counter()
        if not isinstance(simulation, Simulation) or start_time < self._next_gamma_measure_time:
            return
        samples = simulation.history.gamma_errors.samples  # (tick, error) pairs
        if samples and simulation.tick < samples[-1][0] + DEFAULT_SYNC_PERIOD_TICKS:
            return
        simulation.gamma_error()  # appends to the history
        interval_seconds = (perf_counter() - start_time) / GAMMA_MEASURE_TIME_FRACTION
        interval_seconds = min(interval_seconds, MAX_GAMMA_MEASURE_INTERVAL_SECONDS)
        self._next_gamma_measure_time = start_time + interval_seconds

    def _get_status(self) -> SessionStatus:
        playback = self._playback
        return SessionStatus(
            is_running=playback.is_running,
            playback=PlaybackSettings(
                ticks_per_second=playback.ticks_per_second,
                breakpoint_ticks=playback.breakpoint_ticks,
                breakpoint_period_ticks=playback.breakpoint_period_ticks,
            ),
            pause_reason=self._pause_reason,
            has_saved_run=self._saved_directory is not None,
        )


# The only methods that a client can call. pydantic validates the arguments against each signature.
COMMAND_HANDLERS: dict[str, Callable[..., Reply | None]] = {
    "get_view_updates": ViewerSession.get_view_updates,
    "start_playback": ViewerSession.start_playback,
    "pause_playback": ViewerSession.pause_playback,
    "step_one_tick": ViewerSession.step_one_tick,
    "configure_playback": ViewerSession.configure_playback,
    "seek_to_tick": ViewerSession.seek_to_tick,
    "add_event": ViewerSession.add_event,
    "restart_simulation": ViewerSession.restart_simulation,
    "save_run": ViewerSession.save_run,
    "select_run": ViewerSession.select_run,
    "export_file": ViewerSession.export_file,
}
