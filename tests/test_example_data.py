import shutil
from pathlib import Path
from runpy import run_path

WAREHOUSE_DIRECTORY = Path(__file__).parents[1] / "examples" / "warehouse"


def test_the_warehouse_csv_files_match_the_script_that_generates_them(tmp_path):
    run_path(shutil.copy(WAREHOUSE_DIRECTORY / "make_data.py", tmp_path), run_name="__main__")

    for name in "day.csv", "shift.csv", "locations.csv":
        assert (tmp_path / name).read_text() == (WAREHOUSE_DIRECTORY / name).read_text()
