"""What cannot be fused safely is refused with the reason. What just fits is taken."""

from dataclasses import replace

import pytest

from gridloom.host.fusion import FusionError, fuse
from gridloom.spec.errors import InputError
from gridloom.verif.fusion.corners import CORNERS, LOADS, call, function, job
from gridloom.verif.marks import quick_at

POOL = {"before": ".extern .shared .b8 pool[];", "body": "ld.shared.u8 x, [pool];"}
MEETS = function("meet", "bar.sync 0;")
WGMMA = {"body": "wgmma.fence.sync.aligned;", "target": "sm_90a"}


def kernel(body="", before="", *, known=True, **more):
    one = job(body, before, **more).kernel
    return one if known else replace(one, grid=None, block=None)


def holding(space, size):
    return kernel(f"ld.{space}.u8 x, [all];", f".{space} .b8 all[{size}];")


def barriers(count):
    return kernel("".join(f"bar.sync {number};" for number in range(count)))


def record(size):
    return kernel(parameters=f", .param .b8 record[{size}]")


def alone(*words, **more):
    return kernel(*words, **more), kernel()


def twice(*words, **more):
    return kernel(*words, **more), kernel(*words, **more)


REFUSED = {
    "grids clash: 2 x 1 x 1 and 3 x 1 x 1": lambda: (kernel(), kernel(grid=3)),
    "blocks clash: 64 x 1 x 1 and 8 x 8 x 1": lambda: (kernel(), kernel(block=(8, 8, 1))),
    "blocks clash: 64 x 1 x 1 and 32 x 1 x 1": lambda: alone(bounds=".reqntid 32", known=False),
    "takes from 1 to 32 threads": lambda: alone(bounds=".maxntid 32", known=False),
    "clusters clash": lambda: alone(bounds=".reqnctapercluster 2", target="sm_90"),
    "49,153 bytes of static shared": lambda: (holding("shared", 49_000), holding("shared", 153)),
    "240,000 bytes of shared memory, over 232,448": lambda: twice(**POOL, shared=120_000),
    "65,537 bytes of constant": lambda: (holding("const", 65_000), holding("const", 537)),
    "parameters take 4,097 bytes": lambda: (record(2040), record(2041)),
    "need 17 barriers": lambda: (barriers(8), barriers(9)),
    "computes a barrier's number": lambda: (kernel("and.b32 a, x, 1; bar.sync a;"), barriers(1)),
    "both with and without a count": lambda: (
        kernel("bar.sync 0, 64; setp.eq.u32 p, t, 3; @p ret; bar.sync 0;"),
        barriers(1),
    ),
    "leave before a barrier with a computed number": lambda: (
        kernel("setp.eq.u32 p, t, 3; @p ret; mov.u32 a, 1; bar.sync a, 64;"),
        kernel("bar.warp.sync -1;"),
    ),
    "line 10: k keeps a carry across a branch": lambda: alone(
        "add.cc.u32 x, x, x; setp.eq.u32 p, t, 0; @p bra on; not.b32 x, x;\non: addc.u32 x, x, 0;"
    ),
    "deep must be inlined.*it is recursive": lambda: alone(
        call("deep"), function("deep", "bar.sync 0;" + call("deep"))
    ),
    "meet must be inlined.*its address is taken": lambda: alone("mov.u64 w, meet;", MEETS),
    "does not match meet's parameters": lambda: alone("call meet;", MEETS),
    "shares a .param with one that is inlined": lambda: alone(
        ".param .b32 in; .param .b32 got; call (got), up, (in); call (got), meet, (in);",
        MEETS + function("up", ""),
    ),
    "launches child from the device": lambda: alone("mov.u64 w, child;", ".entry child() { ret; }"),
    "stack pointer": lambda: alone("alloca.u64 w, 16;"),
    "its own number of registers": lambda: alone("setmaxnreg.inc.sync.aligned.u32 64;"),
    "shfl without a mask": lambda: alone("shfl.idx.b32 x, x, 0, 31;"),
    "vote without operands": lambda: alone("vote.sync.any.pred;"),
    "size of all its block's shared memory": lambda: alone(
        call("ask"), function("ask", "mov.u32 x, %total_smem_size;")
    ),
    "CUDA reserves": lambda: twice("mov.u32 x, %reserved_smem_offset_1;"),
    "for sm_90a alone, and the other needs sm_100": lambda: (
        kernel(target="sm_90a"),
        kernel(target="sm_100"),
    ),
    "several warps at the same instruction": lambda: (
        kernel(**WGMMA),
        kernel(**CORNERS["tail leaves"]),
    ),
    "addresses have 64 and 32 bits": lambda: (
        kernel(),
        replace(kernel(), module=replace(kernel().module, address_size=32)),
    ),
}
REFUSED_SIDE_BY_SIDE = {
    "1026 x 1 x 1, which is too large": lambda: twice(block=513),
    "1 x 1 x 66, which is too large": lambda: twice(block=(1, 1, 33)),
    "40 threads would share a warp, and they synchronize": lambda: twice("bar.sync 0;", block=40),
    "40 threads would share a warp.*count lanes": lambda: twice(
        call("lane"), function("lane", "mov.u32 x, %laneid;"), block=40
    ),
    "the grid's one barrier": lambda: twice("mov.u32 x, %envreg1;"),
    "cannot replace %tid": lambda: alone(".reg .v4 .u32 all; mov.v4.u32 all, %tid;"),
    "changes which warps": lambda: alone(**WGMMA),
}
TAKEN = {
    "static shared": lambda: (holding("shared", 49_000), holding("shared", 152)),
    "constants": lambda: (holding("const", 65_000), holding("const", 536)),
    "one module's constants": lambda: (holding("const", 65_000), holding("const", 65_000)),
    "parameters": lambda: (record(2040), record(2040)),
    "barriers": lambda: (barriers(8), barriers(8)),
    "one computed barrier": lambda: alone("mov.u32 a, 1; bar.sync a;"),
    "threads": lambda: twice(block=512),
    "a bound": lambda: alone(bounds=".maxntid 64", known=False),
}


@pytest.mark.parametrize("strategy", ["weave", "vertical"])
@pytest.mark.parametrize("reason", REFUSED)
def test_refused(reason, strategy):
    with pytest.raises(FusionError, match=f"^cannot fuse k and k: .*{reason}"):
        fuse(*REFUSED[reason](), strategy)


@pytest.mark.parametrize("reason", REFUSED_SIDE_BY_SIDE)
def test_refused_only_side_by_side(reason):
    kernels = REFUSED_SIDE_BY_SIDE[reason]()
    with pytest.raises(FusionError, match=f"^cannot fuse k and k: .*{reason}"):
        fuse(*kernels, "horizontal")
    assert fuse(*kernels).instructions


@pytest.mark.parametrize("name", quick_at(TAKEN, "static shared"))
def test_what_just_fits_is_taken_by_ptxas_too(name, assemble):
    for strategy in ("weave", "horizontal"):
        assert "k_k" in assemble(fuse(*TAKEN[name](), strategy).text, "-O0")


def test_the_limits_can_be_set():
    pair = twice(LOADS * 5)
    size = fuse(*pair).instructions
    assert fuse(*pair, max_instructions=size).instructions == size
    with pytest.raises(FusionError, match=f"merged graph passes {size // 2} instructions"):
        fuse(*pair, max_instructions=size // 2)
    pair = twice(**POOL, shared=1024)
    assert fuse(*pair, max_shared=2048).shared(1024, 1024) == 2048
    with pytest.raises(FusionError, match="2,048 bytes of shared memory, over 2,047"):
        fuse(*pair, max_shared=2047)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"strategy": "diagonal"}, "unknown strategy 'diagonal'; there are weave"),
        ({"name": "a b"}, "'a b' cannot be a kernel's name"),
        ({"name": ""}, "'' cannot be a kernel's name"),
        ({"name": "all"}, "already use the name all"),
        ({"max_registers": 256}, "from 16 to 255, not 256"),
    ],
)
def test_a_bad_option(options, said):
    with pytest.raises(InputError, match=said):
        fuse(holding("global", 4), kernel(), **options)


@pytest.mark.parametrize("body", ["mov a, %tid.x;", "mul.f32 none, f, f; add.f32 g, none, f;"])
def test_what_only_ptxas_can_find_wrong_is_left_to_it(body):
    assert fuse(*twice(body), "horizontal").instructions


def test_a_bad_kernel_or_launch():
    with pytest.raises(InputError, match="has no kernel 'other'"):
        fuse(kernel(), replace(kernel(), name="other"))
    with pytest.raises(InputError, match="cannot have -1 bytes"):
        fuse(*alone(shared=-1))
    fused = fuse(*twice(**POOL, shared=64))
    with pytest.raises(FusionError, match=r"first kernel was fused for 64 bytes.*not 128"):
        fused.shared(128, 64)
    with pytest.raises(InputError, match="takes 8 bytes of arguments, not 4"):
        fused.arguments(bytes(8), bytes(4))
