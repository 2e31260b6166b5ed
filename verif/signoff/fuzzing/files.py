"""For each kind of file but programs: read it, check the value, and use it as the product does."""

import math
import os
import shutil
from pathlib import Path
from typing import Any

from ....host.config_file import load_config
from ....host.cuda._flags import sort_flags
from ....host.deplink.graph import decode
from ....host.driver import build_image
from ....host.gpu_bench import Buffer, read_cases
from ....host.graphs import read_graph, write_csv
from ....host.launch_list import read_launch_list
from ....host.scenarios import read_scenarios
from ....host.seer import load_weights
from ....rtl_gen.synth._liberty import Liberty
from ....sim.given import read_verilog
from ....sim.given._sources import gather_sources
from ....sim.placement import place, score_placement
from ....sim.sweep import read_study
from ....sim.sweep._journal import opened_journal
from ....sim.sweep._record import Record
from ....sim.sweep.page import Page
from ....sim.sweep.page._chart import Chart, Drawing
from ....sim.sweep.page._html import render
from ....sim.sweep.page._overview import add_overview
from ....sim.sweep.page._pareto import candidates
from ....spec.assembly import assemble, disassemble
from ....spec.config import Config
from ....spec.errors import InputError
from ....spec.progress import silent
from ....spec.seer import WEIGHTS
from .invariants import check_config, check_declaration, check_workload


def graph(path: Path) -> None:
    workload = read_graph(path)
    check_workload(workload)
    assert len(set(workload.names)) == workload.blocks
    path.with_name("written.csv").unlink(missing_ok=True)
    write_csv(workload, path.with_name("written.csv"))
    try:
        back = read_graph(path.with_name("written.csv"))
    except InputError as error:
        raise AssertionError(f"what write_csv wrote is refused: {error}") from error
    for part in ("cycles", "child_start", "children"):
        assert getattr(back, part).tolist() == getattr(workload, part).tolist()


def configuration(path: Path) -> None:
    check_config(load_config(path))


def settings(path: Path) -> None:
    check_config(load_config("default", _arguments(path)))


def flags(path: Path) -> None:
    assert any(word.startswith("-arch=sm_") for word in sort_flags(_arguments(path)).common)


def _arguments(path: Path) -> list[str]:
    """One on each line, as a command line would give them."""
    return os.fsdecode(path.read_bytes().replace(b"\0", b"")).split("\n")


def launch_list(path: Path) -> None:
    check_workload(workload := read_launch_list(path))
    build_image(workload, Config(), "maestro")


def study(path: Path) -> None:
    """At the size that the file's length picks."""
    points = read_study(path, quick=path.stat().st_size % 2 == 1).points
    assert len({tuple(point.labels.items()) for point in points}) == len(points) > 0
    assert all(bool(point.config) != bool(point.error) for point in points)


class _UndrawnPage(Page):
    """Lays its plots out, but leaves out matplotlib, which takes a second for each."""

    def _chart(self, name: str, rows: Any, options: dict[str, Any], bars: bool) -> None:
        Drawing(Chart(**options), rows, bars=bars)


def sweep_results(path: Path) -> None:
    record = Record.read_json(path)
    record.write_csv(path.with_name("written.csv"))
    add_overview(record, page := _UndrawnPage())
    if synthesized := record.results().where(target="ecp5"):
        candidates(synthesized, record.axes, record.workload_axes)
    render(read_study(path.with_name("study.toml")), record, page, "")


def journal(path: Path) -> None:
    """Whatever is in it, a point that is added can be read again."""
    path.with_name("journal.jsonl").unlink(missing_ok=True)
    shutil.copyfile(path, path.with_name("journal.jsonl"))
    with opened_journal(path.parent, silent) as opened:
        opened.add("key", {"cycles": 1})
    with opened_journal(path.parent, silent) as opened:
        assert opened.values["key"] == {"cycles": 1}


def scenarios(path: Path) -> None:
    for scenario in read_scenarios(path):
        for launch in scenario.launches:
            assert launch.threads > 0 and max(launch.then_finished, default=-1) < launch.blocks
            assert launch.sm is None or len(launch.sm) == launch.blocks
    for room in ("plain", "h100"):
        place(path, room=room)
    score_placement(path)


def weights(path: Path) -> None:
    assert load_weights(path).shape == (WEIGHTS,)


def kernel_list(path: Path) -> None:
    for case in read_cases(path).values():
        assert min(*case.grid, *case.block) > 0 and math.prod(case.block) <= 1024
        assert all(one.length > 0 for one in case.arguments if isinstance(one, Buffer))


def manifest(path: Path) -> None:
    if not (verilog := path.with_suffix(".v")).exists():
        verilog.write_text("module gridloom_scheduler; endmodule")
    check_config(read_verilog(verilog).config)


def verilog(path: Path) -> None:
    """Only as far as Gridloom reads it, which is to find its modules and the files they need."""
    assert "".join(gather_sources(path).key()).encode("latin-1")


def liberty(path: Path) -> None:
    library = Liberty(path)
    assert 0 < library.unit_ns < math.inf and 0 <= library.area(library.buffer) < math.inf
    for cell in library.flip_flops:
        assert 0 <= library.area(cell) < math.inf
        for arc in ("rising_edge", "setup_rising"):
            assert 0 <= library.typical_ns(cell, arc) < math.inf


def declaration(path: Path) -> None:
    check_declaration(decode(path.read_bytes()))


def assembly(path: Path) -> None:
    instructions = assemble(path.read_text(errors="replace"))
    try:
        back = assemble(disassemble(instructions))
    except InputError as error:
        raise AssertionError(f"the disassembly is refused: {error}") from error
    assert [one.encode() for one in back] == [one.encode() for one in instructions]
