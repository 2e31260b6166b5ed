"""Sweeps on a real cluster, whose processes are those of the `dask` command."""

import csv
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gridloom.host.inputs import read_input
from gridloom.host.seer import write_weights
from gridloom.sim.runs import run
from gridloom.sim.sweep import _analysis, _cluster, read_study, redraw, shipped_studies, sweep
from gridloom.sim.sweep._jobs import SCHEDULER_KEYS
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import CheckError, InputError, ToolError
from gridloom.spec.seer import WEIGHTS
from gridloom.verif.marks import slow_at
from gridloom.verif.sim.machines import SMALLEST

EXAMPLES = Path(__file__).parents[3] / "examples"
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
LATENCIES = 'workloads = ["graph.csv"]\nschedulers = ["dats"]\nvary.launch_cycles = {}\n'


@pytest.fixture(scope="module")
def cluster_folder(tmp_path_factory):
    with started_cluster(folder := tmp_path_factory.mktemp("cluster")) as (address, _):
        yield address, folder


@pytest.fixture
def cluster(cluster_folder):
    return cluster_folder[0]


@contextmanager
def started_cluster(folder, workers=2):
    """Workers under nannies, in a folder of their own and without nvcc."""
    common = [*LOCAL, "--scheduler-file", "scheduler.json"]
    commands = [["scheduler", "--port", "0"]]
    commands += [["worker", "--nworkers", str(workers), "--nthreads", "1"]] * bool(workers)
    env = os.environ | {"GRIDLOOM_NVCC": "none", "DASK_TEMPORARY_DIRECTORY": str(folder)}
    env["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = "1"
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *common], cwd=folder, env=env)
        for command in commands
    ]
    try:
        while (
            not (folder / "scheduler.json").exists()
            or not (folder / "scheduler.json").stat().st_size
        ):
            assert processes[0].poll() is None
            time.sleep(0.1)
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[0]
    finally:
        for process in reversed(processes):
            process.kill()
            process.wait()


def table(out):
    with (out / "points.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_point_is_what_run_gives_and_failures_spare_the_others(write, tmp_path, cluster):
    write("loop.csv", "task,cycles,parents\na,1,b\nb,1,a\n")
    write(
        "own.py",
        "from gridloom.host.graphs import wavefront\ndef square(n): return wavefront(n, n)",
    )
    text = f"""
        workloads = [
          "graph.csv", "loop.csv", "{EXAMPLES}/demo.capture",
          {{ name = "=1+1", generator = "own.py:square", arguments = [3] }},
        ]
        schedulers = ["barrier", "dats"]
        vary.memory_latency = [0, 50]
        vary.launch_cycles = [10, 700]
    """
    results = sweep(write("s.toml", text), tmp_path / "out", cluster=cluster)
    assert (len(results), len(results.failed)) == (12, 20)
    for name, path in (("graph", tmp_path / "graph.csv"), ("demo", EXAMPLES / "demo.capture")):
        alone = run(
            path, Config(memory_latency=50, launch_cycles=700), schedulers=["barrier", "dats"]
        )
        row = results.one(workload=name, launch_cycles=700, scheduler="dats")
        assert row["cycles"] == alone.runs["dats"].cycles
        assert row["speedup"] == alone.speedup(row["cycles"])
        assert row["ideal_cycles"] == alone.ideal_cycles
        assert row["counter_launch_cycles"] == alone.runs["dats"].counters["launch_cycles"]
    rows = table(tmp_path / "out")
    assert list(rows[0])[:5] == ["workload", "memory_latency", "launch_cycles", "scheduler", "sm"]
    assert rows[0]["error"].startswith("memory_latency = 0 must be") and not rows[0]["cycles"]
    assert rows[15]["error"].startswith("loop.csv") and "cycle" in rows[15]["error"]
    assert (rows[-1]["workload"], rows[-1]["blocks"], rows[-1]["status"]) == ("'=1+1", "9", "ok")


def test_only_what_an_edit_changed_is_run_again(write, tmp_path, cluster):
    def again(latencies):
        study = write("s.toml", 'analysis = "own.py"\n' + LATENCIES.format(latencies))
        return sweep(study, tmp_path / "out", cluster=cluster)

    code = "def twice(n): return 2 * n\ndef measure(trial): return {'x': twice(trial.run.cycles)}\n"
    code += "def report(results, page): page.finding('one')\n"
    write("own.py", code)
    first = again([1, 2])
    assert first.reused == 0 and first[0]["x"] == 2 * first[0]["cycles"]
    assert again([3, 2, 1]).reused == 2

    write("own.py", code.replace("one", "two"))
    assert redraw(tmp_path / "s.toml", tmp_path / "out").findings == ("two",)
    assert list(again([1, 2])) == list(first) and again([1, 2]).reused == 2
    write("own.py", code.replace("2 * n", "3 * n"))
    assert again([1])[0]["x"] == 3 * first[0]["cycles"]

    write("graph.csv", (tmp_path / "graph.csv").read_text().replace("d,100", "d,900"))
    assert again([1])[0]["cycles"] == first[0]["cycles"] + 800

    journal = tmp_path / "out/.gridloom-sweep/journal.jsonl"
    cycles = str(first[0]["cycles"] + 800)
    journal.write_text(journal.read_text().replace(cycles, "1") + '[1, "torn')
    mended = again([1])
    assert (mended.reused, mended[0]["cycles"], again([1]).reused) == (0, int(cycles), 1)


def test_a_worker_that_outlives_a_sweep_runs_the_edited_analysis(write, tmp_path, cluster_folder):
    address, folder = cluster_folder  # `python -m dask` imports from its working folder
    study = write("s.toml", 'analysis = "installed"\n' + LATENCIES.format([1, 2, 3, 4]))
    for value in (1, 22):
        (folder / "installed.py").write_text(f"def measure(trial): return {{'x': {value}}}")
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            assert sweep(study, tmp_path / "out", cluster=address).values("x") == [value]
        del sys.modules["installed"]
        _analysis._load.cache_clear()


@pytest.mark.parametrize("odd", ["scheduler", "worker"])
def test_another_version_anywhere_in_a_cluster_is_refused(odd):
    client = SimpleNamespace(
        run_on_scheduler=lambda function: "other" if odd == "scheduler" else function(),
        run=lambda function: {"w": "other" if odd == "worker" else function()},
    )
    with pytest.raises(ToolError, match=f"the {odd} .*has another version"):
        _cluster._check_installation(client)


SABOTAGE = """
    import os, signal, time
    from pathlib import Path
    from gridloom.spec.errors import CheckError

    def measure(trial):
        fate, marker = trial.labels["fate"], Path(__file__).with_name("killed")
        if fate == "poison" or (fate == "unlucky" and not marker.exists()):
            marker.write_text(str(os.getppid()))
            os.kill(os.getppid(), signal.SIGKILL)  # the worker that the test started
            time.sleep(60)
        if fate == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "wrong":
            raise CheckError("the sum is wrong")
        if fate == "endless":
            time.sleep(600)
        return {"cycles": 1} if fate == "clash" else {"inverse": 1 / (fate != "bug")}
"""


def fated(write, *fates, more=""):
    write("own.py", SABOTAGE)
    cases = "".join(f'{fate} = {{ labels.fate = "{fate}" }}\n' for fate in fates)
    text = f'analysis = "own.py"\n{LATENCIES.format([5])}[vary.case]\n{cases}{more}'
    return write("s.toml", text)


def test_a_sweep_on_local_processes_survives_a_killed_worker(write, tmp_path):
    listening = set()

    def look(stage, done, total):
        if stage == "Simulating" and not listening:
            for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
                if "dask" not in process.cmdline() and "dask" not in process.parent().cmdline():
                    sockets = process.net_connections()
                    listening.update(one.laddr for one in sockets if one.status == "LISTEN")

    study = fated(write, "fine", "unlucky", "good", "well")
    results = sweep(study, tmp_path / "out", jobs=2, progress=look)
    assert results.values("case") == ["fine", "unlucky", "good", "well"]
    assert not psutil.pid_exists(int((tmp_path / "killed").read_text()))
    # The scheduler, two nannies and two workers, and no web server.
    assert [address.ip for address in listening] == ["127.0.0.1"] * 5


@pytest.mark.slow
def test_a_sweep_that_lost_every_worker_goes_on_with_a_new_one(write, tmp_path):
    write("other.csv", "task,cycles,parents\na,1,\n")
    study = write("s.toml", LATENCIES.format([1, 2, 3]).replace('"]', '", "other.csv"]', 1))
    with started_cluster(tmp_path, workers=0) as (address, _), ExitStack() as stack:
        command = [sys.executable, "-m", "dask", "worker", address, "--no-nanny", "--nthreads", "1"]
        workers, deadline = [], time.monotonic() + 300

        def replace_worker(stage, done, total):
            assert time.monotonic() < deadline, "the sweep hangs"
            if stage.startswith("Waiting") and all(one.poll() is not None for one in workers):
                workers.append(stack.enter_context(subprocess.Popen([*command, *LOCAL])))
                stack.callback(workers[-1].kill)
            if stage == "Simulating" and done >= 4:  # it has read both inputs
                workers[0].kill()

        assert len(sweep(study, tmp_path / "out", cluster=address, progress=replace_worker)) == 6
    assert len(workers) == 2


def test_a_point_that_crashes_or_fails_is_recorded_with_its_cause(write, tmp_path, cluster):
    study = fated(write, "crash", "wrong", "bug", "clash", "fine")
    results = sweep(study, tmp_path / "out", cluster=cluster)
    assert results.values("case") == ["fine"]
    assert [row["error"] for row in results.failed] == [
        "its process ended with signal 9 (Killed), twice",
        "the sum is wrong",
        "ZeroDivisionError: division by zero (at own.py:18)",
        "measure returned 'cycles', which cannot be a new column's name",
    ]


@pytest.mark.slow
def test_a_point_that_always_kills_its_worker_or_never_ends_fails_alone(write, tmp_path):
    endless = 'endless = { labels.fate = "endless", timeout = 20 }'
    results = sweep(fated(write, "fine", "poison", "good", more=endless), tmp_path / "out", jobs=1)
    assert results.values("case") == ["fine", "good"]
    poison, endless = (row["error"] for row in results.failed)
    assert poison.startswith("its worker died") and "timeout of 20 s" in endless


PROGRAM = """
    #include <cstdio>
    #include "size.h"
    __global__ void fill(int *out) { out[blockIdx.x] = blockIdx.x; }
    int main(int, char **argv) {
        int *out, more;
        fscanf(fopen(argv[1], "r"), "%d", &more);
        fputs("x", fopen("runs", "a"));
        cudaMalloc(&out, 4096);
        fill<<<SIZE + more, 1>>>(out);
        puts(more ? "PASSED" : "FAILED");
    }
"""


@pytest.mark.parametrize("edits", slow_at([False, True], True))
def test_a_program_is_captured_once_until_its_files_change(write, tmp_path, cluster, edits):
    def again(latencies, more=""):
        text = f'arguments = ["more.txt"{more}]\nexpect = "PASSED"\n' + LATENCIES.format(latencies)
        study = write("s.toml", text.replace("graph.csv", "fill.cu") + "vary.alu_latency = [4, 8]")
        results = sweep(study, tmp_path / "out", cluster=cluster)
        return results, len((tmp_path / "runs").read_text())

    write("fill.cu", PROGRAM)
    write("size.h", "#define SIZE 3")
    write("more.txt", "1")
    for latencies in ([1, 2], [3]):
        results, captures = again(latencies)
        assert (results.values("blocks"), captures) == ([4], 1)
    assert results[0]["cycles"] < results[1]["cycles"]
    if not edits:
        return
    write("size.h", "#define SIZE 5")
    assert again([3])[0].values("blocks") == [6]
    assert again([3], ', "runs"')[0]  # an argument may name a file that the program writes
    write("more.txt", "0")
    assert again([3])[0].failed[0]["error"] == "the program did not print 'PASSED'\nFAILED"


WAITING = """
    __device__ volatile int flag;
    __global__ void wait() { if (blockIdx.x) flag = 1; else while (!flag); }
    int main() { wait<<<2, 1>>>(); }
"""


def test_the_manuals_studies_run(write, tmp_path, cluster):
    manual = (EXAMPLES.parent / "docs/sweeps.md").read_text(encoding="utf-8")
    simple, cases, _ = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    write("own.py", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "examples").symlink_to(EXAMPLES)
    results = sweep(
        write("s.toml", 'analysis = "own.py"\n' + simple), tmp_path / "o", cluster=cluster
    )
    assert len(results) == 24 and results.one(**results[0])["longest_block"] == 6000
    assert (tmp_path / "o/plots/gain.svg").exists()
    assert len(read_study(write("s.toml", cases)).points) == 9


@pytest.mark.slow
def test_a_file_of_weights_is_found_beside_the_study_and_followed(write, tmp_path, cluster):
    """A machine without SEER comes first, and its workload has no guesses to share."""
    text = f"""
        config = "small"
        workloads = ["{EXAMPLES}/studies/seer/spmv.cu"]
        arguments = ["mesh", 32, 3, 560]
        vary.machine.plain = {{ schedulers = ["maestro"] }}
        vary.machine.seer.schedulers = ["seer"]
        vary.machine.seer.set = {{ engines = "dats,maestro,seer", predictor = "mine.json" }}
    """
    for weight in (1, -1):
        write_weights([weight] * WEIGHTS, tmp_path / "mine.json")
        results = sweep(write("s.toml", text), tmp_path / "o", cluster=cluster)
        assert bool(results.one(machine="seer")["counter_speculated"]) == (weight > 0)
    assert results.reused == 1


def test_the_keys_that_share_a_workload_do_not_shape_it():
    asked = set()

    class Watched(Config):
        def __getattribute__(self, name):
            asked.add(name)
            return super().__getattribute__(name)

    config = Watched(**PRESETS["small"].as_dict())
    asked.clear()
    read_input(EXAMPLES / "demo.capture", config)
    assert "memory_latency" in asked and not asked & SCHEDULER_KEYS
    assert {key.name for key in fields(Config)} >= SCHEDULER_KEYS


@pytest.mark.slow
def test_timed_blocks_that_wait_for_one_another_carry_a_caveat(write, tmp_path, cluster):
    write("wait.cu", WAITING)
    study = write("s.toml", LATENCIES.format([1]).replace('"graph.csv"', '"graph.csv", "wait.cu"'))
    results = sweep(study, tmp_path / "out", cluster=cluster)
    assert [bool(row["caveat"]) for row in table(tmp_path / "out")] == [False, True]
    assert results.findings[0].startswith("wait, ") and "no estimate" in results.findings[0]


def test_a_report_that_fails_loses_no_result(write, tmp_path, cluster):
    write("own.py", "def report(results, page): page.text('so far'); results[0]['absent']")
    with pytest.raises(CheckError, match=r"KeyError: 'absent' \(at .*own.py:1\)"):
        study = write("s.toml", 'analysis = "own.py"\n' + LATENCIES.format([1]))
        sweep(study, tmp_path / "out", cluster=cluster)
    assert table(tmp_path / "out")[0]["status"] == "ok"
    assert "so far" in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_a_cluster_that_is_lost_or_absent_is_reported_and_nothing_is_lost(write, tmp_path):
    study = write("s.toml", LATENCIES.format(list(range(12))))
    with started_cluster(tmp_path) as (address, scheduler):

        def kill(stage, done, total):
            if stage == "Simulating" and done >= 2:
                scheduler.kill()

        with pytest.raises(ToolError, match="lost the cluster's scheduler"):
            sweep(study, tmp_path / "out", cluster=address, progress=kill)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            sweep(study, tmp_path / "out", cluster=f"127.0.0.1:{deaf.getsockname()[1]}")
    results = sweep(study, tmp_path / "out", jobs=1)
    assert len(results) == 12 and 2 <= results.reused < 12


def test_a_file_in_the_way_is_refused_before_any_work(write, tmp_path):
    write("points.csv", "mine")
    with pytest.raises(InputError, match=r"points\.csv: is in the way"):
        sweep(write("s.toml", LATENCIES.format([1])), tmp_path)
    assert not (tmp_path / ".gridloom-sweep").exists()


@pytest.mark.slow
def test_each_design_is_built_and_synthesized_once(write, tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDLOOM_CACHE", str(tmp_path / "cache"))
    small = SMALLEST.updated({"engines": "dats"}).hardware()
    write("small.toml", "".join(f"{key} = {json.dumps(value)}\n" for key, value in small.items()))
    text = 'config = "small.toml"\nsynthesize = "xc7"\nvary.node_slots = [4, 64]\n'
    results = sweep(write("s.toml", text + LATENCIES.format([1, 2, 3])), tmp_path / "out", jobs=2)
    assert len(results) == 6 and len(results.groups("node_slots", "luts", "ram_bits")) == 2
    assert results[0]["ram_bits"] < results[-1]["ram_bits"]
    for kind in ("harness", "synthesis"):
        assert len(list((tmp_path / "cache" / kind).glob("*/"))) == 2
    assert "Pareto front" in (tmp_path / "out/plots/pareto.svg").read_text()


@pytest.mark.slow
def test_a_point_on_rtl_sms_is_what_run_gives(write, tmp_path, cluster):
    text = 'sm = "rtl"\n' + LATENCIES.format([9, 500]).replace(
        "graph.csv", f"{EXAMPLES}/demo.capture"
    )
    row = sweep(write("s.toml", text), tmp_path / "out", cluster=cluster).one(launch_cycles=500)
    config = PRESETS["small"].updated({"launch_cycles": 500})
    alone = run(EXAMPLES / "demo.capture", config, sm="rtl", schedulers=["dats"]).runs["dats"]
    assert (row["cycles"], row["counter_instructions"]) == (
        alone.cycles,
        alone.counters["instructions"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_runs_at_its_quick_size(name, tmp_path):
    results = sweep(name, tmp_path, quick=True)
    assert results and not results.failed
    assert list((tmp_path / "plots").glob("*.svg"))
