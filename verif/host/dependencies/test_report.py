"""An access that stands for more than its bytes says why, in the table and behind an edge."""

import numpy as np
import pytest

from gridloom.host.cuda import Device, replay, write_capture
from gridloom.host.dependencies import (
    Profile,
    access_table,
    explain_edge,
    find_dependencies,
    foresee,
)
from gridloom.spec.errors import InputError

KERNEL = """.version 8.0 .target sm_75 .address_size 64
.entry k(.param .u64 array, .param .u64 index) {{
.reg .b64 a, n, at, slot; .reg .b32 value; .local .align 8 .b8 table[16], other[8];
ld.param.u64 a, [array]; ld.param.u64 n, [index];
{}
st.u8 [at], 1;
}}"""
# A store whose index leaves its table might have changed the next slot.
OVERRUN = """mov.u64 slot, table; add.u64 slot, slot, n; st.local.u8 [slot], 0;
ld.local.u64 at, [table+8];"""
UNFOLLOWED = "depends on loops or local arrays that a launch could not follow"


@pytest.mark.parametrize(
    ("body", "reach", "reason"),
    [
        ("ld.u64 at, [a]; add.u64 at, a, at;", "whole allocation", "depends on data from line 5"),
        (f"st.local.u64 [table+8], a; {OVERRUN}", "all memory", UNFOLLOWED),
        (
            f"cvta.local.u64 at, other; st.local.u64 [table+8], at; {OVERRUN}",
            "all memory",
            UNFOLLOWED,
        ),
    ],
    ids=["loaded", "static until the launch", "local until the launch"],
)
def test_a_widened_access_gives_its_reason(body, reach, reason):
    device = Device()
    device.load(KERNEL.format(body), registers=8)
    array = device.zeros(2, np.uint64)
    for _ in range(2):
        device.launch("k", 1, 1, array, 8)
    captured = device.capture()
    found = foresee(captured)
    assert access_table(found.kernels[0])[-1][3:] == [f"{reach}: {reason}", "st.u8 [at], 1"]
    explanation = explain_edge(captured, found.graph, (0, 0), (1, 0))
    assert f"st.u8 [at], 1\n      its address {reason}, so it stands for" in explanation


def one_launch():
    device = Device()
    device.load(KERNEL.format("mov.u64 at, a;"), registers=8)
    device.launch("k", 1, 1, device.zeros(2, np.uint64), 8)
    return device.capture()


def test_the_edges_never_replace_their_input(tmp_path):
    write_capture(one_launch(), file := tmp_path / "a.capture")
    (tmp_path / "link").hardlink_to(file)
    before = file.read_bytes()
    for out in (file, tmp_path / "link"):
        with pytest.raises(InputError, match="would replace an input"):
            find_dependencies(file, out=out)
    assert file.read_bytes() == before


def test_a_profile_refuses_a_run_that_records_no_accesses():
    with pytest.raises(ValueError, match="needs the program to be run with a `config`"):
        replay(one_launch(), observer=Profile())
