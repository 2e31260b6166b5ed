"""Which launches SEER guesses on, and what it is told of them."""

from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.cuda import Device
from gridloom.host.cuda.operations import Allocate, HostWrite, Memset, Synchronize
from gridloom.host.dependencies import find_dependencies, find_guesses, foresee, program_workload
from gridloom.host.deplink import DepLink
from gridloom.host.driver import build_image
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError

SEER = PRESETS["small"].updated({"engines": "dats,maestro,seer", "predictor": "always_safe"})
N = 12
INDEX = np.arange(N, dtype=np.uint32) * 5 % N

# Block i has one thread. `own_X` is element i of X, and `far_X` is element index[i].
BODIES = {
    "copy": "ld.global.u32 v, [own_x]; st.global.u32 [own_y], v;",
    "gather": "ld.global.u32 v, [far_x]; st.global.u32 [own_y], v;",
    "scatter": "ld.global.u32 v, [own_x]; st.global.u32 [far_y], v;",
    "both": "ld.global.u32 v, [own_x]; ld.global.u32 j, [far_x]; st.global.u32 [own_y], v;",
    "twice": """mad.wide.u32 far_x, j, 4, index; ld.global.u32 j, [far_x];
        mad.wide.u32 far_x, j, 4, x; ld.global.u32 v, [far_x]; st.global.u32 [own_y], v;""",
    "guarded": "setp.lt.u32 p, j, 99; @p ld.global.u32 v, [far_x]; st.global.u32 [own_y], v;",
    "sum": "".join(f"ld.global.u32 v, [x+{4 * n}];" for n in range(N))
    + "ld.global.u32 v, [far_x];",
    "flag": "ld.global.u32 v, [far_x]; st.global.u32 [own_y], v; st.global.u32 [done], 1;",
    "meet": f"""ld.global.u32 v, [far_x]; st.global.u32 [own_y], v; red.global.add.u32 [done], 1;
        poll: ld.volatile.global.u32 v, [done]; setp.lt.u32 p, v, {N}; @p bra poll;""",
    "spawn": """ld.global.u32 v, [far_x]; st.global.u32 [own_y], v; setp.eq.u32 p, v, 99;
        { .param .b64 a; .param .b64 b; .param .b32 r;
        @p call (r), __cudaCDP2LaunchDeviceV2, (a, b); }""",
    "half": f"setp.lt.u32 p, i, {N // 2}; @p ld.global.u32 v, [far_x]; st.global.u32 [own_y], 1;",
}

# Each reads the words of y before its own, and steps back only when it is told to. That is at once
# in the interpreter, which starts the blocks in order.
LOOK_BACK = """{{ .reg .b64 at; .shared .u32 told; ld.global.u32 v, [far_x]; mov.u64 at, own_y;
    back: {}; setp.eq.u32 p, v, 99; @!p sub.u64 at, at, 4; setp.ge.s64 p, at, y; @p bra back; }}
    st.volatile.global.u32 [own_y], 1;"""
ASKING = {
    "volatile": "ld.volatile.global.u32 v, [at]",
    "acquire": "ld.acquire.gpu.global.u32 v, [at]",
    "atomic": "atom.global.add.u32 v, [at], 0",
    "fenced": "membar.gl; ld.global.u32 v, [at]",
    "voted": """ld.volatile.global.u32 v, [at]; setp.eq.u32 p, v, 99;
        vote.sync.ballot.b32 v, p, 1""",
    "shuffled": "ld.volatile.global.u32 v, [at]; shfl.sync.idx.b32 v, v, 0, 31, 1",
    "counted": "ld.volatile.global.u32 v, [at]; setp.eq.u32 p, v, 99; bar.red.popc.u32 v, 0, p",
    "relayed": """ld.volatile.global.u32 v, [at]; st.shared.u32 [told], v; bar.sync 0;
        ld.shared.u32 v, [told]""",
}
NOT_ASKING = {
    "cached": "ld.global.u32 v, [at]",
    "unheeded": "ld.volatile.global.u32 j, [at]",
}
KERNEL = """.entry {}(.param .u64 x_, .param .u64 y_, .param .u64 index_) {{
.reg .b64 x, y, index, own_x, own_y, far_x, far_y; .reg .b32 i, j, v; .reg .pred p;
ld.param.u64 x, [x_]; ld.param.u64 y, [y_]; ld.param.u64 index, [index_];
mov.u32 i, %ctaid.x; setp.ge.u32 p, i, {}; @p ret;
mad.wide.u32 own_x, i, 4, index; ld.global.u32 j, [own_x];
mad.wide.u32 own_x, i, 4, x; mad.wide.u32 own_y, i, 4, y;
mad.wide.u32 far_x, j, 4, x; mad.wide.u32 far_y, j, 4, y;
{}
}}"""


HEAD = """.version 8.0 .target sm_75 .address_size 64 .global .u32 done;
.extern .func (.param .b32 r) __cudaCDP2LaunchDeviceV2(.param .b64 a, .param .b64 b);
"""


def program(*steps, bodies=BODIES):
    """Each step is a kernel, the arrays that it reads and writes, and perhaps its grid."""
    device = Device()
    kernels = (KERNEL.format(name, N, body) for name, body in bodies.items())
    device.load(
        HEAD + "\n".join(kernels),
        registers=8,
    )
    arrays, index = {name: device.zeros(N, np.uint32) for name in "abcd"}, device.array(INDEX)
    for name, x, y, *grid in map(str.split, steps):
        device.launch(name, int(*grid or [N]), 1, arrays[x], arrays[y], index)
    return device.capture()


def guesses(*steps):
    return program_workload(program(*steps), SEER).guesses


def pairs(rows):
    return {tuple(row) for row in rows.tolist()}


OWN, FAR = {(n, n) for n in range(N)}, set(zip(INDEX.tolist(), range(N), strict=True))


@pytest.mark.parametrize(
    ("parent", "child", "tree", "known", "real"),
    [
        ("copy a b", "gather b c", 1, set(), FAR),
        ("scatter a b", "copy b c", 2, set(), {(p, c) for c, p in FAR}),
        ("scatter a b", "gather b c", 3, set(), OWN),
        ("gather a b", "copy c a", 0, set(), set()),
        ("copy a b", "both b c", 1, OWN, OWN | FAR),
        ("copy a b", "twice b c", 5, set(), OWN),
        ("copy a b", "guarded b c", 5, set(), FAR),
        ("flag a b", "flag b c", 1, set(), FAR),
        ("copy a b 20", "gather b c 20", 1, set(), FAR),
    ],
)
def test_what_a_guess_knows(parent, child, tree, known, real):
    (guess,) = guesses(parent, child).values()
    assert (guess.parent, guess.tree, pairs(guess.known), pairs(guess.real)) == (
        0,
        tree,
        known,
        real,
    )


@pytest.mark.parametrize(
    "child",
    ["copy b c", "gather a c", "sum b c", "half b c"],
    ids=["static", "independent", "all-to-all anyway", "maestro can start half"],
)
def test_no_guess_unless_data_alone_makes_the_whole_launch_wait(child):
    assert not guesses("copy a b", child)


def test_no_guess_if_the_gathers_have_nothing_to_do_with_the_wait():
    assert not guesses("flag a b", "flag a c")


@pytest.mark.parametrize("kernel", ["meet", "spawn"])
def test_a_launch_that_waits_or_may_spawn_is_neither_guess_nor_parent(kernel):
    assert [*guesses("copy a b", f"{kernel} b c", "gather c d", "gather d a")] == [3]


@pytest.mark.parametrize("read", ASKING | NOT_ASKING)
def test_blocks_that_may_wait_for_earlier_ones_are_not_started_out_of_order(read):
    bodies = {name: BODIES[name] for name in ("copy", "gather")}
    bodies["scan"] = LOOK_BACK.format((ASKING | NOT_ASKING)[read])
    workload = program_workload(program("copy a b", "scan b c", "gather c d", bodies=bodies), SEER)
    assert not workload.waiting
    assert (1 in workload.guesses) == (read in NOT_ASKING) and 2 in workload.guesses


@pytest.mark.parametrize("read", ASKING | NOT_ASKING)
def test_blocks_that_may_wait_become_ready_together_under_every_scheduler(read):
    bodies = {"copy": BODIES["copy"], "scan": LOOK_BACK.format((ASKING | NOT_ASKING)[read])}
    workload = program_workload(program("copy a d", "scan b c", bodies=bodies), PRESETS["small"])
    assert set(workload.level[workload.first_block[1] : workload.blocks]) == {read in ASKING}


def test_the_oracle_refuses_blocks_that_wait_for_one_another():
    with pytest.raises(InputError, match="the blocks of launch 1 may wait for one another"):
        program_workload(program("copy a b", "meet b c"), SEER.updated({"hazards": "oracle"}))


def test_a_wave_of_deplink_is_neither_guess_nor_parent():
    capture = program("copy a b", "gather b c", "gather c d", "gather d a")
    links = DepLink(N, lambda block: None)._graph.links
    *before, wave, third, fourth = capture.operations
    capture = replace(capture, operations=(*before, replace(wave, links=links), third, fourth))
    assert [*find_guesses(capture, foresee(capture), SEER)] == [3]


def test_real_edges_are_only_those_from_the_parent():
    found = guesses("copy c a", "copy a b", "scatter a b 6", "both b c")
    written = {int(INDEX[n]): n for n in range(6)}
    assert pairs(found[3].real) == {(written[at], c) for at, c in OWN | FAR if at in written}


def test_contexts_go_by_the_two_kernels_and_sizes_by_the_grids():
    found = guesses("gather a b", "gather b a", "both a b", "gather b a 80", "gather a b 80")
    assert [guess.context for guess in found.values()] == [0, 1, 2, 0]
    assert SEER.slots == 16 and [guess.size for guess in found.values()] == [1, 1, 5, 3]


PINNED = Allocate(address=3 << 35, size=4, kind="pinned", name="flag")


@pytest.mark.parametrize(
    ("between", "taken"),
    [
        (lambda b, c: [Memset(to=c, value=0, width=4)], True),
        (lambda b, c: [Memset(to=b, value=0, width=4)], False),
        (lambda b, c: [Synchronize()], True),
        (lambda b, c: [PINNED, Synchronize()], False),
        (lambda b, c: [PINNED, HostWrite(address=PINNED.address, data=b"1")], False),
    ],
    ids=["a free memset", "a bound memset", "a dropped wait", "a kept wait", "a host write"],
)
def test_what_may_come_between(between, taken):
    capture = program("copy a b", "gather b c")
    *before, last = capture.operations
    b, c, _ = np.frombuffer(last.arguments, "<u8").tolist()
    workload = program_workload(replace(capture, operations=(*before, *between(b, c), last)), SEER)
    assert [*workload.guesses] == [*build_image(workload, SEER, "seer").guesses] == [1] * taken


def test_a_machine_without_seer_has_no_guesses():
    assert not program_workload(program("copy a b", "gather b c"), PRESETS["small"]).guesses


def test_the_oracles_workload_has_the_real_edges_and_nothing_to_guess():
    capture = program("copy a b", "gather b c")
    workload = program_workload(capture, SEER.updated({"hazards": "oracle"}))
    edges = zip(workload.parent_of_edges().tolist(), (workload.children - N).tolist(), strict=True)
    assert set(edges) == FAR and not workload.guesses


def test_a_tree_is_found_by_its_kernels_name():
    device = Device()
    symbols = ("_Z1fIiEvv", "_Z1fIfEvv", "_Z1gIiEvv")
    kernels = "".join(f".entry {symbol}() {{ ret; }}\n" for symbol in symbols)
    device.load(f".version 8.0 .target sm_75 .address_size 64\n{kernels}", registers=8)
    for symbol in symbols:
        device.launch(symbol, 1, 1)
    found = find_dependencies(device.capture())
    names = (symbols[0], "f<float>", "g")
    assert tuple(found.address_tree(name).kernel for name in names) == symbols
    with pytest.raises(InputError, match="give one of _Z1fIfEvv, _Z1fIiEvv"):
        found.address_tree("f")
    with pytest.raises(InputError, match="the kernels are f<int>, f<float>, g<int>"):
        found.address_tree("h")
