"""Programs that launch from the device print what they did on an H100."""

import re
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture, read_capture, replay, write_capture
from gridloom.host.dependencies import program_workload
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import InputWarning
from gridloom.spec.family import family_of


def test_every_kind_of_launch_and_call(programs, tmp_path):
    # That GPU's device runtime made each memset write zeros, whatever the value.
    expected = (programs / "nested.txt").read_text()
    expected = expected.replace(
        "11 0 0 21 58 95 4 41 0 0 0 0", "11 16843009 257 21 58 95 4 41 2 0 2 0"
    )
    with pytest.warns(InputWarning, match=r"nested.cu:\d+.*a launch does nothing") as warned:
        captured = capture(programs / "nested.cu")
    assert captured.stdout.decode() == expected and len(warned) == 7

    write_capture(captured, tmp_path / "file")
    with pytest.warns(InputWarning):
        assert len(replay(read_capture(tmp_path / "file"))) == 11
        workload = program_workload(captured, Config())
    names = list(workload.nested.names)
    assert names.count("countdown") == 1000 and names.count("nothing") == 8
    assert family_of(workload).depth.max() == names.count("descend") == 20
    assert workload.nested.launches[names.index("gridloom::memcpy_async")]["registers"] > 4
    assert workload.nested.launches[names.index("mirror<100>")].tolist()[:4] == (1, 1, 3, 4)


@pytest.mark.slow
def test_the_example_of_waiting_runs(tmp_path):
    page = (Path(__file__).parents[3] / "docs/nesting.md").read_text(encoding="utf-8")
    (tmp_path / "main.cu").write_text(re.search(r"```cuda\n(.*?)```", page, re.DOTALL)[1])
    assert capture(tmp_path / "main.cu").stdout == b"49\n"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::gridloom.spec.errors.InputWarning")
@pytest.mark.parametrize(
    "mode", ["streams", "tails", "countdown", "sort", "total", "rounds", "refused", "converse"]
)
def test_the_rtl_gpu_computes_what_the_h100_did(programs, mode):
    lines = (programs / "nested.txt").read_text().splitlines()
    (expected,) = [list(map(int, line.split()[1:])) for line in lines if line.startswith(mode)]
    config = PRESETS["small"].updated({"device_launch_cycles": 100})
    captured = capture(programs / "nested.cu", ProgramOptions([mode]))
    result = run(captured, sm="rtl", schedulers=["barrier"], config=config).runs["barrier"]
    assert result.contents.readbacks[0].view("i4")[: len(expected)].tolist() == expected
