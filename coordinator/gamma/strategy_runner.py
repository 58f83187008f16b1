"""Calls a strategy's `step`, measures its CPU time, and validates the results of a plugin."""

from time import process_time

import numpy as np

from coordinator.gamma.config import GammaConfig
from coordinator.gamma.graph import Graph
from coordinator.gamma.strategy import Mail, Strategy, View
from worlds.errors import UserError
from worlds.jit import as_read_only
from worlds.plugins import Plugin


class StrategyRunner:
    def __init__(self, gamma_config: GammaConfig) -> None:
        factory = gamma_config.strategy_factory
        self._plugin = factory if isinstance(factory, Plugin) else None
        self._strategy: Strategy = factory()
        if gamma_config.counts_messages and self._plugin is None:
            self._strategy.step(_build_warm_up_view())  # excludes kernel loading from the timings

    def run_step(self, view: View) -> float:
        """Update `view.table` in place, and return the CPU seconds that the strategy used."""
        start_time = process_time()
        if self._plugin is None:
            self._strategy.step(view)  # built-in strategies write in place
            return process_time() - start_time
        table = view.table  # a plugin may rebind the attribute
        with self._plugin.wrap_errors():
            result = self._strategy.step(view)
        cpu_seconds = process_time() - start_time
        error = _find_table_error(result, table.shape) or _find_memory_error(self._strategy, view)
        if error:
            raise UserError(f"your code {self._plugin.name} {error}.")
        np.abs(result, out=table, casting="unsafe")  # kernels compare bits, which fails for -0.0
        return cpu_seconds


def _build_warm_up_view() -> View:
    """Return a view of one landmark and no edges, with the array types of a real view."""
    graph = Graph(np.zeros(2, np.int32), np.zeros(0, np.int32), np.zeros(0, bool))
    costs, table = as_read_only(np.zeros(0, np.float32)), np.zeros((1, 1), np.float32)
    return View(
        tick=0,
        graph=graph.as_read_only(),
        costs=costs,
        earlier=costs,
        crossings=as_read_only(np.zeros(0, np.int64)),
        sources=range(1),
        targets=as_read_only(np.zeros(1, np.int32)),
        table=table,
        memory={},
        inbox=[Mail(np.zeros(0, np.intp), table, {})],
        rate=1.0,
    )


def _find_table_error(table: np.ndarray, expected_shape: tuple[int, ...]) -> str | None:
    requirement = (
        f"Γ requires an array of shape {expected_shape}: one row per source, one column per target"
    )
    if not _is_numeric_array(table):
        return f"returned {table!r:.40} from `step`, but {requirement}"
    if table.shape != expected_shape:
        return f"returned an array of shape {table.shape} from `step`, but {requirement}"
    if not (table >= 0).all():
        return "returned a negative or NaN distance from `step`. Use inf for an unreachable target"
    return None


def _find_memory_error(strategy: Strategy, view: View) -> str | None:
    source_count, edge_count = len(view.sources), len(view.costs)
    for key in [*view.memory, *strategy.shared]:
        if not (isinstance(key, str) and _is_numeric_array(view.memory.get(key))):
            return f"stores {key!r} in `memory`, which accepts only string keys and numeric arrays"
        is_shared, array = key in strategy.shared, view.memory[key]
        valid_lengths = {source_count} if is_shared else {source_count, edge_count}
        if strategy.local and not (array.ndim and len(array) in valid_lengths):
            axis_name = "source" if is_shared else "source or edge"
            return (
                f"stores {key!r} in `memory` with shape {array.shape}, "
                f"but a local strategy requires one row per {axis_name}"
            )
    return None


def _is_numeric_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
