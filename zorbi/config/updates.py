"""Updating a `RunConfig` during its run, so that rerunning its scenario reproduces the run."""

from dataclasses import replace
from typing import Any

from worlds.errors import UserError
from worlds.events import Timeline
from zorbi.config import defaults
from zorbi.config.compatibility import validate_setting_compatibility
from zorbi.config.coordinator import build_coordinator_config
from zorbi.config.run_config import RunConfig
from zorbi.scenario.loading import resolve_scenario


def add_event_to_config(run_config: RunConfig, event: dict[str, Any], tick: int) -> RunConfig:
    """Return a copy with `event`, which begins at `tick` unless it has a later `at`."""
    world, clock, robot_count = run_config.world, run_config.clock, run_config.robot_count
    min_start_tick = max(tick, 1)  # the map of tick 0 is already learned during initialization
    overrides: dict[str, Any] = {
        "events": [*run_config.scenario.events, {"at": min_start_tick} | event]
    }
    if not run_config.coordinator_config:
        # Events require the coordinator, which changes the default Γ period. Keep the current one.
        overrides["gamma_period"] = run_config.gamma_config.report_period
    scenario, _ = resolve_scenario(run_config.scenario, overrides)
    validate_setting_compatibility(scenario, robot_count, world.orders is not None)
    timeline = Timeline(scenario.events, world, clock, robot_count)
    if (start_tick := timeline.events[-1].start_tick) < min_start_tick:
        raise UserError(
            f"An event can no longer begin at tick {start_tick:,}. "
            f"The earliest is {min_start_tick:,}."
        )
    if coordinator_config := run_config.coordinator_config:
        coordinator_config = replace(coordinator_config, has_events=True)
    else:
        coordinator_config = build_coordinator_config(
            scenario, world, clock, timeline, run_config.start_cells
        )
    return replace(
        run_config, scenario=scenario, timeline=timeline, coordinator_config=coordinator_config
    )


def set_end_tick(run_config: RunConfig, tick: int, has_finished_orders: bool) -> RunConfig:
    """Return a config whose run ends at `tick`, the tick that the current run has reached."""
    if has_finished_orders or tick == run_config.tick_count:
        return run_config
    scenario = run_config.scenario
    overrides = {"ticks": tick}
    has_schedule = any(value is not None for name, value in scenario if name.startswith("final_"))
    if has_schedule and scenario.schedule_ticks is None:  # its default depends on `ticks`
        overrides["schedule_ticks"] = defaults.choose_schedule_ticks(
            scenario, run_config.tick_count
        )
    return replace(run_config, scenario=scenario.model_copy(update=overrides), tick_count=tick)
