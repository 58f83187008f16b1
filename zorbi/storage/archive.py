"""The container of every .msgpack file: a version header, binary items, and their SHA-256."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgpack

from worlds.errors import UserError
from worlds.readers.text import guard_file_read

ARCHIVE_FORMAT_VERSION = 1
_MAGIC = "zorbi"
_CHECKSUM_BYTES = 34  # 32, as a msgpack item


class CorruptArchiveError(UserError):
    def __init__(self, path: Path, cause: str = "its checksum does not match") -> None:
        super().__init__(f"{path}: the file is corrupt: {cause}.")


def write_archive(path: Path, items: Iterable[bytes]) -> None:
    """Write `items` to `path` atomically."""
    partial_path, checksum = path.with_suffix(".partial"), hashlib.sha256()
    try:
        with partial_path.open("wb") as file:
            for frame in map(msgpack.packb, chain([(_MAGIC, ARCHIVE_FORMAT_VERSION)], items)):
                checksum.update(frame)
                file.write(frame)
            file.write(msgpack.packb(checksum.digest()))
            file.flush()
            os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def read_archive(path: Path) -> Iterator[bytes]:
    """Verify the checksum now, and return a lazy iterator of the items. There is at least one."""
    with guard_file_read(path, max_bytes=math.inf), path.open("rb") as file:
        end_offset, checksum = path.stat().st_size - _CHECKSUM_BYTES, hashlib.sha256()
        while chunk := file.read(max(min(2**20, end_offset - file.tell()), 0)):
            checksum.update(chunk)
        if file.read() != msgpack.packb(checksum.digest()):
            raise CorruptArchiveError(path)
    items = _stream_items(path, end_offset)
    return chain([next(items)], items)


@contextmanager
def wrap_decode_errors(path: Path) -> Iterator[None]:
    """Report a decoding error in this block as corruption of `path`, whose checksum is valid."""
    try:
        yield
    except (msgpack.UnpackException, ValueError, TypeError, LookupError, AttributeError) as error:
        raise CorruptArchiveError(path, "its contents are not in zorbi's format") from error


def _stream_items(path: Path, end_offset: int) -> Iterator[bytes]:
    with wrap_decode_errors(path), path.open("rb") as file:
        limits = {"max_buffer_size": 0, "max_array_len": 2, "max_map_len": 0}
        unpacker = msgpack.Unpacker(file, read_size=2**20, **limits)
        name, version = unpacker.unpack()
        if name == _MAGIC and version > ARCHIVE_FORMAT_VERSION:
            raise UserError(
                f"{path}: it has format {version}, and this zorbi reads up to "
                f"{ARCHIVE_FORMAT_VERSION}. Upgrade zorbi."
            )
        if name != _MAGIC or unpacker.tell() >= end_offset:
            raise ValueError("there is no header, or nothing after it")
        while unpacker.tell() < end_offset:
            if not isinstance(item := unpacker.unpack(), bytes):
                raise TypeError("an item is not bytes")
            yield item
