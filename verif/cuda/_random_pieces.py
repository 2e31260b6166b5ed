"""The PTX of which random programs are made.

In a template, `d` and `e` are results, `a` to `c` sources, `k` a literal, `x` any operand and `L`
a fresh label. The array has a table that is only read, counters, and then each thread's own words.
"""

LOCK = 72
OWN_START, OWN_WORDS = 80, 8

HEAD = """.version 8.0
.target sm_80
.address_size 64
.func (.param .b32 result) blend(.param .b64 pointer, .param .align 4 .b8 pair[8]) {
.reg .b32 r<3>; .reg .b64 w; .reg .pred p;
ld.param.b64 w, [pointer]; ld.param.b32 r0, [pair]; ld.param.u8 r1, [pair+5];
setp.lt.u32 p, r1, 99; st.param.b32 [result], r1; @p ret;
ld.u32 r2, [w]; st.u32 [w], r0; add.u32 r2, r2, r1; st.param.b32 [result], r2;
}
"""
START = """.visible .entry random(.param .u64 array, .param .u32 first, .param .u32 second) {{
.reg .b32 v<{registers}>, n<4>, t, u, big, small, id, thread, place, slot, sum;
.reg .b64 base, own, w, z; .reg .pred p, q; .reg .f32 f, g;
.local .align 8 .b8 stack[32]; .shared .align 8 .b32 slots[{threads}];
.shared .align 4 .b32 board[{threads}]; .shared .align 4 .b32 tally;
ld.param.u64 base, [array]; ld.param.u32 big, [first]; ld.param.u32 small, [second];
mad.lo.u32 thread, %tid.z, %ntid.y, %tid.y; mad.lo.u32 thread, thread, %ntid.x, %tid.x;
mad.lo.u32 place, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 place, place, %nctaid.x, %ctaid.x;
mad.lo.u32 id, place, {threads}, thread; mad.wide.u32 own, id, 32, base; add.u64 own, own, 320;
mov.u32 slot, slots; mad.lo.u32 slot, thread, 4, slot; st.shared.u32 [slot], id;
st.local.v4.u32 [stack], {{id, big, small, 1}}; st.local.v4.u32 [stack+16], {{2, 3, id, 4}};"""
END = "ld.global.u32 t, [own]; xor.b32 t, t, sum; st.global.u32 [own], t;\n}\n"

TESTS = (
    "setp.lt.s32 p, {a}, {x};",
    "setp.hs.u32 p, {a}, {b};",
    "xor.b32 t, {a}, id; and.b32 t, t, 1; setp.eq.u32 p, t, 0;",
    "and.b32 t, {a}, 12; setp.ne.u32 p, t, 0;",
    "setp.lt.u32 p, thread, 20;",
    "setp.gt.s32 q, {a}, 0; setp.ltu.or.f32 p, {b}, {c}, !q;",
)
UNIFORM_TESTS = (
    "setp.lt.u32 p, small, 5;",
    "xor.b32 t, big, place; and.b32 t, t, 1; setp.eq.u32 p, t, 0;",
    "ld.global.u32 t, [base+8]; setp.lt.s32 p, t, {k};",
)

_BINARY = "add.u32 sub.u32 and.b32 or.b32 xor.b32 mul.lo.u32 mul.hi.s32 mul.hi.u32 min.u32 max.s32"
_BINARY += " shl.b32 shr.u32 shr.s32 div.u32 div.s32 rem.u32 rem.s32"
_FLOATS = "cvt.rn.f32.s32 f, {a}; cvt.rz.f32.u32 g, {b}; "
_WIDE = "mov.b64 w, {{{a}, {b}}}; mul.wide.s32 z, {c}, {x}; "
ARITHMETIC = (
    *(f"{name} {{d}}, {{a}}, {{x}};" for name in _BINARY.split()),
    *(f"{name} t, {{x}}, {{a}}; add.u32 {{d}}, t, {{k}};" for name in _BINARY.split()),
    *(f"{test} selp.b32 {{d}}, {{x}}, {{e}}, p;" for test in TESTS),
    *(f"{test} @!p add.u32 {{d}}, {{d}}, {{x}};" for test in TESTS),
    *["mad.lo.u32 {d}, {a}, {x}, {b};", "mov.b32 t, {a}; mov.b32 {a}, {b}; mov.b32 {b}, t;"] * 3,
    "popc.b32 t, {a}; clz.b32 u, {b}; bfi.b32 {d}, {c}, {x}, t, u;",
    "and.b32 t, {a}, 255; shr.u32 u, {b}, 20; mad.lo.u32 t, t, u, 7; div.u32 {d}, t, {k};",
    "prmt.b32 {d}, {a}, {b}, {x};",
    _WIDE + "add.s64 w, w, z; shr.s64 w, w, 7; mov.b64 {{{d}, t}}, w; xor.b32 {e}, {e}, t;",
    _WIDE + "setp.lt.s64 p, w, z; selp.b64 w, w, z, p; cvt.u32.u64 {d}, w;",
    _FLOATS + "neg.f32 f, f; fma.rn.f32 {d}, f, g, 0f40490FDB;",
    _FLOATS + "neg.f32 g, g; sub.rm.f32 f, 0f3F800000, g; cvt.rni.s32.f32 {d}, f;",
    _FLOATS + "div.rn.f32 {d}, f, g;",
    "div.rn.f32 {d}, {a}, {b};",
    "sqrt.rn.f32 {d}, {a};",
)

_TABLE = "and.b32 t, {a}, 31; add.u32 t, t, small; mad.wide.u32 w, t, 4, base; "
_OWN = "and.b32 t, {a}, 7; mad.wide.u32 w, t, 4, own; "
_STACK = "and.b32 t, {a}, 28; cvt.u64.u32 z, t; mov.u64 w, stack; add.u64 w, w, z; "
_SHARED = "cvt.u64.u32 z, slot; cvta.shared.u64 z, z; "
_GENERIC = (
    f"{_STACK}cvta.local.u64 w, w; {_SHARED}"
    "setp.lt.s32 p, {b}, 0; selp.b64 w, w, z, p; setp.lt.u32 p, {c}, {a}; @p mov.b64 w, own; "
)
ACCESSES = (
    _TABLE + "ld.global.nc.u32 {d}, [w+12];",
    _TABLE + "ld.global.s16 {d}, [w+2];",
    _TABLE + "setp.lt.s32 p, {b}, 0; @!p add.u64 w, w, 0x7000001; @p ld.global.u32 {d}, [w];",
    _OWN + "st.global.u32 [w], {x};",
    _OWN + "st.global.u8 [w+1], {b}; ld.global.u32 {d}, [own+4];",
    "st.global.v2.u32 [own+8], {{{a}, {b}}}; ld.global.u32 {d}, [own+12];",
    "ld.global.u32 t, [own+16]; st.global.u32 [own+16], {a}; add.u32 {d}, t, {b};",
    _STACK + "st.local.u32 [w], {b}; ld.local.u32 {d}, [stack+8];",
    _STACK + "ld.local.s8 {d}, [w+3];",
    "ld.shared.u32 t, [slot]; st.shared.u16 [slot+2], {a}; xor.b32 {d}, t, {b};",
    "setp.lt.s32 p, {a}, 0; @p ld.shared.u32 {d}, [slot];",
    _SHARED + "ld.u32 t, [z]; st.u32 [z], {a}; mov.b32 {d}, t;",
    _GENERIC + "ld.u32 t, [w]; st.u32 [w], {e}; mov.b32 {d}, t;",
    _GENERIC + "{{ .param .b64 pointer; .param .align 4 .b8 pair[8]; .param .b32 result;\n"
    "st.param.b64 [pointer], w; st.param.b32 [pair], {e}; st.param.b32 [pair+4], {a};\n"
    "call (result), blend, (pointer, pair); ld.param.b32 {d}, [result]; }}",
    _OWN + "atom.global.exch.b32 {d}, [w], {b};",
    _OWN + "atom.global.inc.u32 {d}, [w], {b};",
    "and.b32 t, {a}, 1; mad.wide.u32 w, t, 4, base; red.global.add.u32 [w+256], {b};",
    "atom.global.max.s32 t, [base+264], {a}; red.global.xor.b32 [base+268], {b};",
    "mul.wide.u32 w, {a}, {b}; red.global.add.u64 [base+272], w;",
    # Two threads of each warp take a lock, and release it after the loop that waits for it.
    "and.b32 t, thread, 15; setp.ne.u32 p, t, 3; @p bra {L}_end;\n"
    "{L}: atom.global.cas.b32 t, [base+288], 0, 1; setp.ne.u32 p, t, 0; @p bra {L}; membar.gl;\n"
    "ld.volatile.global.u32 t, [base+292]; add.u32 t, t, {a}; st.global.u32 [base+292], t;\n"
    "membar.gl; atom.global.exch.b32 t, [base+288], 0; {L}_end:",
)

OF_BLOCKS = (
    *[
        "mov.u32 u, board; mad.lo.u32 t, thread, 4, u; st.shared.u32 [t], {a}; bar.sync 0;\n"
        "rem.u32 t, {b}, {threads}; mad.lo.u32 t, t, 4, u; ld.shared.u32 {d}, [t]; bar.sync 1;"
    ]
    * 3,
    "st.shared.u32 [tally], 0; bar.sync 0; red.shared.add.u32 [tally], {a}; bar.sync 0;\n"
    "ld.shared.u32 {d}, [tally]; bar.sync 0;",
    "setp.lt.s32 p, {a}, {b}; bar.red.popc.u32 {d}, 2, p;",
    "setp.ne.s32 p, {a}, 0; bar.red.and.pred p, 0, p; selp.b32 {d}, {b}, {x}, p;",
    "setp.lt.s32 p, {a}, 0; @p bra {L}; add.u32 {d}, {d}, 1; barrier.sync 3; bra {L}_end;\n"
    "{L}: barrier.sync 3; xor.b32 {e}, {e}, {x}; {L}_end:",
)
OF_WARPS = (
    *(f"shfl.sync.{mode}.b32 {{d}}, {{a}}, {{x}}, 31, -1;" for mode in ("down", "bfly", "idx")),
    "shfl.sync.up.b32 t|p, {a}, 3, 0x1000, -1; @p add.u32 {d}, t, {b};",
    "setp.lt.s32 p, {a}, {b}; vote.sync.ballot.b32 {d}, p, -1;",
    "setp.lt.s32 p, {a}, {k}; vote.sync.any.pred p, p, -1; selp.b32 {d}, {b}, {c}, p;",
    "and.b32 t, {a}, 3; match.any.sync.b32 {d}, t, -1;",
    "setp.lt.s32 p, {a}, 0; vote.sync.ballot.b32 u, p, -1; @p redux.sync.add.u32 {d}, {b}, u;",
    "setp.lt.s32 p, {a}, 0; @p bra {L}; shfl.sync.bfly.b32 {d}, {b}, 1, 31, -1; bra {L}_end;\n"
    "{L}: shfl.sync.bfly.b32 {e}, {c}, 2, 31, -1; {L}_end:",
    "st.shared.u32 [slot], {a}; xor.b32 t, slot, 4; setp.lt.s32 p, {b}, 0; @p bra {L};\n"
    "bar.warp.sync -1; ld.shared.u32 {d}, [t]; bra {L}_end;\n"
    "{L}: st.shared.u32 [slot], {c}; bar.warp.sync -1; {L}_end: bar.warp.sync -1;",
)
