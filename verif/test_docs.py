"""What is generated or quoted in the manual and the examples is still true."""

import csv
import re
import runpy
import subprocess
import sys
from collections import deque
from dataclasses import fields
from pathlib import Path

from gridloom.golden.model import Input, Model, wire
from gridloom.host.config_file import load_config
from gridloom.host.driver import build_image
from gridloom.host.graphs import read_graph
from gridloom.sim.harness import simulate
from gridloom.sim.ideal import ideal_cycles
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS, Config
from gridloom.verif.sim.machines import USUAL_SCHEDULERS

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def script(path, *arguments):
    return subprocess.check_output([sys.executable, ROOT / path, *arguments], text=True)


def test_generated_tables_are_current():
    tables = runpy.run_path(str(ROOT / "docs/tables.py"))
    for path in tables["PAGES"]:
        assert tables["updated"](page(path.name)) == page(path.name), "run `make docs`"


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))


def test_links_lead_to_files_and_headings():
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose(path)):
            target = path.parent / (file or path.name)
            assert target.exists(), f"{path.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{path.name}: {file}#{anchor}"


def test_the_worked_example_is_what_the_driver_and_the_rtl_give(tmp_path):
    (tmp_path / "graph.csv").write_text(example("scheduler.md", "csv"))
    graph, config = read_graph(tmp_path / "graph.csv"), Config(launch_cycles=500)
    logs = [simulate(graph, config, name).log for name in USUAL_SCHEDULERS]
    for name, *rows in zip(graph.names, *logs, strict=True):
        cells = " | ".join(f"{row['start']} to {row['end']}" for row in rows)
        assert f"| {name} | {cells} |" in page("scheduler.md")
    words = build_image(graph, config, "dats").words
    for line in example("image.md", "text").splitlines():
        address, *shown = (int(word, 16) for word in line.partition("#")[0].split())
        assert words[address // 4 :][: len(shown)].tolist() == shown


def test_the_configuration_page_has_every_key_and_preset():
    text = page("configuration.md")
    for name in [*(key.name for key in fields(Config)), *PRESETS]:
        assert f"\n| `{name}` |" in text


def test_the_configuration_example_loads(tmp_path):
    (tmp_path / "machine.toml").write_text(example("configuration.md", "toml"))
    assert load_config(tmp_path / "machine.toml").sms == 8


def test_the_launch_lists_run_as_their_comments_say(tmp_path):
    (tmp_path / "list.toml").write_text(example("streams.md", "toml"))
    assert run(tmp_path / "list.toml", schedulers=["barrier"]).runs["barrier"].cycles > 4500
    run(ROOT / "examples/streams.toml", schedulers=["barrier"], out=tmp_path / "out")
    with (tmp_path / "out/barrier/launches.csv").open() as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    render, short, alarm = (int(rows[n]["last_placed"]) for n in ("render", "filter", "alarm"))
    assert alarm < render < short and rows["alarm"]["urgent"] == "1"
    assert rows["alarm"]["stream"] == "alerts"
    assert int(rows["encode"]["admitted"]) > int(rows["render"]["completed"])


def test_the_python_example_runs():
    names = {}
    exec(example("running.md", "python"), names)
    assert names["dats"].cycles < names["result"].runs["barrier"].cycles


def executed(name, **names):
    """The names that a page's Python leaves."""
    for block in re.findall(r"```python\n(.*?)```", page(name), re.DOTALL):
        exec(block, names)
    return names


def test_the_example_of_a_model_passes_its_items_on():
    names = executed("verification.md", Model=Model, Input=Input, wire=wire, deque=deque)
    model, seen = names["TwoQueues"](), []
    for item in (5, 6, *[None] * 6):
        model.apply({"i": item, "o_ready": True})
        seen.append(model.o)
        model.step()
    assert seen == [None] * 4 + [5, 6, None, None]


def test_the_example_of_a_device_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = executed("cuda.md")
    assert names["result"].tolist() == [4 * number for number in range(64)]
    assert names["copies"] == [names["result"].tobytes()]


def test_the_examples_of_the_interpreter_and_the_analysis_run():
    assert executed("interpreter.md")["out"].tolist() == list(range(32))
    assert len(executed("analysis.md")["prediction"].boxes) == 1024


def test_the_example_of_dependencies_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    assert executed("dependencies.md")["found"].patterns == ("n-to-1",)
    assert "(sum_partials) waits for block 0 of launch 0 (sum_blocks)" in capsys.readouterr().out


def test_the_example_of_the_gpus_driver_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = executed("gpu_driver.md")
    code = names["program"].layout.code.tobytes()
    assert names["memory"][names["writes"]["code_address"] :][: len(code)].tobytes() == code


def test_the_example_graph_is_what_its_script_writes():
    assert script("examples/cholesky.py") == (ROOT / "examples/cholesky.csv").read_text()


def test_the_benchmarks_yardstick_computes_the_ideal_schedule():
    graph = ROOT / "examples/cholesky.csv"
    printed = script("examples/benchmarks/heap_scheduler.py", graph, str(Config().slots))
    assert int(printed) == ideal_cycles(read_graph(graph), Config())
