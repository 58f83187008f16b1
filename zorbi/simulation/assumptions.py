"""A run's modelling assumptions, including defaults, as sentences to print with its results."""

from coordinator.dispatch.state import DispatchConfig
from worlds.events import NEVER, ScheduledEvent
from worlds.order_book import DEFAULT_DWELL
from worlds.settings.events import (
    BreakdownEvent,
    ClearedEvent,
    ClosedEvent,
    SlipperyEvent,
    SlowEvent,
    WallEvent,
)
from worlds.units import Clock
from zorbi.config.run_config import RunConfig

MAX_LISTED_EVENTS = 12


def format_assumptions(run_config: RunConfig) -> list[str]:
    scenario, clock, events = run_config.scenario, run_config.clock, run_config.timeline.events
    coordinator_config = run_config.coordinator_config
    turn_time = _format_time(coordinator_config.turn_ticks if coordinator_config else 0, clock)
    lines = [
        _describe_scale(run_config),
        f"A quarter turn takes {turn_time}. "
        "Robots start and stop at once, and know where they are.",
        "No two robots share or swap cells."
        if scenario.collisions
        else "Robots pass through each other.",
        _describe_slip(run_config),
        _describe_prior(run_config),
        *(_describe_event(event, clock) for event in events[:MAX_LISTED_EVENTS]),
    ]
    if len(events) > MAX_LISTED_EVENTS:
        lines.append(f"There are {len(events) - MAX_LISTED_EVENTS:,} more events.")
    if coordinator_config and coordinator_config.dispatch_config:
        lines += _describe_dispatch(run_config, coordinator_config.dispatch_config)
    return lines


def format_notes(run_config: RunConfig) -> list[str]:
    """Return how the input was interpreted, and where the run differs from the settings."""
    scenario, world = run_config.scenario, run_config.world
    region_count = len(run_config.region_config.partition)
    notes = [*world.notes, *(() if world.orders is None else world.orders.notes)]
    if scenario.actors is None and not run_config.actor_count:
        notes.append(
            "This job is too small to gain from Ray, so it ran in-process. `actors` overrides that."
        )
    if isinstance(scenario.actors, int) and scenario.actors > region_count:
        notes.append(f"There are only {region_count:,} regions, and so only as many actors.")
    if scenario.landmarks and region_count > scenario.landmarks:
        notes.append(
            f"One-way edges required {region_count:,} landmarks, so that every region is "
            "strongly connected."
        )
    return notes


def _format_time(ticks: float, clock: Clock) -> str:
    return clock.format_duration(ticks) if ticks else "no time"


def _describe_scale(run_config: RunConfig) -> str:
    frame, tick_seconds = run_config.world.frame, run_config.clock.tick_seconds
    if not frame or not tick_seconds:
        duration = f", which lasts {tick_seconds:g} s" if tick_seconds else ""
        return f"A robot fills one cell, and moves one cell a tick{duration}."
    robot_size = run_config.scenario.robot_size or frame.cell_size
    return (
        f"Cells are {frame.cell_size:g} m, and hold one robot of at most {robot_size:g} m. "
        f"It moves at {frame.cell_size / tick_seconds:.3g} m/s, so a tick is {tick_seconds:.3g} s."
    )


def _describe_slip(run_config: RunConfig) -> str:
    trans_prob, events = run_config.scenario.trans_prob, run_config.scenario.events
    slip = f"{1 - trans_prob:.0%} of moves slip" if trans_prob < 1 else "No move slips"
    has_zones = any(isinstance(event, SlipperyEvent) for event in events)
    return f"{slip}, outside the slippery zones." if has_zones else f"{slip}."


def _describe_prior(run_config: RunConfig) -> str:
    prior = run_config.scenario.prior
    if prior == "exact":
        return "Robots are given the true motion model, and learn nothing."
    if run_config.scenario.routing == "thesis":
        start = "are given the walls" if prior == "map" else "start with no map"
        return f"Robots {start}, and are not notified when the map changes."
    if prior == "map":
        return "Robots are given the walls, and are notified when paths close or reopen."
    return "Robots start with no map, and are notified only of which cells have changed."


def _describe_event(scheduled: ScheduledEvent, clock: Clock) -> str:
    event, cell_count = scheduled.event, len(scheduled.cells)
    is_permanent = scheduled.end_tick == NEVER
    end = "on" if is_permanent else f"to {clock.format_timestamp(scheduled.end_tick)}"
    interval = f"From {clock.format_timestamp(scheduled.start_tick)} {end}"
    if isinstance(event, BreakdownEvent):
        return f"{interval}, robot {event.robot} is broken down."
    bounds = ", ".join(f"{bound:g}" for bound in event.area)
    area = f"{cell_count:,} {'cell' if cell_count == 1 else 'cells'} in [{bounds}]"
    match event:
        case SlipperyEvent():
            return f"{interval}, {1 - event.trans_prob:.0%} of moves slip on {area}."
        case SlowEvent():
            return f"{interval}, robots move at {event.speed_factor:.0%} of their speed on {area}."
        case ClosedEvent():
            return f"{interval}, no robot may enter {area}."
        case ClearedEvent():
            return f"{interval}, previous events do not apply to {area}."
        case WallEvent():
            porosity = f", open {event.pass_prob:.0%} of the time" if event.pass_prob else ""
            return f"{interval}, a wall runs {event.side} of {area}{porosity}."


def _describe_dispatch(run_config: RunConfig, dispatch_config: DispatchConfig) -> list[str]:
    parameters, clock = dispatch_config.parameters, run_config.clock
    load_time = _format_time(parameters.load_ticks, clock)
    has_dwell_times = (dispatch_config.orders.dwell_ticks != DEFAULT_DWELL).any()
    exception = ", unless its order says otherwise" if has_dwell_times else ""
    mode = "A robot carries its parcel from pickup to drop-off."
    if parameters.is_relay_mode:
        mode = (
            f"Parcels are relayed across {dispatch_config.territory_count:,} territories; "
            f"a hand-over takes {load_time}."
        )
    limit = "only enough to keep it busy"
    if parameters.max_inbound_robots:
        limit = f"at most {parameters.max_inbound_robots:,}"
    warm_up = "There is no warm-up: every order counts."
    if run_config.warm_up_ticks:
        warm_up_time = clock.format_duration(run_config.warm_up_ticks)
        warm_up = f"Orders released in the first {warm_up_time} are left out."
    return [
        f"Each stop takes {load_time}{exception}. A robot has one order at a time.",
        mode,
        "The oldest order goes to the nearest free robot. "
        f"Robots heading for a station are {limit}.",
        _describe_battery(run_config, dispatch_config),
        "Times count from release to the end of unloading. An undelivered order counts as late.",
        warm_up,
    ]


def _describe_battery(run_config: RunConfig, dispatch_config: DispatchConfig) -> str:
    parameters, format_duration = dispatch_config.parameters, run_config.clock.format_duration
    if not parameters.battery_life_ticks:
        return "Batteries are never depleted."
    return (
        f"A battery starts full and lasts {format_duration(parameters.battery_life_ticks)} of "
        f"work. A free robot below {run_config.scenario.recharge_below:.0%} goes to one of "
        f"{len(dispatch_config.charger_cells):,} chargers, and a full charge takes "
        f"{format_duration(parameters.charge_ticks)}."
    )
