"""Reading TOML and JSON documents into pydantic models."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from worlds.errors import UserError
from zorbi.pomdp.sources.tokens import read_bounded_text


class StrictSchema(BaseModel):
    """A schema that rejects unknown keys, type coercion and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


def read_document[Schema: BaseModel](
    path: Path, max_bytes: int, parse_text: Callable[[str], Any], schema: type[Schema]
) -> Schema:
    """Return the file at `path` validated as `schema`, or raise UserError naming the bad key."""
    text = read_bounded_text(path, max_bytes)
    try:
        return schema.model_validate(parse_text(text))
    except ValidationError as error:
        first_error = error.errors(include_input=False)[0]
        key_path = ".".join(str(part)[:40] for part in first_error["loc"]) or "the top level"
        messages = {"extra_forbidden": "unknown key", "model_type": "expected a table"}
        raise UserError(
            f"{path}: {key_path!r}: {messages.get(first_error['type'], first_error['msg'])}."
        ) from error
    except ValueError as error:
        raise UserError(f"{path}: {str(error)[:200]}.") from error
    except RecursionError as error:
        raise UserError(f"{path}: its brackets are nested too deeply.") from error
