"""Planning over a world's regions: with options between landmarks, and as an HPOMDP.

In the HPOMDP (Theocharous et al.) a region is an abstract state, and its macro-actions lead to its
exits. The belief covers all cells: restricted to one region, it would give some observations
probability 0.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from worlds.errors import UserError
from zorbi.pomdp.beliefs import BeliefFilter
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.methods.belief_graph import build_belief_graph
from zorbi.pomdp.methods.options import (
    Option,
    OptionModel,
    OptionModelCache,
    build_deterministic_option,
    build_option_controller,
    run_policy_iteration,
)
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.sparse import build_diagonal

MAX_LANDMARKS = 128
_CELLS_PER_REGION = 48
_DETOUR_COST = 2  # steps to leave an option's cells and return


class StatePartition(NamedTuple):
    """A world's states, partitioned into one region per landmark."""

    region: np.ndarray  # (S,)
    landmarks: np.ndarray  # (regions,) states
    adjacent_pairs: list[tuple[int, int]]  # (source region, target region)

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        if (grid_world := problem.model.grid_world) is None:
            raise UserError(
                f"{problem.model.name}: this method needs a world, such as rooms:16x16."
            )
        state_count = len(grid_world.cells)
        landmark_count = problem.landmarks or max(state_count // _CELLS_PER_REGION, 2)
        validate_size(
            landmark_count, min(state_count, MAX_LANDMARKS), "landmarks", problem.model.name
        )
        from coordinator.partitioning.partition import partition_grid

        partition, _ = partition_grid(grid_world.grid, landmark_count, ring_count=1, seed=0)
        pairs = zip(*partition.neighbours.nonzero(), strict=True)
        adjacent_pairs = [
            (int(source_region), int(target_region))
            for source_region, target_region in pairs
            if source_region != target_region
        ]
        landmarks = np.searchsorted(grid_world.cells, partition.landmarks)
        return cls(partition.region_of[grid_world.cells], landmarks, adjacent_pairs)


def solve_options(problem: Problem) -> SolverResult:
    """Plan over the user's options and the actions, or else over landmark options only."""
    model = problem.model
    option_models = OptionModelCache(problem.model)
    choices: list[int | Option] = [*range(len(model.actions)), *problem.options]
    if not problem.options:
        choices = list(_build_landmark_options(problem, option_models))
    choice_indices, _ = run_policy_iteration(
        [option_models[choice] for choice in choices], model.is_terminal
    )
    option_count = sum(isinstance(choice, Option) for choice in choices)
    return SolverResult(
        build_option_controller(model, build_deterministic_option("root", choices, choice_indices)),
        details={"options": option_count},
    )


def solve_hpomdp(problem: Problem) -> SolverResult:
    """Compute state values over the macro-actions, and select actions by the QMDP rule."""
    model = problem.model
    option_models = OptionModelCache(problem.model)
    regions = StatePartition.from_problem(problem)
    macro_actions = [
        _build_navigation_option(
            problem,
            option_models,
            f"{source_region} to {target_region}",
            regions.region == source_region,
            regions.region == target_region,
        )
        for source_region, target_region in regions.adjacent_pairs
    ]
    is_goal_region = regions.region == regions.region[model.is_terminal.argmax()]
    macro_actions.append(
        _build_navigation_option(
            problem, option_models, "to goal", is_goal_region, model.is_terminal
        )
    )
    _, value = run_policy_iteration(
        [option_models[option] for option in macro_actions], model.is_terminal
    )
    future_values = (model.transition @ value).reshape(model.reward.shape)
    q_values = model.reward + model.discount * future_values
    graph = build_belief_graph(
        BeliefFilter(model), lambda beliefs: (beliefs @ q_values.T).argmax(axis=1), problem.rng
    )
    details = {"regions": len(regions.landmarks), "macro_actions": len(macro_actions)}
    return SolverResult(graph.build_controller(model), details=details)


def _build_landmark_options(problem: Problem, option_models: OptionModelCache) -> Iterator[Option]:
    """Yield an option from each region to each landmark or goal in it or in an adjacent region.

    An option terminates at the region's boundary, so a robot need not visit the landmarks.
    """
    model = problem.model
    regions = StatePartition.from_problem(problem)
    for target in np.union1d(regions.landmarks, np.flatnonzero(model.is_terminal)):
        goal_region = regions.region[target]
        nearby_regions = [
            goal_region,
            *(
                source_region
                for source_region, target_region in regions.adjacent_pairs
                if target_region == goal_region
            ),
        ]
        is_target = np.arange(len(model.states)) == target
        option = _build_navigation_option(
            problem,
            option_models,
            model.states[target],
            np.isin(regions.region, nearby_regions),
            is_target,
        )
        for region in nearby_regions:
            policy = option.policy * (regions.region == region)[:, None]
            yield replace(option, name=f"{region} to {option.name}", policy=policy)


def _build_navigation_option(
    problem: Problem,
    option_models: OptionModelCache,
    name: str,
    is_inside: np.ndarray,
    is_target: np.ndarray,
) -> Option:
    """Return the minimum-cost option to `is_target`. It terminates on leaving `is_inside`."""
    actions = range(len(problem.model.actions))
    states = np.flatnonzero(is_inside & ~is_target)
    local_models = []
    for action in actions:
        reward, transition, initiation_set = option_models[action]
        leaving_probability = transition[states] @ ~(is_inside | is_target)
        local_transition = transition[states][:, states] + build_diagonal(leaving_probability)
        local_models.append(
            OptionModel(
                reward[states] - _DETOUR_COST * leaving_probability,
                local_transition,
                initiation_set[states],
            )
        )
    choice_indices = np.full(len(is_inside), -1)
    if len(states):
        choice_indices[states] = run_policy_iteration(
            local_models, problem.model.is_terminal[states]
        )[0]
    return build_deterministic_option(name, actions, choice_indices)
