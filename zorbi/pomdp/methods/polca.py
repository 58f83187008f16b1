"""Methods for fully observable models: flat policy iteration, and PolCA (Pineau et al.).

PolCA solves tasks bottom-up. A task's states are clustered only after its subtasks have policies,
because those determine which state distinctions are still relevant.
"""

import numpy as np

from worlds.errors import UserError
from zorbi.pomdp.abstraction import find_representatives, refine_partition
from zorbi.pomdp.methods.options import (
    Option,
    OptionModel,
    OptionModelCache,
    build_deterministic_option,
    build_option_controller,
    run_policy_iteration,
)
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.model import Model
from zorbi.pomdp.sparse import build_diagonal, build_one_hot, find_reachable


def solve_policy_iteration(problem: Problem) -> SolverResult:
    return SolverResult(problem.optimal_controller, value=problem.upper_bound)


def solve_polca(problem: Problem) -> SolverResult:
    return _solve_hierarchy(problem, uses_abstraction=True)


def solve_bottom_up(problem: Problem) -> SolverResult:
    return _solve_hierarchy(problem, uses_abstraction=False)


def _solve_hierarchy(problem: Problem, uses_abstraction: bool) -> SolverResult:
    model = problem.model
    option_models = OptionModelCache(problem.model)
    options: dict[str, Option] = {}
    task_sizes = {}
    for task in problem.tasks:
        choices = [options[child] if isinstance(child, str) else child for child in task.children]
        child_models = [
            option_models[choice]._replace(
                reward=task.apply_pseudo_rewards(child_index, option_models[choice].reward)
            )
            for child_index, choice in enumerate(choices)
        ]
        is_terminal = task.is_terminal | model.is_terminal
        labels = (
            _cluster_states(child_models, is_terminal)
            if uses_abstraction
            else np.arange(len(is_terminal))
        )
        representatives = find_representatives(labels)
        aggregation = build_one_hot(labels, int(labels.max()) + 1)
        abstract_models = [
            OptionModel(
                child.reward[representatives],
                child.transition[representatives] @ aggregation,
                child.initiation_set[representatives],
            )
            for child in child_models
        ]
        policy = run_policy_iteration(abstract_models, is_terminal[representatives])[0][labels]
        options[task.name] = build_deterministic_option(task.name, choices, policy)
        task_sizes[task.name] = {"states": len(representatives)}
    root = options[problem.tasks[-1].name]
    _validate_root_policy(model, option_models, root)
    return SolverResult(build_option_controller(model, root), details={"tasks": task_sizes})


def _cluster_states(child_models: list[OptionModel], is_terminal: np.ndarray) -> np.ndarray:
    """Return (S,) cluster labels for a task. Its terminal states are all equivalent."""
    active_masks = [child.initiation_set & ~is_terminal for child in child_models]
    rewards = [
        child.reward * is_active
        for child, is_active in zip(child_models, active_masks, strict=True)
    ]
    transitions = [
        build_diagonal(is_active) @ child.transition
        for child, is_active in zip(child_models, active_masks, strict=True)
    ]
    signatures = np.array([*active_masks, *rewards])
    return refine_partition(
        signatures, lambda weight, _: np.array([transition @ weight for transition in transitions])
    )


def _validate_root_policy(model: Model, option_models: OptionModelCache, root: Option) -> None:
    """Raise UserError if `root` can reach a non-terminal state in which no child can start."""
    weighted_choices = zip(root.policy.T, root.choices, strict=True)
    transition = sum(
        (
            build_diagonal(probability) @ option_models[child].transition
            for probability, child in weighted_choices
        ),
        build_diagonal(model.is_terminal),
    )
    is_reachable = find_reachable(transition, np.flatnonzero(model.start))
    for state in np.flatnonzero(is_reachable & ~root.initiation_set & ~model.is_terminal):
        raise UserError(
            f"{model.name}: in state {model.states[state]!r}, every child of {root.name!r} "
            "has terminated. Add an action, or a subtask that does not terminate there."
        )
