from functools import cache
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture


@pytest.fixture(scope="session")
def captured():
    """The capture of one of the cases of cases.cu."""
    source = Path(__file__).with_name("cases.cu")
    return cache(lambda case: capture(source, ProgramOptions([case])))
