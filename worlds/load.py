"""Loading a world from a generator name or a file, with the reader selected by suffix.

The ROS and League of Robot Runners readers are imported lazily, as their libraries load slowly.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from worlds.errors import UserError, suggest_name
from worlds.frame import Frame
from worlds.generators import GENERATORS, generate_grid
from worlds.readers.kiva import is_kiva, parse_kiva, read_kiva_instance
from worlds.readers.lines import read_lines
from worlds.readers.movingai import is_movingai, parse_movingai
from worlds.readers.npy import read_npy
from worlds.readers.paths import suggest_file
from worlds.readers.plain import parse_plain
from worlds.readers.scen import read_scen
from worlds.world import World

ROS_SUFFIXES = (".yaml", ".yml")
IMAGE_SUFFIXES = (".pgm", ".png", ".bmp")
MIN_SIZE_METRES = 1e-3
MAX_SIZE_METRES = 1e4


def is_generator(source: str) -> bool:
    """Return whether `source` has the form `kind:size` and not a path's. `kind` is not checked."""
    has_kind = bool(re.fullmatch(r"\s*[a-zA-Z]{2,}\s*:[^/\\]*", source))
    return has_kind and not source.lower().endswith(_WORLD_SUFFIXES)


def load_world(
    source: str,
    *,
    seed: int = 0,
    cell_size: float | None = None,
    robot_size: float | None = None,
    keep_out: Path | None = None,
) -> World:
    """Generate or read a world. Sizes are in metres, and `keep_out` is a ROS mask's YAML file."""
    _validate_sizes(source, cell_size, robot_size)
    if keep_out is not None and keep_out.suffix.lower() not in ROS_SUFFIXES:
        raise UserError(f"{keep_out}: give a keep-out mask as the .yaml file that names its image.")
    if source.lower().endswith(ROS_SUFFIXES):
        from worlds.readers.ros import read_ros

        return read_ros(_resolve_existing_path(source), cell_size, robot_size, keep_out)
    if keep_out is not None:
        raise UserError(f"{keep_out}: a keep-out mask needs a ROS map, and {source} is not one.")
    if is_generator(source):
        world = World(generate_grid(source, seed))
    else:
        world = _read_world_file(_resolve_existing_path(source))
    return replace(world, frame=Frame(cell_size, world.grid.height)) if cell_size else world


def _validate_sizes(source: str, cell_size: float | None, robot_size: float | None) -> None:
    for role, size in ("cell", cell_size), ("robot", robot_size):
        if size is not None and not MIN_SIZE_METRES <= size <= MAX_SIZE_METRES:
            raise UserError(
                f"{source}: the {role} size is {size:g} m, "
                f"but must be from {MIN_SIZE_METRES:g} to {MAX_SIZE_METRES:,g} m."
            )
    if cell_size and robot_size and cell_size < robot_size:
        raise UserError(
            f"{source}: cells of {cell_size:g} m are smaller than the {robot_size:g} m robot, "
            f"so the grid would have lanes that are too narrow for it. "
            f"Set `cell_size` to at least {robot_size:g} m."
        )


def _resolve_existing_path(source: str) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    hint = suggest_file(path)
    if not hint and not path.suffix:
        kinds = ", ".join(GENERATORS)
        hint = f" A generated world is one of {kinds} with a size, as in maze:64x48."
    raise UserError(f"{source}: there is no such file.{hint}")


def _read_world_file(path: Path) -> World:
    suffix = path.suffix.lower()
    if suffix in _READER_BY_SUFFIX:
        return _READER_BY_SUFFIX[suffix](path)
    if suffix in IMAGE_SUFFIXES:
        raise UserError(f"{path}: an image has no scale. Give the ROS .yaml file that names it.")
    hint = suggest_name(suffix, _WORLD_SUFFIXES)
    raise UserError(f"{path}: the suffix {path.suffix!r} is not a supported world format. {hint}")


def _read_text_map(path: Path) -> World:
    """Read a plain, kiva or MovingAI map. The suffix and the first line determine the format."""
    lines = read_lines(path)
    if path.suffix.lower() == ".txt" and not is_movingai(lines):
        return parse_plain(lines)
    if is_kiva(lines):
        return parse_kiva(lines)
    return World(parse_movingai(lines), source_paths=(path,))


def _read_lorr(path: Path) -> World:
    from worlds.readers.lorr import read_lorr

    return read_lorr(path)


_READER_BY_SUFFIX: dict[str, Callable[[Path], World]] = {
    ".map": _read_text_map,
    ".txt": _read_text_map,
    ".scen": read_scen,
    ".task": read_kiva_instance,
    ".json": _read_lorr,
    ".npy": read_npy,
}
_WORLD_SUFFIXES = (*_READER_BY_SUFFIX, *ROS_SUFFIXES)
