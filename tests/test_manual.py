"""The manual's commands and snippets, run page by page as a reader would run them."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from zorbi.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
QUICK_PAGES = {"README", "python", "scenario"}
# Commands with one of these arguments are only parsed.
INTERACTIVE_OR_CLUSTER_ARGUMENTS = {"gaea", "runs/gaea/session-1/session.toml", "--address"}
PREAMBLE = """
from zorbi import Stopped
from zorbi.cli import app

def run_command(words, app=app):
    try:
        return app(words, standalone_mode=False)
    except Stopped as stop:
        return not stop.is_planned
"""


def list_code_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def list_commands(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines())
    return [arguments[1:] for arguments in lines if arguments[:1] == ["zorbi"]]


@pytest.mark.parametrize("name", PAGES)
def test_every_command_has_real_options_and_every_link_a_target(name):
    page = PAGES[name]
    for arguments in (
        arguments
        for language, text in list_code_blocks(page)
        if language == "sh"
        for arguments in list_commands(text)
    ):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        known_flags = {
            flag for option in command.params for flag in option.opts + option.secondary_opts
        }
        assert {argument for argument in arguments if argument.startswith("--")} <= known_flags | {
            "--help"
        }
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked_path = page.parent / (target or page.name)
        assert linked_path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked_path.read_text("utf-8").lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK_PAGES)) for name in PAGES],
)
def test_a_page_runs_from_top_to_bottom(name, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if name == "sweep":  # it uses the example from the page on scenarios
        example = next(
            text for language, text in list_code_blocks(PAGES["scenario"]) if language == "toml"
        )
        (tmp_path / "day.toml").write_text(example, "utf-8")
    script = [PREAMBLE]
    for language, text in list_code_blocks(PAGES[name]):
        if file_name_match := re.match(r"# ([\w.-]+\.\w+)\n", text):
            (tmp_path / file_name_match[1]).write_text(text, "utf-8")
        elif language == "python":
            script.append(text)
        elif language == "sh":
            for arguments in list_commands(text):
                if not INTERACTIVE_OR_CLUSTER_ARGUMENTS & set(arguments):
                    script.append(f"assert not run_command({arguments!r})")
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    process = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
