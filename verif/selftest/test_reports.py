"""What `verify` leaves in its folder, however it ends."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gridloom.spec.errors import InputError, ToolError
from gridloom.verif import lockstep
from gridloom.verif.lockstep import Outcome, verify
from gridloom.verif.lockstep.lines import read_line_coverage


def reports(out):
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    coverage = json.loads((out / "coverage.json").read_text())
    return suite, coverage, (out / "coverage.md").read_text()


def test_a_run_has_its_cover_points_and_verilators_lines(tmp_path):
    (outcome,) = verify(["fifo"], case="tiny", simulator="verilator", length=0.1, out=tmp_path)
    suite, coverage, page = reports(tmp_path)
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["1", "0", "0"]
    (run,) = coverage["runs"]
    assert (coverage["format"], coverage["error"], run["passed"]) == (1, None, True)
    assert run["cover_points"] == outcome.hits and min(outcome.hits.values()) > 0
    assert all(f"| {name} | {count:,} |" in page for name, count in outcome.hits.items())

    # The RAM's block runs in every cycle, and its collision never.
    texts = Path(outcome.lines[0].file).read_text().splitlines()
    lines = {point: texts[point.line - 1] for point in outcome.lines}
    (block,) = (point for point, text in lines.items() if "(posedge clk) begin" in text)
    assert 0 < block.count - outcome.cycles < 5  # and in each reset
    (missed,) = (point for point in outcome.lines if not point.count and "==" in lines[point])
    assert f"gridloom_fifo.v:{missed.line} | if |" in page
    assert run["lines"]["reached"] + len(run["lines"]["missed"]) == len(lines)


@pytest.mark.parametrize(
    ("error", "message"),
    [(KeyboardInterrupt(), "interrupted"), (ToolError("no <tool>"), "no <tool>")],
)
def test_a_failure_and_then_a_stoppage(tmp_path, monkeypatch, error, message):
    failure = "cycle 3: it printed \x1b[0m and \udcff\n  and more"
    results = [Outcome(job=None, cycles=3, failure=failure, hits={"a": 2, "b": 0}, missed=["b"])]

    def run_job(job, *_, **__):
        if not results:
            raise error
        return replace(results.pop(), job=job)

    monkeypatch.setattr(lockstep.suite, "run_job", run_job)
    with pytest.raises(type(error)):
        list(verify(["fifo", "watchdog"], out=tmp_path))
    suite, coverage, page = reports(tmp_path)
    failed, stopped, *rest = (case[0] for case in suite)
    assert (failed.tag, failed.get("message")) == ("failure", "cycle 3: it printed ?[0m and ?")
    assert "replay: gridloom verify fifo --case tiny" in failed.text
    assert stopped.tag == "error" and message in stopped.text and message in coverage["error"]
    assert {each.tag for each in rest} == {"skipped"} and suite.get("skipped") == str(len(rest))
    assert coverage["runs"][0]["cover_points"] == {"a": 2, "b": 0}
    assert f"Only 1 of {2 + len(rest)} runs ended" in page and "1 of 2 (50%)" in page


def test_a_refused_request_leaves_no_earlier_verdict(tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    with pytest.raises(InputError):
        verify(verilog="absent.v", out=tmp_path)
    assert reports(tmp_path)[0].find("testcase/error").text == "absent.v: no such file"


def test_a_folder_that_cannot_be_written_is_refused_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        verify(["fifo"], out=tmp_path / "file" / "out")


@pytest.mark.parametrize("text", ["", "# SystemC::Coverage-3\nC '\x01f\x02a.v\x01l\x02"])
def test_coverage_that_is_cut_short(tmp_path, text):
    (tmp_path / "coverage.dat").write_text(text)
    with pytest.raises(ToolError, match="not a whole file"):
        read_line_coverage(tmp_path / "coverage.dat")
