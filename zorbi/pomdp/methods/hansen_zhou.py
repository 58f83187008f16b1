"""Hansen and Zhou's hierarchical controllers, for a task hierarchy in a POMDP.

Unlike in PolCA+, a subtask keeps control until it exits.
"""

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.beliefs import find_best_vectors
from zorbi.pomdp.controller import ControllerBuilder, PolicyGraph
from zorbi.pomdp.methods.action_models import ActionModels, ControllerTransitions
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.methods.subtasks import (
    SubtaskSolution,
    sample_beliefs,
    schedule_tasks,
    solve_subtask,
)
from zorbi.pomdp.occupancy import solve_absorption, solve_discounted_sum

_MAX_ENTRY_NODES = 12  # the nodes of a subtask that its parents may call


def solve_hansen_zhou(problem: Problem) -> SolverResult:
    """Solve the tasks bottom-up. A subtask's entry nodes are abstract actions of its parents."""
    model = problem.model
    primitives = ActionModels.from_model(problem.model)
    beliefs = sample_beliefs(problem)
    builder = ControllerBuilder(model.actions, model.observations, model.name)
    task_sizes = {}
    builder.add_node("start")
    # For each child: its actions or the names of its entry nodes, and their models.
    abstract_actions: dict[int | str, tuple[list[int | str], ActionModels]] = {
        action: (
            [action],
            ActionModels(primitives.reward[[action]], primitives.transition[[action]]),
        )
        for action in range(len(model.actions))
    }
    for task, deadline in schedule_tasks(problem):
        exit_model = ActionModels(task.exit_reward[None], np.zeros_like(primitives.transition[:1]))
        child_models = [abstract_actions[child][1] for child in task.children]
        local_models = [
            child_model._replace(reward=task.apply_pseudo_rewards(child_index, child_model.reward))
            for child_index, child_model in enumerate(child_models)
        ]
        exit_count = int(task is not problem.tasks[-1])
        solution = solve_subtask(
            ActionModels.concatenate_models([exit_model] * exit_count + local_models, model.name),
            beliefs,
            bool(exit_count),
            deadline,
        )
        entry_nodes = _select_entry_nodes(
            solution, beliefs if exit_count else model.start[None], exit_count
        )
        graph = solution.graph.extract_subgraph(np.append(np.arange(exit_count), entry_nodes))
        node_names = [f"{task.name}/exit"] * exit_count + [
            f"{task.name}/{node}" for node in range(len(graph.action) - exit_count)
        ]
        node_operations = [None] * exit_count + [
            operation for child in task.children for operation in abstract_actions[child][0]
        ]
        _add_nodes(builder, graph, node_names, node_operations)
        if exit_count:
            true_models = ActionModels.concatenate_models([exit_model, *child_models], model.name)
            abstract_actions[task.name] = (
                [*node_names[1 : 1 + len(entry_nodes)]],
                _build_abstract_actions(true_models, graph, len(entry_nodes)),
            )
        task_sizes[task.name] = {"states": solution.cluster_count, "nodes": len(node_names)}
    builder.add_edge("start", None, node_names[0])
    return SolverResult(
        builder.build_controller().drop_unreachable_nodes(), details={"tasks": task_sizes}
    )


def _select_entry_nodes(
    solution: SubtaskSolution, beliefs: np.ndarray, exit_count: int
) -> np.ndarray:
    """Return the nodes that are best at the largest number of `beliefs`."""
    belief_counts = np.bincount(find_best_vectors(beliefs, solution.values[:, exit_count:])[0])
    entry_count = min(np.count_nonzero(belief_counts), _MAX_ENTRY_NODES)
    return exit_count + np.argsort(-belief_counts, kind="stable")[:entry_count]


def _build_abstract_actions(
    action_models: ActionModels, graph: PolicyGraph, entry_count: int
) -> ActionModels:
    """Return the models of calling nodes 1 to `entry_count` of `graph`, whose node 0 exits."""
    _, observation_count, state_count, _ = action_models.transition.shape
    source, observation, target, weight = ControllerTransitions.from_graph(action_models, graph)
    is_exit = target < state_count
    vertex_count = len(graph.action) * state_count
    transition = csr_array((weight * ~is_exit, (source, target)), (vertex_count, vertex_count))
    coordinates = source[is_exit], (observation * state_count + target)[is_exit]
    exit_probabilities = solve_absorption(
        transition,
        csr_array((weight[is_exit], coordinates), (vertex_count, observation_count * state_count)),
    )
    reward = solve_discounted_sum(transition, action_models.reward[graph.action].ravel())
    entry_vertices = slice(state_count, state_count * (entry_count + 1))
    exit_probabilities = (
        exit_probabilities[entry_vertices]
        .toarray()
        .reshape(entry_count, state_count, observation_count, state_count)
    )
    return ActionModels(
        reward[entry_vertices].reshape(entry_count, state_count),
        exit_probabilities.transpose(0, 2, 1, 3),
    )


def _add_nodes(
    builder: ControllerBuilder,
    graph: PolicyGraph,
    node_names: list[str],
    node_operations: list[int | str | None],
) -> None:
    """Add `graph`. Each of `node_operations` is an action, a node to call, or None to exit."""
    for name, action, successors in zip(node_names, *graph, strict=True):
        builder.add_node(name)
        if (operation := node_operations[action]) is None:
            continue
        if isinstance(operation, str):
            builder.add_call(name, operation)
        else:
            builder.add_action(name, operation)
        default_successor = np.bincount(successors).argmax()
        builder.add_edge(name, None, node_names[default_successor])
        for observation in np.flatnonzero(successors != default_successor).tolist():
            builder.add_edge(name, observation, node_names[successors[observation]])
