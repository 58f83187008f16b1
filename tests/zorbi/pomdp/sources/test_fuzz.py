"""Reading any file gives a valid result, or a one-line error that names the file."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zorbi import UserError, pomdp
from zorbi.pomdp.sources.tasks import read_tasks

NUMBERS = "0 1 2 -1 0.5 1e999 nan 99999999999 ٣"
KEYWORDS = 'T O R start include uniform identity reset states exit true null "exit" "main" "root"'
PUNCTUATION = '* : [ ] { } [] {} "" "*" , = # \\ \0 \ufeff "\\ud800"'
TOKENS = [*f"{NUMBERS} {KEYWORDS} {PUNCTUATION}".split(), "\n", "9" * 5_000, "[" * 5_000]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 999), st.integers(0, 3), st.sampled_from(TOKENS) | st.integers(0, 999)
    ),
    max_size=3,
)


def mutate_file(path, edits):
    """Return the text at `path`, with spans of tokens replaced by TOKENS or by its own tokens."""
    tokens = re.findall(r'"[^"]*"\s*|[\w.-]+\s*|\S\s*', re.sub("#.*", "", path.read_text("utf-8")))
    for index, length, token in edits:
        index %= len(tokens)
        tokens[index : index + length] = [
            tokens[token % len(tokens)] if isinstance(token, int) else f"{token} "
        ]
    return "".join(tokens)


def try_read(read_file, path):
    try:
        return read_file(path)
    except UserError as error:
        message = str(error)
    assert message.startswith(str(path))
    assert "\n" not in message
    assert len(message.encode()) < 2_000
    return None


@settings(max_examples=150)
@given(EDITS)
def test_a_mutated_model_file_is_valid_or_rejected(examples_directory, write_file, edits):
    if model := try_read(
        pomdp.load, write_file(mutate_file(examples_directory / "parcel.pomdp", edits))
    ):
        for table in model.transition, model.sensor, model.start[None]:
            np.testing.assert_allclose(table.sum(axis=1), 1)
        assert np.isfinite(model.reward).all()


@pytest.fixture(scope="module")
def parcel(examples_directory):
    return pomdp.load(examples_directory / "parcel.pomdp")


@pytest.fixture(scope="module")
def counting(examples_directory):
    return pomdp.load(examples_directory / "counting-4.pomdp")


@pytest.fixture(scope="module")
def taxi():
    return pomdp.load("Taxi-v4")


@settings(max_examples=100)
@given(EDITS)
def test_a_mutated_hierarchy_file_is_valid_or_rejected(
    examples_directory, write_file, parcel, taxi, edits
):
    for model, name in (parcel, "parcel.toml"), (taxi, "taxi.toml"):
        path = write_file(mutate_file(examples_directory / name, edits), name)
        defined_children = set(range(len(model.actions)))
        for task in try_read(lambda path, model=model: read_tasks(path, model), path) or []:
            assert defined_children >= set(task.children)
            defined_children.add(task.name)


@settings(max_examples=150)
@given(EDITS)
def test_a_mutated_controller_file_is_valid_or_rejected(
    examples_directory, write_file, counting, edits
):
    path = write_file(mutate_file(examples_directory / "counting.json", edits), "controller.json")
    if controller := try_read(lambda path: pomdp.read_controller(path, counting), path):
        assert 0 <= pomdp.evaluate(counting, controller) < 1


@settings(max_examples=50)
@given(st.binary())
def test_random_bytes_are_rejected_by_every_reader(write_file, parcel, content):
    path = write_file(content)
    assert try_read(pomdp.load, path) is None
    assert try_read(lambda path: read_tasks(path, parcel), path) is None
    assert try_read(lambda path: pomdp.read_controller(path, parcel), path) is None
