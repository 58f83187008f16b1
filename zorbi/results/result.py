"""The result of a finished run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coordinator.dispatch.results import OrderResults
from regions.config import Partition
from worlds.units import Clock
from worlds.world import World
from zorbi.results.formatting import format_count, format_order_metrics
from zorbi.scenario.model import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Result:
    """The final state and the statistics of a run. Positions are x,y."""

    scenario: Scenario = field(repr=False)
    world: World = field(repr=False)  # as simulated: only the usable cells, with the orders
    clock: Clock = field(repr=False)
    summary: dict[str, Any]  # the contents of summary.json
    out: Path | None  # the output directory
    positions: np.ndarray = field(repr=False)  # (robots, 2)
    goals: np.ndarray = field(repr=False)  # (robots, 2)
    arrivals: np.ndarray = field(repr=False)  # (robots,): the number of goals reached
    curve: np.ndarray = field(repr=False)  # (intervals, 2): the last tick, and goals per tick
    regions: np.ndarray = field(repr=False)  # (height, width): region indices, -1 for obstacles
    landmarks: np.ndarray = field(repr=False)  # (regions, 2)
    partition: Partition = field(repr=False)  # the whole landmark network, in cell indices
    occupancy: np.ndarray | None = field(repr=False)  # (height, width): share of ticks occupied
    delay: np.ndarray | None = field(repr=False)  # (height, width): ticks lost to other robots
    work: OrderResults | None = field(repr=False)  # None without orders
    paths: np.ndarray | None = field(repr=False)  # (ticks + 1, robots, 2), if recorded
    gamma: np.ndarray | None = field(default=None, repr=False)  # the rows of gamma.csv, if measured

    @property
    def digest(self) -> str:
        """A hash of the final robots and learned tables, the same for any number of actors."""
        return self.summary["digest"]

    @property
    def goals_reached(self) -> int:
        return self.summary["goals_reached"]

    @property
    def goals_per_tick(self) -> float:
        return self.summary["goals_per_tick"]

    def plot(self, what: str = "fleet") -> Figure:
        """Return a figure of the `fleet`, `regions`, `curve`, `occupancy` or `delay`."""
        from zorbi.plotting.run_plots import plot_result  # matplotlib is slow to import

        return plot_result(self, what)

    def _repr_html_(self) -> str:
        from zorbi.plotting.notebook import render_result_html

        return render_result_html(self)

    def __str__(self) -> str:
        summary = self.summary
        regions = format_count(summary["regions"], "region")
        actor_count = summary["actors"]
        executor = format_count(actor_count, "region actor") if actor_count else "this process"
        robots = format_count(summary["robots"], "robot")
        goals = format_count(self.goals_reached, "goal")
        ticks = format_count(summary["ticks"], "tick")
        lines = [
            f"{summary['world']}: {summary['cells']:,} cells in {regions}, run in {executor}",
            f"{robots} reached {goals} in {ticks}: {self.goals_per_tick:,.3f} per tick, "
            f"with {summary['handoffs']:,} hand-offs between regions",
            f"{summary['steps_per_second']:,} robot steps per second; digest {self.digest[:16]}",
        ]
        if self.work:
            lines += format_order_metrics(summary["orders"], self.clock)
        if self.work or self.world.frame:
            lines += [f"Assumed: {assumption}" for assumption in summary["assumptions"]]
        lines += [f"Note: {note}" for note in summary["notes"]]
        return "\n".join(lines)
