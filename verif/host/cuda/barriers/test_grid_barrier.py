"""The barriers of <gridloom/grid_barrier.cuh> work, and need all that they are made of."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.cuda import Device, include_folder
from gridloom.host.cuda.operations import Launch, Load
from gridloom.host.ptx.flow import EXIT, Flow
from gridloom.sim.runs import run
from gridloom.spec.errors import CheckError, InputError

BARRIERS = ["simple", "tree", "lock_free"]
ON_AN_H100 = {((3, 2, 2), (3, 2, 1)): "60e6347746b74186", (5, (8, 4, 3)): "ea7c433f953842e2"}


def on_rtl(captured):
    return run(captured, sm="rtl", schedulers=["dats"])


@pytest.mark.parametrize("barrier", BARRIERS)
@pytest.mark.parametrize(("grid", "block"), ON_AN_H100)
def test_the_interpreter_and_the_rtl_give_a_real_gpus_answer(exchange, barrier, grid, block):
    captured = exchange(barrier, grid, block)
    assert captured.stdout.decode() == f"exchange checksum={ON_AN_H100[grid, block]} PASSED\n"
    assert on_rtl(captured).memory["dats"].tolerated_words == 0


@pytest.mark.parametrize("barrier", BARRIERS)
@pytest.mark.parametrize(("grid", "block", "rounds"), [(1, 1, 2), (2, 33, 300), ((7, 1, 43), 1, 2)])
def test_any_shape_and_any_number_of_rounds(exchange, barrier, grid, block, rounds):
    assert b"PASSED" in exchange(barrier, grid, block, rounds).stdout


def test_the_exchange_fails_without_a_barrier(exchange):
    captured = exchange("none", 5, any_status=True)
    assert b"FAILED" in captured.stdout
    with pytest.raises(CheckError, match="wrong memory"):
        on_rtl(captured)


def test_a_barrier_that_was_created_for_fewer_blocks_traps(exchange):
    with pytest.raises(InputError, match="executed a trap"):
        exchange("too_small", 5)


def orders(kernel):
    """For each path from the kernel's entry through one barrier, the letters of what it does."""
    flow, found = Flow(kernel), set()

    def walk(number, seen, letters):
        block = flow.blocks[number]
        for one in block.instructions:
            if one.opcode == "st" and "volatile" not in one.modifiers:
                return found.add(letters)
            letters += letter(one, spins=number in block.successors)
        for to in set(block.successors) - {EXIT, *seen, number}:
            walk(to, {*seen, number}, letters)

    walk(0, set(), "")
    return found


def letter(one, spins):
    """Block barrier, Fence, Signal or Wait."""
    if "volatile" in one.modifiers:
        return "S" if one.opcode == "st" else "W" * spins
    return {"bar": "B", "membar": "F" * ("gl" in one.modifiers), "atom": "S"}.get(one.opcode, "")


def is_ordered(letters):
    """A signal releases what the block did and waited for; a wait is acquired, for the block."""
    before = [letters[: found.start()] for found in re.finditer("S", letters)]
    after = [letters[found.end() :] for found in re.finditer("W", letters)]
    return all(re.search("B.*FS*$", part) for part in before) and all(
        re.match("W*F.*B", part) for part in after
    )


@pytest.mark.parametrize("barrier", BARRIERS)
def test_every_signal_and_wait_is_fenced_and_no_fence_is_spare(exchange, barrier):
    """The simulated memories are too orderly to show each missing fence, so this reads the PTX."""
    operations = exchange(barrier, 2).operations
    module = next(one.module for one in operations if isinstance(one, Load))
    kernel = module.function[next(one.kernel for one in operations if isinstance(one, Launch))]
    paths = orders(kernel)
    assert any("S" in path and "W" in path for path in paths) and all(map(is_ordered, paths))

    mutants = 0
    for at, statement in enumerate(kernel.body):
        if getattr(statement, "opcode", "") in ("bar", "membar"):
            left = orders(replace(kernel, body=kernel.body[:at] + kernel.body[at + 1 :]))
            mutants += left != paths
            assert left == paths or not all(map(is_ordered, left)), statement.place
    assert mutants >= {"simple": 4, "tree": 5, "lock_free": 7}[barrier]


@pytest.mark.slow
@pytest.mark.parametrize("which", range(7))
def test_a_header_that_lacks_a_block_barrier_fails(exchange, tmp_path, which):
    parts = (include_folder() / "gridloom/grid_barrier.cuh").read_text().split("__syncthreads();")
    assert len(parts) == 8
    text = "__syncthreads();".join(
        [*parts[:which], "".join(parts[which:][:2]), *parts[which + 2 :]]
    )
    (tmp_path / "gridloom").mkdir()
    (tmp_path / "gridloom/grid_barrier.cuh").write_text(text)
    with pytest.raises((InputError, CheckError), match=r"status 1|wrong memory|deadlock"):
        on_rtl(exchange(BARRIERS[min(which // 2, 2)], 4, 96, 4, flags=[f"-I{tmp_path}"]))


MESSAGE = """.version 8.0
.target sm_75
.address_size 64
.entry message(.param .u64 words) {
    .reg .pred p; .reg .b32 old, value; .reg .b64 at;
    ld.param.u64 at, [words]; setp.eq.u32 p, %ctaid.x, 1; @p bra send;
    ld.global.u32 old, [at];
    wait: ld.volatile.global.u32 value, [at+512]; setp.eq.u32 p, value, old; @p bra wait;
    FENCE st.global.u32 [at+1028], old; ld.global.u32 value, [at]; st.global.u32 [at+1024], value;
    ret;
    send: mov.u32 value, 0;
    delay: add.u32 value, value, 1; setp.lt.u32 p, value, 50; @p bra delay;
    st.global.u32 [at], value; membar.gl; st.volatile.global.u32 [at+512], 1;
}"""


def message(fence):
    device = Device()
    device.load(MESSAGE.replace("FENCE", fence), registers=16)
    words = device.zeros(512, np.uint32)
    device.launch("message", 2, 1, words)
    assert device.read(words)[256] == 50
    return device.capture()


def test_on_the_rtl_a_reader_sees_its_stale_l1_unless_it_fences():
    on_rtl(message("membar.gl;"))
    with pytest.raises(CheckError, match=r"offset 1024 .* \(0\) on the RTL GPU"):
        on_rtl(message(""))


def test_the_manuals_example_runs(tmp_path):
    page = (Path(__file__).parents[4] / "docs/grid_barriers.md").read_text(encoding="utf-8")
    (tmp_path / "reverse.cu").write_text(re.search(r"```cuda\n(.*?)```", page, re.DOTALL)[1])
    assert on_rtl(tmp_path / "reverse.cu").workload.stdout == b"511\n"
