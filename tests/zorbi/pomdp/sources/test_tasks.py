import re

import pytest

from zorbi import UserError, pomdp


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks.a.actions = ['nort']", "Did you mean 'north'"),
        ("tasks.a.actions = ['b']\ntasks.b.actions = ['a']", "bottom-up"),
        ("tasks.a.actions = [0]\ntasks.b.actions = [1]", "Only the root may be unused"),
        ("tasks.a.actions = [0]\ntasks.a.ends = 3", "cannot have `ends`"),
        ("tasks.a.actions = [0]\ntasks.a.end = 3", "'tasks.a.end': unknown key"),
        ("tasks.a = {actions = [0], rewards = [{action = 1, value = 1}]}", "not among its actions"),
        ("tasks.a = {actions = [0], ends = {row = 1}}", "'row' is not among the [variables]"),
        ("tasks.a = {actions = [0], ends = 'x*'}", "no state's name matches"),
        ("variables.row = 7\ntasks.a.actions = [0]", "a combination for each of the 501 states"),
        ("tasks.a.actions = ['b']\ntasks.b = {actions = [0], ends = 's*'}", "has terminated"),
        ("tasks.a.actions = [", "at end of document"),
    ],
)
def test_an_invalid_hierarchy_is_rejected_with_its_cause(write_file, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        pomdp.solve("Taxi-v4", tasks=write_file(text, "tasks.toml"))
