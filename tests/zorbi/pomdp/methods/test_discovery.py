import numpy as np
import pytest

from tests.zorbi.pomdp.helpers import CHAIN_OPTIMUM, GENEROUS_TIMEOUT_SECONDS
from zorbi import pomdp


def test_em_discovers_the_chain_of_chains(examples_directory):
    solution = pomdp.solve(
        examples_directory / "chain-of-chains.pomdp", "em", seed=1, seconds=GENEROUS_TIMEOUT_SECONDS
    )
    assert solution.value == pytest.approx(CHAIN_OPTIMUM)


def test_recursion_discovered_at_depth_4_is_optimal_at_depth_30(examples_directory):
    solution = pomdp.solve(
        examples_directory / "counting-4.pomdp",
        "recursive",
        nodes=(3, 2),
        seconds=GENEROUS_TIMEOUT_SECONDS,
    )
    value = pomdp.evaluate(
        pomdp.load(examples_directory / "counting-30.pomdp"), solution.controller
    )
    assert value == pytest.approx(np.mean(0.99 ** (2 * np.arange(1, 31))))


@pytest.mark.parametrize("method", ["em", "plain-em", "nlp", "recursive"])
def test_seeded_discovery_avoids_the_tigers_local_optima(tiger, method):
    solution = pomdp.solve(
        tiger, method, nodes=(2, 2), seeded=True, restarts=3, seconds=GENEROUS_TIMEOUT_SECONDS
    )
    assert solution.value == pytest.approx(19.3714, abs=1e-3)
