"""Random scenarios. Each either keeps every invariant, or is rejected for a known conflict."""

import csv
import random
import re
from contextlib import suppress

import numpy as np
import pytest
from multi_host import run_on_hosts
from oracles import check_no_collision

import zorbi
from coordinator.dispatch.results import DELIVERED, UNFINISHED, UNRELEASED
from zorbi.config.run_config import build_run_config
from zorbi.scenario.settings.thesis import METHOD_PRESETS

QUICK_SEED_COUNT, SEED_COUNT = 40, 1_000
ORDER_COUNT = 12
AREA_WITHOUT_EFFECT = r"event \d+ .*(no free cell|already blocked)"  # it fell on the map's walls
WORLDS = "open:12x9", "rooms:17x17", "maze:13x13", "random:14x14", "warehouse:30x14"
STRATEGIES = "floyd-warshall", "incremental", "sparse", "repair", "gossip"


def sample_event(rng):
    x, y, start_tick = rng.randrange(8), rng.randrange(6), rng.choice([0, 15, 42, 70])
    area = {"area": [x, y, x + rng.randrange(4), y + rng.randrange(3)]}
    kinds = [
        {"kind": "closed", **area},
        {"kind": "slippery", "trans_prob": 0.3, **area},
        {"kind": "slow", "speed_factor": 0.4, **area},
        {"kind": "wall", "side": "east", "pass_prob": rng.choice([0, 0.4]), **area},
        {"kind": "breakdown", "robot": 0},
    ]
    return rng.choice(kinds) | {"at": start_tick, "until": rng.choice([None, start_tick + 35])}


def sample_settings(seed):
    rng = random.Random(seed)
    settings = {
        "world": rng.choice(WORLDS),
        "seed": seed,
        "robots": rng.choice([1, 4, 15]),
        "ticks": 133,
        "collisions": rng.random() < 0.7,
        "trans_prob": rng.choice([1, 0.7]),
        "events": [sample_event(rng) for _ in range(rng.choice([0, 0, 1, 3]))],
    }
    orders = {"demand": {"rate": 0.3, "orders": ORDER_COUNT}, "ticks": None, "load_time": 1}
    features = [  # the probability of each, and its alternatives
        (0.8, [{"landmarks": 7}]),
        (0.3, [{"method": name, "remap_period": 30} for name in METHOD_PRESETS]),
        (0.2, [{"rule": "td"}, {"prior": "none"}, {"exploration": "boltzmann"}]),
        (0.15, [{"levels": 2, "branching": 3}]),
        (0.15, [{"kohonen": True, "remap_period": 30}, {"remap": "hdgm", "remap_period": 30}]),
        (0.5, [{"gamma": name, "gamma_period": 20} for name in STRATEGIES]),
        (0.3, [{"gamma_delay": 12, "gamma_jitter": 9, "gamma_loss": 0.3}]),
        (0.1, [{"gamma_partition_at": 20, "gamma_heal_at": 90}, {"gamma_shards": 2}]),
        (0.2, [{"gamma_measure": 20}]),
        (0.35, [orders | {"mode": mode} for mode in ("roam", "relay")]),
        (0.3, [{"sensor_noise": 0.3}, {"sensor_noise": 0.6, "beliefs": False}]),
        (0.15, [{"turn_time": 0.5}, {"planner": "pibt"}, {"freeze_at": 50}, {"sync_period": 7}]),
        (0.15, [{"teleport": True}, {"goal_areas": [(0, 0, 5, 5, 20)]}]),
        (0.2, [{"membranes": [((2, y), (3, y)) for y in range(5)]}]),
    ]
    for probability, alternatives in features:
        settings |= rng.choice(alternatives) if rng.random() < probability else {}
    if "method" in settings:  # some take a million steps to find a goal, so orders may stay open
        settings["ticks"] = 133
    return settings | {"paths": True, "actors": 0, "checkpoint_every": 30}, rng


def list_conflicting_settings(settings):
    """Return the settings that the manual forbids in this combination."""
    values = METHOD_PRESETS.get(settings.get("method"), {}) | settings
    has_orders, has_noise = "demand" in values, "sensor_noise" in values
    can_collide = values["collisions"] and values["robots"] > 1
    is_exact, is_gossip = values.get("prior") == "exact", values.get("gamma") == "gossip"
    conflicts = {
        "remap": "remap" in values and values.get("routing") != "thesis",
        "teleport": "teleport" in values and (has_orders or has_noise or can_collide),
        "goal_areas": "goal_areas" in values and has_orders,
        "all_goals": "all_goals" in values and has_noise,
        "events": bool(values["events"]) and is_exact,
        "kohonen": "kohonen" in values and is_exact,
        "levels": "levels" in values and is_gossip,
        "gamma_shards": "gamma_shards" in values and is_gossip,
    }
    return [name for name, is_conflict in conflicts.items() if is_conflict]


def check_robots(result, scenario, last_tick_arrivals):
    x, y = result.paths.T
    assert result.paths.shape == (result.summary["ticks"] + 1, scenario.robots, 2)
    assert (result.regions[y, x] >= 0).all()
    has_teleported = np.isin(np.arange(scenario.robots), last_tick_arrivals) & scenario.teleport
    np.testing.assert_array_equal(
        result.paths[-1, ~has_teleported], result.positions[~has_teleported]
    )  # on arrival, a path shows the goal, and not the cell that the robot is teleported to
    if not scenario.teleport:
        assert np.abs(np.diff(result.paths, axis=0)).sum(axis=2).max(initial=0) <= 2
    if scenario.collisions:
        check_no_collision(result.paths)


def check_orders(work, max_tick):
    deliveries = work.deliveries
    assert len(deliveries) == ORDER_COUNT
    if max_tick is None:
        assert not np.isin(deliveries["status"], [UNRELEASED, UNFINISHED]).any()
    else:
        is_unreleased = deliveries["status"] == UNRELEASED
        np.testing.assert_array_equal(is_unreleased, deliveries["release"] > max_tick)
    for order in np.flatnonzero(deliveries["status"] == DELIVERED):
        delivery, handovers = deliveries[order], work.handovers[work.handovers["order"] == order]
        assert delivery["release"] <= delivery["picked_up"] <= delivery["delivered"]
        assert delivery["carriers"] == len(handovers) + 1
        np.testing.assert_array_equal(handovers["giver"][1:], handovers["taker"][:-1])
        assert handovers["taker"][-1:].tolist() in ([], [delivery["robot"]])


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=[] if seed < QUICK_SEED_COUNT else [pytest.mark.slow])
        for seed in range(SEED_COUNT)
    ],
)
def test_features_work_together(seed, tmp_path, without_final_outputs):
    settings, rng = sample_settings(seed)
    print(settings)
    directory, conflicts = tmp_path / "run", list_conflicting_settings(settings)
    try:
        simulation = zorbi.Simulation(settings.pop("world"), out=directory, **settings)
    except zorbi.UserError as error:
        names_conflict = any(f"`{name}`" in str(error) for name in conflicts)
        assert names_conflict or re.search(AREA_WITHOUT_EFFECT, str(error))
        assert not directory.exists()
        return
    with simulation:
        assert not conflicts
        scenario = simulation.scenario
        simulation.step(rng.randrange(20, 125))
    with zorbi.Simulation.resume(directory, checkpoint_every=0) as simulation:
        resumed = simulation.run()

    host_count = rng.randint(2, 5) if scenario.remap != "hdgl" else 1
    distributed = run_on_hosts(scenario.model_copy(update={"checkpoint_every": 0}), host_count)
    assert distributed.digest == resumed.digest
    np.testing.assert_array_equal(distributed.paths, resumed.paths)
    arrivals = list(csv.DictReader((directory / "goals.csv").read_text().splitlines()))
    last_tick = str(resumed.summary["ticks"])
    last_tick_arrivals = [int(row["robot"]) for row in arrivals if row["tick"] == last_tick]
    check_robots(distributed, scenario, last_tick_arrivals)
    if distributed.work:
        check_orders(distributed.work, scenario.ticks)
        np.testing.assert_array_equal(distributed.work.deliveries, resumed.work.deliveries)


def test_most_sampled_scenarios_are_accepted():
    accepted_count = 0
    for seed in range(QUICK_SEED_COUNT):
        with suppress(zorbi.UserError, ValueError):
            build_run_config(zorbi.Scenario(**sample_settings(seed)[0]))
            accepted_count += 1
    assert accepted_count >= 0.75 * QUICK_SEED_COUNT
