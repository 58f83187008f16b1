import sys

import pytest

from tests.zorbi.pomdp.helpers import assert_models_equal, round_trip_model
from zorbi import UserError, pomdp


@pytest.mark.parametrize("name", ["Taxi-v4", "FrozenLake-v1", "CliffWalkingSlippery-v1"])
def test_an_environment_is_written_as_an_mdp(name, tmp_path):
    model = pomdp.load(name)
    assert_models_equal(model, round_trip_model(model, tmp_path))


@pytest.mark.parametrize(
    ("name", "env", "message"),
    [
        ("Blackjack-v1", {}, "no transition table"),
        ("Taxi-v4", {"fickle_passenger": True}, "fickle"),
        ("Taxi-v4", {"rainy": True}, "rainy"),
        ("Taksi-v4", {}, "Taxi"),
    ],
)
def test_an_environment_without_an_exact_transition_table_is_rejected(name, env, message):
    with pytest.raises(UserError, match=message):
        pomdp.load(name, env=env)


def test_a_missing_gymnasium_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(UserError, match=r"pip install '\.\[rl\]'"):
        pomdp.load("Taxi-v4")
