"""The study `barriers`, and its programs."""

import re
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.sim.runs import run
from gridloom.sim.studies._barrier_costs import fits, per_round
from gridloom.sim.studies.barriers import h100_runs, report
from gridloom.sim.sweep import Page, Results
from gridloom.verif.marks import quick_at

FOLDER = Path(__file__).parents[3] / "examples/studies/barriers"
SIZES = {"fft": "levels=10", "smith_waterman": "length=16 pairs=32", "bitonic_sort": "levels=10"}


@pytest.mark.parametrize("method", quick_at(["relaunch", "simple", "tree", "lock_free"], "tree"))
@pytest.mark.parametrize("program", SIZES)
def test_a_program_gives_an_h100s_answer_in_the_interpreter_and_on_the_rtl(program, method):
    (checksum,) = h100_runs().where(workload=program, size=SIZES[program]).values("checksum")
    arguments = [method, "5", *re.findall(r"\d+", SIZES[program])]
    captured = capture(FOLDER / f"{program}.cu", ProgramOptions(arguments))
    assert captured.stdout.decode().endswith(f"checksum={checksum} PASSED\n")
    assert run(captured, sm="rtl", schedulers=["dats"]).memory["dats"].tolerated_words == 0


@pytest.mark.slow
@pytest.mark.parametrize("program", [*SIZES, "empty"])
def test_a_program_notices_a_barrier_that_does_nothing(program, tmp_path):
    (tmp_path / "gridloom").mkdir()
    (tmp_path / "gridloom/grid_barrier.cuh").write_text("""namespace gridloom {
        struct SimpleBarrier {
            cudaError_t create(int) { return cudaSuccess; }
            cudaError_t destroy() { return cudaSuccess; }
            __device__ void sync() { __syncthreads(); }
        };
        using TreeBarrier = SimpleBarrier;
        using LockFreeBarrier = SimpleBarrier; }""")
    options = ProgramOptions(flags=[f"-I{tmp_path}"], any_status=True)
    assert b"FAILED" in capture(FOLDER / f"{program}.cu", options).stdout


def test_the_fits_recover_the_times_that_made_the_costs():
    costs = {"simple": {4: 140, 9: 190, 10: 200}, "tree": {4: 240, 9: 260, 10: 270}}
    costs["lock-free"] = {4: 90, 9: 100, 10: 110}
    rows = [
        {"method": method, "grid": grid, "size": f"rounds={rounds}", "time": 77 + rounds * cost}
        for method, by_grid in costs.items()
        for grid, cost in by_grid.items()
        for rounds in (2, 12)
    ]
    simple, tree, constant, _ = (list(fit.values())[2:] for fit in fits(per_round(Results(rows))))
    assert simple == pytest.approx([10, 100, 0], abs=1e-9) == tree
    assert constant == [None, pytest.approx(100), pytest.approx(1 / 9)]


def test_the_report_compares_the_best_runs_and_the_answers():
    common = {"section": "programs", "workload": "fft", "size": "levels=10"}
    answer = h100_runs().where(workload="fft", size="levels=10")[0]["checksum"]
    runs = [("relaunch", 2, 400), ("relaunch", 4, 200), ("tree", 2, 300), ("DATS", 4, 50)]
    rows = [common | {"method": m, "grid": g, "time": t, "checksum": answer} for m, g, t in runs]
    report(Results([*rows[:3], rows[3] | {"checksum": "0"}]), page := Page())
    barrier, dats, answers = page.findings
    assert "1.50 to 1.50" in barrier and "0.25 to 0.25" in dats and answers.startswith("3 of 4")
