import re

import numpy as np
import pytest

from tests.zorbi.pomdp.helpers import assert_models_equal, convert_to_dense, round_trip_model
from zorbi import UserError, pomdp

PREAMBLE = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: dim lit\n"
BODY = "T: * identity\nO: * uniform\n"


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1 / 3] * 3),
        ("start: uniform", [1 / 3] * 3),
        ("start: 0.25 0 .75", [0.25, 0, 0.75]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: c", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start include: a 2", [0.5, 0, 0.5]),
        ("start exclude: a", [0, 0.5, 0.5]),
    ],
)
def test_every_form_of_start_is_read(write_file, line, start):
    np.testing.assert_allclose(pomdp.load(write_file(f"{PREAMBLE}{line}\n{BODY}")).start, start)


def test_entries_rows_matrices_and_wildcards_apply_in_order(write_file, tmp_path):
    text = PREAMBLE.replace("reward", "cost") + (
        "start: 0.5 0.5 0\n"
        "T: * : * : c 1\n"
        "T: stay identity\n"
        "T: go : a reset  # a comment\n"
        "T:0:1 uniform\n"
        "T: stay : c\n 0.25 0.75 0\n"
        "O: * : * : lit 1.0\n"
        "O: go\n 1 0\n 5e-1 .5\n 0 1\n"
        "R: * : * : * : * 1\n"
        "R: go : a : b 2 4\n"
        "R: stay : c\n 0 8  0 -4  0 0\n"
        "R: * : b : * : dim 7\n"
    )
    model = pomdp.load(write_file(text))

    go = [[0.5, 0.5, 0], [1 / 3] * 3, [0, 0, 1]]
    stay = [[1, 0, 0], [0, 1, 0], [0.25, 0.75, 0]]
    np.testing.assert_allclose(convert_to_dense(model, model.transition), [go, stay])
    np.testing.assert_allclose(
        convert_to_dense(model, model.sensor)[..., 1], [[0, 0.5, 1], [1, 1, 1]]
    )
    np.testing.assert_allclose(model.reward, [[-2, -4, -1], [-1, -1, 1]])
    assert_models_equal(model, round_trip_model(model, tmp_path))


def test_names_may_be_keywords_and_files_may_have_a_bom_and_crlf(write_file):
    text = "\ufeffDiscount:0.5\r\nSTATES: T start\r\nactions: reset\r\nobservations: 1\r\n"
    text += "t: reset : * : start 1\r\no: reset UNIFORM\r\nr: reset : T : * : * +3\r\n"
    model = pomdp.load(write_file(text))
    assert model.states == ("T", "start")
    assert model.reward.tolist() == [[3, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PREAMBLE.replace("reward", "rewards"), "line 2: `values` must be"),
        (PREAMBLE.replace("0.9", "1.5"), "line 1: expected a discount from 0 to 1"),
        (PREAMBLE.replace("discount: 0.9", "") + BODY, "line 6: expected `discount:`"),
        (PREAMBLE.replace("b c", "b a"), "line 3: 'a' is listed twice in `states`"),
        (PREAMBLE + "start: 0.5 0.1 0.1\n", "line 6: the start probabilities sum to 0.7"),
        (
            PREAMBLE + BODY + "T: go : b : c 0.5\n",
            "line 8: T for action 'go' and state 'b' sums to 1.5",
        ),
        (PREAMBLE + BODY + "T: og identity\n", "line 8: 'og' is not one of the actions"),
        (PREAMBLE + BODY + "T: go : 3 uniform\n", "line 8: '3' is not one of the states"),
        (PREAMBLE + BODY + "O: go : a\n1 0 0\n", "line 9: expected `T:`, `O:` or `R:`"),
        (PREAMBLE + BODY + "O: go : a\n1\n", "line 9: expected a probability"),
        (PREAMBLE + BODY + "O: go : a -1 2\n", "line 8: expected a probability"),
        (PREAMBLE + BODY + "R: go : a : * : * nan\n", "line 8: expected a reward"),
        (PREAMBLE + "T: * identity\n", "line 6: the file ends with no probabilities in O"),
        ("states: 99999999999", "line 1: 99,999,999,999 states exceeds the limit"),
        ("discount: 0.9 states: 50000 actions: 2 T: * uniform", "5,000,000,000 entries exceeds"),
        ("", "line 1: expected `discount:` before the end of the file"),
    ],
)
def test_an_invalid_model_is_rejected_with_its_line_or_size(write_file, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        pomdp.load(write_file(text))


def test_a_discount_of_one_is_read_but_not_solved(write_file):
    path = write_file(PREAMBLE.replace("0.9", "1") + BODY + "R: go : * : * : * 1")
    with pytest.raises(UserError, match=r"--discount 0\.95"):
        pomdp.solve(path)
    assert pomdp.solve(pomdp.load(path, discount=0.5)).value == pytest.approx(2)


def test_public_models_round_trip_through_a_file(data_directory, tmp_path):
    paths = sorted((data_directory / "pomdp").glob("*.pomdp"))
    paths.remove(malformed := data_directory / "pomdp" / "ejs4.pomdp")
    with pytest.raises(UserError, match="line 3"):
        pomdp.load(malformed)
    for model in map(pomdp.load, paths):
        assert_models_equal(model, round_trip_model(model, tmp_path))
