"""The field constructor of the top-level settings, and the limits that they share."""

from typing import Any

from pydantic import Field

MAX_ROBOTS = 50_000_000


def define_setting(default: Any, topic: str, description: str, **constraints: Any) -> Any:
    """Return a pydantic field with `constraints` such as `ge=0`.

    `--help`, the scenario template and the viewer's form show its `description` under `topic`.
    """
    return Field(
        default, description=description, json_schema_extra={"topic": topic}, **constraints
    )
