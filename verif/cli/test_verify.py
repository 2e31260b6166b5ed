"""`gridloom verify`, run as a user runs it, on generated Verilog and on edits of it."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gridloom.cli.main import main
from gridloom.rtl_gen import generate
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import InputWarning
from gridloom.verif import lockstep

GRIDLOOM = Path(sys.executable).with_name("gridloom")
VERILOG, MANIFEST = Path("my rtl/gridloom_scheduler.v"), Path("my rtl/gridloom_scheduler.json")
CHECK, RUN = f"verify --verilog '{VERILOG}'", f"run graph.csv --verilog '{VERILOG}'"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(Config(sms=3, blocks_per_sm=2, engines=()), folder)
    return folder


@pytest.fixture(autouse=True)
def folder(generated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(generated, VERILOG.parent)
    Path("graph.csv").write_text("task,cycles,parents\na,100,\nb,300,\nc,50,a b\n")


@pytest.fixture
def gridloom(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return printed.out + printed.err

    return run


def edit(pattern, replacement):
    text, count = re.subn(pattern, replacement, VERILOG.read_text())
    assert count, "the generated Verilog has changed"
    VERILOG.write_text(text)


def test_a_renamed_copy_passes_with_the_manifest_beside_it():
    VERILOG.rename("my rtl/copy.v")
    command = [GRIDLOOM, "verify", "--verilog", "my rtl/copy.v", "--length", "0.3"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("ok   scheduler (given, icarus)")
    assert re.search(r"not covered \(there is no DATS\): .*a spill", done.stdout)
    written = {path.name for path in Path("gridloom-out/verify").iterdir()}
    assert written == {"junit.xml", "coverage.json", "coverage.md"}


@pytest.mark.parametrize(("simulator", "magic"), [("icarus", b""), ("verilator", b"dispatch_x")])
def test_a_mismatch_says_where_and_replays(gridloom, simulator, magic):
    edit(r"if \(write\) words\[write_address\] <= write_data;", r"\g<0> else words[1] <= 0;")
    printed = gridloom(f"{CHECK} --simulator {simulator} --seed 7", status=1)
    found = re.search(r"cycle \d+: .*\n +port \w+: the Verilog has \w+, the model \w+\n", printed)
    assert found, printed
    assert ("--untimed" in printed) == ("'b" not in printed)
    assert 'failures="1"' in Path("gridloom-out/verify/junit.xml").read_text()
    waveform = Path(re.search(r"waveform: (.*)", printed)[1]).read_bytes()
    assert len(waveform) > 1000 and magic in waveform
    assert found[0] in gridloom(re.search(r"replay: gridloom (.*)", printed)[1], status=1)


@pytest.mark.parametrize("line", [CHECK, f"{CHECK} --simulator verilator", RUN])
@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"endmodule\n(?=`endif\n$)", "", "cannot compile it"),
        (r"module gridloom_scheduler\(", "module mine(", "gridloom_scheduler"),
        (r"\bretire_status\b", "retire_code", "lacks these ports: retire_status"),
        (r"gridloom_ram #\(\.", "my_ram #(.", "no file defines these modules: my_ram"),
    ],
)
def test_verilog_that_cannot_run_is_bad_input(gridloom, line, pattern, replacement, message):
    edit(pattern, replacement)
    printed = gridloom(line, status=2)
    assert f"error: {VERILOG}: " in printed and message in printed.replace(str(VERILOG), "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "no manifest beside it"),
        (b'{\n"format": 1,\n', ".json:3: the manifest is not valid JSON"),
        (b"\xff\xfe\xfd", "the manifest is not valid JSON"),
        (b"[]", "it has no `config` table"),
        ({"libraries": "cells.lib"}, "must be a list of files"),
        ({"format": 9}, "format 9 is not known"),
        ({"top": ["gpu"]}, "top ['gpu'] is not one of scheduler"),
        ({"gridloom": "0.0.1", "config": {"sms": 0}}, "it is from Gridloom 0.0.1"),
        ({"config": {"sms": 0}}, ".json: sms = 0 must be from 1"),
        ({"config": {"smms": 3}}, "did you mean 'sms'?"),
    ],
)
def test_a_bad_manifest_is_bad_input(gridloom, change, message):
    if change is None:
        MANIFEST.unlink()
    elif isinstance(change, bytes):
        MANIFEST.write_bytes(change)
    else:
        MANIFEST.write_text(json.dumps(json.loads(MANIFEST.read_text()) | change))
    assert message in gridloom(CHECK, status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("verify plaser", "unknown unit 'plaser'; did you mean 'placer'?"),
        ("verify fifo --case huge", "unknown case 'huge'; choose from tiny, ordinary"),
        ("verify fifo --length 0", "must be a number above 0"),
        ("verify placer --case tiny --set sms=2", "give one or the other"),
        ("verify sm --config h100", "sms = 132 must be at most 64 on the RTL GPU"),
        ("verify gpu --set shared_per_sm=64 --set shared_page=64 --set lanes=4", "at least 128"),
        ("verify --verilog absent.v", "absent.v: no such file"),
        (f"{CHECK} fifo", "checked as its top, 'scheduler'"),
        (f"{CHECK} --config default", "takes its configuration from its manifest"),
        (f"{CHECK} --library absent.lib", "absent.lib: no such file"),
        ("verify fifo --library cells.v", "libraries belong to a Verilog file"),
        ("verify fifo --untimed", "only a top can be checked untimed"),
        (
            f"{RUN} --set sms=4",
            "sms = 4 would change the hardware, which was generated with sms = 3",
        ),
        (f"{RUN} --config default", "sms = 16 would change the hardware"),
        (f"{RUN} --scheduler dats", "needs the engine 'dats'"),
        (f"{RUN} --sm rtl", "it holds gridloom_scheduler, which runs with --sm timed"),
        (f"{RUN} --simulator native", "simulated by verilator, not by native"),
        ("run graph.csv --library cells.v", "libraries belong to a Verilog file"),
    ],
)
def test_a_request_that_cannot_be_met_is_bad_input(gridloom, line, message):
    assert message in gridloom(line, status=2)


def test_a_port_of_another_width_is_not_run(gridloom):
    edit(r"\[3:0\] retire_status,", "[4:0] retire_status,")
    assert "port retire_status has 5 bits instead of 4" in gridloom(RUN, status=2)


@pytest.mark.slow
def test_a_run_takes_its_machine_from_the_manifest_and_names_the_file(gridloom):
    gridloom(f"{RUN} --set launch_cycles=7 --out given")
    gridloom("run graph.csv --set sms=3 --set blocks_per_sm=2 --set engines= --set launch_cycles=7")
    given, own = (
        json.loads(Path(out, "result.json").read_text()) for out in ("given", "gridloom-out")
    )
    assert (given["config"], given["runs"], own["verilog"]) == (own["config"], own["runs"], None)
    assert given["verilog"]["path"] == str(VERILOG)
    assert given["verilog"]["sha256"] == hashlib.sha256(VERILOG.read_bytes()).hexdigest()


def test_the_list_has_each_unit_with_its_cases_and_the_tops_last(gridloom):
    rows = [line.split(maxsplit=1) for line in gridloom("verify --list").splitlines()]
    assert ["fifo", "tiny, ordinary"] in rows
    assert [row[0] for row in rows[-3:]] == ["scheduler", "sm", "gpu"]


def test_a_configuration_replaces_the_cases_of_the_units_that_take_one(gridloom):
    printed = gridloom("verify scheduler/grid_walker watchdog --set engines= --length 0.2")
    assert re.findall(r"ok +(\w+ \(\w+)", printed) == ["grid_walker (given", "watchdog (ordinary"]


@pytest.mark.parametrize(
    ("preset", "left_out", "reason"),
    [
        ("h100", {"sm", "load_store", "scoreboard", "gpu"}, "sms = 132 must be at most 64"),
        ("default", {"gpu"}, "its 512 lanes take long"),
    ],
)
def test_units_that_a_configuration_does_not_suit_are_left_out(
    monkeypatch, preset, left_out, reason
):
    def run_job(job, *_, **__):
        return lockstep.Outcome(job=job, cycles=0, failure=None)

    monkeypatch.setattr(lockstep.suite, "run_job", run_job)
    with pytest.warns(InputWarning) as caught:
        units = {outcome.job.unit for outcome in lockstep.verify(config=PRESETS[preset])}
    said = "\n".join(str(warning.message) for warning in caught)
    assert f"gpu: left out, as {reason}" in said
    assert "launcher: left out, as device_slots = 0" in said and "launcher" not in units
    assert not units & left_out and {"scheduler", "float_unit"} <= units
    assert ("sm" in units) == ("sm" not in left_out)
