import pytest

from worlds.load import load_world


@pytest.fixture
def load_files(tmp_path):
    """Write `{name: text}` to `tmp_path`, and load the file `source_name` as a world."""

    def load_files(source_name, texts_by_name):
        for name, text in texts_by_name.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return load_world(str(tmp_path / source_name))

    return load_files


@pytest.fixture
def load_text(load_files):
    """Write one file, and load it as a world."""
    return lambda name, text: load_files(name, {name: text})
