"""Print POGEMA's agent steps per second. This runs in POGEMA's own environment, without zorbi.

python benchmarks/pogema_steps.py BLOCKED.npy AGENTS STEPS
"""

import sys
import time

import numpy as np
from pogema import GridConfig, pogema_v0

is_blocked = np.load(sys.argv[1])
agent_count = int(sys.argv[2])
step_count = int(sys.argv[3])
config = GridConfig(
    map=is_blocked.astype(int).tolist(),
    num_agents=agent_count,
    obs_radius=5,
    on_target="restart",
    max_episode_steps=step_count + 1,
    seed=0,
)
env = pogema_v0(config)
env.reset()
action_batches = np.random.default_rng(0).integers(5, size=(step_count, agent_count)).tolist()
start_seconds = time.perf_counter()
for actions in action_batches:
    env.step(actions)
print(agent_count * step_count / (time.perf_counter() - start_seconds))
