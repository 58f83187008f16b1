import pytest

from zorbi import UserError, pomdp


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "polka+"}, "Did you mean 'polca\\+'"),
        ({"method": "polca"}, "its state is hidden"),
        ({"method": "polca+"}, "--tasks"),
        ({"method": "hpomdp"}, "needs a world"),
        ({"method": "point-based", "seeded": True}, "--seeded does not apply to"),
        ({"method": "em", "nodes": (100, 100)}, "20,000 nodes × states"),
        ({"seconds": float("nan")}, "--seconds must be above 0"),
    ],
)
def test_invalid_settings_are_rejected(tiger, settings, message):
    with pytest.raises(UserError, match=message):
        pomdp.solve(tiger, **settings)
