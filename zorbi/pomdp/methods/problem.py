"""The input and the output of a solution method."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from zorbi.pomdp.controller import Controller
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.evaluation import evaluate
from zorbi.pomdp.methods.options import (
    Option,
    OptionModelCache,
    build_deterministic_option,
    build_option_controller,
    run_policy_iteration,
)
from zorbi.pomdp.methods.upper_bound import compute_fast_informed_bound
from zorbi.pomdp.model import Model
from zorbi.pomdp.sources.tasks import HierarchyTask


@dataclass(frozen=True, eq=False)
class Problem:
    """A model, and the parameters that `solve` documents."""

    model: Model
    deadline: Deadline
    rng: np.random.Generator
    precision: float | None = None
    tasks: Sequence[HierarchyTask] = ()
    nodes: tuple[int, ...] = ()
    restarts: int | None = None
    seeded: bool = False
    landmarks: int | None = None
    options: Sequence[Option] = ()

    @cached_property
    def tolerance(self) -> float:
        """The gap between the bounds at which a search has converged."""
        return self.precision or max(1e-4, 1e-6 * abs(self.upper_bound))

    @cached_property
    def informed_bound(self) -> np.ndarray:
        """(S, A): the fast informed bound."""
        return compute_fast_informed_bound(self.model, self.deadline.allocate_fraction(0.25))

    @cached_property
    def optimal_controller(self) -> Controller:
        """The optimal controller. Valid only if the state is observed."""
        option_models = OptionModelCache(self.model)
        actions = range(len(self.model.actions))
        policy, _ = run_policy_iteration(
            [option_models[action] for action in actions], self.model.is_terminal
        )
        return build_option_controller(
            self.model, build_deterministic_option("root", actions, policy)
        )

    @cached_property
    def upper_bound(self) -> float:
        """The optimal value if the state is observed, else the fast informed bound at the start."""
        if self.model.is_observed:
            return evaluate(self.model, self.optimal_controller)
        return float((self.model.start @ self.informed_bound).max())


@dataclass(frozen=True)
class SolverResult:
    """A method's controller, with the fields that `solve` reports in a `Solution`."""

    controller: Controller
    stopped: str = "finished"
    details: dict[str, Any] = field(default_factory=dict)
    upper_bound: float = np.inf  # set if the method computes its own bound
    value: float | None = None  # set if the method has already evaluated the controller
