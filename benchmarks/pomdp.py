"""POMDP benchmarks. The public models are read from the directory `pomdp` under ZORBI_DATA."""

import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import measure_python_command
from benchmarks.suite import MapResolver, Table
from zorbi import pomdp

SARSOP_BOUNDS = {  # lower and upper bounds after 20 CPU seconds
    "tiger.95": (19.3713, 19.3714),
    "paint.95": (3.2936, 3.2937),
    "shuttle.95": (32.8896, 32.8897),
    "4x4.95": (3.7323, 3.7324),
    "cheese.95": (3.4861, 3.4862),
    "4x3.95": (1.8899, 1.8900),
    "hallway": (0.988, 1.209),
    "TagAvoid": (-6.239, -1.758),
}
CHAIN_OF_CHAINS_PATH = Path(__file__).parents[1] / "examples" / "pomdp" / "chain-of-chains.pomdp"
RESTART_COUNTS = {"em": 20, "plain-em": 20, "nlp": 100}


def _find_public_models(*names: str) -> list[Path]:
    directory = Path(os.environ.get("ZORBI_DATA", ""), "pomdp")
    return [path for name in names if (path := directory / f"{name}.pomdp").exists()]


def measure_solver(_resolve_map: MapResolver) -> Table:
    """Time `zorbi pomdp solve --seconds 20` as a whole command, and simulate its controller."""
    yield "Model", "Value", "Upper bound", "Nodes", "Stopped", "Seconds", "Simulated", "SARSOP"
    for path in (*_find_public_models(*SARSOP_BOUNDS), CHAIN_OF_CHAINS_PATH):
        with TemporaryDirectory() as directory:
            controller_path = Path(directory, "controller.json")
            options = "--seconds", 20, "--json", "--out", controller_path
            seconds, _, stdout = measure_python_command(
                "-m", "zorbi", "pomdp", "solve", path, *options
            )
            model = pomdp.load(path)
            result = json.loads(stdout)
            estimate = pomdp.simulate(model, pomdp.read_controller(controller_path, model))
        yield (
            path.stem,
            *(f"{result[key]:.4f}" for key in ("value", "upper_bound")),
            str(result["nodes"]),
            result["stopped"],
            f"{seconds:.1f}",
            f"{estimate.low:.3f} to {estimate.high:.3f}",
            " to ".join(map(str, SARSOP_BOUNDS.get(path.stem, ()))),
        )


def measure_hierarchy_discovery(_resolve_map: MapResolver) -> Table:
    """Hierarchy discovery with 4,4 nodes, unseeded and seeded, compared with the optimum."""
    yield (
        "Model",
        "Optimum",
        *(f"{method}{suffix}" for suffix in ("", " seeded") for method in RESTART_COUNTS),
    )
    for path in (
        CHAIN_OF_CHAINS_PATH,
        *_find_public_models("paint.95", "shuttle.95", "4x4.95", "tiger.95"),
    ):
        model = pomdp.load(path)
        solutions = [
            pomdp.solve(model, method, restarts=restart_count, seeded=seeded, seconds=600)
            for seeded in (False, True)
            for method, restart_count in RESTART_COUNTS.items()
        ]
        yield path.stem, *(f"{solution.value:.4f}" for solution in (pomdp.solve(model), *solutions))


def measure_hierarchical_hmm(_resolve_map: MapResolver) -> Table:
    """CPU seconds to smooth a 16×16 hierarchical HMM, compared with NumPy on the flat HMM."""
    yield "Steps", "Seconds", "µs a step", "NumPy µs a step", "Log likelihoods differ by"
    model = pomdp.HierarchicalHMM.random((16, 16), observations=20)
    flat_model = model.flattened()
    sequence, _ = model.sample(100_000)
    for step_count in 1_000, 10_000, 100_000:
        start_seconds = time.process_time()
        model.smooth(sequence[:step_count])
        split_seconds = time.process_time()
        log_likelihood = _run_forward_backward(*flat_model, sequence[:step_count])
        hierarchical_seconds = split_seconds - start_seconds
        flat_seconds = time.process_time() - split_seconds
        rates = (
            f"{1e6 * seconds / step_count:.1f}" for seconds in (hierarchical_seconds, flat_seconds)
        )
        gap = abs(model.log_likelihood(sequence[:step_count]) - log_likelihood)
        yield f"{step_count:,}", f"{hierarchical_seconds:.3f}", *rates, f"{gap:.0e}"


def _run_forward_backward(
    start: np.ndarray, transition: np.ndarray, emission: np.ndarray, sequence: np.ndarray
) -> float:
    """Smooth `sequence` in a flat HMM, and return its log likelihood."""
    beliefs = np.empty((len(sequence), len(start)))
    scales = np.empty(len(sequence))
    likelihoods = emission.T.copy()
    for step, observation in enumerate(sequence):
        joint = start * likelihoods[observation]
        scales[step] = joint.sum()
        beliefs[step] = joint / scales[step]
        start = beliefs[step] @ transition
    backward = np.ones(len(start))
    for step in reversed(range(len(sequence))):
        beliefs[step] *= backward
        backward = transition @ (backward * likelihoods[sequence[step]]) / scales[step]
    return np.log(scales).sum()
