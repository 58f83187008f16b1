"""The small YAML and JSON files that describe a world, validated against a pydantic model."""

import json
import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import BaseModel, ValidationError

from worlds.errors import UserError
from worlds.readers.text import read_text

MAX_METADATA_BYTES = 2**16
MAX_YAML_DEPTH = 16


class MetadataEntry(NamedTuple):
    """A top-level key and its value."""

    key: str
    value: Any
    source_location: str  # the path and, for YAML, the line: the prefix of an error message


def read_yaml[Schema: BaseModel](path: Path, schema: type[Schema]) -> Schema:
    """Read YAML with every scalar as a string, so that only `schema` converts types."""
    text = read_text(path, MAX_METADATA_BYTES).replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
    try:
        entries = _parse_yaml_entries(path, text)
    except yaml.MarkedYAMLError as error:
        location = _format_location(path, error.problem_mark)
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise UserError(f"{location}: this is not valid YAML: {cause}.") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path}: this is not valid YAML: {cause}.") from error
    return _validate_entries(path, entries, schema)


def read_json[Schema: BaseModel](path: Path, schema: type[Schema]) -> Schema:
    """Read JSON with every integer as a string, so that none exceeds the digit limit of `int`."""
    text = read_text(path, MAX_METADATA_BYTES)
    try:
        # Objects become tuples of (key, value) pairs, so that duplicate keys can be detected.
        root = json.loads(text, object_pairs_hook=tuple, parse_int=str)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}."
        ) from error
    except RecursionError as error:
        raise UserError(f"{path}: brackets are nested too deeply.") from error
    if not isinstance(root, tuple):
        raise UserError(f"{path}: expected a JSON object, in braces.")
    entries = [MetadataEntry(key, value, str(path)) for key, value in root]
    return _validate_entries(path, entries, schema)


def _parse_yaml_entries(path: Path, text: str) -> list[MetadataEntry]:
    _validate_yaml_structure(path, text)
    root = yaml.compose(text, yaml.BaseLoader)
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f"{path}: expected lines of `key: value`, with a space after the colon.")
    loader = yaml.BaseLoader("")
    return [
        MetadataEntry(
            str(loader.construct_object(key_node)),
            loader.construct_object(value_node),
            _format_location(path, key_node.start_mark),
        )
        for key_node, value_node in root.value
    ]


def _validate_yaml_structure(path: Path, text: str) -> None:
    """Reject aliases and deep nesting, with which a small file can exhaust memory or the stack."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        location = _format_location(path, event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            raise UserError(f"{location}: aliases (`*name`) are not supported; repeat the value.")
        if depth > MAX_YAML_DEPTH:
            raise UserError(f"{location}: nesting exceeds the limit of {MAX_YAML_DEPTH} levels.")


def _format_location(path: Path, yaml_mark: Any) -> str:
    return f"{path}, line {yaml_mark.line + 1}"


def _validate_entries[Schema: BaseModel](
    path: Path, entries: Iterable[MetadataEntry], schema: type[Schema]
) -> Schema:
    """Build an instance of `schema`. Keys are case-insensitive, and must be unique."""
    known_keys = [field.alias or name for name, field in schema.model_fields.items()]
    canonical_keys = {key.lower(): key for key in known_keys}
    entries_by_key: dict[str, MetadataEntry] = {}
    for entry in entries:
        printable_key = repr(entry.key)[1:-1][:80]  # unknown keys appear in notes and errors
        key = canonical_keys.get(entry.key.strip().lower(), printable_key)
        if key in entries_by_key:
            raise UserError(f"{entry.source_location}: `{key}` is given twice.")
        entries_by_key[key] = entry
    try:
        return schema.model_validate({key: entry.value for key, entry in entries_by_key.items()})
    except ValidationError as error:
        message = _format_validation_error(path, error, entries_by_key, known_keys)
        raise UserError(message) from error


def _format_validation_error(
    path: Path,
    error: ValidationError,
    entries_by_key: dict[str, MetadataEntry],
    known_keys: list[str],
) -> str:
    """Describe the first failure in `error`, with the source location of its key."""
    details = error.errors()[0]
    cause = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not details["loc"]:  # raised by a validator of the entire model
        return f"{path}: {cause}."
    key = str(details["loc"][0])
    if key not in entries_by_key:
        matches = get_close_matches(key, entries_by_key.keys() - known_keys, n=1)
        hint = f" Is `{matches[0]}` a misspelling of it?" if matches else ""
        return f"{path}: `{key}` is missing.{hint}"
    entry = entries_by_key[key]
    return f"{entry.source_location}: `{key}` is {reprlib.repr(entry.value)}: {cause}."
