"""The environment step: the part of a tick that turns action requests into step results.

`step_environment` is its only implementation. Hosts call it for robots that do not interact,
and `Environment` calls it for the coordinator and for the reinforcement-learning environments.
"""

from typing import TypedDict

import numpy as np

from regions.dynamics.pibt import PibtSolver, resolve_collisions
from regions.dynamics.reachability import Reachability, replace_unreachable_goals
from worlds.actions import NO_GOAL
from worlds.events import MapConditions
from worlds.grid import WAIT
from worlds.jit import as_read_only, kernel
from worlds.kinematics import (
    KINEMATIC_STATE,
    Kinematics,
    apply_motion_constraints,
    update_kinematics,
)
from worlds.motion import TransitionModel, move_without_collisions, sample_porous_edges


@kernel
def step_environment(
    transition_model: TransitionModel,
    kinematics: Kinematics | None,
    pibt_solver: PibtSolver | None,
    requests: np.ndarray,
    results: np.ndarray,
    tick: int,
) -> None:
    """Write the step result of each action request to `results`.

    Without `kinematics` every move takes one tick, and without `pibt_solver` robots pass through
    each other. numba compiles neither branch for an argument that is None.
    """
    if kinematics is not None:
        apply_motion_constraints(kinematics, requests, tick)
    if pibt_solver is not None:
        resolve_collisions(pibt_solver, transition_model, requests, results, tick)
    else:
        move_without_collisions(transition_model, requests, results, tick)
    if kinematics is not None:
        update_kinematics(kinematics, requests, results, tick)


class EnvironmentState(TypedDict):
    """The part of an Environment that a checkpoint stores."""

    kinematic_states: np.ndarray
    occupied_ticks: np.ndarray
    delay_ticks: np.ndarray
    priority_states: np.ndarray


class Environment:
    """The true state of all robots on a map. Call `set_conditions` before the first tick."""

    def __init__(
        self,
        transition_model: TransitionModel,
        start_cells: np.ndarray,
        *,
        has_collisions: bool,
        uses_heuristics: bool = True,
        turn_ticks: float = 0.0,
    ) -> None:
        cell_count = len(transition_model.exits)
        states = np.zeros(len(start_cells), KINEMATIC_STATE)
        states["cell"], states["heading"], states["goal"] = start_cells, WAIT, NO_GOAL
        occupied_ticks, delay_ticks = np.zeros((2, cell_count), np.uint32)
        ticks_per_move = as_read_only(np.zeros(0, np.float32))
        self.transition_model = transition_model
        self.kinematics = Kinematics(
            states, occupied_ticks, delay_ticks, ticks_per_move, turn_ticks
        )
        pibt_cell_count = cell_count if has_collisions else 0
        self.pibt_solver = PibtSolver.from_kinematic_states(
            states, pibt_cell_count, uses_heuristics
        )
        self._has_collisions = has_collisions

    @property
    def static_transition_model(self) -> TransitionModel:
        """The transition model with every porous edge open."""
        return self.transition_model._replace(exits=self._static_exits)

    def set_conditions(
        self, conditions: MapConditions, reachability: Reachability | None = None
    ) -> None:
        """Replace the map conditions. With `reachability`, unreachable goals are resampled."""
        grid = conditions.grid
        self._reachability = reachability
        self._porous_edges = as_read_only(conditions.porous_edges)
        self._static_exits = as_read_only(grid.exits)
        self._exits = grid.exits.copy() if len(self._porous_edges) else grid.exits
        self.transition_model = self.transition_model._replace(
            exits=as_read_only(self._exits), trans_prob=as_read_only(grid.trans_prob.ravel())
        )
        self.kinematics = self.kinematics._replace(
            ticks_per_move=as_read_only(conditions.ticks_per_move)
        )
        busy_until_ticks = self.kinematics.states["busy_until_tick"]
        for robot, repair_tick in conditions.repair_tick_by_robot.items():
            busy_until_ticks[robot] = max(busy_until_ticks[robot], repair_tick)

    def apply_actions(self, requests: np.ndarray, results: np.ndarray, tick: int) -> None:
        """Run one tick. `requests` has an entry for every robot, in any order."""
        model = self.transition_model
        if len(self._porous_edges):
            edges, static_exits = self._porous_edges, self._static_exits
            sample_porous_edges(
                edges, static_exits, self._exits, model.move_offsets, model.seed, tick
            )
        pibt_solver = self.pibt_solver if self._has_collisions else None
        step_environment(model, self.kinematics, pibt_solver, requests, results, tick)
        if self._reachability:
            replace_unreachable_goals(self._reachability, model, requests, results, tick)

    def get_state(self) -> EnvironmentState:
        """Return the arrays that persist between ticks. They are not copied."""
        return EnvironmentState(
            kinematic_states=self.kinematics.states,
            occupied_ticks=self.kinematics.occupied_ticks,
            delay_ticks=self.kinematics.delay_ticks,
            priority_states=self.pibt_solver.priority_states,
        )

    def restore_state(self, state: EnvironmentState) -> None:
        self.kinematics.states[:] = state["kinematic_states"]
        self.kinematics.occupied_ticks[:] = state["occupied_ticks"]
        self.kinematics.delay_ticks[:] = state["delay_ticks"]
        self.pibt_solver.priority_states[:] = state["priority_states"]
