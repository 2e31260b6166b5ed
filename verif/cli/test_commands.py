"""The installed command, run as a user runs it."""

import csv
import json
import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from gridloom.spec.config import Config
from gridloom.verif.sim.machines import SMALLEST, SPECULATING

GRIDLOOM = Path(sys.executable).with_name("gridloom")
GRAPH = "task,cycles,parents\nlast,50,=left right\n=left,9000,first\nright,30,first\nfirst,100,\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("graph.csv").write_text(GRAPH)


def outputs(out):
    return {path.relative_to(out).as_posix() for path in Path(out).rglob("[a-z]*.*")}


def test_run_compares_the_schedulers_and_a_second_run_replaces_the_first(gridloom):
    printed = gridloom("run graph.csv --set launch_cycles=5000").stdout
    assert printed.startswith("graph: 4 blocks, 4 edges, 3 levels, 3 launches; cycles as given\n")
    result = json.loads(Path("gridloom-out/result.json").read_text())
    barrier, dats = (result["runs"][name]["cycles"] for name in ("barrier", "dats"))
    assert result["runs"]["dats"]["ideal_cycles"] == 9150
    assert 9150 + 5000 <= dats < 9150 + 3 * 5000 <= barrier
    assert 9150 <= result["free_launch_cycles"] < barrier - 2 * 5000
    assert ["dats", f"{dats:,}", f"{barrier / dats:.2f}x"] in [
        line.split()[:3] for line in printed.splitlines()
    ]
    with Path("gridloom-out/dats/blocks.csv").open() as file:
        rows = [(r["name"], int(r["end"]) - int(r["start"])) for r in csv.DictReader(file)]
    assert rows == [("first", 100), ("'=left", 9000), ("right", 30), ("last", 50)]

    printed = gridloom("run graph.csv --scheduler dats --scale 2 --no-idle-skip").stdout
    assert "scale 2 cycles" in printed and "barrier" not in printed
    assert outputs("gridloom-out") == {
        "result.json",
        "report.html",
        "dats/blocks.csv",
        "dats/trace.json",
    }


def write_machine(config):
    """All but the engines of a machine that other tests build too."""
    keys = {k: v for k, v in config.hardware().items() if v != Config().hardware()[k]}
    keys.pop("engines", None)
    Path("machine.toml").write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))


def test_seer_gets_its_engine_unless_a_file_names_the_engines(gridloom):
    write_machine(SPECULATING)
    line = "run graph.csv --config machine.toml --scheduler SEER --set predictor=neighbours"
    done = gridloom(line)
    assert done.stderr.count("using engines=dats,maestro,seer") == 1
    assert "seer has nothing to guess here" in done.stdout
    assert "seer/attempts.csv" in outputs("gridloom-out")
    with Path("machine.toml").open("a") as file:
        file.write('engines = "dats,maestro"\n')
    assert "set engines=dats,maestro,seer" in gridloom(line, status=2).stderr


def test_waves_are_written(gridloom):
    write_machine(SMALLEST)
    line = "run graph.csv --scheduler barrier --config machine.toml --set engines= --waves"
    gridloom(line + " --out out")
    assert "$enddefinitions" in Path("out/barrier/waves.vcd").read_text()


def test_a_warm_run_imports_nothing_heavy(gridloom):
    gridloom("run graph.csv")
    lines = gridloom("run graph.csv", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "numpy" in imported
    assert not imported & {"amaranth", "cocotb", "scipy", "pyosys", "rattler", "filelock", "lark"}


def test_a_warning_is_one_line_and_names_are_plain_text(gridloom):
    name = "[red]é\x1b[2J"
    Path(f"{name}.csv").write_text("task,cycles,parents\na,-5,\n")
    done = gridloom(f"run {name}.csv --scheduler dats", PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("[red]\\xe9\\x1b[2J: 1 block,")
    said = [line for line in done.stderr.splitlines() if "..." not in line]  # not progress
    assert len(said) == 1 and said[0].startswith("warning: ") and "negative" in said[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run absent.csv", "absent.csv"),
        ("run cycle.csv", "cycle.csv:"),
        ("run graph.csv --format xlsx", "unknown graph format"),
        ("run graph.csv --scale nan", "scale"),
        ("run graph.csv --sm rtl", "task graphs and launch lists need --sm timed"),
        ("run absent.capture --sm rtl", "absent.capture: cannot be read"),
        ("run graph.csv --scheduler fastest", "not one of barrier, prelaunch"),
        ("run graph.csv --scheduler dats --set engines=", "needs the engine"),
        ("run graph.csv --scheduler seer --set engines=dats", "set engines=dats,maestro,seer"),
        ("run absent.cu --scheduler seer --set predictor=wise", "predictor = 'wise' is no file"),
        ("run graph.csv --set smz=2", "did you mean 'sms'"),
        ("run graph.csv --config graph.csv", "graph.csv:1: not valid TOML"),
        ("run graph.csv --out graph.csv", "not a folder"),
        ("run graph.csv --fast", "No such option"),
        ("gen", "--out"),
        ("gen --top soc --out verilog", "is not one of"),
        ("gen --out graph.csv/verilog", "graph.csv"),
        ("tools remove", "install"),
        ("", "Usage"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(gridloom, line, cause):
    Path("cycle.csv").write_text("task,cycles,parents\na,1,b\nb,1,a\n")
    assert cause in gridloom(line, status=2).stderr
    assert sorted(os.listdir()) == ["cycle.csv", "graph.csv"]


def test_a_missing_compiler_exits_2(gridloom):
    assert "CXX is 'absent'" in gridloom("run graph.csv", status=2, CXX="absent").stderr


def test_ctrl_c_is_quiet():
    os.mkfifo("slow.toml")
    command = [GRIDLOOM, "run", "graph.csv", "--config", "slow.toml"]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    )
    with open("slow.toml", "w"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize(("line", "status"), [("run graph.csv --out out", 0), ("--help", 141)])
def test_a_closed_pipe_is_quiet_and_the_work_is_done(line, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([GRIDLOOM, *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == status
    assert b"pipe" not in done.stderr.lower()
    assert Path("out/result.json").exists() == (status == 0)


def test_gen_writes_the_verilog(gridloom):
    printed = gridloom("gen --out verilog --config wireframe --set engines=").stdout.splitlines()
    assert "verilog/gridloom_scheduler.v" in printed
    assert "module gridloom_scheduler" in Path("verilog/gridloom_scheduler.v").read_text()


def test_tools_shows_what_was_found_and_what_to_do(gridloom):
    assert "Verilator        5." in gridloom("tools install --if-missing").stdout
    bare = gridloom("tools", PATH="", GRIDLOOM_TOOLS="none").stdout
    assert bare.count("run `gridloom tools install`") == 2
    assert Path(bare.partition("Examples ")[2].strip(), "cuda/stencil.cu").is_file()


def test_version(gridloom):
    assert gridloom("--version").stdout == f"gridloom {metadata.version('gridloom')}\n"
