"""Print the counting task aⁿbⁿ as a .pomdp file: `python make_counting.py DEPTH`.

The agent takes action `a` until it observes `turn`, which occurs after n steps. It must then take
`b` exactly n times, with no informative observation, and then `stop`. That gives reward 1, and any
other action ends the episode with reward 0. n is uniform from 1 to DEPTH.
"""

import sys


def build_counting_model(depth: int) -> str:
    a_states = [f"took-{n}" for n in range(depth)]
    b_states = [f"owes-{n}" for n in range(depth + 1)]
    lines = [
        f"# The counting task to a depth of {depth}, from make_counting.py.",
        "discount: 0.99",
        "values: reward",
        f"states: {' '.join(a_states + b_states)} over",
        "actions: a b stop",
        "observations: more turn",
        "start: took-0",
        "T: * : * : over 1",
        "O: * : * : turn 1",
        "R: stop : owes-0 : * : * 1",
    ]
    for n in range(depth):
        turn_probability = 1 / (depth - n)
        lines += [f"T: a : took-{n} : over 0", f"T: a : took-{n} : owes-{n + 1} {turn_probability}"]
        if n + 1 < depth:
            lines += [f"T: a : took-{n} : took-{n + 1} {1 - turn_probability}"]
        lines += [f"T: b : owes-{n + 1} : over 0", f"T: b : owes-{n + 1} : owes-{n} 1"]
        lines += [f"O: * : took-{n} 1 0"]
    return "\n".join(lines)


if __name__ == "__main__":
    print(build_counting_model(int(sys.argv[1])))
