"""The attributes of a run that plotting reads.

`Result` and `SimulationView` are in higher layers, which import this package. They satisfy these
protocols structurally, and document each attribute.
"""

from collections.abc import Sized
from typing import Protocol

import numpy as np
from matplotlib.figure import Figure

from worlds.grid import Grid, Point
from worlds.units import Clock
from worlds.world import World
from zorbi.scenario.model import Scenario


class PlottableRun(Protocol):
    """A finished run (`Result`) or a run at one tick (`SimulationView`)."""

    @property
    def world(self) -> World: ...

    @property
    def positions(self) -> np.ndarray: ...

    @property
    def curve(self) -> np.ndarray: ...

    @property
    def regions(self) -> np.ndarray: ...

    @property
    def landmarks(self) -> np.ndarray: ...

    @property
    def occupancy(self) -> np.ndarray | None: ...

    @property
    def delay(self) -> np.ndarray | None: ...

    def plot(self, what: str) -> Figure: ...


class HasGrid(Protocol):
    @property
    def grid(self) -> Grid: ...


class PlottableView(PlottableRun, Protocol):
    """A run at one tick (`SimulationView`), whose current map and learned tables can be queried."""

    @property
    def scenario(self) -> Scenario: ...

    @property
    def clock(self) -> Clock: ...

    @property
    def tick(self) -> int: ...

    @property
    def goals_reached(self) -> int: ...

    @property
    def events(self) -> Sized: ...

    @property
    def floor(self) -> HasGrid: ...

    @property
    def slip(self) -> np.ndarray: ...

    @property
    def flow(self) -> np.ndarray: ...

    def value(self, goal: Point) -> np.ndarray: ...

    def policy(self, goal: Point) -> np.ndarray: ...
