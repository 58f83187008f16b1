"""The `solve` entry point, and the registry of solution methods."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from worlds.errors import UserError, suggest_name
from zorbi.pomdp.controller import Controller
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.evaluation import evaluate
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.methods import discovery, hansen_zhou, navigation, point_based, polca, polca_plus
from zorbi.pomdp.methods.options import Option
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.model import Model
from zorbi.pomdp.sources.load import load
from zorbi.pomdp.sources.tasks import read_tasks

DEFAULT_SECONDS = 30.0
MAX_ACTIONS = 2**12
MAX_HIDDEN_STATES = 2**16
MAX_BRANCHES = 2**16
_MAX_POINT_BASED_CELLS = 100  # on larger worlds, point-based takes long to match hpomdp


class SolverMethod(NamedTuple):
    """A solver, and the names of the `solve` parameters that it accepts."""

    solve_problem: Callable[[Problem], SolverResult]
    is_observed: bool  # whether it is for fully observable models
    settings: tuple[str, ...] = ()


_DISCOVERY_SETTINGS = ("nodes", "restarts", "seeded")
METHODS = {
    "point-based": SolverMethod(point_based.solve_point_based, False, ("nodes",)),
    "polca+": SolverMethod(polca_plus.solve_polca_plus, False, ("tasks",)),
    "hansen-zhou": SolverMethod(hansen_zhou.solve_hansen_zhou, False, ("tasks",)),
    "em": SolverMethod(discovery.solve_em, False, _DISCOVERY_SETTINGS),
    "plain-em": SolverMethod(discovery.solve_plain_em, False, _DISCOVERY_SETTINGS),
    "nlp": SolverMethod(discovery.solve_nlp, False, _DISCOVERY_SETTINGS),
    "recursive": SolverMethod(discovery.solve_recursive, False, _DISCOVERY_SETTINGS),
    "hpomdp": SolverMethod(navigation.solve_hpomdp, False, ("landmarks",)),
    "policy-iteration": SolverMethod(polca.solve_policy_iteration, True),
    "options": SolverMethod(navigation.solve_options, True, ("landmarks", "options")),
    "polca": SolverMethod(polca.solve_polca, True, ("tasks",)),
    "bottom-up": SolverMethod(polca.solve_bottom_up, True, ("tasks",)),
}


@dataclass(frozen=True)
class Solution:
    """The result of `solve`."""

    controller: Controller
    value: float  # the controller's exact value at the start belief
    upper_bound: float  # on the value of any policy
    method: str
    stopped: str  # converged, steady, finished or out of time
    seconds: float
    details: dict[str, Any]


def solve(
    model: Model | str | Path,
    method: str | None = None,
    *,
    seconds: float = DEFAULT_SECONDS,
    precision: float | None = None,
    seed: int = 0,
    tasks: str | Path | None = None,
    nodes: int | Sequence[int] = (),
    restarts: int | None = None,
    seeded: bool = False,
    landmarks: int | None = None,
    options: Sequence[Option] = (),
) -> Solution:
    """Find a controller for `model`, which may also be a source for `load`.

    A search stops within `precision` of its upper bound, or after `seconds`. The default precision
    is 0.0001, or a millionth of the bound if that is larger.

    `tasks` is the path of a task hierarchy. `nodes` is the size of each level, lowest first.
    Hierarchy discovery runs `restarts` local searches, initialized from the point-based solution if
    `seeded`. `landmarks` is a world's region count, and `options` are extra macro-actions.
    """
    deadline = Deadline(seconds)
    levels = (nodes,) if isinstance(nodes, int) else tuple(nodes)
    model = model if isinstance(model, Model) else load(model)
    _validate_model_size(model)
    numeric_settings = [
        ("seconds", seconds),
        ("precision", precision),
        ("restarts", restarts),
        ("landmarks", landmarks),
    ]
    for setting, number in (*numeric_settings, *(("nodes", node_count) for node_count in levels)):
        if number is not None and not 0 < number < np.inf:
            raise UserError(f"--{setting} must be above 0, and is {number}.")
    settings: dict[str, Any] = {
        "tasks": tasks,
        "nodes": levels,
        "restarts": restarts,
        "seeded": seeded,
        "landmarks": landmarks,
        "options": options,
    }
    method = method or ("em" if len(levels) > 1 else None)
    method = _select_method(model, method, [name for name, value in settings.items() if value])
    if method == "point-based" and len(levels) > 1:
        raise UserError("point-based finds a flat controller, so --nodes must be a single limit.")
    settings["tasks"] = read_tasks(Path(tasks), model) if tasks else ()
    problem = Problem(model, deadline, np.random.default_rng(seed % 2**64), precision, **settings)
    with threadpool_limits(1):  # on matrices this small, BLAS threads cost more than they save
        bound = problem.upper_bound
        result = METHODS[method].solve_problem(problem)
    value = evaluate(model, result.controller) if result.value is None else result.value
    bound = min(bound, result.upper_bound)
    if math.isclose(bound, value, rel_tol=1e-9, abs_tol=1e-9):
        bound = max(bound, value)  # they differ by rounding alone
    stopped = "converged" if bound - value <= problem.tolerance else result.stopped
    return Solution(
        result.controller, value, bound, method, stopped, deadline.elapsed_seconds, result.details
    )


def _validate_model_size(model: Model) -> None:
    validate_size(len(model.actions), MAX_ACTIONS, "actions", model.name)
    if not model.is_observed:
        validate_size(len(model.states), MAX_HIDDEN_STATES, "hidden states", model.name)
        branch_count = len(model.actions) * len(model.observations)
        validate_size(branch_count, MAX_BRANCHES, "actions × observations", model.name)
    model.validate_discount()


def _select_method(model: Model, method: str | None, settings: list[str]) -> str:
    """Validate `method` against the model and `settings`. If it is None, return the default."""
    applicable = [
        name for name, candidate in METHODS.items() if candidate.is_observed == model.is_observed
    ]
    if model.grid_world and len(model.states) > _MAX_POINT_BASED_CELLS:
        applicable.sort(key=lambda name: name != "hpomdp")
    compatible = [name for name in applicable if set(settings) <= set(METHODS[name].settings)]
    method = (method or (compatible or applicable)[0]).lower()
    if method not in METHODS:
        raise UserError(f"There is no method {method!r}. {suggest_name(method, METHODS)}")
    if method not in applicable:
        observability = "observed" if model.is_observed else "hidden"
        hint = (
            " With --sensor-noise it is hidden." if model.grid_world and model.is_observed else ""
        )
        raise UserError(
            f"{model.name}: its state is {observability}, which {method} does not support.{hint} "
            f"Choose from: {', '.join(applicable)}."
        )
    for setting in settings:
        if setting not in METHODS[method].settings:
            accepting_methods = ", ".join(
                name for name, candidate in METHODS.items() if setting in candidate.settings
            )
            raise UserError(
                f"--{setting} does not apply to {method}, only to: {accepting_methods}."
            )
    if "tasks" in METHODS[method].settings and "tasks" not in settings:
        raise UserError(f"{method} needs a task hierarchy. Pass --tasks FILE.toml.")
    return method
