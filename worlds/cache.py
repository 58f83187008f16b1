"""The cache directory, which holds compiled kernels and array worlds."""

import os
import stat
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from worlds.errors import UserError


@cache
def get_cache_root() -> Path:
    """Return the preferred cache directory, which may be missing or read-only."""
    try:
        return Path(os.environ.get("ZORBI_CACHE_DIR") or user_cache_path("zorbi")).absolute()
    except RuntimeError:  # the user has no home directory
        return _create_fallback_root()


def create_cache_directory(name: str) -> Path:
    """Return a writable directory: under the cache root, or else under the temporary directory."""
    try:
        return _create_writable_directory(get_cache_root() / name)
    except OSError:
        return _create_writable_directory(_create_fallback_root() / name)


def _create_writable_directory(path: Path) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path) as probe:
        probe.write(b"\0")  # a full disk or quota still accepts an empty file
    return path


def _create_fallback_root() -> Path:
    """Return this user's cache under the temporary directory, which later processes reuse."""
    root = Path(tempfile.gettempdir(), f"zorbi-cache-{os.geteuid()}")
    root.mkdir(mode=stat.S_IRWXU, exist_ok=True)
    # The name is predictable, and numba executes what it loads from a cache.
    status = root.lstat()
    is_writable_by_others = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    is_owned = status.st_uid == os.geteuid()
    if not stat.S_ISDIR(status.st_mode) or not is_owned or is_writable_by_others:
        raise UserError(
            f"The cache directory is not writable, and its fallback {root} is not a private "
            "directory of this user. Set ZORBI_CACHE_DIR to a writable directory."
        )
    return root
