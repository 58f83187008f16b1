"""Converting a scenario's settings to the parameters of the region kernels."""

from coordinator.config import CoordinatorConfig
from regions.config import ExplorationConfig, KernelParameters, LinearSchedule
from worlds.units import MAX_TICKS
from zorbi.config import defaults
from zorbi.scenario.model import Scenario


def build_kernel_parameters(
    scenario: Scenario,
    coordinator_config: CoordinatorConfig | None,
    fixed_point_scale: float,
    robots_per_cell: float,
    tick_count: int | None,
    sync_period: int,
) -> KernelParameters:
    def build_schedule(initial_value: float, final_value: float | None) -> LinearSchedule:
        if final_value is None:
            return LinearSchedule(initial_value, initial_value, 0)
        schedule_ticks = defaults.choose_schedule_ticks(scenario, tick_count)
        return LinearSchedule(initial_value, final_value, schedule_ticks)

    has_map_prior = scenario.prior != "none"
    has_exact_prior = scenario.prior == "exact"
    uses_td_rule = scenario.rule != "counting"
    uses_q_learning = scenario.rule == "q"
    has_traffic = (
        coordinator_config is not None
        and coordinator_config.has_collisions
        and not coordinator_config.uses_baseline
    )
    confidence = defaults.choose_confidence(scenario)
    # Tables store Q values as distances. This converts a reward to steps.
    steps_per_reward = scenario.discount / (1 - scenario.discount) if uses_q_learning else 1.0
    freeze_tick = MAX_TICKS if scenario.freeze_at is None else scenario.freeze_at
    flat_routing_end_tick = 0
    if scenario.remap == "hdgl":
        flat_routing_end_tick = defaults.round_up_to_sync(scenario.remap_period, sync_period)

    return KernelParameters(
        seed=scenario.seed,
        fixed_point_scale=float(fixed_point_scale),
        sync_period_ticks=sync_period,
        uses_td_rule=uses_td_rule,
        learning_rate=build_schedule(scenario.learning_rate, scenario.final_learning_rate),
        discount=scenario.discount if uses_q_learning else 1.0,
        updates_all_goals=scenario.all_goals,
        migrates_values=uses_td_rule and not has_map_prior and uses_repartitioning(scenario),
        tolerance=0.0 if has_exact_prior else defaults.CONVERGENCE_TOLERANCE_STEPS,
        # Q-learning starts at the distance that corresponds to Q = 0.
        initial_value=1 + steps_per_reward if uses_q_learning else scenario.initial_value,
        has_map_prior=has_map_prior,
        has_exact_prior=has_exact_prior,
        uses_scouting=scenario.scouting or has_map_prior,
        move_exploration=ExplorationConfig(
            is_enabled=confidence > 0 or not has_map_prior,
            uses_boltzmann=scenario.exploration == "boltzmann",
            temperature=scenario.temperature * steps_per_reward,
            confidence=confidence,
            exploitation=build_schedule(scenario.exploitation, scenario.final_exploitation),
        ),
        landmark_exploration=ExplorationConfig(
            is_enabled=scenario.landmark_exploration != "none",
            uses_boltzmann=scenario.landmark_exploration == "boltzmann",
            temperature=scenario.landmark_temperature,
            confidence=scenario.landmark_confidence,
            exploitation=build_schedule(
                scenario.landmark_exploitation, scenario.final_landmark_exploitation
            ),
        ),
        uses_thesis_routing=scenario.routing == "thesis",
        flat_routing_end_tick=flat_routing_end_tick,
        counts_visits=scenario.kohonen,
        uses_teleport=scenario.teleport,
        uses_congestion_costs=scenario.traffic and has_traffic,
        uses_lanes=scenario.lanes and has_traffic,
        traffic_period_syncs=defaults.choose_traffic_period(sync_period, robots_per_cell),
        traffic_start_tick=-defaults.PREVIOUS_RUN_WEIGHT_TICKS if scenario.start_from else 0,
        prior_density=robots_per_cell,
        has_sensor_noise=scenario.sensor_noise > 0,
        records_trajectories=scenario.paths and not scenario.sensor_noise,
        freeze_tick=0 if has_exact_prior else freeze_tick,
    )


def uses_repartitioning(scenario: Scenario) -> bool:
    return scenario.kohonen or scenario.remap != "none"
