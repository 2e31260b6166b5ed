import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a file beside graph.csv, a diamond of four tasks."""

    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    write("graph.csv", "task,cycles,parents\na,100,\nb,200,a\nc,300,a\nd,100,b c\n")
    return write
