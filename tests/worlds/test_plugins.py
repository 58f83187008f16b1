import pickle
import subprocess
import sys
import threading
from typing import Literal

import pytest
from pydantic import BaseModel, ValidationError

from worlds.errors import UserError
from worlds.plugins import PluginReference


class PlannerSettings(BaseModel):
    planner: Literal["default"] | PluginReference = "default"


def evaluate_in_subprocess(value, expression):
    """Unpickle `value` in a new process, and return `expression` as printed there."""
    script = f"import pickle, sys; value = pickle.load(sys.stdin.buffer); print({expression})"
    stdout = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(value))
    return stdout.decode().strip()


def test_pickled_plugin_runs_without_its_file_or_sibling_modules(tmp_path):
    (tmp_path / "my_factor.py").write_text("def get_factor():\n    return 7\n")
    source = "\ufeffimport my_factor\r\ndef scale(x):\r\n    return my_factor.get_factor() * x\r\n"
    (tmp_path / "my rules.py").write_bytes(source.encode())
    plugin = PlannerSettings(planner=f"{tmp_path}/my rules.py:scale").planner.load_plugin()
    for path in tmp_path.glob("*.py"):
        path.unlink()
    assert evaluate_in_subprocess(plugin, "value(6)") == "42"


UNRESOLVED_ANNOTATIONS = """
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from zorbi import Situation

UNPICKLABLE_GLOBAL = threading.Lock()

class Step(NamedTuple):
    length: int
    situation: Situation | None = None

@dataclass
class Route:
    step: Step
    parent: Route | None = None

    def get_length(self, situation: Situation) -> int:
        return self.step.length

def compute_route(situation: Situation) -> int:
    return Route(Step(42)).get_length(situation)
"""


def test_plugin_with_unresolvable_annotations_can_be_pickled(tmp_path):
    (tmp_path / "typed.py").write_text(UNRESOLVED_ANNOTATIONS)
    plugin = PlannerSettings(planner=f"{tmp_path}/typed.py:compute_route").planner.load_plugin()
    assert evaluate_in_subprocess(plugin, "value(None)") == "42"


def test_closure_is_preserved_by_model_dump_and_pickling():
    offset = 5
    dumped = PlannerSettings(planner=lambda x: x + offset).model_dump()
    settings = PlannerSettings.model_validate(dumped)
    assert settings.model_dump(mode="json")["planner"].endswith(":lambda")
    assert evaluate_in_subprocess(settings.planner, "value.load_plugin()(1)") == "6"


def test_reference_parsed_from_json_never_loads_code(tmp_path):
    marker_path = tmp_path / "executed"
    (tmp_path / "stored.py").write_text(f"open({str(marker_path)!r}, 'w')\nrank = print")
    stored_json = PlannerSettings(planner=f"{tmp_path}/stored.py:rank").model_dump_json()
    dumped = PlannerSettings.model_validate_json(stored_json).model_dump()
    restored = PlannerSettings.model_validate(dumped)
    with pytest.raises(UserError, match="never loads code from a stored run"):
        pickle.loads(pickle.dumps(restored.planner)).load_plugin()()
    assert not marker_path.exists()


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "mien.py:rank", "mien.py: there is no such file. Did you mean 'mine.py'"),
        ("def rank(): ...", "mine.py:rnak", "it defines no 'rnak'. Did you mean 'rank'"),
        ("rank = 3", "mine.py:rank", "'rank' is not a function or a class"),
        ("\n1 / 0", "mine.py:rank", r"mine.py:rank raised ZeroDivisionError.*mine.py, line 2"),
        ("def rank(:", "mine.py:rank", r"raised SyntaxError.*mine.py, line 1"),
        ("import absent", "mine.py:rank", "raised ModuleNotFoundError: No module named 'absent'"),
        ("raise SystemExit", "mine.py:rank", "raised SystemExit"),
        ("def rank():\n  [][1]", "mine.py:rank", r"raised IndexError.*mine.py, line 2"),
        ("", "absent.rules:rank", "there is no module 'absent'"),
    ],
)
def test_load_and_call_failures_raise_user_error(tmp_path, monkeypatch, source, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=message):
        PluginReference.from_value(name).load_plugin()()


def test_error_in_unpickled_plugin_reports_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def rank():\n    [][1]")
    reference = PluginReference.from_value(f"{tmp_path}/mine.py:rank")
    plugin = pickle.loads(pickle.dumps(reference.load_plugin()))
    with pytest.raises(UserError, match=r"raised IndexError.*line 2"):
        plugin()


def test_unpicklable_plugin_raises_user_error():
    lock = threading.Lock()
    with pytest.raises(UserError, match="cannot be sent to other processes"):
        pickle.dumps(PluginReference.from_value(lambda: lock))


def test_built_in_choice_stays_a_string_and_malformed_reference_is_rejected():
    assert type(PlannerSettings(planner="default").model_dump()["planner"]) is str
    with pytest.raises(ValidationError, match=r"FILE\.py:Name"):
        PlannerSettings(planner="mine.py")
