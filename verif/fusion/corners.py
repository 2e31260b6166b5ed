"""Small kernels that each do one thing which is awkward to fuse."""

import struct
from typing import Any

import numpy as np

from ...host.cuda.operations import Dim3
from .jobs import Job

# `t` is the thread's index in x, and `out` the address of its own word, which `x` holds and gets.
_KERNEL = """.version 8.0
.target {target}
.address_size 64
{before}
.visible .entry k(.param .u64 array{parameters}) {bounds} {{
.reg .pred p, q; .reg .b32 t, x, a, b, c; .reg .b64 data, out, w; .reg .f32 f, g, h;
ld.param.u64 data, [array]; mov.u32 t, %tid.x; mov.u32 a, %ctaid.x; mov.u32 b, %ntid.x;
mad.lo.u32 a, a, b, t; mad.wide.u32 out, a, 4, data; add.u64 out, out, 64; ld.global.u32 x, [out];
{body}
st.global.u32 [out], x;
}}"""

TILE = ".shared .align 4 .b32 tile[64];"
SWAP = """mov.u32 a, tile; mad.lo.u32 b, t, 4, a; st.shared.u32 [b], x; bar.sync 0;
xor.b32 b, t, 33; mad.lo.u32 b, b, 4, a; ld.shared.u32 c, [b]; add.u32 x, x, c; bar.sync 0;"""
_APART = SWAP.replace("bar.", "barrier.")
LOADS = (
    "ld.global.u32 a, [out+1024]; xor.b32 x, x, a; ld.global.u32 a, [out+2048]; add.u32 x, x, a;"
)
SUM = "setp.eq.u32 q, t, t; vote.sync.ballot.b32 a, q, -1; add.u32 x, x, a;"
_CALL = """{{ .param .b32 in; .param .b32 got; st.param.b32 [in], x;
{guard} call (got), {0}, (in){1};
ld.param.b32 a, [got]; {guard} mov.b32 x, a; }}"""


def job(
    body: str = "",
    before: str = "",
    *,
    grid: int = 2,
    block: int | Dim3 = 64,
    shared: int = 0,
    arguments: tuple[bytes, ...] = (),
    seed: int = 0,
    **heading: str,
) -> Job:
    """The launch of a body, on 16 zeros and then random words."""
    parts = {"target": "sm_80", "parameters": "", "bounds": ""} | heading
    array = np.random.default_rng(seed).integers(1 << 32, size=4200, dtype=np.uint32)
    array[:16] = 0
    text = _KERNEL.format(body=body, before=before, **parts)
    shape = (block, 1, 1) if isinstance(block, int) else block
    return Job(text, "k", (grid, 1, 1), shape, (array, *arguments), shared)


def call(name: str, prototype: str = "", guard: str = "") -> str:
    return _CALL.format(name, prototype, guard=guard)


def function(name: str, body: str) -> str:
    return f""".func (.param .b32 result) {name}(.param .b32 value) {{
.reg .b32 t, x, a, b, c; .reg .pred p, q; ld.param.b32 x, [value];
{body}
st.param.b32 [result], x; }}"""


def _product(between: str) -> str:
    """Its result shows whether a product was contracted into a sum, with this between the two."""
    return f"cvt.rn.f32.u32 f, x; mul.rz.f32 g, f, f; mul.f32 h, f, f; {between} sub.f32 x, h, g;"


def _handover(waiter: int) -> dict[str, Any]:
    """One warp spins until the other has left it a value."""
    return {
        "before": ".shared .align 4 .b32 flag, gift;",
        "body": f"""st.shared.u32 [flag], 0; bar.sync 0;
shr.u32 a, t, 5; setp.eq.u32 p, a, {waiter}; @p bra wait;
{LOADS} and.b32 a, t, 31; setp.ne.u32 p, a, 0; @p bra done;
st.volatile.shared.u32 [gift], x; membar.cta; st.volatile.shared.u32 [flag], 1; bra done;
wait: ld.volatile.shared.u32 a, [flag]; setp.eq.u32 p, a, 0; @p bra wait;
membar.cta; ld.volatile.shared.u32 x, [gift]; done:""",
    }


CORNERS: dict[str, dict[str, Any]] = {
    "plain": {"body": LOADS},
    "barriers": {"before": TILE, "body": SWAP},
    "tail leaves": {
        "before": TILE,
        "body": f"setp.ge.u32 p, t, 21; @p ret; {SUM} bar.red.popc.u32 a, 0, q; add.u32 x, x, a;",
    },
    "leaves at once": {"body": "ret;"},
    "leaves in each round": {
        "body": f"""mov.u32 c, 0; top: and.b32 a, t, 3; setp.eq.u32 p, a, c; st.global.u32 [out], x;
@p exit; {SUM} bar.red.popc.u32 a, 0, q; mad.lo.u32 x, x, 3, a; add.u32 c, c, 1; bra top;"""
    },
    "leaves between two barriers' names": {
        "body": """setp.ge.u32 p, t, 32; @p ret; bar.sync 3; add.u32 x, x, 1; bar.sync 0;
setp.ge.u32 p, t, 9; @p ret; bar.red.and.pred p, 7, !p; selp.b32 x, x, 0, p;"""
    },
    "guarded barrier": {
        "before": TILE,
        "body": f"mov.u32 a, %ctaid.x; setp.eq.u32 p, a, 1; @p bar.sync 0; @p bar.sync 1; {SWAP}",
    },
    "guarded shuffle": {
        "body": "setp.lt.u32 p, t, 16; @p shfl.sync.bfly.b32 x, x, 1, 31, 0xffff; " + SUM
    },
    "guarded barrier after an exit": {
        "body": """setp.gt.u32 p, t, 40; @p exit; mov.u32 a, %ctaid.x; setp.eq.u32 p, a, 1;
@p bar.red.popc.u32 x, 0, p; @!p vote.sync.ballot.b32 x, !p, -1;"""
    },
    "shuffle into its own mask": {
        "body": """setp.gt.u32 p, t, 40; @p exit; mov.b32 a, -1; vote.sync.ballot.b32 a, !p, a;
shfl.sync.idx.b32 a, x, 0, 31, a; add.u32 x, x, a;"""
    },
    "each warp has its barrier": {
        "body": """setp.lt.u32 p, t, 32; @p bra low; bar.sync 1, 32; add.u32 x, x, 1; bra both;
low: bar.sync 2, 32; bar.sync 2, 32; both: bar.sync 0;"""
    },
    "warps meet from two places": {
        "before": TILE,
        "body": f"setp.lt.u32 p, t, 32; @p bra low; {_APART} bra done; low: {LOADS} {_APART} done:",
    },
    "first warp waits": _handover(0),
    "second warp waits": _handover(1),
    "lock": {
        "body": """take: atom.global.cas.b32 a, [data], 0, 1; setp.ne.u32 p, a, 0; @p bra take;
membar.gl; ld.volatile.global.u32 a, [data+4]; add.u32 a, a, x; st.volatile.global.u32 [data+4], a;
membar.gl; atom.global.exch.b32 a, [data], 0;"""
    },
    "lock released in its loop": {
        "body": """take: atom.global.cas.b32 a, [data], 0, 1; setp.ne.u32 p, a, 0; @p bra again;
membar.gl; ld.volatile.global.u32 a, [data+4]; add.u32 a, a, x; st.volatile.global.u32 [data+4], a;
membar.gl; atom.global.exch.b32 a, [data], 0; again: @p bra take;"""
    },
    "lanes take turns": {
        "body": """mov.u32 a, %ctaid.x; mad.wide.u32 w, a, 4, data;
wait: ld.acquire.gpu.global.u32 a, [w]; setp.ne.u32 p, a, t; @p bra wait;
add.u32 a, a, 1; st.release.gpu.global.u32 [w], a;"""
    },
    "grid barrier": {
        "body": """st.global.u32 [out+4096], x; membar.gl; bar.sync 0; setp.ne.u32 p, t, 0;
@p bra met;
red.global.add.u32 [data], 1; wait: ld.volatile.global.u32 a, [data]; setp.lt.u32 p, a, 2;
@p bra wait; membar.gl; met: bar.sync 0; ld.volatile.global.u32 x, [data+4560];"""
    },
    "waits in a function": {
        "before": ".global .u32 lock, total;\n"
        + function(
            "add",
            """take: atom.global.cas.b32 a, [lock], 0, 1; setp.ne.u32 p, a, 0; @p bra take;
membar.gl; ld.volatile.global.u32 a, [total]; add.u32 a, a, x; st.volatile.global.u32 [total], a;
membar.gl; atom.global.exch.b32 a, [lock], 0;""",
        ),
        "body": call("add"),
    },
    "mbarrier": {
        "before": TILE + " .shared .align 8 .b64 gate;",
        "body": """setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [gate], 64; bar.sync 0;
mov.u32 a, tile; mad.lo.u32 b, t, 4, a; st.shared.u32 [b], x; mbarrier.arrive.shared.b64 w, [gate];
wait: mbarrier.test_wait.shared.b64 p, [gate], w; @!p bra wait;
xor.b32 b, t, 33; mad.lo.u32 b, b, 4, a; ld.shared.u32 x, [b];""",
    },
    "asynchronous copy": {
        "before": TILE,
        "body": """mov.u32 a, tile; mad.lo.u32 b, t, 4, a;
cp.async.ca.shared.global [b], [out+1024], 4;
cp.async.commit_group; cp.async.wait_group 0; bar.sync 0; ld.shared.u32 x, [tile+132];""",
    },
    "dynamic shared by two names": {
        "before": ".extern .shared .align 16 .b8 one[]; .extern .shared .align 4 .b32 two[];",
        "body": """mov.u32 a, one; mad.lo.u32 a, t, 16, a; st.shared.v4.u32 [a], {x, t, x, t};
bar.sync 0; ld.shared.u32 a, [two+16]; mov.u32 b, two+24; ld.shared.u32 b, [b];
cvta.shared.u64 w, one; ld.u32 c, [w+1008]; mad.lo.u32 x, a, b, c;""",
        "shared": 1028,
    },
    "dynamic shared of one byte": {
        "before": ".extern .shared .align 1 .b8 one[];",
        "body": "setp.eq.u32 p, t, 9; @p st.shared.u8 [one], x; bar.sync 0; ld.shared.u8 x, [one];",
        "shared": 1,
    },
    "asks its dynamic bytes": {"body": "mov.u32 x, %dynamic_smem_size;", "shared": 24},
    "a parameter's address": {
        "parameters": ", .param .u16 short, .param .align 8 .b8 record[24]",
        "arguments": (b"\1\2", struct.pack("<6I", *range(6))),
        "body": """mov.u64 w, record; and.b32 a, t, 3; mad.wide.u32 w, a, 4, w;
ld.param.u32 a, [w+8];
ld.param.u16 b, [short]; mad.lo.u32 x, a, b, x;""",
    },
    "variables named as others' registers": {
        "before": """.global .u32 %r1 = 3; .const .u32 top = 4;
.global .u32 wait = 5, tile = 6, total;""",
        "body": """ld.global.u32 a, [%r1]; ld.const.u32 b, [top]; mad.lo.u32 x, x, a, b;
ld.global.u32 a, [wait]; ld.global.u32 b, [tile]; mad.lo.u32 x, x, a, b;
red.global.add.u32 [total], x;""",
    },
    "numbered registers": {
        "body": """.reg .b32 %r<12>, %r_<2>, %rr1, %rr11; add.u32 %r1, x, 1; add.u32 %r11, x, 2;
add.u32 %r_1, x, 3; add.u32 %rr11, x, 4; mad.lo.u32 x, %r1, %r11, %r_1; xor.b32 x, x, %rr11;"""
    },
    "recursion": {
        "before": function(
            "fall",
            "setp.lt.u32 p, x, 99; @p bra low; mov.b32 c, x; shr.u32 x, x, 9;"
            f"{call('fall')} add.u32 x, x, c; low:",
        ),
        "body": call("fall"),
    },
    "a table of functions": {
        "before": function("up", "add.u32 x, x, 1;")
        + function("down", "sub.u32 x, x, 7;")
        + "\n.global .align 8 .u64 ways[2] = {up, down};",
        "body": "and.b32 a, t, 1; mov.u64 w, ways; mad.wide.u32 w, a, 8, w; ld.global.u64 w, [w];\n"
        "shape: .callprototype (.param .b32 _) _ (.param .b32 _);" + call("w", ", shape"),
    },
    "a guarded call that leaves": {
        "before": function("quit", "and.b32 a, x, 1; setp.eq.u32 p, a, 0; @p exit;"),
        "body": f"setp.lt.u32 p, t, 50; {call('quit', guard='@p')} {SUM} bar.sync 0;",
    },
    "calls within calls": {
        "before": TILE
        + function("inner", "mov.u32 t, %tid.x;" + SWAP)
        + function("outer", call("inner") + "add.u32 x, x, 1;" + call("inner")),
        "body": call("outer") + call("inner") + call("outer"),
    },
    "a function with shared memory of its own": {
        "before": function(
            "pass",
            """.shared .b32 box; mov.u32 t, %tid.x; ld.shared.u32 b, [box]; bar.sync 0;
setp.eq.u32 p, t, 5; @p st.shared.u32 [box], x; bar.sync 0; mov.b32 x, b;""",
        ),
        "body": f"{call('pass')} mov.b32 x, t; {call('pass')}",
    },
    "registers as a function's parameters": {
        "before": """.func (.reg .b32 sum) plus(.reg .b32 value) {
mov.u32 sum, %tid.x; add.u32 value, value, 1; bar.sync 0; add.u32 sum, sum, value; }""",
        "body": """call (a), plus, (x); call (x), plus, (x); call (b), plus, (7);
mad.lo.u32 x, x, a, b;""",
    },
    "a failure that is not reached": {
        "body": f"""setp.eq.u32 p, t, 99; @p trap; setp.eq.u32 p, t, 98; @p bra stuck;
{SUM} bra done;
stuck: bra stuck; done: bar.sync 0;"""
    },
    "a long carry chain": {
        "body": f"""add.cc.u32 x, x, x; {LOADS} addc.cc.u32 x, x, x; bar.sync 0;
{LOADS} addc.u32 x, x, 0;"""
    },
    "a product across a barrier": {"body": _product("bar.sync 0;")},
    "a product across a label": {"body": _product("on:")},
    "a product in a loop": {
        "body": f"""mov.u32 c, 3; top: cvt.rn.f32.u32 f, x; mul.rz.f32 g, f, f; mul.f32 h, f, f;
{LOADS} sub.f32 b, h, g; add.u32 x, x, b; sub.u32 c, c, 1; setp.ne.u32 p, c, 0; @p bra top;"""
    },
    "a product across a jump": {"body": _product("bra on; on:")},
    "a product across a far jump": {
        "body": _product("bra on; back: st.global.u32 [out], x; ret; on:") + "bra back;"
    },
    "a product's magnitude": {"body": _product("abs.f32 h, h;")},
    "a product across a call": {
        "before": function("place", "mov.u32 x, %tid.x; bar.sync 0;"),
        "body": _product(call("place")),
    },
    "a product into a function": {
        "before": """.func (.reg .f32 rest) less(.reg .f32 one, .reg .f32 other) {
bar.sync 0; sub.f32 rest, one, other; }""",
        "body": """cvt.rn.f32.u32 f, x; mul.rz.f32 g, f, f; mul.f32 h, f, f;
call (f), less, (h, g); mov.b32 x, f;""",
    },
    "a product across a branch": {
        "body": _product("setp.lt.u32 p, t, 9; @p bra on; st.global.u32 [out+8192], t; on:")
    },
    "a product across a guarded barrier": {
        "body": _product("setp.lt.u32 p, t, 99; @p bar.sync 0;")
    },
    "a product across a shuffle after an exit": {
        "body": "setp.ge.u32 p, t, 50; @p ret;" + _product("shfl.sync.idx.b32 g, g, 0, 31, -1;")
    },
    "a product through a conversion": {"body": _product("cvt.f32.f32 h, h;")},
    "a product through local memory": {
        "body": _product(".local .f32 kept; st.local.f32 [kept], h; ld.local.f32 h, [kept];")
    },
    "a product from a function": {
        "before": function("square", "mov.u32 t, %tid.x; bar.sync 0; mul.f32 x, x, x;"),
        "body": f"cvt.rn.f32.u32 x, x; mul.rz.f32 g, x, x; {call('square')} sub.f32 x, x, g;",
    },
    "a quotient in a sum": {
        "body": """cvt.rn.f32.u32 f, x; cvt.rn.f32.s32 g, t; add.rn.f32 g, g, 0f40400000;
div.rz.f32 h, f, g; div.full.f32 f, f, g; sub.f32 x, f, h;"""
    },
    "counted barrier after lanes leave": {
        "body": "and.b32 a, t, 7; setp.eq.u32 p, a, 3; @p ret; bar.sync 2, 64; add.u32 x, x, 1;"
    },
    "lanes shuffle from two branches": {
        "body": """and.b32 a, t, 1; setp.eq.u32 p, a, 0; @p bra even;
shfl.sync.bfly.b32 x, x, 1, 31, -1; bra done; even: shfl.sync.bfly.b32 x, t, 3, 31, -1; done:"""
    },
    "halves of a warp share a lock": {
        "body": """setp.eq.u32 p, t, 99; @p ret;
and.b32 a, t, 16; shl.b32 c, 0xffff, a; and.b32 a, t, 15; setp.ne.u32 q, a, 0;
@q bra held; take: atom.global.cas.b32 a, [data], 0, 1; setp.ne.u32 p, a, 0; @p bra take;
held: redux.sync.add.u32 b, x, c; @q bra done; red.global.add.u32 [data+4], b;
membar.gl; atom.global.exch.b32 a, [data], 0; done:"""
    },
    "waits with a plain load and a fence": {
        "body": f"""mov.u32 a, %ctaid.x; mad.wide.u32 w, a, 4, data; setp.lt.u32 p, t, 32;
@p bra wait;
{LOADS * 3} st.global.u32 [w], 1; membar.gl; bra done;
wait: membar.gl; ld.global.u32 a, [w]; setp.eq.u32 p, a, 0; @p bra wait; done:"""
    },
    "takes dynamic addresses often": {
        "before": ".extern .shared .align 4 .b32 pool[];",
        "body": "mov.u32 a, pool; mov.u32 b, pool+8; sub.u32 a, b, a; mad.lo.u32 x, x, 3, a;" * 30
        + "bar.sync 0;",
        "shared": 256,
    },
    "counts those that stay": {
        "before": ".extern .shared .align 4 .b32 pool[];",
        "body": "st.shared.u32 [pool], 1; setp.ge.u32 p, t, 32;"
        + "bar.red.popc.u32 a, 0, !p; add.u32 x, x, a;" * 8
        + "@p ret; bar.red.popc.u32 x, 0, !p;",
        "shared": 4,
    },
    "rounds from local memory": {
        "body": f""".local .b32 count; and.b32 a, t, 3; st.local.u32 [count], a;
top: {LOADS * 4} ld.local.u32 c, [count]; sub.s32 c, c, 1; st.local.u32 [count], c;
setp.ge.s32 p, c, 0; @p bra top; {SUM} bar.sync 0;"""
    },
    "a guarded constant": {
        "body": f"""mov.u32 c, 0; setp.lt.u32 p, t, 40; @p mov.u32 c, 2;
top: {LOADS * 4} sub.s32 c, c, 1; setp.ge.s32 p, c, 0; @p bra top; {SUM} bar.sync 0;"""
    },
    "a ticket from one address": {
        "before": ".shared .b32 next;",
        "body": f"""st.shared.u32 [next], 0; bar.sync 0; atom.shared.add.u32 c, [next], 1;
setp.lt.u32 p, c, 20; @p bra skip; red.global.add.u32 [data], 1; {"mul.lo.u32 c, c, c;" * 40}
red.global.add.u32 [data+4], c; skip: bar.sync 0; {SUM}""",
    },
}
"""The arguments of `job`, by name."""

_MATRIX = """.reg .b32 m<4>; mov.b32 m0, 0; mov.b32 m1, 0; mov.b32 m2, 0; mov.b32 m3, 0;
mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {m0, m1, m2, m3}, {x, t}, {x}, {m0, m1, m2, m3};
mad.lo.u32 x, m0, m1, m2; add.u32 x, x, m3;"""
_FRAGMENT = """mov.u32 a, rows; mad.lo.u32 b, t, 16, a; st.shared.v4.u32 [b], {x, t, x, t};
bar.sync 0; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {a, c}, [b]; mad.lo.u32 x, a, 3, c;"""
GPU_CORNERS: dict[str, dict[str, Any]] = {
    "matrix": {"body": LOADS + _MATRIX},
    "matrix in each warp's own rounds": {
        "body": f"""shr.u32 c, t, 5; mad.lo.u32 c, c, 3, 2;
top: {LOADS} {_MATRIX} sub.u32 c, c, 1; setp.ne.u32 p, c, 0; @p bra top;"""
    },
    "matrix after a warp leaves": {"body": f"setp.ge.u32 p, t, 32; @p ret; {LOADS} {_MATRIX}"},
    "matrix load": {"before": ".shared .align 16 .b8 rows[1024];", "body": _FRAGMENT},
}
"""Those that the interpreter cannot run. Each needs a warp's lanes together."""

DIVERGENT = (
    *("tail leaves", "leaves in each round", "lock", "rounds from local memory", "recursion"),
    "a guarded call that leaves",
)
PARTNERS = ("plain", "barriers", "tail leaves", "second warp waits", "a long carry chain")
