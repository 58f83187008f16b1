"""The code version that nodes report."""

import pytest

import zorbi
from zorbi.runtime.cluster import probes


@pytest.mark.parametrize("package", ["zorbi", "coordinator", "regions", "worlds"])
def test_an_edit_to_any_package_changes_the_version(package, tmp_path, monkeypatch):
    monkeypatch.setattr(zorbi, "__path__", [str(tmp_path / "zorbi")])
    module = tmp_path / package / "module.py"
    module.parent.mkdir()
    module.write_text("LIMIT = 1")
    original_version = probes.compute_code_version()

    module.write_text("LIMIT = 2")

    assert probes.compute_code_version() != original_version
