"""Resolving file paths from user input, and suggesting corrections for misspelt ones."""

from difflib import get_close_matches
from pathlib import Path

from worlds.errors import UserError


def list_sibling_files(path: Path) -> list[Path]:
    """Return the files in the directory of `path`, sorted, or [] if it cannot be listed."""
    try:
        return sorted(filter(Path.is_file, path.parent.iterdir()))
    except OSError, ValueError:
        return []


def suggest_file(path: Path) -> str:
    """Return " Did you mean 'name'?" if the directory has a similar file name, and otherwise ""."""
    names = {sibling.name.lower(): sibling.name for sibling in list_sibling_files(path)}
    matches = get_close_matches(path.name[:255].lower(), names, n=1, cutoff=0.75)
    return f" Did you mean {names[matches[0]]!r}?" if matches else ""


def resolve_referenced_file(reference: str, referrer_path: Path, label: str) -> Path:
    """Resolve a path that appears in the file `referrer_path`, relative to that file's directory.

    A reference often includes directories that exist only on the computer that wrote it, so its
    base name is tried as well. `label` names the reference in the error message.
    """
    directory = referrer_path.parent
    path = directory / reference.strip().replace("\\", "/")
    for candidate in (path, directory / path.name):
        if candidate.is_file():
            return candidate
    raise UserError(
        f"{referrer_path}: {label} is {reference!r:.200}, "
        f"but there is no such file.{suggest_file(path)}"
    )
