"""What docs/deplink.md shows is what happens."""

import re
from pathlib import Path

import pytest

from gridloom.sim.runs import run
from gridloom.spec.errors import CheckError

PAGE = (Path(__file__).parents[3] / "docs/deplink.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.mark.slow
def test_the_program_prints_its_paths_or_its_missing_edge(tmp_path):
    source = tmp_path / "paths.cu"
    source.write_text(example("cuda"))
    assert f"# {run(source).workload.stdout.decode()}" in PAGE
    source.write_text(example("cuda").replace("block.after(block.x - 1, block.y);", ""))
    with pytest.raises(CheckError) as caught:
        run(source)
    assert example("text") == f"error: {caught.value}\n"


def test_the_python_example_runs():
    names = {}
    exec(example("python"), names)
    assert names["sums"].tolist() == [8, 7, 6, 5, 4, 3, 2, 1]
    assert names["result"].workload.edges == 6
