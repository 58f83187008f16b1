"""Checkpoint writing and reading.

A *snapshot* is a run's state at one tick: a header, then one record per region. Checkpoints and the
final records.msgpack are both snapshots.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from regions.serialization import deserialize_value, serialize_value
from zorbi.storage.archive import (
    CorruptArchiveError,
    read_archive,
    wrap_decode_errors,
    write_archive,
)
from zorbi.storage.format_v1 import CHECKPOINT_HEADER
from zorbi.storage.output_directory import CHECKPOINT_DIRECTORY, RECORDS_FILE

RETAINED_CHECKPOINT_COUNT = 2  # so that there is a fallback if the newest is corrupt

logger = logging.getLogger("zorbi")


class CheckpointHeader(TypedDict):
    tick_loop: Any  # the engine's TickLoopState
    is_coordinated: bool
    history: dict[str, Any]
    trajectory_extent: tuple[int, int, int] | None


class Snapshot(NamedTuple):
    state: CheckpointHeader
    records: Iterator[bytes]


def compute_digest(records: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(record)
    return digest.hexdigest()


def write_snapshot(path: Path, snapshot: Snapshot) -> str:
    """Write a snapshot, and return the digest of its records."""
    digest = hashlib.sha256()

    def hash_record(record: bytes) -> bytes:
        digest.update(record)
        return record

    header = serialize_value(CHECKPOINT_HEADER.encode_value(snapshot.state))
    write_archive(path, chain([header], map(hash_record, snapshot.records)))
    return digest.hexdigest()


def read_snapshot(path: Path) -> Snapshot:
    items = read_archive(path)
    with wrap_decode_errors(path):
        return Snapshot(CHECKPOINT_HEADER.decode_value(deserialize_value(next(items))), items)


def write_checkpoint(directory: Path, tick: int, snapshot: Snapshot) -> None:
    """Write `snapshot` as the checkpoint of `tick`, and delete the oldest ones."""
    path = directory / CHECKPOINT_DIRECTORY / f"tick-{tick:010}.msgpack"
    path.parent.mkdir(exist_ok=True)
    write_snapshot(path, snapshot)
    paths_up_to_tick = [other for other in list_checkpoints(directory) if other <= path]
    for expired_path in paths_up_to_tick[RETAINED_CHECKPOINT_COUNT:]:
        expired_path.unlink()


def list_checkpoints(directory: Path) -> list[Path]:
    """Return the paths of the checkpoints, newest first."""
    return sorted((directory / CHECKPOINT_DIRECTORY).glob("tick-*.msgpack"), reverse=True)


def read_latest_snapshot(directory: Path) -> Snapshot | None:
    """Return the newest snapshot that is not corrupt, if there is one."""
    for path in [*directory.glob(RECORDS_FILE), *list_checkpoints(directory)]:
        try:
            return read_snapshot(path)
        except CorruptArchiveError as error:
            logger.warning("%s Falling back to the previous checkpoint.", error)
    return None
