from tests.zorbi.pomdp.helpers import build_node
from zorbi import pomdp


def test_drawings_escape_node_names(tiger, load_controller, tmp_path):
    name = '$\\bad{"$'
    controller = load_controller(
        tiger, **{name: build_node(name, call="b"), "b": build_node("b", action="0")}
    )
    pomdp.draw(controller, tmp_path / "graph.dot")
    pomdp.draw(controller, tmp_path / "graph.png")
    assert 'label="$\\\\bad{\\"$"' in (tmp_path / "graph.dot").read_text()
    assert '0 -> 1 [label="", style=dashed]' in (tmp_path / "graph.dot").read_text()
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
