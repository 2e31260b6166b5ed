import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    """A copy of the first release's files, so that no test can change them."""
    return shutil.copytree(Path(__file__).with_name("0.1"), tmp_path / "stored")
