"""The fused module: what it holds, what it is for, and what else can be done with it."""

from dataclasses import replace

import pytest

from gridloom.host.fusion import STRATEGIES, fuse
from gridloom.host.interpreter import KernelError
from gridloom.host.ptx import Directive, Instruction
from gridloom.verif.fusion.corners import CORNERS, LOADS, call, function, job
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart


def test_only_what_is_reached_is_kept_and_clashing_variables_are_renamed(check):
    def counting(start):
        before = f".global .u32 total = {start}, unused; .entry other() {{ ret; }}"
        before += function("spare", "") + function("count", "red.global.add.u32 [total], x;")
        return job(call("count"), before)

    fused = check(counting(1), counting(2))
    assert [kernel.name for kernel in fused.module.kernels] == [fused.name]
    assert "spare" not in fused.text and "unused" not in fused.text
    assert [one.name for one in fused.module.variables] == ["total", fused.renamed["total"]]
    same = check(counting(1), counting(1))
    assert not same.renamed and [one.name for one in same.module.variables] == ["total"]


def test_the_default_name_gives_way_to_a_variable(check):
    assert check(job("ld.global.u32 x, [k_k];", ".global .u32 k_k = 7;"), job()).name != "k_k"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_fused_kernel_can_be_fused_again(strategy, check):
    names = "tail leaves", "dynamic shared by two names", "takes dynamic addresses often"
    first, second, third = (job(**CORNERS[name], seed=at) for at, name in enumerate(names))
    fused = check(first, second)
    arguments, shared = first.arguments + second.arguments, fused.shared(0, second.shared)
    both = replace(first, text=fused.text, name=fused.name, arguments=arguments, shared=shared)
    check(both, third, strategy)
    check(third, both, strategy)


def test_a_register_cap_reaches_ptxas(assemble):
    many = ".reg .b32 r<40>;" + "".join(f"ld.volatile.u32 r{n}, [out+{4 * n}];" for n in range(40))
    kernel = job(many + "".join(f"st.volatile.u32 [out], r{n};" for n in range(40))).kernel
    assert "Used 32 registers" not in assemble(fuse(kernel, kernel).text)
    assert "Used 32 registers" in assemble(fuse(kernel, kernel, max_registers=32).text)


def test_the_newer_target_and_version_are_taken(assemble):
    old = job(LOADS, target="sm_52").kernel
    old = replace(old, module=replace(old.module, version="6.0"))
    fused = fuse(old, job(**CORNERS["asynchronous copy"]).kernel)
    assert (fused.module.version, fused.module.target) == ("8.0", ("sm_80",))
    assert "k_k" in assemble(fused.text) and "k_k" in assemble(fuse(old, old).text)


def test_vector_registers_and_kernels_without_anything(assemble):
    pair = ".reg .v2 .b32 two; mov.b32 two.x, x; mov.b32 two.y, t; st.global.v2.b32 [data], two;"
    kernel = job(pair, ".entry empty() { }").kernel
    empty = replace(kernel, name="empty")
    for first, second, strategy in zip(
        (kernel, empty, empty), (kernel, kernel, empty), STRATEGIES, strict=True
    ):
        fused = fuse(first, second, strategy)
        assert fused.name in assemble(fused.text)


def test_a_hint_about_one_load_never_comes_before_another():
    body = """setp.eq.u32 p, t, 0; @p bra on; not.b32 x, x;
on: ld.global.u32 a, [out+1024]; .pragma "used_bytes_mask 7"; ld.global.u32 b, [out+2048];"""
    fused = fuse(job(body).kernel, job(LOADS).kernel)
    statements = fused.module.function[fused.name].body
    hinted = [statements[at + 1] for at, one in enumerate(statements) if isinstance(one, Directive)]
    assert all(isinstance(one, Instruction) and one.operands[1].offset == 2048 for one in hinted)


def test_side_by_side_without_a_known_block():
    """The kernel finds the halves itself, and stops if they would share a warp."""

    def run(block):
        first, second = (job("bar.red.popc.u32 x, 0, !p;", block=block, seed=n) for n in (0, 1))
        fused = fuse(*[replace(first.kernel, block=None)] * 2, "horizontal")
        expected = run_apart(Interpreted(), first, second)
        return differences(Interpreted(), fused, first, second, expected)

    assert run(96) == run((8, 4, 1)) == run((4, 4, 4)) == []
    with pytest.raises(KernelError, match="trap"):
        run(40)


@pytest.mark.parametrize(
    ("body", "block", "strategy", "warns"),
    [
        ("bar.sync 0;", None, "horizontal", True),
        ("bar.sync 0;", (64, 1, 1), "horizontal", False),
        ("bar.sync 0;", None, "weave", False),
        (LOADS, None, "horizontal", False),
    ],
)
def test_the_notes_tell_of_the_trap(body, block, strategy, warns):
    fused = fuse(*[replace(job(body).kernel, block=block)] * 2, strategy)
    assert any("multiple of 32" in note for note in fused.launch_notes()) == warns
    assert ("trap;" in fused.text) == warns
