"""The class that a user's planner receives, exported as `zorbi.Situation`."""

from coordinator.planners.plugin import Situation

__all__ = ["Situation"]
