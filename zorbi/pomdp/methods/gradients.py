"""A small stochastic controller in dense arrays, its value, and the value's gradient.

These are constraints (4) to (6) of Charlin, Poupart and Shioda's program, solved instead of
imposed. Over vertices (node, state), with K the transitions within a level and C those into a
child:

    E = exits + K·E         the discounted probability of exiting in each state
    V = rewards + (K + C)·V

A call's rows of K are C·E followed by its edges, so E is a fixed point, and so is its adjoint.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import csr_array

from zorbi.pomdp.controller import Controller
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.model import Model

MAX_VERTICES = 2_000
_MAX_ITERATIONS = 200
_CONVERGENCE_TOLERANCE = 1e-9


class ControllerParameters(NamedTuple):
    """Distributions along each last axis. Unused rows are 0; a node with only those is an exit."""

    action: np.ndarray  # (N, A): Pr(a|n)
    successors: np.ndarray  # (N, O, N): Pr(n′|n,o) after an action
    call: np.ndarray  # (N, N): Pr(child|n)
    resume: np.ndarray  # (N, N): Pr(n′|n) after a call returns

    def prune_probabilities(self, min_ratio: float) -> ControllerParameters:
        """Zero the entries below `min_ratio` times their row's maximum, and renormalize.

        With `min_ratio` 1 the result is deterministic.
        """
        return ControllerParameters(*(_prune_table(table, min_ratio) for table in self))

    def build_controller(self, model: Model, node_names: list[str]) -> Controller:
        edges = np.concatenate([self.successors, self.resume[:, None]], axis=1).reshape(
            -1, len(node_names)
        )
        tables = map(csr_array, (self.action, self.call, edges))
        return Controller(
            tuple(node_names), model.actions, model.observations, *tables
        ).drop_unreachable_nodes()


class ControllerEvaluation:
    """A controller's value from node 0, with the intermediate results for its gradient."""

    def __init__(
        self, action_models: ActionModels, start: np.ndarray, parameters: ControllerParameters
    ) -> None:
        self._action_models = action_models
        self._parameters = parameters
        node_count = len(parameters.action)
        action_count, observation_count, state_count, _ = action_models.transition.shape
        self._shape = node_count, state_count, node_count, state_count
        self._callers = np.flatnonzero(parameters.call.any(axis=1))
        node_transitions = parameters.action @ action_models.transition.reshape(action_count, -1)
        self._node_transitions = node_transitions.reshape(
            node_count, observation_count, state_count * state_count
        )
        transitions = (
            (parameters.successors.mT @ self._node_transitions)
            .reshape(node_count, node_count, state_count, state_count)
            .swapaxes(1, 2)
        )
        system = (
            np.eye(node_count * state_count) - transitions.reshape(node_count * state_count, -1)
        ).reshape(self._shape)
        if len(self._callers):
            system = self._add_calls(system)
        factorization = _LuFactorization(system)
        self._values = factorization.solve_system(
            (parameters.action @ action_models.reward).ravel()
        )
        self._occupancy = factorization.solve_system(
            np.pad(start, (0, (node_count - 1) * state_count)), is_transposed=True
        )
        self.value = float(start @ self._values[:state_count])

    def compute_gradient(self) -> ControllerParameters:
        """Return the value's derivative by each parameter.

        A parameter times its derivative is its expected count in EM.
        """
        parameters = self._parameters
        node_count, state_count, *_ = self._shape
        transition_gradient = np.outer(self._occupancy, self._values).reshape(self._shape)
        call = np.zeros_like(parameters.call)
        resume = np.zeros_like(parameters.resume)
        if len(callers := self._callers):
            call[callers] = np.einsum("ksns->kn", transition_gradient[callers])
            transition_gradient, return_gradient = self._backpropagate_exits(transition_gradient)
            call[callers] += np.tensordot(return_gradient, self._exits, ((1, 2), (1, 2)))
            resume[callers] = np.einsum("ksnt,kst->kn", transition_gradient[callers], self._returns)
        node_pair_gradient = transition_gradient.swapaxes(1, 2).reshape(node_count, node_count, -1)
        reward, transition = self._action_models
        step_gradient = (parameters.successors @ node_pair_gradient).reshape(node_count, -1)
        action = step_gradient @ transition.reshape(len(transition), -1).T
        action += self._occupancy.reshape(node_count, state_count) @ reward.T
        return ControllerParameters(
            action, self._node_transitions @ node_pair_gradient.mT, call, resume
        )

    def _add_calls(self, system: np.ndarray) -> np.ndarray:
        """Solve for E by fixed-point iteration, and return I − K − C."""
        parameters = self._parameters
        callers = self._callers
        state_count = self._shape[1]
        is_exit = parameters.action.sum(axis=1) + parameters.call.sum(axis=1) == 0
        rhs = np.kron(is_exit[:, None], np.eye(state_count))
        caller_rows = system[callers]
        self._returns = np.zeros((len(callers), state_count, state_count))
        for _ in range(_MAX_ITERATIONS):
            self._level_factorization = _LuFactorization(system)
            self._exits = self._level_factorization.solve_system(rhs).reshape(
                -1, state_count, state_count
            )
            previous = self._returns
            self._returns = np.tensordot(parameters.call[callers], self._exits, 1)
            system[callers] = caller_rows - np.einsum(
                "kst,kn->ksnt", self._returns, parameters.resume[callers]
            )
            if abs(self._returns - previous).max() < _CONVERGENCE_TOLERANCE:
                break
        system[callers] -= np.einsum("st,kn->ksnt", np.eye(state_count), parameters.call[callers])
        return system

    def _backpropagate_exits(self, direct_gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the derivatives by K and by each call's returns, including their effect on E."""
        call = self._parameters.call[self._callers]
        resume = self._parameters.resume[self._callers]
        node_count, state_count, *_ = self._shape
        return_gradient = direct_return_gradient = np.einsum(
            "ksnt,kn->kst", direct_gradient[self._callers], resume
        )
        resumed_exits = np.tensordot(resume, self._exits, 1)
        for _ in range(_MAX_ITERATIONS):
            exit_gradient = np.tensordot(call.T, return_gradient, 1).reshape(-1, state_count)
            adjoint = self._level_factorization.solve_system(exit_gradient, is_transposed=True)
            previous = return_gradient
            return_gradient = (
                direct_return_gradient
                + adjoint.reshape(node_count, state_count, state_count)[self._callers]
                @ resumed_exits.mT
            )
            if (
                abs(return_gradient - previous).max()
                <= _CONVERGENCE_TOLERANCE * abs(return_gradient).max()
            ):
                break
        indirect_gradient = adjoint @ self._exits.reshape(-1, state_count).T
        return direct_gradient + indirect_gradient.reshape(self._shape), return_gradient


class _LuFactorization:
    """LAPACK's LU, without SciPy's checks, which dominate the time on small systems."""

    def __init__(self, system: np.ndarray) -> None:
        self._factors, self._pivots, _ = dgetrf(system.reshape(len(system) * system.shape[1], -1))

    def solve_system(self, rhs: np.ndarray, is_transposed: bool = False) -> np.ndarray:
        return dgetrs(self._factors, self._pivots, rhs, trans=int(is_transposed))[0]


def normalize_probabilities(weights: np.ndarray, axis: int = -1) -> np.ndarray:
    return weights / weights.sum(axis=axis, keepdims=True).clip(min=1e-300)


def _prune_table(table: np.ndarray, min_ratio: float) -> np.ndarray:
    ranked = table * (1 - 1e-12 * np.arange(table.shape[-1]))  # breaks ties
    return normalize_probabilities(
        table * (ranked >= min_ratio * ranked.max(axis=-1, keepdims=True))
    )
