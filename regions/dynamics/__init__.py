"""The true dynamics: the environment step, collision resolution (PIBT) and reachability."""
