import pytest

from zorbi.viewer.session import ViewerSession


@pytest.fixture
def session(tmp_path):
    with ViewerSession("open:12x12", {"robots": 4}, tmp_path) as session:
        yield session
