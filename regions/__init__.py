"""Per-region learning and routing, and the simulation of one tick.

The map is partitioned into regions around landmarks. Each region learns DG(s, a, g), the expected
steps from cell s to target g after action a. Γ holds the distances between landmarks. A *host*
runs a contiguous range of regions, and the robots that are in them.

    host.py        `RegionHost`, the entry point, and the messages between hosts
    tick.py        a host's kernels for one tick: select actions, apply results, sync
    tables/        table layout and ghost-cell exchange; defines the terms used in this package
    learning/      transition counts, value iteration, the TD update and congestion costs
    planning/      target selection (routing) and action selection
    dynamics/      the environment step and collision resolution (PIBT)
    beliefs.py     the Bayes filter and QMDP, for sensor noise

Section numbers (§) refer to Ashar's 1994 thesis; see docs/thesis.md.
"""
