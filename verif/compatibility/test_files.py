"""The first release's other files open whole, and a later format of each is refused."""

import csv
import hashlib
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.config_file import load_config
from gridloom.host.gpu_bench import read_cases
from gridloom.host.graphs import read_graph
from gridloom.host.launch_list import read_launch_list
from gridloom.host.scenarios import ScenarioLaunch, read_scenarios
from gridloom.host.seer import load_weights
from gridloom.sim.given import read_verilog
from gridloom.sim.runs import run
from gridloom.sim.sweep import read_study, redraw, sweep
from gridloom.sim.sweep._journal import opened_journal
from gridloom.spec.errors import InputError
from gridloom.spec.progress import silent

FIRST = Path(__file__).with_name("0.1")
FILES = sorted(path for path in FIRST.rglob("*") if path.is_file())
CYCLES = [3990, 2569, 8490, 3469, 1363, 4063, 1490, 981, 6890, 1881]

# A manifest from another release is read with a warning.
pytestmark = pytest.mark.filterwarnings("ignore:.*it is from Gridloom")


def manifest_of(path):
    path.with_suffix(".v").write_text("module gridloom_scheduler; endmodule")
    given = read_verilog(path.with_suffix(".v"))
    return given.top, given.config


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_files_were_never_changed():
    total = hashlib.sha256()
    for path in FILES:
        total.update(path.relative_to(FIRST).as_posix().encode() + path.read_bytes())
    assert total.hexdigest()[:16] == "e5f80370b4adac0a", "see README.md"


def test_no_file_holds_a_pickle_or_a_local_path():
    for path in FILES:
        parts = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = [archive.read(name) for name in archive.namelist()]
        for data in parts:
            assert not re.match(rb"\x80[\2-\5]", data), path
            assert not re.search(rb"""(?m)(^|[\s"'=,])/\w+/\w""", data), path


def test_a_configuration(stored):
    config = load_config(stored / "machine.toml")
    assert (config.sms, config.ties, config.launch_cycles) == (3, (2, 0, 1), 100)
    assert (config.engines, config.placement) == (("dats", "maestro", "seer"), "most_room")
    assert (config.predictor, config.node_slots) == ("weights.json", 128)


def test_a_manifest_and_so_every_configuration_key(stored):
    path = stored / "gridloom_scheduler.json"
    top, config = manifest_of(path)
    assert (top, config.sms, config.ties, config.engines) == ("scheduler", 2, (1, 0), ())
    assert json.loads(path.read_text())["config"].items() <= config.as_dict().items()


def test_a_graph(stored):
    graph = read_graph(stored / "graph.csv")
    assert " ".join(graph.names) == "load blur edges tone sharpen label merge store"
    assert graph.cycles.tolist() == [120, 80, 950, 40, 300, 500, 30, 70]
    assert graph.parent_of_edges().tolist() == [0, 0, 0, 0, 1, 2, 3, 4, 5, 6]
    assert graph.children.tolist() == [1, 2, 3, 7, 4, 6, 5, 6, 7, 7]


def test_a_launch_list(stored):
    workload = read_launch_list(stored / "launches.toml")
    assert workload.launches.tolist() == [
        (3, 2, 1, 256, 32, 0),
        (2, 1, 1, 64, 0, 4096),
        (3, 1, 1, 128, 0, 0),
        (1, 1, 1, 32, 0, 0),
    ]
    assert workload.cycles.tolist() == [600] * 6 + [50, 90] + [300] * 3 + [10]
    assert list(dict.fromkeys(workload.names)) == ["render", "alarm", "encode", "launch 3"]
    streams = workload.streams
    assert list(streams.names) == ["0", "graphics", "alerts", "audio"]
    assert streams.steps.tolist() == [(1, 0, 0), (2, 1, 400), (3, 0, 500), (0, 0, 600)]
    assert streams.waits.tolist() == [[0, 2], [0, 3], [2, 3]]


def test_scenarios(stored):
    (scenario,) = read_scenarios(stored / "scenarios.jsonl")
    placed = {"blocks": 3, "sm": (0, 1, 1), "then_finished": {0}}
    unplaced = {"blocks": 3, "sm": None, "then_finished": set()}
    assert scenario.launches == (
        ScenarioLaunch(threads=1024, registers=32, shared_bytes=0, **placed),
        ScenarioLaunch(threads=256, registers=0, shared_bytes=1024, **unplaced),
    )


def test_weights(stored):
    assert load_weights(stored / "weights.json").tolist() == [
        n * 37 % 256 - 128 for n in range(6 * 8 * 8)
    ]


def test_a_list_of_kernels(stored):
    case = read_cases(stored / "kernels.toml")["scale"]
    assert (case.grid, case.block, case.shared, case.seed) == ((2, 2, 1), (32, 1, 1), 16, 7)
    to, source, factor, count = case.arguments
    assert (to.length, to.fill, to.low, to.high) == (128, "ramp", 0, 127)
    assert (source.dtype, source.fill, source.low, source.high) == (np.float32, "uniform", -1, 1)
    assert (factor.value, count.value) == (0.5, 128)


def test_a_study(stored):
    study, rows = read_study(stored / "study.toml"), rows_of(stored / "sweep/points.csv")
    assert study.title == "A stored study" and len(rows) == 12
    for point, row in zip(study.points, rows, strict=True):
        assert {name: str(value) for name, value in point.labels.items()}.items() <= row.items()
        assert bool(point.error) == bool(row["error"])
        assert point.error or point.config.memory_latency == 20
    assert len(read_study(stored / "study.toml", quick=True).points) == 4


def test_a_sweeps_results_are_drawn_again(stored):
    before = rows_of(stored / "sweep/points.csv")
    results = redraw(stored / "study.toml", stored / "sweep")
    assert [row["cycles"] for row in results] == CYCLES and len(results.failed) == 2
    for old, new in zip(before, rows_of(stored / "sweep/points.csv"), strict=True):
        assert old.items() <= new.items() and "counter_slots" not in new
    assert "A stored study" in (stored / "sweep/report.html").read_text()


def test_a_sweeps_saved_points(stored):
    with opened_journal(stored / "sweep/.gridloom-sweep", silent) as journal:
        assert sorted(one["figures"]["cycles"] for one in journal.values.values()) == sorted(CYCLES)


@pytest.mark.slow
def test_a_sweep_goes_on_in_its_folder_and_stores_no_local_path(stored):
    text = (stored / "study.toml").read_text()
    (stored / "study.toml").write_text(text.replace("[set]", '[set]\npredictor = "weights.json"'))
    results = sweep(stored / "study.toml", stored / "sweep", jobs=1)
    assert len(results) == len(CYCLES) and results[0]["predictor"] == "weights.json"
    assert str(stored) not in (stored / "sweep/sweep.json").read_text()
    assert sweep(stored / "study.toml", stored / "sweep", jobs=1).reused == len(CYCLES)


def test_a_script_that_reads_result_json_finds_all_that_it_did(stored):
    def shape(value, place=""):
        if not isinstance(value, dict):
            return {(place, type(value))} if value is not None else set()
        return set().union(*(shape(item, f"{place}.{key}") for key, item in value.items()))

    run(stored / "graph.csv", out=stored / "out")
    old, new = (json.loads((stored / at / "result.json").read_text()) for at in (".", "out"))
    assert len(shape(old)) > 100 and shape(old) <= shape(new)


@pytest.mark.parametrize(
    ("name", "key", "read"),
    [
        ("machine.toml", "format = ", load_config),
        ("launches.toml", "format = ", read_launch_list),
        ("study.toml", "format = ", read_study),
        ("kernels.toml", "version = ", read_cases),
        ("scenarios.jsonl", '"format": ', read_scenarios),
        ("weights.json", '"version": ', load_weights),
        ("gridloom_scheduler.json", '"format": ', manifest_of),
        ("sweep/sweep.json", '"format": ', lambda path: redraw("sizing", path.parent)),
    ],
)
def test_a_later_format_is_refused_whatever_else_it_changes(stored, name, key, read):
    text = f"{{{key}99}}" if "json" in name else f"{key}99\nnovel = 1\n"
    if name == "weights.json":
        text = text.replace("{", '{"format": "gridloom-seer-weights", ')
    assert f"{key}1" in (stored / name).read_text()
    (stored / name).write_text(text)
    with pytest.raises(InputError, match=r"\b99\b.* reads .*1"):
        read(stored / name)
