"""Reading a task hierarchy from a TOML file."""

import math
import tomllib
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from worlds.errors import UserError, suggest_name
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import MAX_REWARD, Model
from zorbi.pomdp.sources.documents import StrictSchema, read_document
from zorbi.pomdp.sources.tokens import NameIndex

MAX_BYTES = 2**16
MAX_TASKS = 200
MAX_ENTRIES = 2**25  # states × the actions, patterns and rewards of all tasks
EXIT_ACTION = "exit"
_MAX_DOTS_PER_LINE = 200


class HierarchyTask(NamedTuple):
    """A node of the task hierarchy."""

    name: str
    children: tuple[int | str, ...]  # action indices and subtask names
    is_terminal: np.ndarray  # (S,) bool: the states in which it terminates
    pseudo_rewards: np.ndarray  # (children, S): NaN where the model's reward applies
    exit_reward: np.ndarray  # (S,)

    def apply_pseudo_rewards(self, child_index: int, reward: np.ndarray) -> np.ndarray:
        """Return a child's `reward`, with this task's pseudo-rewards where it defines them."""
        return np.where(
            np.isnan(self.pseudo_rewards[child_index]), reward, self.pseudo_rewards[child_index]
        )


class _RewardSchema(StrictSchema):
    action: Any = "*"
    states: Any = "*"
    value: Annotated[float, Field(ge=-MAX_REWARD, le=MAX_REWARD)]


class _TaskSchema(StrictSchema):
    actions: Annotated[list[Any], Field(min_length=1)]
    ends: Any = Field(default_factory=list)
    rewards: list[_RewardSchema] = Field(default_factory=list)


class _HierarchySchema(StrictSchema):
    version: Literal[1] = 1
    variables: dict[str, Any] = Field(default_factory=dict)
    tasks: Annotated[dict[str, _TaskSchema], Field(min_length=1, max_length=MAX_TASKS)]


def read_tasks(path: Path, model: Model) -> list[HierarchyTask]:
    """Return the tasks in bottom-up order. The last is the root."""
    document = read_document(path, MAX_BYTES, _parse_toml, _HierarchySchema)
    parser = _HierarchyParser(path, model, document)
    tasks = {name: parser.parse_task(name) for name in document.tasks}
    subtasks = {name: set(task.children) & set(tasks) for name, task in tasks.items()}
    try:
        order = list(
            TopologicalSorter({name: sorted(subtasks[name]) for name in tasks}).static_order()
        )
    except CycleError as error:
        cycle = " → ".join(map(repr, reversed(error.args[1])))
        raise UserError(f"{path}: {cycle} is a cycle, but tasks are solved bottom-up.") from error
    roots = [name for name in tasks if not any(name in children for children in subtasks.values())]
    if len(roots) > 1:
        raise UserError(
            f"{path}: no task uses {roots[0]!r} or {roots[1]!r}. Only the root may be unused."
        )
    if tasks[roots[0]].is_terminal.any():
        raise UserError(f"{path}: task {roots[0]!r} is the root, so it cannot have `ends`.")
    return [tasks[str(name)] for name in order]


def _parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, rejecting long dotted keys: tomllib's memory is quadratic in their length."""
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _MAX_DOTS_PER_LINE:
            raise ValueError(f"line {line_number} has over {_MAX_DOTS_PER_LINE} dots")
    return tomllib.loads(text)


class _HierarchyParser:
    """Resolves the names and state sets of a hierarchy file against a model."""

    def __init__(self, path: Path, model: Model, document: _HierarchySchema) -> None:
        self._path = path
        self._document = document
        self._state_count = len(model.states)
        self._states = NameIndex("state", model.states)
        self._actions = NameIndex("action", model.actions)
        self._location = "variables"
        self._entry_count = 0
        self._variables = {
            name: self._parse_variable(name, item) for name, item in document.variables.items()
        }
        self._factored_state_count = math.prod(map(len, self._variables.values()))
        if self._variables and not (
            self._factored_state_count <= self._state_count
            and model.is_terminal[self._factored_state_count :].all()
        ):
            raise self._build_error(
                f"they must have a combination for each of the {self._state_count:,} states."
            )

    def parse_task(self, name: str) -> HierarchyTask:
        self._location = f"task {name[:40]!r}"
        specification = self._document.tasks[name]
        if (
            name == EXIT_ACTION
            or name in self._actions.names
            or "/" in name
            or not name.isprintable()
        ):
            raise self._build_error(
                "the name must be printable, have no slash, and not be an action or `exit`."
            )
        children = tuple(dict.fromkeys(map(self._resolve_child, specification.actions)))
        self._charge_budget(len(children) + 2)
        rewards = np.full((len(children) + 1, self._state_count), np.nan)
        rewards[-1] = 0
        for reward in specification.rewards:
            rewards[
                self._resolve_reward_rows(reward.action, children),
                self._parse_state_set(reward.states),
            ] = reward.value
        return HierarchyTask(
            name, children, self._parse_state_set(specification.ends), rewards[:-1], rewards[-1]
        )

    def _resolve_child(self, name: Any) -> int | str:
        if isinstance(name, str) and name in self._document.tasks:
            return name
        if (action := self._actions.find_index(str(name))) is None:
            hint = suggest_name(str(name)[:40], [*self._document.tasks, *self._actions.names[:100]])
            raise self._build_error(f"{str(name)[:40]!r} is neither an action nor a task. {hint}")
        return action

    def _resolve_reward_rows(self, name: Any, children: tuple[int | str, ...]) -> int | slice:
        if name == "*":
            self._charge_budget(len(children))
            return slice(len(children))
        if name == EXIT_ACTION and EXIT_ACTION not in self._actions.names:
            return len(children)
        if (child := self._resolve_child(name)) not in children:
            raise self._build_error(
                f"it has a reward for {name!r}, which is not among its actions."
            )
        return children.index(child)

    def _parse_state_set(self, specification: Any) -> np.ndarray:
        """Return (S,) bool for a name, index, pattern or table of variables, or a list of them."""
        is_selected = np.zeros(self._state_count, bool)
        for item in specification if isinstance(specification, list) else [specification]:
            self._charge_budget(1)
            if isinstance(item, dict):
                is_selected[: self._factored_state_count] |= self._match_variables(item)
            elif (state := self._states.find_index(str(item))) is not None:
                is_selected[state] = True
            elif isinstance(item, str) and len(item) <= 100 and "*" in item:
                self._charge_budget(8)  # names are matched one by one
                is_match = np.array([fnmatchcase(name, item) for name in self._states.names])
                if not is_match.any():
                    raise self._build_error(f"no state's name matches {item!r}.")
                is_selected |= is_match
            else:
                raise self._build_error(self._states.describe_unknown_name(str(item) or " "))
        return is_selected

    def _match_variables(self, conditions: dict[str, Any]) -> np.ndarray:
        for name in sorted(conditions.keys() - self._variables.keys()):
            raise self._build_error(f"{name[:40]!r} is not among the [variables].")
        if not conditions:
            raise self._build_error("a table of states must name a variable.")
        is_match = np.ones(1, bool)
        for name, values in self._variables.items():
            is_allowed = np.full(len(values), name not in conditions)
            requested = conditions.get(name, [])
            for item in requested if isinstance(requested, list) else [requested]:
                if (value := values.find_index(str(item))) is None:
                    raise self._build_error(values.describe_unknown_name(str(item) or " "))
                is_allowed[value] = True
            is_match = np.outer(is_match, is_allowed).ravel()
        return is_match

    def _parse_variable(self, name: str, specification: Any) -> NameIndex:
        self._charge_budget(1)
        if type(specification) is int and 1 <= specification <= self._state_count:
            specification = list(range(specification))
        if not (
            isinstance(specification, list)
            and specification
            and len(set(map(str, specification))) == len(specification)
        ):
            raise self._build_error(
                f"{name[:40]!r} must be a count of values, or a list of distinct ones."
            )
        return NameIndex(f"{name[:40]!r} value", tuple(map(str, specification)))

    def _charge_budget(self, row_count: int) -> None:
        """Count `row_count` rows of S entries towards MAX_ENTRIES."""
        self._entry_count += row_count * self._state_count
        validate_size(self._entry_count, MAX_ENTRIES, "states × items", str(self._path))

    def _build_error(self, message: str) -> UserError:
        return UserError(f"{self._path}: {self._location}: {message}")
