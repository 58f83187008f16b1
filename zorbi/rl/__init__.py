"""Gymnasium and PettingZoo environments for zorbi's worlds. Requires the extra `zorbi[rl]`."""

import gymnasium

from zorbi.rl.baseline import Baseline
from zorbi.rl.batched import BatchedEnv
from zorbi.rl.goal import GoalEnv, GoalVectorEnv
from zorbi.rl.parallel import FleetEnv

__all__ = ["Baseline", "BatchedEnv", "FleetEnv", "GoalEnv", "GoalVectorEnv"]

gymnasium.register("zorbi/Goal-v0", "zorbi.rl:GoalEnv", vector_entry_point="zorbi.rl:GoalVectorEnv")
