"""Settings that the environment tests share."""

EVENTS = [
    {"kind": "closed", "area": [3, 3, 6, 6], "at": 20, "until": 50},
    {"kind": "slow", "area": [0, 0, 8, 4], "speed_factor": 0.4, "at": 30},
    {"kind": "wall", "area": [10, 0, 10, 15], "side": "east", "pass_prob": 0.5},
    {"kind": "breakdown", "robot": 3, "at": 10, "until": 25},
]
