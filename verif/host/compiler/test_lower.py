"""What the compiler refuses, and how good its code is."""

import re
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.compiler import LaunchPool, Trap, lower
from gridloom.host.ptx import parse
from gridloom.spec.assembly import assemble
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError
from gridloom.spec.isa import Opcode

DOCS = Path(__file__).parents[3] / "docs"
ADDRESS = 1 << 40
# `own` is the address of the thread's word of `array`. The body is line 11.
KERNEL = """.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func vprintf(.param .b64 a);
.func again() {{ call again; }}
.entry k(.param .u64 array, .param .u32 count) {{
.reg .b32 r<80>, t, n; .reg .b64 w, own, base; .reg .f64 x; .reg .pred p;
.shared .align 4 .b8 tile[256]; .local .align 8 .b8 stack[8];
ld.param.u64 base, [array]; ld.param.u32 n, [count];
mov.u32 t, %tid.x; mad.wide.u32 own, t, 4, base;
{}
}}"""


def lowered(body, threads=32, config=PRESETS["small"]):
    return lower(parse(KERNEL.format(body)), "k", (threads, 1, 1), config, {})


def names(kernel):
    return [Opcode(instruction.opcode).name for instruction in kernel.instructions]


def run(emulate, kernel, count=0, threads=32):
    words, arguments = np.zeros(threads, np.uint32), struct.pack("<QI", ADDRESS, count)
    regions = {ADDRESS: words.view(np.uint8)}
    return words, emulate(kernel, (1, 1, 1), (threads, 1, 1), arguments, regions).issued


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ld.f64 x, [own]; add.f64 x, x, x; st.f64 [own], x;", "line 11: `add.f64 x, x, x`: .*f64"),
        ("atom.add.u64 w, [own], 1; st.u64 [own], w;", "line 11: `atom.add.u64 .*one word"),
        ("call again;", "line 5: `call again`: again is recursive"),
        ("{ .param .b64 a, b; call (a), malloc, (b); }", "cannot call malloc"),
        ("bar.arrive 1, 64;", "`bar.arrive 1, 64`: .*without waiting"),
        ("mbarrier.init.shared.b64 [tile], 1;", "has no mbarrier"),
        ("mov.u32 t, %envreg1;", "has no '%envreg1'"),
        ("add.magic.u32 t, t, 1;", "has no add with .magic"),
        ("add.u32 t, t;", "add takes 3 operands"),
        ("add.u64 w, t, 1;", "'t' is a .b32 and not a .u64"),
        ("@t bra end; end:", "'t' is a .b32 and not a .pred"),
        ("ld.param.u32 t, [count+4];", "outside its parameter"),
        ("ld.v2.u32 t, [own];", "another length"),
    ],
)
def test_a_refusal_names_the_instruction(body, message):
    with pytest.raises(InputError, match=f"kernel k: .*{message}.*; use `--sm timed`"):
        lowered(body)


def test_what_does_not_fit_is_refused():
    with pytest.raises(InputError, match="it can have 1 to 256"):
        lowered("", 257, PRESETS["fpga"])
    with pytest.raises(InputError, match=r"needs 2008 bytes of local memory.* is 1024"):
        lowered(".local .b8 big[2000]; ld.local.u32 t, [big]; st.u32 [own], t;", 1, PRESETS["fpga"])
    few = PRESETS["small"].updated({"registers_per_sm": 64, "register_page": 32})
    with pytest.raises(InputError, match="registers_per_sm = 64"):
        lowered("", 32, few)
    with pytest.raises(InputError, match="no kernel 'again'"):
        lower(parse(KERNEL.format("")), "again", (1, 1, 1), PRESETS["small"], {})


def test_nothing_is_refused_that_cannot_matter():
    kernel = lowered(
        "ld.f64 x, [own]; mul.f64 x, x, x; st.local.f64 [stack], x; cvta.local.u64 w, stack;"
        "{ .param .b64 a; st.param.b64 [a], w; call vprintf, (a); }"
        "setp.gt.u32 p, t, 31; @p call again;"
    )
    assert names(kernel) == ["EXIT"] and kernel.prints and kernel.local_bytes == 0


def test_trap_and_float_atomics(emulate):
    kernel = lowered("setp.eq.u32 p, t, n; @p trap; red.add.f32 [own], 0f3F800000;")
    assert kernel.float_atomics and (run(emulate, kernel, 32)[0].view("f4") == 1).all()
    with pytest.raises(AssertionError, match="trap"):
        run(emulate, kernel, 31)


def test_pointers_lose_their_high_words_and_their_tests():
    kernel = lowered(
        "mov.u64 w, tile; cvta.shared.u64 w, w; top: mad.wide.s32 w, n, 4, w; ld.u32 r0, [w+8];"
        "st.u32 [own+4], r0; setp.ne.u32 p, r0, 0; @p bra top;"
    )
    assert names(kernel)[3:] == ["LD_SHARED", "ADD", "ST_GLOBAL", "BNZ", "EXIT"]
    assert kernel.registers == 3 and set(kernel.ptx_lines) <= {10, 11}


def test_the_host_prepares_a_division_by_a_parameter(emulate):
    kernel = lowered("div.u32 t, t, n; st.u32 [own], t;")
    assert not [name for name in names(kernel) if name.startswith("F")]
    assert (run(emulate, kernel, 5)[0] == np.arange(32) // 5).all()


def test_loads_are_under_way_together_as_far_as_registers_allow():
    body = "".join(f"ld.u32 r{at}, [own+{4 * at}]; fma.rn.f32 n, r{at}, n, n;" for at in range(24))
    roomy, tight = (lowered(f"{body} st.u32 [own], n;", 256, PRESETS[p]) for p in ("small", "fpga"))
    assert names(roomy)[: names(roomy).index("FFMA")].count("LD_GLOBAL") == 24
    assert names(tight)[: names(tight).index("FFMA")].count("LD_GLOBAL") >= 10
    assert tight.registers <= 16 and tight.local_bytes == 0


@pytest.mark.parametrize(("tested", "joins"), [("t", 1), ("n", 0)])
def test_only_a_divergent_branch_needs_a_join(tested, joins):
    body = f"setp.lt.u32 p, {tested}, 9; @p st.u32 [own], t; st.shared.u32 [tile], t;"
    assert Counter(names(lowered(body)))["JOIN"] == joins


def test_threads_meet_in_every_round_of_a_loop_with_two_ways_back(emulate):
    kernel = lowered(
        "top: st.u32 [own], r0; add.u32 r0, r0, 1; setp.gt.u32 p, r0, n; @p ret;"
        "add.u32 r1, t, r0; and.b32 r1, r1, 1; setp.eq.u32 p, r1, 0; @p bra top;"
        "st.shared.u32 [tile], t; bra top;"
    )
    assert run(emulate, kernel, 9)[1][Opcode.ST_GLOBAL] == 10


@pytest.mark.parametrize(("load", "yields"), [("ld.volatile", True), ("ld", False)])
def test_only_a_loop_that_polls_yields(load, yields):
    kernel = lowered(f"top: {load}.u32 r0, [own]; setp.eq.u32 p, r0, 0; @p bra top;")
    assert ("YIELD" in names(kernel)) == yields


def test_threads_that_a_lock_scattered_gather_at_each_warp_wide_instruction(emulate):
    kernel = lowered(
        "top: atom.cas.b32 r0, [base], 0, 1; setp.ne.u32 p, r0, 0; @p bra top;"
        "atom.exch.b32 r0, [base], 0; again: shfl.sync.idx.b32 r1, r1, 0, 31, -1;"
        "setp.lt.u32 p, t, 8; add.u32 r2, r1, t; @p redux.sync.add.u32 r1, r2, 255;"
        "sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra again;"
        "shfl.sync.idx.b32 r1, r1, 0, 31, -1; st.u32 [own], r1;"
    )
    assert (run(emulate, kernel, 3)[0] == 28 * (1 + 8 + 64)).all()


def test_spilled_values_come_back(emulate):
    made = "".join(f"mad.lo.u32 r{at + 1}, r{at}, t, n;" for at in range(40))
    summed = "".join(f"mad.lo.u32 r0, r0, 3, r{40 - at};" for at in range(40))
    body = f"{made}{summed} st.u32 [own], r0;"
    roomy, tight = (lowered(body, 256, PRESETS[preset]) for preset in ("small", "fpga"))
    assert (roomy.local_bytes, tight.registers) == (0, 16) and tight.local_bytes > 0
    assert (run(emulate, roomy, 7, 256)[0] == run(emulate, tight, 7, 256)[0]).all()


def test_the_listing_assembles_and_code_has_its_limit():
    kernel = lowered("top: ld.volatile.u32 r0, [own]; setp.eq.u32 p, r0, 0; @p bra top;")
    assert tuple(assemble(kernel.listing())) == kernel.instructions
    with pytest.raises(InputError, match="room for 262,144 instructions"):
        kernel.code((1 << 18) - 1)


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_manuals_examples(emulate, capsys):
    exec(example("compiler.md", "python"), {})
    assert capsys.readouterr().out.strip() == example("compiler.md", "text").strip()
    program = tuple(assemble(example("isa.md", "text")))
    kernel = replace(lowered("st.u32 [own], t;"), instructions=program, registers=3)
    assert (run(emulate, kernel)[0] == np.arange(32).cumsum()).all()


def test_scattered_threads_shuffle_from_two_branches(emulate):
    kernel = lowered(
        "top: ld.volatile.u32 r0, [own]; setp.ne.u32 p, r0, 0; @p bra top; mov.u32 r1, t;"
        "setp.lt.u32 p, t, 16; @p redux.sync.add.u32 r1, t, 0xffff;"
        "setp.lt.u32 p, t, n; @p bra low;"
        "shfl.sync.bfly.b32 r2, r1, 16, 31, -1; st.u32 [own], r2; ret;"
        "low: shfl.sync.bfly.b32 r2, r1, 16, 31, -1; st.u32 [own], r2;"
    )
    for count in (0, 8, 16, 24):
        assert run(emulate, kernel, count)[0].tolist() == [*range(16, 32), *[120] * 16]


LAUNCHING = """
.version 8.0
.target sm_75
.address_size 64
.extern .func (.param .b64 r) __cudaCDP2GetParameterBufferV2(.param .b64 kernel,
    .param .align 4 .b8 grid[12], .param .align 4 .b8 block[{}], .param .b32 shared);
.entry k(.param .u32 width) {{
    .reg .b32 %w;
    .reg .b64 %k;
    .param .b64 kernel, buffer;
    .param .align 4 .b8 sides[12];
    ld.param.u32 %w, [width];
    mov.u64 %k, k;
    st.param.b64 [kernel], %k;
    st.param.b32 [sides], %w;
    st.param.b32 [sides+4], 2;
    st.param.b32 [sides+8], 1;
    call (buffer), __cudaCDP2GetParameterBufferV2, (kernel, sides, sides, %w);
}}"""


def test_a_launch_adds_its_kernel_to_the_pool_once():
    module, pool, small = parse(LAUNCHING.format(12)), LaunchPool(1 << 20, 4096), PRESETS["small"]
    parent = lower(module, "k", (1, 1, 1), small, {}, pool=pool)
    child = lower(module, "k", pool.children[0].block, small, {}, pool=pool, from_device=True)
    assert [one[1:] for one in pool.children] == [("k", (None, 2, 1))]
    assert parent.children == child.children == {0}
    assert set(child.traps.values()) == {Trap.POOL_EXHAUSTED, Trap.NOT_COMPILED}
    assert ".word" not in child.listing()


@pytest.mark.parametrize(
    ("size", "block", "pool", "message"),
    [
        (12, (1, 1, 1), None, "must be compiled with a pool"),
        (12, (None, 1, 1), LaunchPool(0, 4096), "only a launch from the device"),
        (8, (1, 1, 1), LaunchPool(0, 4096), "is not declared as CUDA"),
    ],
)
def test_a_launch_that_cannot_be_compiled(size, block, pool, message):
    with pytest.raises(InputError, match=message):
        lower(parse(LAUNCHING.format(size)), "k", block, PRESETS["small"], {}, pool=pool)
