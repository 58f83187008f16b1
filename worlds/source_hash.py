"""The kernel cache key: a hash of a module's source and of its transitive project imports."""

import hashlib
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[1]
PROJECT_PACKAGES = "coordinator", "regions", "worlds", "zorbi"


def compute_source_hash(module: str) -> str:
    """Return 16 hex digits that change whenever `module` or one of its dependencies does."""
    digests, pending = {}, [module]
    while pending:
        if (name := pending.pop()) not in digests:
            digests[name], imports = _inspect_module(name)
            pending += imports
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).hexdigest()[:16]


@cache
def _inspect_module(module: str) -> tuple[bytes, list[str]]:
    """Return the digest of a module's source, and the project modules that it may import.

    The compiled module's `co_names` has every name in its top-level imports. Reading it from the
    cached bytecode is much faster than parsing the source.
    """
    base_path = PROJECT_ROOT.joinpath(*module.split("."))
    path = base_path / "__init__.py" if base_path.is_dir() else base_path.with_suffix(".py")
    if not path.is_file():
        return b"", []
    code = SourceFileLoader(module, str(path)).get_code(module)
    names = code.co_names if code else ()
    imports = [name for name in names if name.partition(".")[0] in PROJECT_PACKAGES]
    packages = [name for name in imports if PROJECT_ROOT.joinpath(*name.split(".")).is_dir()]
    imports += [f"{package}.{name}" for package in packages for name in names]  # from a import b
    return hashlib.sha256(path.read_bytes()).digest(), imports
