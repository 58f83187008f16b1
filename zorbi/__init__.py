"""zorbi: fleets of robots that learn routes through huge, stochastic worlds."""

from typing import TYPE_CHECKING

import lazy_loader

from worlds.errors import UserError

if TYPE_CHECKING:
    from zorbi.results.result import Result
    from zorbi.runtime.interruption import Stopped
    from zorbi.scenario.model import Scenario
    from zorbi.simulation.live import Simulation, run
    from zorbi.simulation.planner_api import Situation
    from zorbi.simulation.replay import Replay
    from zorbi.simulation.stored_runs import policy_of
    from zorbi.studies.layout import layout_quality
    from zorbi.studies.sweep.run import sweep
    from zorbi.studies.thesis.reproduce import reproduce

__version__ = "0.1.0"
__all__ = [
    "Replay",
    "Result",
    "Scenario",
    "Simulation",
    "Situation",
    "Stopped",
    "UserError",
    "layout_quality",
    "policy_of",
    "reproduce",
    "run",
    "sweep",
]

# Imported on first use, so that `zorbi --help` loads neither NumPy nor numba.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submodules=["answers", "gamma", "pomdp", "reports", "rl", "studies"],
    submod_attrs={
        "results.result": ["Result"],
        "runtime.interruption": ["Stopped"],
        "scenario.model": ["Scenario"],
        "simulation.live": ["Simulation", "run"],
        "simulation.planner_api": ["Situation"],
        "simulation.replay": ["Replay"],
        "simulation.stored_runs": ["policy_of"],
        "studies.layout": ["layout_quality"],
        "studies.sweep.run": ["sweep"],
        "studies.thesis.reproduce": ["reproduce"],
    },
)
