import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from gridloom.verif.marks import slow_at

STUDY = """
workloads = ["graph.csv"]
schedulers = ["dats"]
analysis = "own.py"
vary.memory_latency = [10, 20, 30, 40, 0]
"""
# The third point waits for as long as the file `hold` exists.
ANALYSIS = """
import time
from pathlib import Path

def measure(trial):
    folder = Path(__file__).parent
    with (folder / "log").open("a") as log:
        print(trial.config.memory_latency, file=log)
    while trial.config.memory_latency == 30 and (folder / "hold").exists():
        time.sleep(0.1)
    return {}
"""
LINE = "sweep study.toml --out out --jobs 1"


def _hear_interrupts():
    """A test run in a shell's background would pass on its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def held_sweep():
    """Its process and that one's children, once the third point waits."""
    Path("graph.csv").write_text("task,cycles,parents\na,100,\nb,200,a\n")
    Path("study.toml").write_text(STUDY)
    Path("own.py").write_text(ANALYSIS)
    Path("hold").touch()
    Path("log").touch()
    command = [Path(sys.executable).with_name("gridloom"), *LINE.split()]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=_hear_interrupts
    ) as first:
        while "30" not in Path("log").read_text():
            assert first.poll() is None
            time.sleep(0.1)
        yield first, psutil.Process(first.pid).children(recursive=True)


@pytest.mark.slow
def test_ctrl_c_is_left_to_the_client(gridloom):
    with held_sweep() as (first, children):
        for child in children:
            if os.getpgid(child.pid) == first.pid:
                child.send_signal(signal.SIGINT)
        Path("hold").unlink()
        assert b"Traceback" not in first.stderr.read()
    assert Path("log").read_text().split() == ["10", "20", "30", "40"]


@pytest.mark.parametrize("how", slow_at(["kill", "interrupt"], "interrupt"))
def test_a_stopped_sweep_leaves_no_process_and_resumes(gridloom, how):
    with held_sweep() as (first, children):
        if how == "kill":
            first.kill()
        else:
            os.killpg(first.pid, signal.SIGINT)  # as Ctrl-C does
            assert b"Traceback" not in first.stderr.read() and first.wait() == 130
    assert len(children) >= 2
    deadline = time.monotonic() + 60
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.1)

    Path("hold").unlink()
    done = gridloom(LINE, status=1)
    assert Path("log").read_text().split() == ["10", "20", "30", "30", "40"]
    assert "4 of 5 points passed, 2 from an earlier sweep" in done.stdout
    assert "graph, dats: memory_latency = 0 must be" in done.stderr
    with open("out/points.csv") as file:
        cycles = [int(row["cycles"]) for row in csv.DictReader(file) if row["status"] == "ok"]
    assert cycles == sorted(set(cycles)) and len(cycles) == 4


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_study_is_listed_checked_and_refused(gridloom):
    assert "sizing" in gridloom("sweep --list").stdout
    assert "Designs to build" in gridloom("sweep sizing --quick --dry-run").stdout
    assert "not a shipped study (" in gridloom("sweep sising --out out", status=2).stderr
    assert "run the sweep first" in gridloom("sweep sizing --out out --redraw", status=2).stderr
    assert not Path("out").exists()
