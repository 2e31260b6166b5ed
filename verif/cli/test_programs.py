"""`run` and `deps` on a CUDA program, as a user runs them."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def program(tmp_path):
    shutil.copy(Path(__file__).with_name("pipeline.cu"), tmp_path)


def rows(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def result():
    return json.loads(Path("gridloom-out/result.json").read_text())


def times(scheduler, launch, column):
    found = rows(f"gridloom-out/{scheduler}/blocks.csv")
    return [int(row[column]) for row in found if row["launch"] == str(launch)]


def test_run_prints_the_programs_output_and_its_capture_gives_the_same_without_nvcc(gridloom):
    printed = gridloom("run pipeline.cu").stdout
    assert printed.startswith("c[0] = 32\n\npipeline: 12 blocks, ")
    assert Path("gridloom-out/stdout.txt").read_text() == "c[0] = 32"
    blocks, first = rows("gridloom-out/dats/blocks.csv"), result()
    assert [row["name"] for row in blocks] == ["fill"] * 4 + ["shift"] * 4 + ["gather"] * 4
    assert first["workload"]["waits"] == 0 and first["analysis_seconds"] > 0
    assert (
        first["runs"]["dats"]["cycles"] < 2 * 1860 < 3 * 1860 < first["runs"]["barrier"]["cycles"]
    )

    gridloom("capture pipeline.cu --out saved")
    Path("pipeline.cu").unlink()
    assert gridloom("run saved", GRIDLOOM_NVCC="none").stdout.startswith("c[0] = 32\n")
    assert (rows("gridloom-out/dats/blocks.csv"), result()["runs"]) == (blocks, first["runs"])
    gridloom("run saved --launches 2")
    assert result()["workload"]["launches"] == 2
    assert "takes no arguments" in gridloom("run saved -- read", 2).stderr


@pytest.mark.parametrize(("options", "launch"), [("-- read", 2), ("--keep-synchronize", 1)])
def test_no_block_passes_a_wait(gridloom, options, launch):
    gridloom(f"run pipeline.cu {options}")
    assert result()["workload"]["waits"] == 1
    assert min(times("dats", launch, "start")) >= max(times("dats", launch - 1, "end")) + 1860


def test_a_hazard_that_the_analysis_missed_fails_the_run(gridloom):
    complaint = gridloom("run pipeline.cu -- stray", 1).stderr
    assert "dats: 'stray' (launch 2, block 0) started" in complaint
    assert "its real accesses need it to wait until 'shift' (launch 1, block 0)" in complaint
    assert list(result()["failures"]) == ["maestro", "dats"]


def test_deps_lists_the_edges_and_the_accesses(gridloom):
    printed = gridloom("deps pipeline.cu --out edges.csv --ptx app.ptx").stdout
    assert Path("edges.csv").read_text().splitlines()[1:] == [
        *(f"0,{(block + 1) % 4},1,{block},RAW," for block in range(4)),
        "0,*,2,*,RAW,",
        *(f"1,{block},2,{block},RAW," for block in range(4)),
    ]
    assert "gather: 2 of 3 accesses are static" in printed
    (line,) = (line for line in printed.splitlines() if "whole allocation" in line)
    number, source, *_ = line.split()
    assert source == "pipeline.cu:13"
    assert "ld.global" in Path("app.ptx").read_text().splitlines()[int(number) - 1]

    gridloom("deps pipeline.cu --out edges.csv --exact")
    assert "*" not in Path("edges.csv").read_text() and len(rows("edges.csv")) == 12


def test_deps_draws_an_address_tree_and_names_the_guesses(gridloom):
    gridloom("capture pipeline.cu --out saved -- swap")
    rows = gridloom("deps saved --tree gather --dot tree.dot").stdout.splitlines()[1:4]
    assert [row[:16].strip() for row in rows] == [
        "read param_0",
        "`- read param_1",
        "write param_2",
    ]
    assert "pipeline.cu:13" in rows[1] and Path("tree.dot").read_text().count("->") == 1
    assert re.search(r"\ngather +shift +a gather +2 +1\n", gridloom("deps saved").stdout)


def test_deps_explains_an_edge(gridloom):
    gridloom("capture pipeline.cu --out saved -- copy")
    heading, bytes_, write, read = gridloom("deps saved --explain 0:1 1:0").stdout.splitlines()
    assert heading == "block 0 of launch 1 (shift) waits for block 1 of launch 0 (fill): RAW"
    assert bytes_.startswith("  RAW on 128 bytes of allocation") and bytes_.endswith("offset 128")
    assert "writes them at pipeline.cu:5" in write and "reads them at pipeline.cu:8" in read
    assert "has no edge" in gridloom("deps saved --explain 0:0 1:0").stdout
    assert "stands for its whole allocation" in gridloom("deps saved --explain 0:0 2:0").stdout
    assert "a copy before launch 2 reads them" in gridloom("deps saved --explain 1:3 2:0").stdout
    for ends, cause in [
        ("0:4 1:0", "has no block 4"),
        ("1:0 1:1", "must come before"),
        ("0 1", "3:0"),
    ]:
        assert cause in gridloom(f"deps saved --explain {ends}", 2).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run pipeline.cu --scale 2", "scale and format apply to a task graph"),
        ("run graph.csv -- 3", "is a task graph, which takes no program's options"),
        ("run graph.csv graph.csv", "got 2 inputs"),
        ("run app.ptx", "PTX alone does not say what to launch"),
        (
            "run pipeline.cu --set registers_per_sm=32 --set register_page=32",
            "(fill) can never fit",
        ),
        ("deps pipeline.cu --out pipeline.cu", "would replace an input"),
        ("deps pipeline.cu --dot tree.dot", "name that with --tree"),
        ("deps pipeline.cu --tree fill --dot a --out a", "would replace the file of --out"),
        ("deps graph.csv --explain 0:0 1:0", "need a CUDA program"),
    ],
)
def test_bad_input(gridloom, line, cause):
    Path("graph.csv").write_text("task,cycles,parents\na,1,\n")
    assert cause in gridloom(line, 2).stderr
