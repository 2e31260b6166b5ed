from pathlib import Path

import pytest

from gridloom.sim.sweep import copy_study, read_study, shipped_studies
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError

GRAPH = 'workloads = ["graph.csv"]\n'


def labels(study, *names):
    return [tuple(point.labels.get(name) for name in names) for point in study.points]


def test_workloads_axes_and_schedulers_are_crossed(write):
    write("other.csv", "task,cycles,parents\na,1,\n")
    text = """
        workloads = ["graph.csv", "other.csv"]
        schedulers = ["barrier", "dats"]
        [vary]
        node_slots = [64, 256]
        priority = ["producer", "consumer"]
    """
    study = read_study(write("s.toml", text))
    assert labels(study, "workload", "node_slots", "priority", "scheduler") == [
        (workload, slots, priority, scheduler)
        for workload in ("graph", "other")
        for slots in (64, 256)
        for priority in ("producer", "consumer")
        for scheduler in ("barrier", "dats")
    ]
    for point in study.points:
        keys = {key: point.labels[key] for key in study.axes}
        assert point.config == PRESETS["default"].updated(keys)


def test_the_default_schedulers_are_those_that_can_run(write):
    study = read_study(write("s.toml", GRAPH + 'vary.engines = ["dats", ["maestro"]]'))
    assert labels(study, "engines", "scheduler") == [
        *(("dats", name) for name in ("barrier", "dats")),
        *(("maestro", name) for name in ("barrier", "prelaunch", "maestro")),
    ]
    timed = Path(__file__).parents[3] / "examples/streams.toml"
    study = read_study(write("s.toml", f'workloads = ["{timed}"]'))
    assert labels(study, "scheduler") == [("barrier",), ("prelaunch",), ("maestro",)]


NESTED = """
    schedulers = ["dats"]
    arguments = ["{mode}", "--side={side}", "{sms}", "{{}}"]
    set = { window = 2, sms = "{side}" }
    workloads = [
      "a.cu",
      { name = "b{side}", input = "a.cu", set.level_bound = 7, quick = false },
    ]
    [vary]
    side = [4, 8]
    level_bound = [0, 1]
    [vary.method]
    host = { schedulers = ["barrier"], labels.mode = "waves", set.level_bound = 0 }
    graph = { labels.mode = "graph" }
    [quick]
    vary.side = [2]
    [sections.wide]
    [sections.gpu]
    sm = "rtl"
    workloads = ["a.cu"]
    labels.side = 1
    quick = "only"
"""


def test_inner_tables_win_and_pin_axes(write):
    write("a.cu", "")
    study = read_study(write("s.toml", NESTED))
    assert labels(study, "workload", "method", "side", "level_bound", "scheduler") == [
        *(("a", "host", side, 0, "barrier") for side in (4, 8)),
        *(("a", "graph", side, bound, "dats") for side in (4, 8) for bound in (0, 1)),
        *((f"b{side}", "host", side, 0, "barrier") for side in (4, 8)),
        *((f"b{side}", "graph", side, 7, "dats") for side in (4, 8)),
    ]
    assert all(p.config.level_bound == p.labels["level_bound"] for p in study.points)
    last = study.points[-1]
    assert last.source.program.arguments == ("graph", "--side=8", "8", "{}")
    assert (last.config.sms, last.config.window) == (8, 2)
    assert len({point.source for point in study.points}) == 4
    assert study.workload_axes == []  # `side` also sets `sms`


def test_the_quick_size_replaces_axes_and_chooses_tables(write):
    write("a.cu", "")
    study = read_study(write("s.toml", NESTED), quick=True)
    assert set(labels(study, "section", "workload", "side", "sm")) == {
        ("wide", "a", 2, "timed"),
        ("gpu", "a", 1, "rtl"),
    }
    assert study.points[-1].config.lanes == PRESETS["small"].lanes


def test_an_impossible_machine_is_a_point_with_an_error(write):
    text = GRAPH + 'schedulers = ["dats"]\nvary.node_slots = [64, 100]'
    good, bad = read_study(write("s.toml", text)).points
    assert good.config and not good.error
    assert bad.config is None and bad.error == "node_slots = 100 must be a power of two"


def test_a_point_that_could_never_run_has_its_error_before_the_sweep(write):
    text = 'schedulers = ["dats"]\nvary.engines = ["dats", "maestro"]\nvary.sm = ["timed", "rtl"]'
    good, on_rtl, lacking, _ = read_study(write("s.toml", GRAPH + text)).points
    assert good.config and not on_rtl.config and not lacking.config
    assert "no code for RTL SMs" in on_rtl.error and "needs the engine 'dats'" in lacking.error


CASES = "[vary.m]\na = { set.level_bound = 3 }\nb = { set.level_bound = 5 }"


def test_a_label_that_pins_cases_applies_the_one_that_it_names(write):
    text = 'schedulers = ["dats"]\nworkloads = [{ input = "graph.csv", labels.m = "b" }]\n'
    (point,) = read_study(write("s.toml", text + CASES)).points
    assert (point.labels["m"], point.config.level_bound) == ("b", 5)


def test_a_keys_column_has_the_value_that_the_machine_got(write):
    text = """
        schedulers = ["dats"]
        vary = { launch_cycles = ["500", "{n}"], priority = ["Consumer"] }
        labels.n = 7
    """
    study = read_study(write("s.toml", GRAPH + text))
    assert labels(study, "launch_cycles", "priority") == [(500, "consumer"), (7, "consumer")]


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ('arguments = ["{n}"]\nvary.n = [2, 4]\nvary.window = [2, 4]', ["n"]),
        ('arguments = ["{n}"]\nvary.n = [2, 4]\nset.sms = "{n}"', []),
        ('arguments = ["{sms}"]\nvary.sms = [2, 4]', []),
        ("vary.n = { few = { arguments = [2] }, many = { arguments = [4] } }", ["n"]),
        ("vary.n = { few = { arguments = [2] }, many = { set.sms = 4 } }", []),
        ('vary.n = { a = { schedulers = ["dats"] }, b = { schedulers = ["barrier"] } }', []),
    ],
)
def test_an_axis_is_the_workloads_if_it_changes_no_machine(write, text, axes):
    write("a.cu", "")
    assert read_study(write("s.toml", f'workloads = ["a.cu"]\n{text}')).workload_axes == axes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("workloads = [graph.csv]", ":1: not valid TOML"),
        ('workloads = "graph.csv"', ":1: workloads: must be a list"),
        ("workloads = []", "leaves no point"),
        ('workloads = ["absent.csv"]', "absent.csv is missing"),
        ('workloads = ["."]', "is not a file"),
        ('workloads = ["graph.csv", "./graph.csv"]', "two workloads are called 'graph'"),
        ('workloads = [{ input = "graph.csv", arguments = [1] }]', "not apply to a task graph"),
        ('workloads = [{ input = "{n}.csv" }]', "{n} is no axis"),
        ('workloads = [{ generator = "wavefront" }]', "MODULE:FUNCTION"),
        ('workloads = [{ input = "graph.csv", quick = "only" }]', "no point is left"),
        ('title = "x"', "nothing to run"),
        (GRAPH + "format = 2", ":2: format: 2 is not known"),
        (GRAPH + 'scheduler = ["dats"]', ":2: scheduler: unknown key; did you mean 'schedulers'"),
        (GRAPH + 'schedulers = ["data"]', "schedulers[0]: must be one of barrier"),
        (GRAPH + "sms = 4", "put it under [set] or [vary]"),
        (GRAPH + 'config = "huge"', "not a preset"),
        (GRAPH + "[set]\n\nsmz = 4", ":4: set.smz: unknown configuration key 'smz'"),
        (GRAPH + "set.sms = 0", "no point has a possible machine: sms = 0"),
        (GRAPH + "[vary]\nnode_slot = [4, 8]", ":3: vary.node_slot: is no configuration key"),
        (GRAPH + "[vary]\nsms = 4", ":3: vary.sms: must be a list"),
        (GRAPH + "[vary]\nsms = [4, 4]", "has 4 twice"),
        (GRAPH + "[vary]\nsms = [nan]", "not nan"),
        (GRAPH + "[vary]\nsms = [1979-05-27]", "must be text, a number"),
        (GRAPH + '[vary]\nschedulers = ["dats"]', "above the first [table]"),
        (GRAPH + "vary.sms = [1]\nset.sms = 2", "also given a single value"),
        (GRAPH + "labels.cycles = 1", "have a column 'cycles' already"),
        (GRAPH + 'synthesize = "asic"', "needs liberty"),
        (GRAPH + "synthesize = true", "one of ecp5, xc7, asic"),
        (GRAPH + "quick = false", "quick: must be a table"),
        (GRAPH + "[quick]\nvary.sms = []", "quick.vary.sms: is empty"),
        (GRAPH + "vary.scale = [1, 1.0]", ":2: vary.scale: 1 and 1.0 are the same value"),
        (GRAPH + 'vary.sms = [4, "4"]', ":2: vary.sms: 4 and '4' are the same value"),
        (GRAPH + 'expect = "PASSED"', ":2: expect: applies to none of the workloads"),
        ('generator = "m:f"\nvary.scale = [1, 2]', ":2: vary.scale: applies to none"),
        (GRAPH + 'input_format = "xml"', ":2: input_format: must be one of csv"),
        (f'workloads = [{{ input = "graph.csv", labels.m = 1 }}]\n{CASES}', "be one of the cases"),
        (GRAPH + "timeout = 0", "must be seconds"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError) as refusal:
        read_study(write("s.toml", text))
    assert message in str(refusal.value) and "s.toml" in str(refusal.value)


def test_too_many_points_are_refused_before_they_are_made(write):
    axes = "".join(f"{key} = {list(range(1, 201))}\n" for key in ("sms", "window", "level_bound"))
    with pytest.raises(InputError, match="more than 100,000 points"):
        read_study(write("s.toml", f"{GRAPH}[vary]\n{axes}"))


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_and_its_copy_have_possible_points_in_both_sizes(name, tmp_path):
    copy = copy_study(name, tmp_path)
    for quick in (False, True):
        shipped, copied = (read_study(study, quick=quick) for study in (name, copy))
        assert not any(point.error for point in shipped.points)
        assert [p.labels for p in copied.points] == [p.labels for p in shipped.points]
        assert all(path.is_relative_to(tmp_path) for p in copied.points for path in p.source.paths)
    with pytest.raises(InputError, match="new or empty folder"):
        copy_study(name, tmp_path)


def test_what_needs_a_folder_of_inputs_is_left_out_without_one(write, tmp_path):
    (tmp_path / "far").mkdir()
    write("far/b.csv", "task,cycles,parents\na,1,\n")
    own = '{ input = "{inputs}/{which}.csv", scale = 2, vary.which = ["b"] }'
    study = write("s.toml", f'schedulers = ["dats"]\nworkloads = ["graph.csv", {own}]')
    without, given = read_study(study), read_study(study, inputs=tmp_path / "far")
    assert labels(without, "workload") == [("graph",)] and "1 of the study's" in without.notice
    assert given.points[1].source.paths == (tmp_path / "far/b.csv",) and not given.notice
    for text, inputs, message in (
        (GRAPH, tmp_path, "nothing uses {inputs}"),
        (GRAPH, tmp_path / "graph.csv", "must be a folder"),
        (f"workloads = [{own}]", None, "every point uses {inputs}"),
    ):
        with pytest.raises(InputError, match=message):
            read_study(write("s.toml", text), inputs=inputs)
