"""`run --fuse`, as a user runs it."""

import json
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.cuda import Device, write_capture
from gridloom.sim.runs import run
from gridloom.spec.errors import InputError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def expected(gridloom):
    """Writes `saved`, in which only launches 0 and 1 are independent, and gives its result."""
    device = Device()
    device.load(ROOT / "verif/host/launch_fusion/kernels.ptx", registers=16)
    a, b = (device.array(np.arange(64, dtype="u4") * n) for n in (1, 2))
    for step, (to, source) in enumerate([(a, a), (b, b), *[(a, b)] * 6]):
        device.launch("add", 2, 32, to, source, step)
        device.synchronize()
    result = device.read(a).tobytes()
    write_capture(device.capture(), "saved")
    return result


def result():
    return json.loads(Path("gridloom-out/result.json").read_text())


def test_the_terminal_the_summary_and_the_page_say_what_was_fused(gridloom, expected):
    printed = gridloom("run --fuse saved --scheduler barrier", GRIDLOOM_NVCC="none").stdout
    summary = "Fused 1 pair (weave), so 8 launches became 7."
    reason = "the second may depend on the first (WAW)"
    assert printed.splitlines()[:3] == [
        summary,
        "  add + add, launches 0+1: fused, with an estimated 32 registers",
        f"  add + add, launches 2+3, 3+4, 4+5 and 2 more: {reason}",
    ]
    fusion = result()["fusion"]
    assert (fusion["launches"], fusion["fused"], result()["workload"]["launches"]) == (8, 1, 7)
    assert [(one["launches"], one["reason"]) for one in fusion["pairs"]] == [
        ([0], None),
        ([2, 3, 4, 5, 6], reason),
    ]
    page = Path("gridloom-out/report.html").read_text()
    assert summary in page and reason in page
    assert ",fused_add_add," in Path("gridloom-out/barrier/blocks.csv").read_text()

    printed = gridloom(
        "run saved --fuse-strategy vertical --keep-synchronize --scheduler dats"
    ).stdout
    assert "Fused nothing." in printed and "0+1: the host waits between them" in printed
    assert result()["fusion"]["strategy"] == "vertical"


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["weave", "vertical", "horizontal"])
def test_the_rtl_gpu_computes_the_originals_bytes(gridloom, expected, strategy):
    gridloom(f"run saved --sm rtl --scheduler maestro --fuse-strategy {strategy}")
    assert result()["fusion"]["fused"] == 1
    assert Path("gridloom-out/maestro/readback/0.bin").read_bytes() == expected


@pytest.mark.slow
def test_sources_are_fused_as_the_manual_shows(gridloom):
    printed = gridloom(f"run {ROOT}/examples/cuda/matmul_chain.cu --fuse -- 64").stdout
    line = "Fused 1 pair (weave), so 3 launches became 2.\n  multiply + multiply, launches 0+1: "
    assert "PASSED" in printed and line in printed
    assert line in (ROOT / "docs/running.md").read_text()


def test_only_a_program_can_be_fused(expected):
    for source in ("examples/cholesky.csv", "examples/streams.toml"):
        with pytest.raises(InputError, match="has no kernels to fuse"):
            run(ROOT / source, fuse=True)
    plain = run("saved", schedulers=["dats"]).workload
    assert plain.fusion is None
    with pytest.raises(InputError, match="not to a Workload"):
        run(plain, fuse=True)
