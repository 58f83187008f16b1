"""Hierarchy discovery: local search over all levels at once, with random restarts."""

import math
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from worlds.errors import UserError
from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.methods.em import FactoredEm
from zorbi.pomdp.methods.gradients import MAX_VERTICES, ControllerEvaluation, ControllerParameters
from zorbi.pomdp.methods.nlp import NonlinearProgram
from zorbi.pomdp.methods.point_based import PointBasedSearch
from zorbi.pomdp.methods.problem import Problem, SolverResult

DEFAULT_LEVEL_SIZES = (4, 4)
MAX_LEVELS = 4
_MAX_SEEDED_VERTICES = 800  # nodes × states, up to which seeding may enlarge a controller
_MAX_EDGES = 2**24  # nodes² × observations
_SEARCH_TIME_FRACTION = 0.9  # the rest is for the final evaluation


class ControllerFamily(Protocol):
    """A parametric family of controllers, with a local optimizer."""

    node_names: list[str]
    default_restart_count: int

    def optimize_locally(
        self, seed_graph: PolicyGraph | None, rng: np.random.Generator, deadline: Deadline
    ) -> ControllerParameters: ...


def solve_em(problem: Problem) -> SolverResult:
    return _discover_hierarchy(problem, math.prod, partial(FactoredEm, is_greedy=True))


def solve_plain_em(problem: Problem) -> SolverResult:
    return _discover_hierarchy(problem, math.prod, partial(FactoredEm, is_greedy=False))


def solve_nlp(problem: Problem) -> SolverResult:
    return _discover_hierarchy(
        problem, lambda level_sizes: sum(level_sizes) + 1, NonlinearProgram.build_hierarchical
    )


def solve_recursive(problem: Problem) -> SolverResult:
    if len(problem.nodes or DEFAULT_LEVEL_SIZES) != 2:
        raise UserError(
            "--nodes for a recursive controller must count action and call nodes, as in 4,2."
        )
    return _discover_hierarchy(
        problem, lambda level_sizes: sum(level_sizes) + 2, NonlinearProgram.build_recursive
    )


def _discover_hierarchy(
    problem: Problem,
    count_nodes: Callable[[tuple[int, ...]], int],
    build_family: Callable[[ActionModels, np.ndarray, tuple[int, ...]], ControllerFamily],
) -> SolverResult:
    """Return the best controller over all restarts. `count_nodes` maps level sizes to a total."""
    model = problem.model
    level_sizes = problem.nodes or DEFAULT_LEVEL_SIZES
    seed_graph = None
    validate_size(len(level_sizes), MAX_LEVELS, "levels", "--nodes")
    node_count = count_nodes(level_sizes)
    validate_size(node_count * len(model.states), MAX_VERTICES, "nodes × states", model.name)
    action_models = ActionModels.from_model(model)
    bound = problem.upper_bound
    edge_count = node_count**2 * len(model.observations)
    validate_size(edge_count, _MAX_EDGES, "controller edges", model.name)
    if problem.seeded:
        node_capacity = _MAX_SEEDED_VERTICES // len(model.states)
        max_nodes = max(
            [
                level_sizes[0],
                *(
                    base_size
                    for base_size in range(node_capacity)
                    if count_nodes((base_size, *level_sizes[1:])) <= node_capacity
                ),
            ]
        )
        search = PointBasedSearch(problem, problem.deadline.allocate_fraction(0.4), max_nodes)
        search.run_search()
        seed_graph = search.compiler.incumbent.graph
        bound = search.upper_bound
        level_sizes = (max(level_sizes[0], len(seed_graph.action)), *level_sizes[1:])
    family = build_family(action_models, model.start, level_sizes)
    deadline = problem.deadline.allocate_fraction(_SEARCH_TIME_FRACTION)
    best_value = -math.inf
    best_parameters = None
    stopped = "finished"
    restart_count = 0
    max_restarts = problem.restarts or family.default_restart_count
    while stopped == "finished" and restart_count < max_restarts:
        parameters = family.optimize_locally(seed_graph, problem.rng, deadline)
        restart_count += 1
        for min_ratio in 1, 0.01, 1e-6:  # prefer the most deterministic controller of equal value
            pruned = parameters.prune_probabilities(min_ratio)
            value = ControllerEvaluation(action_models, model.start, pruned).value
            if best_parameters is None or value > best_value + 1e-9 * (1 + abs(value)):
                best_value = value
                best_parameters = pruned
        if bound - best_value <= problem.tolerance:
            stopped = "converged"
        elif deadline.remaining_seconds < 0:
            stopped = "out of time"
    details = {"levels": list(level_sizes), "starts": restart_count}
    assert best_parameters is not None  # there is at least one restart
    return SolverResult(
        best_parameters.build_controller(model, family.node_names), stopped, details, bound
    )
