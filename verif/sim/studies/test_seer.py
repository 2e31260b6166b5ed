"""SEER's study: its programs, what is set aside, and its figures."""

from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.inputs import read_gpu_program
from gridloom.sim.runs import run
from gridloom.sim.seer import Score, score
from gridloom.sim.studies.seer import report
from gridloom.sim.sweep import Page, Results, read_study
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError
from gridloom.verif.marks import quick_at

FOLDER = Path(__file__).parents[3] / "examples/studies/seer"
CONFIG = PRESETS["small"].updated({"engines": "dats,maestro,seer"})
CASES = [
    (name, predictor)
    for name in ("spmv", "bfs", "scatter_gather", "components")
    for predictor in ("trained", "random", "always_safe")
]
HEADER = "%%MatrixMarket matrix coordinate pattern "


@cache
def loaded(name):
    options = ProgramOptions(["band", "32", "3", "560", "5"])
    return read_gpu_program(FOLDER / f"{name}.cu", CONFIG, program=options)


@pytest.mark.parametrize("case", quick_at(CASES, ("spmv", "always_safe")), ids="-".join)
def test_the_rtl_gives_the_interpreters_bytes(case):
    name, predictor = case
    program = replace(loaded(name), config=CONFIG.updated({"predictor": predictor}))
    result = run(program, sm="rtl", schedulers=["seer"])
    assert b"PASSED" in result.workload.stdout and not result.memory["seer"].tolerated_words
    found, counters = score(result.runs["seer"]), result.runs["seer"].counters
    assert (found.attempts, found.squashes) == (counters["speculated"], counters["squashes"])
    if predictor == "always_safe":
        assert found.squashes > found.needless_squashes
    if predictor == "trained":
        assert found.attempts > found.squashes


def test_the_held_out_cases_are_new_to_the_predictor():
    def values(study, name):
        return {point.labels.get(name) for point in read_study(study, **options[study]).points}

    training, validation = FOLDER / "training.toml", FOLDER / "validation.toml"
    options = {training: {}, validation: {}, "seer": {"inputs": FOLDER}}
    for name in ("seed", "vertices"):
        sets = [values(study, name) for study in options]
        assert len(set.union(*sets)) == sum(map(len, sets))
    for name, new in (("workload", {"components"}), ("family", {"torus", "geometric", "zenios"})):
        assert new <= values("seer", name) - values(training, name) - values(validation, name)


def printed(path, text):
    path.write_text(text)
    return capture([FOLDER / "spmv.cu"], ProgramOptions([str(path), "32", "2"])).stdout.split()[-2:]


@pytest.mark.slow
def test_a_symmetric_matrix_stands_for_both_halves(tmp_path):
    path, half = tmp_path / "m.mtx", "3 3 2\n2 1\n3 3\n"
    both = printed(path, f"{HEADER}general\r\n% both\r\n3 3 3\r\n2 1\r\n1 2\r\n\r\n3 3")
    assert printed(path, f"{HEADER}symmetric\n{half}") == both and both[1] == b"PASSED"
    assert printed(path, f"{HEADER}general\n{half}") != both


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("%%MatrixMarket matrix array real general\n1 1\n1\n", "does not start with"),
        (f"{HEADER}general\n2 3 1\n1 1\n", "m.mtx:2: the matrix is not square"),
        (f"{HEADER}general\n2 2 1\n1 3\n", "m.mtx:3: expected a row and a column"),
        (f"{HEADER}general\n2 2 2\n1 1\n", "ends before its last entry"),
        (f"{HEADER}general\n2 2 1\n1 1\n2 2\n", "more entries than the header says"),
    ],
)
def test_a_faulty_matrix_is_refused(text, cause, tmp_path, capfd):
    with pytest.raises(InputError, match="status 2"):
        printed(tmp_path / "m.mtx", text)
    assert cause in capfd.readouterr().err


def rows(section, family, **cycles):
    shared = {"section": section, "workload": "spmv", "family": family, **asdict(Score())}
    return [shared | {"method": method, "cycles": count} for method, count in cycles.items()]


def test_only_cases_with_a_gap_count_and_each_counts_alike():
    results = Results(
        rows("local", "a", maestro=100, oracle=80, trained=85)
        + rows("matrices", "b", maestro=1000, oracle=700, trained=1050)
        + rows("local", "no gap", maestro=100, oracle=91, trained=50)
        + rows("flag", "c", maestro=100, oracle=50, trained=50)
        + rows("random", "d", maestro=100, oracle=100, trained=103)
        + rows("random", "e", maestro=100, oracle=100, trained=99)
        + rows("unthrottled", "d", trained=120)
    )
    report(results, page := Page())
    won, lost = page.findings
    assert "Of 3 cases with locality, 2 have" in won and "25.0%" in won and "`trained` 20%" in won
    assert "worst of 2 cases: `trained` +3.0%" in lost
