"""The policy: routing selects a robot's target, and action selection a move towards it."""
