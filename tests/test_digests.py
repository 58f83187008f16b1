"""Runs reproduce the digests in digests.toml. Execute this file (`make digests`) to update them."""

import platform
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from stored_runs import copy_fixture, list_fixtures, remove_final_state, resume_run, step_to_end

import zorbi

DIGESTS_PATH = Path(__file__).with_name("digests.toml")
RECORDED = tomllib.loads(DIGESTS_PATH.read_text("utf-8"))
IS_REFERENCE_PLATFORM = (platform.machine(), platform.libc_ver()[0]) == ("x86_64", "glibc")


def compute_scenario_digest(name):
    settings = RECORDED["defaults"] | RECORDED["scenarios"][name]["settings"]
    return zorbi.run(**settings).digest


def compute_resumed_digest(name):
    with TemporaryDirectory() as temporary_directory:
        run_directory = copy_fixture(name, Path(temporary_directory))
        remove_final_state(run_directory)
        with resume_run(run_directory) as simulation:
            step_to_end(simulation)
            return simulation.digest()


DIGEST_FUNCTIONS = {"scenarios": compute_scenario_digest, "checkpoints": compute_resumed_digest}


@pytest.mark.parametrize(
    ("table", "name"), [(table, name) for table in DIGEST_FUNCTIONS for name in RECORDED[table]]
)
def test_digest_matches_recorded_digest(table, name):
    entry = RECORDED[table][name]
    if entry.get("uses_libm") and not IS_REFERENCE_PLATFORM:
        pytest.skip("the digest depends on libm, and was recorded with glibc on x86-64")
    assert DIGEST_FUNCTIONS[table](name) == entry["digest"], (
        f"{table}.{name} changed; if that is intended, run `make digests`"
    )


def test_every_stored_checkpoint_has_a_digest():
    assert sorted(RECORDED["checkpoints"]) == list_fixtures("checkpoints/*.msgpack")


def update_digests():
    """Replace each entry's digest, preserving the file's comments and layout."""
    text = DIGESTS_PATH.read_text("utf-8")
    for table, compute_digest in DIGEST_FUNCTIONS.items():
        for name, entry in RECORDED[table].items():
            if (digest := compute_digest(name)) != entry["digest"]:
                prefix = f"[{table}.{name}]\ndigest = "
                old_lines = f'{prefix}"{entry["digest"]}"'
                assert old_lines in text, f"`digest` must be the first line of [{table}.{name}]"
                text = text.replace(old_lines, f'{prefix}"{digest}"')
                print(f"Updated {table}.{name}")
    DIGESTS_PATH.write_text(text, "utf-8")


if __name__ == "__main__":
    update_digests()
