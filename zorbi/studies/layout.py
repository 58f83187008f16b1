"""Quality metrics of a layout of landmarks and regions, from exact distances (thesis chapter 11).

Notation:

- d(s, g) is the minimum expected number of steps from cell s to cell g.
- D(s, g) is HDG's estimate of d(s, g) with converged values. It equals d within a region, and is
  otherwise the length of the path through the landmarks of s and g.
- A state is a cell's index in `GridMdp.cells`.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from regions.config import Partition
from worlds.errors import UserError
from worlds.exact_solver import GridMdp
from worlds.goals import GoalDistribution
from worlds.graphs import get_row_indices
from worlds.motion import TransitionModel, sample_initial_goals
from worlds.world import World
from zorbi.config.run_config import RunConfig, assemble_run_config, build_run_config
from zorbi.config.sizing import choose_fixed_point_scale, choose_region_dimensions
from zorbi.engine.tick_loop import TickLoop
from zorbi.results.result import Result
from zorbi.runtime.in_process import InProcessTransport
from zorbi.scenario.loading import ScenarioSource, resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.simulation.stored_runs import load_finished_run
from zorbi.storage.output_directory import RUN_CONFIG_FILE
from zorbi.storage.run_config import read_run_config

GOAL_SAMPLE_COUNT = 100  # sampled from the scenario's goal distribution
CELL_SAMPLE_COUNT = 1_000  # the cells whose TO landmark is checked
MAX_NEAR_DISTANCE_RATIO = 1.1  # of the distances to a cell's landmark and to its nearest landmark
MAX_CELLS = 50_000

# The settings that determine the routes on a given layout. The others take their defaults.
_ROUTE_SETTINGS = {
    "world",
    "seed",
    "routing",
    "levels",
    "branching",
    "goal",
    "goal_areas",
    "teleport",
}


class LayoutQuality:
    """Metrics of a partition, on the map before any event.

    Each is computed on access. Trips start at every cell, and end at the sampled goals.
    """

    def __init__(
        self, scenario: Scenario, world: World, partition: Partition, robot_count: int
    ) -> None:
        cell_count = int(partition.sizes.sum())
        if cell_count > MAX_CELLS:
            raise UserError(
                f"{scenario.world}: the world has {cell_count:,} cells. Layout metrics require "
                f"exact distances, which are limited to {MAX_CELLS:,} cells."
            )
        self._scenario, self._world, self._partition = scenario, world, partition
        _, self._ring_count, self._halo = choose_region_dimensions(
            scenario, robot_count, cell_count
        )
        self._mdp = GridMdp.from_grid(world.grid)
        cells = self._mdp.cells
        self._landmark_states = np.searchsorted(cells, partition.landmarks)
        self._from_regions = partition.region_of[cells]  # (cell_count,) the FROM mapping
        self._to_regions = partition.goal_region_of[cells]  # (cell_count,) the TO mapping
        # (cell_count, landmark_count) d from each state to each landmark
        self._landmark_distances = self._mdp.compute_optimal_steps(self._landmark_states)
        own_landmark_indices = np.arange(cell_count), self._from_regions
        self._own_landmark_distances = self._landmark_distances[own_landmark_indices]
        sampled_states = np.searchsorted(cells, _sample_goal_cells(scenario, world))
        self._goal_states, self._goal_weights = np.unique(sampled_states, return_counts=True)

    @property
    def squared_error(self) -> float:
        """The mean of (D − d)² over trips."""
        goal_regions = self._to_regions[self._goal_states]
        goal_landmark_states = self._landmark_states[goal_regions]
        # D(s, g) = d(s, landmark of s) + Γ(landmark of s, landmark of g) + d(landmark of g, g)
        first_leg = self._own_landmark_distances[:, None]
        middle_leg = self._compute_exact_gamma()[:, goal_regions][self._from_regions]
        last_leg = self._goal_distances[goal_landmark_states, np.arange(len(goal_regions))]
        estimates = first_leg + middle_leg + last_leg
        is_same_region = self._from_regions[:, None] == goal_regions
        errors = np.where(is_same_region, 0, estimates - self._goal_distances)
        return self._average_over_trips(errors**2)

    @property
    def stretch(self) -> float:
        """The ratio of the converged policy's expected steps to d, over the trips that end."""
        is_finite = np.isfinite(self._policy_steps)
        optimal_steps = self._average_over_trips(self._goal_distances * is_finite)
        if not optimal_steps:
            return 1.0
        return self._average_over_trips(np.where(is_finite, self._policy_steps, 0)) / optimal_steps

    @property
    def trapped(self) -> float:
        """The fraction of trips that may never end under the converged policy."""
        return self._average_over_trips(np.isinf(self._policy_steps))

    @property
    def nearest_from(self) -> float:
        """The fraction of cells whose FROM landmark is at most 10% farther than the nearest."""
        return _compute_near_fraction(self._landmark_distances, self._from_regions)

    @property
    def nearest_to(self) -> float:
        """As `nearest_from`, for the distance from a cell's TO landmark, on a sample of cells."""
        states = np.random.default_rng(0).permutation(len(self._to_regions))[:CELL_SAMPLE_COUNT]
        distances = self._mdp.compute_optimal_steps(states, self._landmark_states).T
        return _compute_near_fraction(distances, self._to_regions[states])

    @cached_property
    def _goal_distances(self) -> np.ndarray:
        """(cell_count, goal_count) d from each state to each sampled goal."""
        return self._mdp.compute_optimal_steps(self._goal_states)

    @cached_property
    def _policy_steps(self) -> np.ndarray:
        """(cell_count, goal_count) expected steps of the policy under the exact prior."""
        tick_loop = TickLoop(self._build_exact_run_config(), InProcessTransport())
        tick_loop.initialize_run(None)
        cells, steps_by_goal = self._mdp.cells, []
        for goal_state in self._goal_states:
            policy = tick_loop.actor_group.compute_policy(int(cells[goal_state]))
            steps_by_goal.append(self._mdp.evaluate_policy(goal_state, policy.flat[cells]))
        return np.column_stack(steps_by_goal)

    def _build_exact_run_config(self) -> RunConfig:
        """Return a zero-tick run on this partition, whose regions solve the true motion model."""
        settings = self._scenario.model_dump(include=_ROUTE_SETTINGS)
        scenario = Scenario(**settings, prior="exact", robots=1, ticks=0, actors=0)
        region_radius = int(self._own_landmark_distances.max())
        fixed_point_scale = choose_fixed_point_scale(
            scenario, self._ring_count, region_radius, len(self._mdp.cells), max_ticks_per_move=1
        )
        return assemble_run_config(
            scenario,
            replace(self._world, orders=None),
            self._partition,
            fixed_point_scale=fixed_point_scale,
            ring_count=self._ring_count,
            halo=self._halo,
        )

    def _compute_exact_gamma(self) -> np.ndarray:
        """Return all-pairs shortest paths in the landmark graph, with d as the edge cost."""
        graph = self._partition.rings
        source_states = self._landmark_states[get_row_indices(graph)]
        edge_costs = self._landmark_distances[source_states, graph.indices]
        return dijkstra(csr_array((edge_costs, graph.indices, graph.indptr), graph.shape))

    def _average_over_trips(self, values: np.ndarray) -> float:
        """Average (cell_count, goal_count) `values`, weighting each goal by its sample count."""
        return float(np.average(values.mean(axis=0), weights=self._goal_weights))


# The layout metrics, by their names in output files.
LAYOUT_METRICS: dict[str, Callable[[LayoutQuality], float]] = {
    "squared_error": lambda quality: quality.squared_error,
    "stretch": lambda quality: quality.stretch,
    "trapped": lambda quality: quality.trapped,
    "nearest_from": lambda quality: quality.nearest_from,
    "nearest_to": lambda quality: quality.nearest_to,
}


def layout_quality(source: ScenarioSource | Result, **settings: Any) -> LayoutQuality:
    """Evaluate the final layout of a result or a run's directory, or a scenario's initial layout.

    `settings` override those of a scenario, and are not allowed with a finished run.
    """
    is_directory = isinstance(source, str | os.PathLike) and Path(source).is_dir()
    if settings and (is_directory or isinstance(source, Result)):
        raise UserError(f"`{min(settings)}` cannot be changed for a finished run.")
    if isinstance(source, Result):
        return LayoutQuality(source.scenario, source.world, source.partition, len(source.goals))
    if is_directory:
        run_directory = Path(str(source))
        partition = load_finished_run(run_directory).actor_group.region_config.partition
        overrides = {"actors": 0, "address": None}
        run_config = read_run_config(run_directory / RUN_CONFIG_FILE, overrides)
    else:
        scenario, _ = resolve_scenario(source, settings)
        run_config = build_run_config(scenario)
        partition = run_config.region_config.partition
    return LayoutQuality(run_config.scenario, run_config.world, partition, run_config.robot_count)


def _sample_goal_cells(scenario: Scenario, world: World) -> np.ndarray:
    goal_distribution = GoalDistribution.from_grid(
        world.grid, scenario.goal_point, scenario.goal_areas, teleport=True
    )
    transition_model = TransitionModel.from_grid(world.grid, scenario.seed ^ 1, goal_distribution)
    return sample_initial_goals(transition_model, GOAL_SAMPLE_COUNT)


def _compute_near_fraction(distances: np.ndarray, assigned_landmarks: np.ndarray) -> float:
    """Return the fraction of cells within MAX_NEAR_DISTANCE_RATIO of their minimum distance.

    `distances` is (cell_count, landmark_count), and `assigned_landmarks` is (cell_count,).
    """
    assigned_distances = distances[np.arange(len(assigned_landmarks)), assigned_landmarks]
    return float(np.mean(assigned_distances <= MAX_NEAR_DISTANCE_RATIO * distances.min(axis=1)))
