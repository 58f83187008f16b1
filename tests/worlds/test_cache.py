import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from worlds.cache import create_cache_directory, get_cache_root
from worlds.errors import UserError

CACHE_USAGE_SCRIPT = """
import numpy as np
from worlds.readers.npy import cache_array
from worlds.rng import sample_permutation

print(cache_array(np.eye(3)))
sample_permutation(3, 0, 0)
"""


@pytest.fixture
def fallback_root(tmp_path, monkeypatch):
    """Point the cache at a missing directory, and return the path of its fallback."""
    monkeypatch.setenv("ZORBI_CACHE_DIR", str(tmp_path / "missing" / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    get_cache_root.cache_clear()
    yield tmp_path / f"zorbi-cache-{os.geteuid()}"
    get_cache_root.cache_clear()


def test_missing_cache_directory_is_created(fallback_root, tmp_path):
    directory = create_cache_directory("arrays")

    assert directory == tmp_path / "missing" / "cache" / "arrays"
    assert directory.is_dir()
    assert not fallback_root.exists()


@pytest.mark.parametrize("error_number", [errno.EROFS, errno.EACCES, errno.EDQUOT])
def test_existing_directory_that_rejects_writes_is_not_used(
    error_number, fallback_root, monkeypatch
):
    """File modes do not apply to root, so the error is injected."""
    read_only_directory = create_cache_directory("arrays")
    open_file = os.open

    def reject_writes(path, *arguments, **options):
        if Path(path).is_relative_to(read_only_directory):
            raise OSError(error_number, os.strerror(error_number))
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(os, "open", reject_writes)

    assert create_cache_directory("arrays") == fallback_root / "arrays"


def test_fallback_is_used_without_a_home_directory(fallback_root, monkeypatch):
    for name in "ZORBI_CACHE_DIR", "XDG_CACHE_HOME", "HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)

    assert create_cache_directory("arrays") == fallback_root / "arrays"


@pytest.mark.parametrize("defect", ["world-writable", "symbolic link", "other owner"])
def test_fallback_that_another_user_can_write_is_rejected(
    defect, fallback_root, tmp_path, monkeypatch
):
    (tmp_path / "missing").touch()  # no directory can be created under a file
    match defect:
        case "world-writable":
            fallback_root.mkdir()
            fallback_root.chmod(0o777)
        case "symbolic link":
            fallback_root.symlink_to(tmp_path)
        case "other owner":
            other_uid = os.geteuid() + 1
            monkeypatch.setattr(os, "geteuid", lambda: other_uid)

    with pytest.raises(UserError, match="Set ZORBI_CACHE_DIR"):
        create_cache_directory("arrays")


def test_kernels_and_arrays_are_cached_in_the_fallback(fallback_root, tmp_path):
    (tmp_path / "missing").touch()

    command = [sys.executable, "-c", CACHE_USAGE_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True)

    assert (process.returncode, process.stderr) == (0, "")
    assert Path(process.stdout.strip()).parent == fallback_root / "arrays"
    assert any(fallback_root.rglob("*.nbc"))
