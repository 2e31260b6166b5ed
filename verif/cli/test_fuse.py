"""`gridloom fuse` as a user runs it."""

from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from gridloom.cli.fuse import fuse as command
from gridloom.host.fusion import LATENCIES, Passes, fuse, read_kernel
from gridloom.verif.fusion.corners import CORNERS, LOADS, job
from gridloom.verif.fusion.generator import generate_pair
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart

SEVERAL = ".entry _Z5scalePf(.param .u64 data) { ret; } .entry _ZN2ns4fillEv() { ret; }"
PAIR = tuple(
    job(**CORNERS[name] | {"body": start + CORNERS[name]["body"]})
    for name, start in (
        ("dynamic shared by two names", "not.b32 x, x;" * 40 + "rem.u32 x, x, 1000003;" * 4),
        ("counts those that stay", LOADS),
    )
)


@pytest.fixture(autouse=True)
def files(gridloom):
    for name, one in zip("ab", PAIR, strict=True):
        Path(f"{name}.ptx").write_text(one.text)
    Path("several.ptx").write_text(job(before=SEVERAL).text)


def test_it_writes_a_kernel_that_does_both_and_says_how_to_launch_it(gridloom):
    said = gridloom("fuse a.ptx b.ptx --out ab.ptx").stdout
    assert "ab.ptx: kernel k_k" in said and "first kernel's 1, then the second's 1" in said
    assert "dynamic shared memory: twice the larger" in said
    fused = fuse(read_kernel("a.ptx"), read_kernel("b.ptx"))
    assert Path("ab.ptx").read_text() == fused.text
    assert differences(Interpreted(), fused, *PAIR, run_apart(Interpreted(), *PAIR)) == []


@pytest.mark.slow
def test_the_output_does_not_depend_on_hashes(gridloom):
    for name, one in zip("ab", generate_pair(3), strict=True):
        Path(f"{name}.ptx").write_text(one.text)
    for seed in "12":
        gridloom(f"fuse a.ptx b.ptx --out {seed}.ptx", PYTHONHASHSEED=seed)
    assert Path("1.ptx").read_text() == Path("2.ptx").read_text()


@pytest.mark.parametrize(
    ("words", "options", "launches"),
    [
        ("--strategy vertical", {"strategy": "vertical"}, {}),
        ("--strategy horizontal --block 8,8", {"strategy": "horizontal"}, {"block": (8, 8, 1)}),
        ("--no-merge", {"passes": Passes(merge=False)}, {}),
        ("--no-weave", {"passes": Passes(weave=False)}, {}),
        ("--no-slice", {"passes": Passes(slice=False)}, {}),
        ("--no-deadlock-avoidance", {"passes": Passes(avoid_deadlock=False)}, {}),
        ("--latencies gridloom", {"latencies": LATENCIES["gridloom"]}, {}),
        ("--shared 1028 1028", {}, {"shared": 1028}),
        ("--live-registers 0", {"live_registers": 0}, {}),
        ("--name both", {"name": "both"}, {}),
        ("--max-registers 40", {"max_registers": 40}, {}),
    ],
)
def test_an_option_changes_the_output_as_in_python(words, options, launches):
    line = f"b.ptx a.ptx --out ab.ptx {words}"
    assert CliRunner().invoke(command, line, catch_exceptions=False).exit_code == 0
    kernels = read_kernel("b.ptx"), read_kernel("a.ptx")
    wanted = fuse(*(replace(kernel, **launches) for kernel in kernels), **options).text
    assert Path("ab.ptx").read_text() == wanted != fuse(*kernels).text


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("k", "k"),
        ("scale", "_Z5scalePf"),
        ("_Z5scalePf", "_Z5scalePf"),
        ("ns::fill", "_ZN2ns4fillEv"),
    ],
)
def test_a_kernel_is_named_as_in_the_ptx_or_in_its_source(place, name):
    assert read_kernel(f"several.ptx:{place}").name == name


def test_a_path_may_hold_a_colon():
    Path("a.ptx").rename("run:1.ptx")
    assert read_kernel("run:1.ptx").name == read_kernel("run:1.ptx:k").name == "k"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("a.ptx b.ptx --max-instructions 10", "cannot fuse k and k: the merged graph passes 10"),
        ("a.ptx several.ptx", "several.ptx:KERNEL with one of scale, ns::fill, k"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in (
                ("a.ptx b.ptx --shared 600 600 --max-shared 1000", "over 1,000"),
                ("a.ptx b.ptx --block 40 --strategy horizontal", "would share a warp"),
                ("a.ptx b.ptx --block 2048", "from 1 to 1024 threads"),
                ("a.ptx b.ptx --block 1,1,128", "more than 64 deep"),
                ("a.ptx b.ptx --strategy vertical --no-slice", "has no such pass"),
                ("a.ptx b.ptx --block 8x8", "such as 16,16"),
                ("a.ptx b.ptx --max-registers 0", "from 16 to 255"),
                ("a.ptx:other b.ptx", "has no kernel 'other'"),
                ("a.ptx missing.ptx:k", "missing.ptx"),
                ("a.ptx broken.ptx", "broken.ptx:3"),
                ("a.ptx bare.ptx", "has no kernel"),
            )
        ),
    ],
)
def test_a_refusal_gives_the_reason_and_leaves_the_old_output(gridloom, words, said):
    Path("bare.ptx").write_text(".version 8.0\n.target sm_75\n")
    Path("broken.ptx").write_text(".version 8.0\n.target sm_75\n.entry {")
    Path("ab.ptx").write_text("old")
    assert said in gridloom(f"fuse {words} --out ab.ptx", 2).stderr
    assert Path("ab.ptx").read_text() == "old"


def test_an_input_is_never_overwritten(gridloom):
    Path("link.ptx").symlink_to("b.ptx")
    assert "is an input" in gridloom("fuse a.ptx b.ptx:k --out link.ptx", 2).stderr
    assert Path("b.ptx").read_text() == PAIR[1].text
