"""Point-based value iteration with two bounds: the default for partially observable models.

Alpha vectors are backed up at the beliefs of simulated trajectories, and compiled into a
controller. That controller's exact value is the reported lower bound. The search converges when it
meets the sawtooth upper bound.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from zorbi.pomdp.beliefs import BeliefFilter, compute_horizon, find_distinct_beliefs
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.methods.compiling import ControllerCompiler
from zorbi.pomdp.methods.lower_bound import LowerBound
from zorbi.pomdp.methods.problem import Problem, SolverResult
from zorbi.pomdp.methods.upper_bound import SawtoothBound

_MAX_TRAJECTORIES = 32
_MAX_STEPS = 400
_MAX_ROUND_ENTRIES = 2**22  # beliefs × states
_RETAINED_ROUND_COUNT = 6  # a vector is pruned if it is best at no belief of these rounds
_MAX_SAWTOOTH_ENTRIES = 2**23  # actions × states²
_RESERVED_TIME_FRACTION = 0.1  # the minimum that is reserved for the final compilation
_PRUNING_SLACK = 100  # a round prunes when the vector count exceeds twice its start, plus this
_MAX_UPPER_BOUND_UPDATES = 8  # per round, while they use under a quarter of the time
_MIN_PLATEAU_ROUNDS = 60  # rounds before a plateau in the value can stop the search


class _ExplorationPolicy(NamedTuple):
    """How a round's trajectories deviate from the greedy policy of the alpha vectors."""

    upper_bound_probability: float  # of an action that is greedy in the upper bound
    random_probability: float
    min_discount_weight: float  # a trajectory stops when discountᵗ falls to this


_EXPLORATION_POLICIES = (
    _ExplorationPolicy(0.9, 0.1, 0.05),
    _ExplorationPolicy(0.1, 0.05, 0.05),
    _ExplorationPolicy(0.3, 0.3, 0.2),
    _ExplorationPolicy(0, 0.02, 0.01),
)


def solve_point_based(problem: Problem) -> SolverResult:
    search = PointBasedSearch(problem, problem.deadline, *problem.nodes)
    stopped = search.run_search()
    value, graph = search.compiler.incumbent
    details = {"rounds": len(search.value_history), "vectors": len(search.lower_bound)}
    return SolverResult(
        graph.build_controller(problem.model), stopped, details, search.upper_bound, value
    )


class PointBasedSearch:
    """Alternates lower-bound and upper-bound updates until convergence or `deadline`."""

    def __init__(self, problem: Problem, deadline: Deadline, max_nodes: int | None = None) -> None:
        self._problem = problem
        self._deadline = deadline
        self._model = problem.model
        self._filter = BeliefFilter(problem.model)
        self.lower_bound = LowerBound(self._filter)
        self.upper_bound = problem.upper_bound
        self.compiler = ControllerCompiler(problem, deadline, self.lower_bound, max_nodes)
        is_small = self._filter.action_count * self._filter.state_count**2 <= _MAX_SAWTOOTH_ENTRIES
        self._sawtooth = (
            SawtoothBound(self._filter, problem.informed_bound, deadline.allocate_fraction(0.8))
            if is_small
            else None
        )
        self._recent_beliefs: deque[np.ndarray] = deque(maxlen=_RETAINED_ROUND_COUNT)
        # A backup has a fixed cost per observation, which larger batches amortize.
        self._min_batch_size = min(len(self._model.observations) // 3, _MAX_TRAJECTORIES * 2)
        # The lower bound at the start belief, after each round.
        self.value_history: list[float] = []
        self._upper_bound_seconds = self._last_update_seconds = 0.0
        self._pruned_vector_count = len(self.lower_bound)  # after the last pruning

    def run_search(self) -> str:
        """Run the search, and return the reason for stopping, as in `Solution.stopped`."""
        tolerance = self._problem.tolerance
        next_compilation_round = 1
        for round_count in count(1):
            self._improve_lower_bound(
                _EXPLORATION_POLICIES[(round_count - 1) % len(_EXPLORATION_POLICIES)]
            )
            self._improve_upper_bound()
            value = self.value_history[-1]
            is_out_of_time = self._compute_spare_seconds() < 0
            has_plateaued = (
                round_count >= _MIN_PLATEAU_ROUNDS
                and value - self.value_history[round_count // 3] < tolerance
            )
            is_gap_closed = self.upper_bound - value < tolerance / 2
            if (
                round_count >= next_compilation_round
                or is_out_of_time
                or has_plateaued
                or is_gap_closed
            ):
                self.compiler.compile_vectors(self.lower_bound, self._recent_beliefs)
                next_compilation_round = round_count * 3 // 2 + 1
            if is_out_of_time or has_plateaued or is_gap_closed:
                self.compiler.compile_start_plan(self.lower_bound)
            if self.upper_bound - self.compiler.incumbent.value <= tolerance:
                return "converged"
            if has_plateaued or is_out_of_time:
                break
        return "steady" if has_plateaued else "out of time"

    def _compute_spare_seconds(self) -> float:
        """Return the remaining seconds, minus those reserved for the final compilation."""
        compilation_seconds = self.compiler.estimate_seconds(self._pruned_vector_count)
        return self._deadline.remaining_seconds - max(
            compilation_seconds, _RESERVED_TIME_FRACTION * self._deadline.duration_seconds
        )

    def _improve_lower_bound(self, exploration: _ExplorationPolicy) -> None:
        """Sample trajectories, back up their beliefs in reverse order, and prune unused vectors."""
        state_count = self._filter.state_count
        rng = self._problem.rng
        horizon = compute_horizon(self._model.discount, exploration.min_discount_weight, _MAX_STEPS)
        trajectory_count = np.clip(
            _MAX_ROUND_ENTRIES // (state_count * max(horizon, self._filter.action_count)),
            1,
            _MAX_TRAJECTORIES,
        )
        step_beliefs = []
        for beliefs in self._filter.simulate_beliefs(
            lambda *arguments: self._select_actions(exploration, *arguments),
            trajectory_count,
            horizon,
            rng,
        ):
            step_beliefs.append(beliefs[find_distinct_beliefs(beliefs)[0]])
            if self._compute_spare_seconds() < 0:
                break
        if self._sawtooth:
            step_beliefs += np.array_split(self._sawtooth.most_visited_points, 32)
        self._recent_beliefs.append(np.concatenate(step_beliefs))
        pruning_threshold = 2 * len(self.lower_bound) + _PRUNING_SLACK
        for beliefs in _merge_batches(step_beliefs[::-1], self._min_batch_size):
            if self._compute_spare_seconds() > 0:
                self.lower_bound.back_up_beliefs(beliefs)
            if len(self.lower_bound) > pruning_threshold:
                self._prune_vectors(
                    [self.lower_bound.vectors.witness_beliefs, *self._recent_beliefs]
                )
                pruning_threshold = 2 * len(self.lower_bound) + _PRUNING_SLACK
        self._prune_vectors(self._recent_beliefs)
        self.value_history.append(
            float(self.lower_bound.find_best_vectors(self._model.start[None])[1][0])
        )

    def _prune_vectors(self, batches: Iterable[np.ndarray]) -> None:
        """Keep only the vectors that are best at some belief in `batches`."""
        used_indices = np.unique(
            np.concatenate([self.lower_bound.find_best_vectors(beliefs)[0] for beliefs in batches])
        )
        self.lower_bound = self.lower_bound.select_vectors(used_indices)
        self._pruned_vector_count = len(used_indices)

    def _select_actions(
        self, exploration: _ExplorationPolicy, beliefs: np.ndarray, state: np.ndarray
    ) -> np.ndarray:
        """Return an action for each belief.

        Half of the upper-bound actions use the true `state`, which finds distant rewards.
        """
        informed_bound = self._problem.informed_bound
        rng = self._problem.rng
        uniform = rng.random(len(beliefs))
        random_actions = rng.integers(self._filter.action_count, size=len(beliefs))
        actions = self.lower_bound.vectors.action[self.lower_bound.find_best_vectors(beliefs)[0]]
        actions = np.where(
            uniform < exploration.upper_bound_probability,
            (beliefs @ informed_bound).argmax(axis=1),
            actions,
        )
        actions = np.where(
            uniform < exploration.upper_bound_probability / 2,
            informed_bound[state].argmax(axis=1),
            actions,
        )
        return np.where(uniform > 1 - exploration.random_probability, random_actions, actions)

    def _improve_upper_bound(self) -> None:
        for _ in range(_MAX_UPPER_BOUND_UPDATES):
            is_gap_closed = self.upper_bound - self.value_history[-1] < self._problem.tolerance / 2
            is_over_budget = self._upper_bound_seconds > max(self._deadline.elapsed_seconds, 2) / 4
            is_out_of_time = self._compute_spare_seconds() < max(
                3 * self._last_update_seconds, self._deadline.duration_seconds / 5
            )
            if not self._sawtooth or is_gap_closed or is_over_budget or is_out_of_time:
                return
            start_seconds = self._deadline.elapsed_seconds
            self._sawtooth.tighten_bound(self.lower_bound.compute_values)
            self.upper_bound = self._sawtooth.value
            self._last_update_seconds = self._deadline.elapsed_seconds - start_seconds
            self._upper_bound_seconds += self._last_update_seconds


def _merge_batches(step_beliefs: list[np.ndarray], min_batch_size: int) -> Iterator[np.ndarray]:
    """Yield consecutive steps merged to at least `min_batch_size` beliefs, then deduplicated."""
    begin = 0
    belief_count = 0
    for end, beliefs in enumerate(step_beliefs, 1):
        if (belief_count := belief_count + len(beliefs)) and (
            belief_count >= min_batch_size or end == len(step_beliefs)
        ):
            batch = np.concatenate(step_beliefs[begin:end])
            begin = end
            belief_count = 0
            yield batch[find_distinct_beliefs(batch)[0]]
