"""Programs that use <gridloom/deplink.cuh>, from their source to a checked schedule."""

import re
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.cuda import ProgramOptions, read_capture, write_capture
from gridloom.host.dependencies import explain_edge, find_dependencies
from gridloom.sim.runs import run
from gridloom.spec.errors import CheckError, InputError
from gridloom.verif.marks import quick_at

SOURCE = Path(__file__).with_name("cases.cu")
RIGHT = ["mixed", "all", "groups", "atomics", "streams", "order"]
CHAIN = " -> ".join(f"({x},0,0)" for x in range(8))
REFUSED = {
    "cycle": f"the graph has a cycle: {CHAIN} -> ... -> (0,0,0)",
    "own_barrier": "the graph has a cycle: (0,1,0) -> a barrier -> (0,1,0)",
    "empty": "a grid has 1 to 33554432 blocks, not 4 x 0 x 1",
    "huge": "a grid has 1 to 33554432 blocks, not 65536 x 65536 x 1",
}


def on_h100(case):
    return re.search(rf"== {case}\n([^=]*)", SOURCE.with_name("h100.txt").read_text())[1]


@pytest.mark.parametrize("case", RIGHT)
def test_a_program_prints_what_it_does_on_an_h100_and_every_schedule_is_right(captured, case):
    result = run(captured(case))
    assert result.workload.stdout.decode() == on_h100(case)
    assert result.runs["dats"].cycles < result.runs["barrier"].cycles


@pytest.mark.parametrize("case", quick_at(RIGHT, "mixed"))
def test_the_rtl_gpu_computes_the_interpreters_memory(captured, case):
    # `run` compares every byte.
    assert run(captured(case), sm="rtl", schedulers=["dats"]).runs["dats"].contents.readbacks


def test_a_group_does_not_wait_for_another_groups_barrier(captured):
    for case, groups in (("all", 1), ("groups", 4)):
        graph = find_dependencies(captured(case)).graph
        declared = graph.kinds == 8
        assert np.count_nonzero(declared) == 3 * (16 + 16)
        assert (
            len(np.unique(graph.parents[declared & (graph.parents >= graph.blocks)])) == 3 * groups
        )


@pytest.mark.parametrize(
    ("case", "blocks", "verb", "offset"),
    [
        ("one_edge", "(3,1,0) and (3,2,0)", "writes", 7 * 128),
        ("one_wave", "(0,0,0) and (0,1,0)", "writes", 0),
        ("small_groups", "(4,0,0) and (0,1,0)", "writes", 20 * 128),
        ("no_barrier", "(1,0,0) and (0,1,0)", "atomically updates", 0),
    ],
)
def test_a_missing_edge_is_named_with_its_blocks_and_address(captured, case, blocks, verb, offset):
    cells = next(one.address for one in captured(case).operations if hasattr(one, "size"))
    with pytest.raises(CheckError) as caught:
        run(captured(case))
    assert (
        f"from launch 1: DepLink lacks an edge between blocks {blocks}: the first {verb} and the "
        f"second reads address {cells + offset:#x}, at offset {offset:,} of allocation 1 (cases.cu:"
    ) in str(caught.value)


def test_a_missing_edge_ends_the_program_that_is_being_captured():
    with pytest.raises(CheckError, match="lacks an edge"):
        run(SOURCE, program=ProgramOptions(["one_wave"]))


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_declaration_is_refused_with_its_line_and_in_a_gpus_words(captured, case):
    with pytest.raises(InputError) as caught:
        captured(case)
    assert re.fullmatch(rf"cases\.cu:\d+: DepLink: {re.escape(REFUSED[case])}", str(caught.value))
    assert f"DepLink: {REFUSED[case]}\n" in on_h100(case) and "mix: error 1," in on_h100(case)


def test_a_capture_keeps_the_declaration_and_may_be_cut_between_waves(captured, tmp_path):
    write_capture(captured("mixed"), tmp_path / "kept")
    whole, again = (
        run(source, schedulers=["dats"]) for source in (captured("mixed"), tmp_path / "kept")
    )
    assert (whole.runs["dats"].log == again.runs["dats"].log).all()
    cut = run(read_capture(tmp_path / "kept"), program=ProgramOptions(launches=4))
    assert cut.workload.blocks == 128 + 1 + 3 + 5


def test_deps_lists_the_declared_edges_and_the_real_ones(captured, tmp_path):
    found = find_dependencies(captured("groups"), out=tmp_path / "declared.csv")
    find_dependencies(captured("groups"), out=tmp_path / "real.csv", exact=True)
    declared, real = ((tmp_path / f"{name}.csv").read_text() for name in ("declared", "real"))
    assert declared.count(",declared,") == 3 * 4 * 4 * 4 and "declared" not in real
    assert "\n1,3,2,0,declared,\n" in declared and "\n1,3,2,0,RAW,\n" in real
    assert found.patterns[1:] == ("n-group",) * 3
    for parent, verb in ((3, "waits for"), (4, "has no edge from")):
        assert verb in explain_edge(found.capture, found.graph, (1, parent), (2, 0))


@pytest.mark.slow
def test_a_kernel_that_launches_from_the_device_is_refused(tmp_path):
    (tmp_path / "both.cu").write_text(
        "#include <gridloom/deplink.cuh>\n"
        "__global__ void child() {}\n"
        "__global__ void parent(gridloom::Node) { child<<<1, 1>>>(); }\n"
        "int main() { gridloom::DepLink(2, [](gridloom::Block&) {}).launch(parent, 1)(); }\n"
    )
    with pytest.raises(InputError, match="launch 0: a DepLink kernel cannot launch from the"):
        run(tmp_path / "both.cu")
