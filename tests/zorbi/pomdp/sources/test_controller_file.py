import pytest

from tests.zorbi.pomdp.helpers import build_node, build_random_nodes
from zorbi import UserError, pomdp


def test_a_controller_round_trips_through_its_file(build_random_model, load_controller, tmp_path):
    model = build_random_model(1)
    controller = load_controller(model, **build_random_nodes(1))
    pomdp.write_controller(controller, tmp_path / "copy.json")
    reloaded = pomdp.read_controller(tmp_path / "copy.json", model)
    assert pomdp.evaluate(model, reloaded) == pytest.approx(
        pomdp.evaluate(model, controller), 1e-13
    )


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"a": build_node("b", action="0")}, "node 'a': 'b' is not one of the nodes"),
        ({"a": build_node("a", action="jump")}, "'jump' is not one of the actions"),
        ({"a": build_node("a", action={"0": 0.5})}, "sum to 0.5"),
        ({"a": {"action": "0", "next": {"0": "a"}}}, "needs a"),
        ({"a": build_node("a", action="0", call="a")}, "at most one"),
        ({"a": build_node("a", act="0")}, "unknown key"),
        ({"a": build_node("b", action="0"), "b": {"exit": True}}, "'b' can exit with no caller"),
        ({"a": build_node("a")}, "without acting"),
        ({"a": build_node("a", call="a")}, "without acting"),
        ({"a": build_node("a", call="b"), "b": {"exit": True}}, "without acting"),
    ],
)
def test_an_invalid_controller_is_rejected(tiger, load_controller, nodes, message):
    with pytest.raises(UserError, match=message):
        load_controller(tiger, **nodes)
