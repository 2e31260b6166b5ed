"""Address trees, and their pictures."""

import re

import pytest

from gridloom.host.analysis import tree_dot, tree_table


def shape(tree):
    """By node, its kind or pointers, and its `loads`, `stored` and `guards`."""
    return [(" ".join(n.pointers) or n.kind, n.loads, n.stored, n.guards) for n in tree.nodes]


def at(pointer, index):
    return f"mad.wide.u32 %d1, {index}, 4, {pointer};"


@pytest.fixture
def tree(snippet):
    return lambda body, **options: snippet(body, **options).analysis.address_tree


CHAIN = f"""{at("%a", "%t")} ld.global.u32 %r1, [%d1];
{at("%b", "%r1")} ld.global.u32 %r2, [%d1];
{at("%c", "%r2")} st.global.u32 [%d1], %r1;"""


def test_a_load_feeds_an_address_and_not_a_stored_value(tree):
    found = tree(CHAIN)
    assert shape(found) == [("a", (), (), ()), ("b", (0,), (), ()), ("c", (1,), (), ())]
    assert [found.is_deep(n) for n in range(3)] == [False, False, True]


def test_a_load_in_a_loop_feeds_itself(tree):
    found = tree(f"""mov.u32 %r1, %t;
        next: {at("%a", "%r1")} ld.global.u32 %r1, [%d1]; setp.ne.u32 %p1, %r1, 0; @%p1 bra next;
        st.global.u32 [%b], 1;""")
    assert shape(found) == [("a", (0,), (), (1,)), ("branch", (0,), (), (1,)), ("b", (), (), ())]
    assert found.guarded_by(1) == [0]
    assert tree_table(found)[1][3].startswith("address itself; guard ")


def test_a_branch_guards_what_it_skips_and_static_ones_are_left_out(tree):
    found = tree("""ld.global.u32 %r1, [%a]; setp.eq.u32 %p1, %r1, 0; setp.eq.u32 %p2, %t, 0;
        @%p1 bra first; @%p2 bra first;
        ld.global.u32 %r2, [%b]; setp.eq.u32 %p3, %r2, 0; @%p3 st.global.u32 [%c], 1;
        first: st.global.u32 [%b], 2; @%p1 bra second; st.global.u32 [%a], 3;
        second: @%p1 bra end; add.u32 %r1, %r1, 1; end: ret;""")
    assert [node.kind[0] for node in found.nodes] == list("ababaaba")
    assert [found.guarded_by(branch) for branch in (1, 3, 6)] == [[2, 4], [4], [7]]
    assert found.nodes[4].guards == (3,) and found.nodes[5].guards == ()


@pytest.mark.parametrize(
    "through",
    [
        "ld.global.u32 %r1, [%a]; st.shared.u32 [tile], %r1; ld.shared.u32 %r2, [tile+4];",
        "cp.async.ca.shared.global [tile], [%a], 4; ld.shared.u32 %r2, [tile];",
        "ld.global.u32 %r1, [%a]; cvta.shared.u64 %d2, tile; st.u32 [%d2], %r1; ld.u32 %r2, [%d2];",
        f""".local .align 4 .b8 table[64]; mov.u64 %d2, table; ld.global.u32 %r1, [%a];
        {at("%d2", "%t")} st.local.u32 [%d1], %r1; ld.local.u32 %r2, [table];""",
    ],
    ids=["shared", "cp.async", "generic", "local"],
)
def test_a_value_is_followed_through_private_memory(tree, through):
    body = f"{through} ld.shared.u32 %r3, [tile]; {at('%b', '%r2')} st.global.u32 [%d1], %r3;"
    found = tree(body, before=".shared .align 4 .b8 tile[64];")
    assert shape(found) == [("a", (), (), ()), ("private", (), (0,), ()), ("b", (1,), (), ())]


def test_a_call_is_followed_in_and_out_and_its_guard_goes_with_it(tree):
    function = """.func (.reg .b32 out) look(.reg .b64 base, .reg .b32 index) {
        .reg .b64 at; mad.wide.u32 at, index, 4, base; ld.global.u32 out, [at]; ret; }"""
    body = f"""ld.global.u32 %r1, [%a]; setp.eq.u32 %p1, %r1, 0; @%p1 ret;
        call (%r2), look, (%b, %r1); {at("%c", "%r2")} st.global.u32 [%d1], 0;"""
    assert shape(tree(body, before=function)) == [
        ("a", (), (), ()),
        ("branch", (0,), (), ()),
        ("b", (0,), (), (1,)),
        ("c", (2,), (), (1,)),
    ]


def test_a_recursive_call_is_a_source_of_its_own(tree):
    function = """.func (.reg .b32 out) down(.reg .b32 n) {
        .reg .pred p; mov.u32 out, 0; setp.eq.u32 p, n, 0; @p ret;
        sub.u32 n, n, 1; call (out), down, (n); ret; }"""
    found = tree(
        f"call (%r1), down, (%t); {at('%c', '%r1')} st.global.u32 [%d1], 0;", before=function
    )
    assert [found.nodes[n].instruction.opcode for n in found.nodes[-1].loads] == ["call"]


def test_the_pictures_show_every_node_and_edge(tree):
    found = tree(f"{CHAIN}\nld.global.u64 %d2, [%a]; st.u32 [%d2], 0;")
    rows = tree_table(found)[1:]
    titles = ["read a", "`- read b", "   `- write c", "read a", "`- write anywhere"]
    assert [row[0] for row in rows] == titles
    assert rows[2][3:] == [f"address {rows[1][1]}", "st.global.u32 [%d1], %r1"]
    dot = tree_dot(found)
    assert re.findall(r"n(\d) -> n(\d)", dot) == [("0", "1"), ("1", "2"), ("3", "4")]
    assert f'label="write c\\nPTX line {rows[2][1]}\\nst.global.u32 [%d1], %r1"' in dot
