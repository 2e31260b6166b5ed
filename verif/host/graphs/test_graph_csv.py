import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridloom.host.graphs import _graph, _text, read_graph
from gridloom.host.graphs._formats import csv_plain, csv_rows, words
from gridloom.host.graphs._formats.csv_header import Header
from gridloom.spec.errors import InputWarning

HEAD = "task,cycles,parents\n"
CLEAN = HEAD + "merge,30,café 模糊\nload,1200,\ncafé,7,load\n模糊,25,load\n"
TASKS = {"load": (1200, ""), "café": (7, "load"), "模糊": (25, "load"), "merge": (30, "café 模糊")}

SAVED = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", " ,  "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "letter case": CLEAN.replace(HEAD, "Task,CYCLES,Parents\n"),
    "column order": "".join(",".join(r.split(",")[::-1]) + "\n" for r in CLEAN.splitlines()),
    "extra columns": "".join(f"x,{row},a note\n" for row in CLEAN.splitlines()),
    "quotes": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "line break in a cell": CLEAN.replace("café 模糊", '"café\n模糊"'),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "titles": 'sep=,\n"Tasks, cycles; and parents\n\n' + CLEAN,
    "comments": CLEAN.replace("load,1200", "# the root, first\nload,1200"),
    "header again": CLEAN.replace("load,1200", HEAD + "load,1200"),
    "duplicate edges": CLEAN.replace(",load", ",load load"),
    "no cell for no parents": CLEAN.replace("1200,", "1200"),
    "floats": CLEAN.replace("1200", "1.2E+03").replace(",7,", ",7.000,"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "decimal commas": CLEAN.replace(",", ";").replace("1200", "1.200,00").replace("25", "25,0"),
}


@pytest.mark.parametrize("chunk", [1, 1 << 18])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_graph(read, monkeypatch, way, chunk):
    monkeypatch.setattr(_text, "_CHUNK_CHARACTERS", chunk)
    assert read("g.csv", SAVED[way]) == TASKS


@pytest.mark.parametrize("chunk", [1, 1 << 18])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (HEAD + "a,1,\n\nb,1,a\nc,1,b z\n", 5, "task 'c' has an unknown parent 'z'"),
        (HEAD + "a,1,\nb,1,\na,2,\n", 4, "duplicate task 'a', first given on line 2"),
        (HEAD + "z,1,b\na,1,c\nb,1,a\nc,1,b\n", 3, "cycle: a -> b -> c -> a"),
        (HEAD + "a,1,\nb,1,b\n", 3, "cycle: b -> b"),
        (HEAD + "a,1,\nb,1", 3, "truncated"),
        (HEAD + 'a,1,\nb,1,"a\n', 3, "never closed"),
        (HEAD + "a,1,\n" + "\n" * 600 + "b,1,a\0\0", 603, "NUL"),
        (HEAD + "a,1,\nb,1,\nc,1,a,b\n", 4, "separate parents with spaces"),
        (HEAD + "a,,\n", 2, "gives no cycles"),
        (HEAD + ",4,\n", 2, "no task name"),
        (HEAD + "a,soon,\n", 2, "'soon' is not a number"),
        (HEAD + "a,nan,\n", 2, "not a finite number"),
        (HEAD + "a,1,\nb,-inf,\n", 3, "not a finite number"),
        (HEAD + "a,4294967296,\n", 2, "past the limit of 4,294,967,295 cycles"),
        (HEAD + "a,2.5,\n", 2, "not a whole number"),
        ("task;cycles;parents\na;1.200;\n", 2, "thousands or decimals"),
        ("My graph\ntask,cycels,parents\na,1,\n", 2, "no column 'cycles'; is 'cycels' meant"),
        ("task,cycles\na,1\n", 1, "no column 'parents'"),
        ("task,cycles,parents,Cycles\n", 1, "two columns 'cycles'"),
        ("a,1,\n", 1, "no header"),
        (HEAD + "\n", None, "no rows follow the header"),
    ],
)
def test_refusals(refused, monkeypatch, text, line, cause, chunk):
    monkeypatch.setattr(_text, "_CHUNK_CHARACTERS", chunk)
    refused("g.csv", text, line, cause)


def test_an_open_quote_cannot_grow_past_the_limit_on_a_line(refused, monkeypatch):
    monkeypatch.setattr(csv_rows, "MAX_LINE_CHARACTERS", 20)
    refused("g.csv", HEAD + 'a,1,"\n' + "b,1,\n" * 9, 2, "field limit")


def test_cycles_are_exact_unless_a_scale_is_given(write):
    exact = read_graph(write("g.csv", HEAD + "a,4294967295,\nb,0,\n"))
    assert (exact.cycles.tolist(), exact.scale) == ([4294967295, 1], None)
    scaled = read_graph(write("g.csv", HEAD + "a,2.5,\n"), scale=10)
    assert (scaled.cycles.tolist(), scaled.scale) == ([25], 10)


def test_negative_cycles_give_one_warning(read):
    with pytest.warns(InputWarning, match="2 tasks have a negative .* 'b' on line 3") as caught:
        tasks = read("g.csv", HEAD + "a,0,\nb,-3,\nc,-0.5,\n")
    assert len(caught) == 1
    assert tasks == dict.fromkeys("abc", (1, ""))


def test_a_row_of_totals_is_not_a_task(read):
    with pytest.warns(InputWarning, match="line 6 is the total"):
        assert read("g.csv", CLEAN + "Total,1262,\n") == TASKS
    assert "Total" in read("g.csv", CLEAN + "Total,1261,\n")
    assert "Total" in read("g.csv", CLEAN + "Total,1262,merge\n")


def test_a_join_wider_than_the_csv_modules_field_limit(write):
    names, limit = [f"task{n}" for n in range(20_000)], csv.field_size_limit()
    rows = "".join(f"{name},1,\n" for name in names)
    workload = read_graph(write("g.csv", f"{HEAD}{rows}end,1.0,{' '.join(names)}\n"))
    assert (workload.edges, workload.levels) == (20_000, 2)
    assert csv.field_size_limit() == limit


def test_names_that_differ_only_in_their_last_byte(read):
    names = ["x" * size + last for size in (0, 7, 8, 15, 127, 128, 500) for last in "ab"]
    expected = {name: (1, parent) for name, parent in zip(names, ["", *names], strict=False)}
    rows = "".join(f"{name},1,{parent}\n" for name, (_, parent) in expected.items())
    assert read("g.csv", HEAD + rows) == expected


def test_tasks_whose_hashes_collide_are_still_told_apart(read, monkeypatch):
    keys = words.Words.keys
    monkeypatch.setattr(words.Words, "keys", lambda self, seed: keys(self, seed) * (seed > 1))
    assert read("g.csv", CLEAN) == TASKS


@pytest.mark.parametrize(("limit", "things"), [("MAX_BLOCKS", "tasks"), ("MAX_EDGES", "edges")])
def test_reading_stops_at_the_limit(refused, monkeypatch, limit, things):
    monkeypatch.setattr(_graph, limit, 3)
    refused("g.csv", CLEAN, 5, f"4 {things} are more than the limit of 3")


def _cell(core):
    edge = st.sampled_from(["", "", "", "", " ", "\t", '"', "\x1c", "\xa0", ","])
    return st.tuples(edge, core | core.map('"{}"'.format), edge).map("".join)


_ROW = st.tuples(
    _cell(st.sampled_from(["a", "é", "a b"])),
    _cell(st.sampled_from(["7", "0012"])),
    _cell(st.sampled_from(["", "a", "a  é", 'a"b', "a\nb"])),
).map(",".join)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.lists(_ROW, min_size=1, max_size=2).map("\n".join))
def test_the_plain_path_agrees_with_the_csv_module_or_declines(text):
    def flat(rows):
        return [
            [part.piece(n) for n in range(len(part.starts))]
            if isinstance(part, words.Words)
            else np.asarray(part).tolist()
            for part in rows
        ]

    header = Header(1, ",", 3, 0, 1, 2)
    if plain := csv_plain.plain_rows(text, header, 2):
        assert flat(plain) == flat(csv_rows._any_rows(text, io.StringIO(), header, 2)[0])


@pytest.mark.parametrize("way", ["clean", "quotes", "padding"])
def test_ordinary_files_take_the_plain_path(read, monkeypatch, way):
    monkeypatch.delattr(csv_rows, "_any_rows")
    assert read("g.csv", SAVED[way]) == TASKS
