"""Streaming every robot's path and arrivals to files, one window of ticks at a time."""

import os
import shutil
from pathlib import Path

import numpy as np

from worlds.errors import UserError
from worlds.grid import Grid
from zorbi.storage.output_directory import GOALS_FILE, PATHS_FILE

type TrajectoryOffsets = tuple[int, int, int]  # rows in paths.npy, and the bytes in each file


class TrajectoryWriter:
    """Writes paths.npy, of shape (ticks + 1, robots, 2), and goals.csv.

    Call `truncate_files` first.
    """

    def __init__(self, directory: Path, grid: Grid, start_cells: np.ndarray) -> None:
        self.array_path, self._goals_path = directory / PATHS_FILE, directory / GOALS_FILE
        self._grid, self._start_cells = grid, start_cells

    def truncate_files(self, offsets: TrajectoryOffsets | None) -> None:
        """Discard everything after `offsets`, or create the files if that is None."""
        if offsets is None:
            self._row_count = 0
            self._goals_path.write_text("tick,robot,x,y\n")
            self.array_path.write_bytes(b"")
            self._append_rows(self._start_cells[None])
            return
        self._row_count, array_bytes, goals_bytes = offsets
        _truncate_file(self.array_path, array_bytes)
        _truncate_file(self._goals_path, goals_bytes)
        self._append_rows(self._start_cells[None][:0])  # updates the header

    def sync_and_get_offsets(self) -> TrajectoryOffsets:
        """Flush both files to disk, and return their extent for a checkpoint."""
        for path in self.array_path, self._goals_path:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        return self._row_count, self.array_path.stat().st_size, self._goals_path.stat().st_size

    def copy_files(self, directory: Path) -> None:
        for path in self.array_path, self._goals_path:
            shutil.copyfile(path, directory / path.name)

    def append_points(self, points_by_host: list[np.ndarray]) -> None:
        """Append the next ticks, given each host's TRAJECTORY_POINT array."""
        robot_count = len(self._start_cells)
        shape = sum(map(len, points_by_host)) // robot_count, robot_count
        cells, has_arrived = np.empty(shape, np.int32), np.empty(shape, bool)
        for points in points_by_host:
            index = points["tick"] - self._row_count, points["robot"]
            cells[index], has_arrived[index] = points["cell"], points["has_arrived"]
        tick_offsets, robots = np.nonzero(has_arrived)
        goals = self._grid.convert_to_points(cells[has_arrived])
        rows = np.column_stack([tick_offsets + self._row_count, robots, goals])
        with self._goals_path.open("ab") as file:
            file.write(b"%d,%d,%d,%d\n" * len(rows) % tuple(rows.ravel().tolist()))
        self._append_rows(cells)

    def _append_rows(self, cells: np.ndarray) -> None:
        """NumPy pads the header, so it can be rewritten as the first axis grows."""
        self._row_count += len(cells)
        shape = self._row_count, cells.shape[1], 2
        header = {"descr": "<i4", "fortran_order": False, "shape": shape}
        with self.array_path.open("r+b") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(self._grid.convert_to_points(cells).astype("<i4", copy=False).data)


def _truncate_file(path: Path, expected_bytes: int) -> None:
    if not path.is_file():
        raise UserError(f"{path}: cannot resume: the file is missing.")
    if (actual_bytes := path.stat().st_size) < expected_bytes:
        raise UserError(
            f"{path}: cannot resume: the file has {actual_bytes:,} bytes, "
            f"but the checkpoint requires at least {expected_bytes:,}."
        )
    os.truncate(path, expected_bytes)
