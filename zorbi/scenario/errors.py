"""Errors in settings, and how their messages name the setting and its line in the file."""

import re
from collections import Counter

from worlds.errors import UserError
from zorbi.scenario.schema import SettingPath, format_setting_path, parse_setting_path

_TABLE_HEADER = re.compile(r"\s*(?P<brackets>\[\[?)(?P<name>[ \"']*[^\W\d][^\]]*)\]")
_ASSIGNMENT = re.compile(r"(?P<name>[^=#{\[]+)=")


class InvalidSettingError(UserError):
    """An invalid setting. `setting_name` is its dotted name, such as `demand.rate`."""

    def __init__(self, message: str, setting_name: str = "") -> None:
        super().__init__(message)
        self.setting_name = setting_name


class UnlocatedSettingError(Exception):
    """An invalid setting, before `resolve_scenario` adds its file and line to the message."""

    def __init__(self, setting_path: SettingPath, reason: str) -> None:
        self.setting_path = setting_path
        self.reason = reason


def format_setting_name(setting_path: SettingPath) -> str:
    """Return the name of a setting in a message: "`demand.rate`", or "`area` in event 2"."""
    match setting_path:
        case ("events", int(event_index)):
            return f"event {event_index + 1}"
        case ("events", int(event_index), *inner_path):
            return f"`{format_setting_path(tuple(inner_path))[:80]}` in event {event_index + 1}"
    return f"`{format_setting_path(setting_path)[:80]}`"


def format_line_reference(setting_path: SettingPath, toml_text: str) -> str:
    """Return ", line N" for a setting or its nearest ancestor in `toml_text`, or "" if absent."""
    line_numbers = _build_line_index(toml_text)
    for length in range(len(setting_path), 0, -1):
        if line_number := line_numbers.get(setting_path[:length]):
            return f", line {line_number}"
    return ""


def _build_line_index(toml_text: str) -> dict[SettingPath, int]:
    """Return the first line number of each table and key. tomllib does not report positions."""
    line_numbers: dict[SettingPath, int] = {}
    table_path: SettingPath = ()
    array_lengths: Counter[SettingPath] = Counter()  # of each [[array of tables]], so far
    for line_number, line in enumerate(toml_text.split("\n"), 1):
        if header := _TABLE_HEADER.match(line):
            table_path = parse_setting_path(header["name"])
            if header["brackets"] == "[[":
                item_index = array_lengths[table_path]
                array_lengths[table_path] += 1
                table_path = (*table_path, item_index)
            setting_path = table_path
        elif assignment := _ASSIGNMENT.match(line):
            setting_path = table_path + parse_setting_path(assignment["name"])
        else:
            continue
        for length in range(1, len(setting_path) + 1):
            line_numbers.setdefault(setting_path[:length], line_number)
    return line_numbers
