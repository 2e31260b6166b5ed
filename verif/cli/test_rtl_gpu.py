"""`run --sm rtl` as a user runs it, on the capture that `make demo` shows."""

import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from gridloom.host.cuda import Device, ProgramOptions, capture, read_capture, write_capture
from gridloom.host.cuda.operations import Copy, Launch, Memset
from gridloom.spec.config import PRESETS
from gridloom.verif.sim.machines import USUAL_SCHEDULERS

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples/demo.capture"


def steps(captured):
    return [one for one in captured.operations if isinstance(one, Launch | Copy | Memset)]


def result():
    return json.loads(Path("gridloom-out/result.json").read_text())


def test_the_demo_needs_no_nvcc_and_sets_the_schedulers_apart(gridloom):
    Path("demo").symlink_to(DEMO)
    printed = gridloom("run demo --sm rtl", GRIDLOOM_NVCC="none").stdout
    assert "PASSED" in printed and "eligible warps per cycle" in printed
    assert re.findall(r"^(\w+) +identical ", printed, re.MULTILINE) == list(USUAL_SCHEDULERS)
    assert result()["config"] == PRESETS["small"].as_dict()
    barrier, prelaunch, *overlapped = (run["cycles"] for run in result()["runs"].values())
    assert barrier > 1.1 * prelaunch > 1.1 * 1.1 * max(overlapped)
    for name in USUAL_SCHEDULERS:
        readback = Path(f"gridloom-out/{name}/readback/0.bin").read_bytes()
        assert zlib.crc32(readback) == steps(read_capture(DEMO))[-1].checksum


def test_the_demos_capture_does_what_its_source_does_today():
    """Another nvcc gives other PTX, but the same launches on the same bytes, to the same result."""
    source, _, *arguments = re.search("DEMO := (.*)", (ROOT / "Makefile").read_text())[1].split()
    fresh, kept = capture(ROOT / source, ProgramOptions(arguments)), read_capture(DEMO)
    assert (kept.stdout, steps(kept)) == (fresh.stdout, steps(fresh)), "run `make demo-capture`"


def test_a_file_and_settings_change_the_small_machine(gridloom):
    Path("demo").symlink_to(DEMO)
    Path("machine.toml").write_text("launch_cycles = 10\n")
    gridloom("run demo --sm rtl --launches 1 --scheduler dats --config machine.toml --set window=2")
    assert result()["config"] == replace(PRESETS["small"], launch_cycles=10, window=2).as_dict()


def test_what_the_sm_cannot_run_is_refused_before_any_build(gridloom):
    device = Device()
    device.load(ROOT / "verif/sim/gpu/kernels.ptx", registers=8)
    device.launch("twice_as_double", 1, 1, device.zeros(1, np.float64))
    write_capture(device.capture(), "doubles")
    # No cache has this machine, so a build would show.
    said = gridloom("run doubles --sm rtl --set sms=7", 2).stderr
    assert "f64" in said and "--sm timed" in said and "Generating" not in said
    assert not Path("gridloom-out").exists()
    Path("list.toml").symlink_to(ROOT / "examples/streams.toml")
    assert "need --sm timed" in gridloom("run list.toml --sm rtl", 2).stderr
