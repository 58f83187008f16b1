import re

import pytest

from worlds import source_hash

SOURCE_BY_PATH = {
    "regions/__init__.py": "",
    "regions/kernel.py": (
        "import numpy as np\n"
        "from regions.direct import helper\n"
        "from regions.learning import CONSTANT, submodule\n"
    ),
    "regions/direct.py": "import worlds.transitive\nfrom worlds import from_package\n",
    "regions/learning/__init__.py": "CONSTANT = 1\n",
    "regions/learning/submodule.py": "from worlds.behind_submodule import helper\n",
    "regions/learning/sibling.py": "",
    "regions/importer.py": "from regions.kernel import helper\n",
    "worlds/__init__.py": "",
    "worlds/transitive.py": "from regions.kernel import helper\n",  # an import cycle
    "worlds/from_package.py": "",
    "worlds/behind_submodule.py": "",
    "worlds/unrelated.py": "",
}


@pytest.fixture
def project_root(tmp_path, monkeypatch):
    """A temporary source tree, which replaces the project's own."""
    for relative_path, source in SOURCE_BY_PATH.items():
        path = tmp_path / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    monkeypatch.setattr(source_hash, "PROJECT_ROOT", tmp_path)
    yield tmp_path
    source_hash._inspect_module.cache_clear()


def compute_kernel_hash():
    """Compute the hash as a new process would, with no in-memory cache."""
    source_hash._inspect_module.cache_clear()
    return source_hash.compute_source_hash("regions.kernel")


def append_line(path, line="EDITED = True"):
    path.write_text(f"{path.read_text()}{line}\n")


def test_hash_is_16_hex_digits_and_repeatable(project_root):
    first_hash = compute_kernel_hash()

    assert re.fullmatch("[0-9a-f]{16}", first_hash)
    assert compute_kernel_hash() == first_hash


@pytest.mark.parametrize(
    "relative_path",
    [
        "regions/kernel.py",
        "regions/direct.py",
        "regions/learning/__init__.py",
        "regions/learning/submodule.py",
        "worlds/transitive.py",
        "worlds/from_package.py",
        "worlds/behind_submodule.py",
    ],
)
def test_editing_the_module_or_a_dependency_changes_the_hash(project_root, relative_path):
    original_hash = compute_kernel_hash()

    append_line(project_root / relative_path)

    assert compute_kernel_hash() != original_hash


@pytest.mark.parametrize(
    "relative_path", ["worlds/unrelated.py", "regions/learning/sibling.py", "regions/importer.py"]
)
def test_editing_a_module_that_is_not_imported_keeps_the_hash(project_root, relative_path):
    original_hash = compute_kernel_hash()

    append_line(project_root / relative_path)

    assert compute_kernel_hash() == original_hash


def test_newly_added_import_becomes_a_dependency(project_root):
    compute_kernel_hash()  # caches the bytecode of the original source
    append_line(project_root / "regions/direct.py", "from worlds import unrelated")
    original_hash = compute_kernel_hash()

    append_line(project_root / "worlds/unrelated.py")

    assert compute_kernel_hash() != original_hash
