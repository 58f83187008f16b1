"""PolCA+ (Pineau et al.): a task hierarchy in a partially observable model.

A subtask never terminates: at every step, the belief is passed down from the root to an action.
"""

import numpy as np

from zorbi.pomdp.beliefs import BeliefFilter, find_best_vectors
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.methods.belief_graph import build_belief_graph
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.methods.subtasks import (
    SubtaskSolution,
    sample_beliefs,
    schedule_tasks,
    solve_subtask,
)


def solve_polca_plus(problem: Problem) -> SolverResult:
    """Solve the tasks bottom-up, and compile the hierarchical policy into a flat controller."""
    model = problem.model
    primitives = ActionModels.from_model(problem.model)
    beliefs = sample_beliefs(problem)
    states = np.arange(len(model.states))
    solutions = dict[str, SubtaskSolution]()
    children = {task.name: task.children for task in problem.tasks}

    def select_actions(child: int | str, batch: np.ndarray) -> np.ndarray:
        if isinstance(child, int):
            return np.full(len(batch), child)
        best_nodes, _ = find_best_vectors(batch, solutions[child].values)
        child_index = solutions[child].graph.action[best_nodes]
        actions = np.empty(len(batch), int)
        for index in np.unique(child_index):
            actions[child_index == index] = select_actions(
                children[child][index], batch[child_index == index]
            )
        return actions

    for task, deadline in schedule_tasks(problem):
        # A subtask is modeled by the action that it takes at each corner belief.
        corner_actions = np.array(
            [select_actions(child, np.eye(len(states))) for child in task.children]
        )
        reward = [
            task.apply_pseudo_rewards(child_index, model.reward[action, states])
            for child_index, action in enumerate(corner_actions)
        ]
        transition = primitives.transition[corner_actions, :, states].transpose(0, 2, 1, 3)
        solutions[task.name] = solve_subtask(
            ActionModels(np.array(reward), transition), beliefs, False, deadline
        )
    root = problem.tasks[-1].name
    graph = build_belief_graph(
        BeliefFilter(model), lambda batch: select_actions(root, batch), problem.rng
    )
    task_sizes = {name: {"states": solution.cluster_count} for name, solution in solutions.items()}
    return SolverResult(graph.build_controller(model), details={"tasks": task_sizes})
