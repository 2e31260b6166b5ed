"""The PTX of generated kernels, beyond that of random programs, whose conventions it keeps.

In a template, `m` is the mask of the lanes that run it, and `P` begins a product's own register.
`even` is the same in a whole block and `wide` in a whole warp. `mark` is only ever given constants,
but by any threads, so it looks uniform and is not. Nothing here is undefined on a real GPU.
"""

from ..cuda import _random_pieces as common

REACHED = 76
"""The first of two words in which a traced kernel sets a bit for each feature that it reaches."""

VARIABLES = """.global .align 4 .u32 table[4] = {{{k}, 2, 3, 5}};
.const .align 4 .u32 fixed[2] = {{7, {k}}};
.global .align 8 .u64 into_table = generic(table);
.visible .global .align 4 .u32 total;"""
STATIC = ".shared .align 8 .b32 slots[{threads}], board[{threads}], tally;"
DYNAMIC = ".extern .shared .align 16 .b8 pool[];"
REGISTERS = """.reg .b32 v<5>, n<5>, m<5>, t, u, big, small, id, thread, lane, place, slot, sum;
.reg .b32 even, wide, mark; .reg .b64 base, own, w, z; .reg .pred p, q; .reg .f32 f, g;"""
_LINEAR = """mov.u32 {0}, %{1}.z; mov.u32 t, %n{1}.y; mov.u32 u, %{1}.y; mad.lo.u32 {0}, {0}, t, u;
mov.u32 t, %n{1}.x; mov.u32 u, %{1}.x; mad.lo.u32 {0}, {0}, t, u;"""
THREAD, PLACE = _LINEAR.format("thread", "tid"), _LINEAR.format("place", "ctaid")
DERIVED = """mad.lo.u32 id, place, {threads}, thread; mad.wide.u32 own, id, 32, base;
add.u64 own, own, 320; and.b32 lane, thread, 31; mad.lo.u32 even, place, 5, big; mov.b32 mark, 0;
shr.u32 wide, thread, 5; add.u32 wide, wide, even;"""
SLOT = "mov.u32 slot, slots; mad.lo.u32 slot, thread, 4, slot;"
OWN_BOARD = "mov.u32 u, board; mad.lo.u32 t, thread, 4, u; "
FILL_STATIC = OWN_BOARD + "st.shared.u32 [t], id; st.shared.u32 [slot], big;"
OWN_POOL = "mov.u32 u, pool; mad.lo.u32 t, thread, 4, u; "
FILL_DYNAMIC = OWN_POOL + "st.shared.u32 [t], sum;"
FILL_LOCAL = """.local .align 16 .b8 stack[32];
st.local.v4.u32 [stack], {{id, big, small, 1}}; st.local.v4.u32 [stack+16], {{2, 3, sum, 4}};"""
FOLD = " ".join(f"mad.lo.u32 sum, sum, 33, v{number};" for number in range(5))
KEEP = "ld.global.u32 t, [own+28]; mad.lo.u32 t, t, 3, sum; st.global.u32 [own+28], t;"
PASSED = ("big", "small", "thread", "place", "sum", "m4")
"""A function's parameters after `base`."""

TAILS = (
    ("", "", 0),
    (", .param .u8 tail", "ld.param.u8 t, [tail]; add.u32 sum, sum, t;", 1),
    (", .param .align 16 .b8 tail[16]", "ld.param.u32 t, [tail+12]; add.u32 sum, sum, t;", 16),
)
"""A kernel's last parameter, its use and its size."""

_BIT = " shr.u32 t, t, {bit}; and.b32 t, t, 1; setp.eq.u32 p, t, 0;"
BLOCK_TESTS = (
    *common.UNIFORM_TESTS,
    "mul.lo.u32 t, even, 0x9E3779B1;" + _BIT,
    "and.b32 t, even, 15; mad.wide.u32 w, t, 4, base; ld.global.u32 t, [w];" + _BIT,
)
WARP_TESTS = (
    "setp.lt.u32 p, thread, 32;",
    "and.b32 t, wide, 1; setp.eq.u32 p, t, 0;",
    "mul.lo.u32 t, wide, 0x9E3779B1;" + _BIT,
)
THREAD_TESTS = (
    *common.TESTS[:5],
    "mul.lo.u32 t, sum, 0x9E3779B1;" + _BIT,
    "setp.eq.u32 p, mark, 0;",
    "setp.ne.u32 p, id, 33;",
    "ld.global.u32 t, [own+4];" + _BIT,
)
SPECIAL_TESTS = tuple(f"mov.u32 t, %tid.{side}; setp.lt.u32 p, t, 2;" for side in "xyz")
SPECIAL = tuple(
    f"mov.u32 t, %{name}; mad.lo.u32 {{d}}, {{a}}, 3, t;"
    for name in ("tid.x", "tid.y", "tid.z", "ntid.x", "ntid.y", "ntid.z", "laneid", "nctaid.x")
)

ARITHMETIC = (
    # A division by zero has no defined result.
    *(one for one in common.ARITHMETIC if not any(f"{w}32" in one for w in ("div.u", "div.s"))
      and "rem." not in one),
    "or.b32 t, {b}, 1; div.u32 {d}, {a}, t;",
    *["mov.b32 mark, {k}; mov.b32 {d}, {a};", "add.u32 mark, mark, 1; xor.b32 {d}, {a}, mark;"] * 4,
)  # fmt: skip
LOCK = common.ACCESSES[-1]
GLOBAL = tuple(
    one for one in common.ACCESSES[:-1] if not any(word in one for word in ("slot", "stack"))
)
LOCAL = tuple(one for one in common.ACCESSES if "stack" in one and "slot" not in one)
SHARED = tuple(one for one in common.ACCESSES if "slot" in one and "stack" not in one)
GENERIC = tuple(one for one in common.ACCESSES if "slot" in one and "stack" in one)
OF_POOL = (
    OWN_POOL + "ld.shared.u32 u, [t]; st.shared.u32 [t], {a}; mov.b32 {d}, u;",
    "cvta.shared.u64 w, pool; mad.wide.u32 w, thread, 4, w; atom.add.u32 {d}, [w], {a};",
)
OF_VARIABLES = (
    "and.b32 t, {a}, 3; mov.u64 w, table; mad.wide.u32 w, t, 4, w; ld.global.u32 {d}, [w];",
    "ld.const.u32 t, [fixed+4]; add.u32 {d}, {a}, t;",
    "ld.global.u64 w, [into_table]; ld.u32 t, [w]; xor.b32 {d}, {a}, t;",
    "red.global.add.u32 [total], {a};",
)

# A slow instruction in the middle invites a cut there.
_SLOW = "ld.global.u32 u, [own+20]; "
CARRIES = (
    "add.cc.u32 t, {a}, {b}; addc.cc.u32 {e}, {c}, {x}; addc.u32 {d}, t, 0;",
    "sub.cc.u32 t, {a}, {b}; " + _SLOW + "subc.cc.u32 t, t, u; subc.u32 {d}, t, {c};",
    "mad.lo.cc.u32 t, {a}, {b}, {c}; " + _SLOW + "madc.hi.u32 {d}, {a}, u, t;",
)
_FACTORS = ".reg .f32 {P}a, {P}b; cvt.rn.f32.s32 f, {a}; cvt.rn.f32.u32 g, sum; "
# The sum cancels the rounded product, so it is 0 exactly if the two are not contracted.
_PRODUCT = _FACTORS + "mul.rz.f32 {P}b, f, g; mul.f32 {P}a, f, g; "
PRODUCTS = (
    _PRODUCT + "sub.f32 {d}, {P}a, {P}b;",
    _PRODUCT + _SLOW + "add.u32 sum, sum, u; sub.f32 {d}, {P}b, {P}a;",
    _PRODUCT + "sub.f32 {d}, {P}a, {P}b; " + _SLOW + "add.f32 t, {P}a, g; add.u32 {e}, t, u;",
    _PRODUCT + "sub.f32 {d}, {P}a, {P}b; st.global.f32 [own+24], {P}a;",
    _FACTORS + "mul.f32 {P}a, f, f; mul.f32 {P}b, g, g; " + _SLOW + "sub.f32 {d}, {P}a, {P}b;",
)

BARRIERS = (
    "bar.sync 0;",
    "barrier.sync.aligned 1;",
    common.OF_BLOCKS[-1],
)
EXCHANGES = common.OF_BLOCKS[2:4]
POOL_EXCHANGE = (
    OWN_POOL + "st.shared.u32 [t], {a}; bar.sync 0;\n"
    "rem.u32 t, {b}, {threads}; mad.lo.u32 t, t, 4, u; ld.shared.u32 {d}, [t]; bar.sync 0;"
)
REDUCTIONS = (
    *common.OF_BLOCKS[4:6],
    "setp.eq.u32 p, id, 5; bar.red.or.pred p, 0, p; selp.b32 {d}, {b}, {x}, p;",
    "setp.lt.s32 p, {a}, 0; barrier.red.popc.u32 t, 0, !p; add.u32 even, even, t;",
    "setp.ne.u32 p, id, 9999; bar.red.and.pred p, 0, p; selp.b32 {d}, {b}, {x}, p;",
)
_ACROSS = "and.b32 t, {b}, 31; mad.lo.u32 t, t, 4, u; ld.shared.u32 {d}, [t]; "
COUNTED = (
    "bar.sync 4, {rounded};",
    "setp.ge.u32 p, thread, 64; @p bra {L}; " + OWN_BOARD + "st.shared.u32 [t], {a};\n"
    "bar.sync 5, 64; " + _ACROSS + "bar.sync 5, 64; {L}:",
)
ARRIVAL = (
    "setp.ge.u32 p, thread, 64; @p bra {L}_end; " + OWN_BOARD + "setp.ge.u32 p, thread, 32;\n"
    "@p bra {L}; st.shared.u32 [t], {a}; bar.arrive 6, 64; bra {L}_end;\n"
    "{L}: bar.sync 6, 64; " + _ACROSS + "{L}_end: bar.sync 0;"
)

PRESENT = "setp.eq.u32 q, id, id; vote.sync.ballot.b32 u, q, {m}; and.b32 u, u, {m}; "
SHUFFLES = (
    PRESENT + "bfind.u32 t, u; shfl.sync.idx.b32 {d}, {a}, t, 31, {m};",
    # What comes from a lane that takes no part is dropped.
    PRESENT + "xor.b32 t, lane, 5; shr.u32 u, u, t; and.b32 u, u, 1; setp.ne.u32 p, u, 0;\n"
    "shfl.sync.bfly.b32 t, {a}, 5, 31, {m}; @p add.u32 {d}, t, {b};",
)
FROM_FIRST_LANE = "shfl.sync.idx.b32 t, {a}, 0, 31, -1; add.u32 wide, wide, t; mov.b32 {d}, t;"
OF_WHOLE_WARPS = (*common.OF_WARPS[:4], common.OF_WARPS[-2])
VOTES = (
    "setp.lt.s32 p, {a}, {b}; vote.sync.ballot.b32 t, p, {m}; and.b32 {d}, t, {m};",
    "setp.eq.u32 p, lane, 7; vote.sync.any.pred p, p, {m}; selp.b32 {d}, {b}, {c}, p;",
    "setp.ne.u32 p, lane, 9; vote.sync.all.pred p, p, {m}; selp.b32 {d}, {b}, {c}, p;",
    "setp.lt.u32 p, lane, 20; vote.sync.uni.pred p, !p, {m}; selp.b32 {d}, {b}, {c}, p;",
    "and.b32 t, {a}, 3; match.any.sync.b32 t, t, {m}; and.b32 {d}, t, {m};",
    "redux.sync.add.u32 {d}, {a}, {m};",
)
WARP_EXCHANGE = (
    PRESENT + "bfind.u32 u, u; sub.u32 u, u, lane; mad.lo.u32 u, u, 4, slot;\n"
    "st.shared.u32 [slot], {a}; bar.warp.sync {m}; ld.shared.u32 {d}, [u]; bar.warp.sync {m};"
)
