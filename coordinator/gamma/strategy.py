"""The public interface of a strategy that maintains Γ. `zorbi.gamma` exports it."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from coordinator.gamma.graph import Graph

TIMESTAMP_KEY = "as_of"  # of an optional array in `View.memory`, with a row of ticks per source


class Mail(NamedTuple):
    """The newly arrived messages that neighbouring regions sent at one tick."""

    edges: np.ndarray  # ascending; the edges whose tail has received the message of their tip
    table: np.ndarray  # (landmarks, targets); only the rows of those tips are valid
    notes: dict[str, np.ndarray]  # their `shared` arrays, likewise; empty after initialisation


@dataclass(slots=True)
class View:
    """The inputs of one step of a strategy. Distances are float32 steps, or inf."""

    tick: int
    graph: Graph
    costs: np.ndarray  # (edges,); the latest that have been received
    earlier: np.ndarray  # (edges,); `costs` at the previous step
    crossings: np.ndarray  # (edges,); robot crossings reported since the previous step
    sources: range  # the landmark of each row: all landmarks, unless the strategy is `local`
    targets: np.ndarray  # the landmark of each column: all landmarks, except with shards or levels
    table: np.ndarray  # (sources, targets); Γ after the previous step, which may be overwritten
    memory: dict[str, np.ndarray]  # persists between steps; cleared when the regions change
    inbox: list[Mail]  # oldest first; empty unless the strategy is `local`
    rate: float  # the setting `gamma_rate`


class Strategy:
    """An algorithm that maintains Γ. Define `step`, and keep persistent state in `view.memory`."""

    # Whether the table is always the shortest paths over the latest costs. If so, steps are skipped
    # while no cost changes, crossings are not counted, and checkpoints store only the costs.
    exact: ClassVar[bool] = False

    # Whether it runs on the region actors. Each region then holds its own row, reads only its own
    # edges, and sends its row to its neighbours. Arrays in `memory` have a row per source or edge.
    local: ClassVar[bool] = False

    # Keys of arrays in a local strategy's `memory`, a row per source, that are sent with the row.
    shared: ClassVar[tuple[str, ...]] = ()

    # Runs with more landmarks than this are rejected.
    most_landmarks: ClassVar[int | None] = None

    def step(self, view: View) -> np.ndarray:
        """Return Γ from each of `view.sources` to each of `view.targets`."""
        raise NotImplementedError("a strategy must define `step(self, view)`")


def compute_row_timestamps(
    memory: dict[str, np.ndarray], row_count: int, default_ticks: float | np.ndarray
) -> np.ndarray:
    """Return each row's mean of `memory[TIMESTAMP_KEY]`, or `default_ticks` if there is none."""
    timestamps = memory.get(TIMESTAMP_KEY)
    if timestamps is None or timestamps.shape[:1] != (row_count,):
        return np.full(row_count, default_ticks, float)
    return timestamps.reshape(row_count, -1).mean(axis=1)
