import numpy as np
import pytest

from coordinator.dispatch.results import ORDER_STATUSES
from zorbi.storage import format_v1
from zorbi.storage.schema import ListOf, Mapping, Positional, StructuredArray

POINTS = StructuredArray(column=("x", "<i4"), row=("y", "<i8"))
SCHEMA = Mapping(
    points=("p", POINTS), sizes=("s", ListOf(Positional("width", "height"))), label="name"
)


def test_stored_names_and_order_come_from_the_schema():
    points = np.array([(1, 2)], [("column", "<i4"), ("row", "<i8")])
    value = {"label": "a", "sizes": [{"height": 4, "width": 3}], "points": points}

    stored = SCHEMA.encode_value(value)

    assert list(stored) == ["p", "s", "name"]
    assert (stored["p"]["x"].item(), stored["p"]["y"].item(), stored["s"]) == (1, 2, [[3, 4]])
    assert SCHEMA.decode_value(stored) == value


@pytest.mark.parametrize(
    "dtype", [[("row", "<i8"), ("column", "<i4")], [("column", "<f4"), ("row", "<i8")]]
)
def test_reordered_or_retyped_fields_are_rejected(dtype):
    with pytest.raises(TypeError, match="expected an array of"):
        POINTS.encode_value(np.zeros(1, dtype))


def test_unknown_keys_are_rejected_in_both_directions():
    with pytest.raises(KeyError, match="colour"):
        SCHEMA.encode_value({"colour": "red"})
    with pytest.raises(KeyError, match="label"):
        SCHEMA.decode_value({"label": "a"})


def test_order_statuses_have_their_stored_codes():
    assert ORDER_STATUSES == format_v1.ORDER_STATUSES
