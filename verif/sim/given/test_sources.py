"""Finding what a user's Verilog needs, on the smallest unit with a RAM."""

import gzip
import json
import shutil
from dataclasses import replace

import pytest

from gridloom.rtl_gen.yosys import run_yosys
from gridloom.sim.given import gather_sources, read_verilog
from gridloom.spec.errors import InputError
from gridloom.verif.lockstep import Job, run_job
from gridloom.verif.lockstep.runner import generated_verilog
from gridloom.verif.lockstep.units import bench_for
from gridloom.verif.marks import quick_at
from gridloom.verif.signoff.netlists.liberty import liberty

JOB = Job("fifo", "tiny", length=0.1)
GUARD = "`ifndef GRIDLOOM_EXTERNAL_RAM\n"
SYNTH = "synth -flatten -top gridloom_fifo"


@pytest.fixture
def fifo(tmp_path):
    return shutil.copy(generated_verilog(bench_for(JOB), "gridloom_fifo"), tmp_path / "fifo.v")


def check(path, *libraries, simulator="icarus"):
    return run_job(
        replace(JOB, verilog=path, libraries=libraries, simulator=simulator), path.parent
    )


def synthesize(path, *commands):
    run_yosys("\n".join([f"read_verilog {path.name}", *commands]), path.parent)


HASHED = "hierarchy -top gridloom_fifo; blackbox *gridloom_ram*"


@pytest.mark.parametrize(
    "before",
    quick_at(["", "blackbox gridloom_ram", HASHED], HASHED),
    ids=["flip-flops", "parameters", "hashed"],
)
def test_yosyss_cells_and_the_ram_are_found(fifo, before):
    synthesize(fifo, before, SYNTH, "write_verilog -noexpr fifo.v")
    text = fifo.read_text()
    assert "\\$_SDFF" in text and ("$paramod" in text) == ("*" in before)
    assert gather_sources(fifo).is_netlist and check(fifo).passed
    fifo.write_text(text.replace("\\$_XOR_ ", "\\$_XNOR_ "))
    assert "the Verilog and the model differ" in check(fifo).failure


def test_cells_come_from_a_liberty_file_or_are_named_as_missing(fifo, tmp_path):
    (tmp_path / "toy.lib").write_text(liberty())
    mapping = ["dfflegalize -cell $_DFF_P_ x", "dfflibmap -liberty toy.lib", "abc -liberty toy.lib"]
    synthesize(fifo, SYNTH, *mapping, "write_verilog fifo.v")
    with pytest.raises(InputError, match=r"no file defines these modules: .*NAND2.*--library"):
        check(fifo)
    (packed := tmp_path / "my cells").write_bytes(gzip.compress(liberty().encode()))
    assert check(fifo, packed).passed
    packed.write_text(liberty().replace("!(A&B)", "!(A&"))
    with pytest.raises(InputError, match="my cells: Yosys cannot read this Liberty file"):
        check(fifo, packed)


def test_a_library_replaces_the_ram(fifo, tmp_path):
    ram = fifo.read_text().partition(GUARD)[2].removesuffix("`endif\n")
    (mine := tmp_path / "ram.v").write_text(ram)
    assert check(fifo, mine).passed and not gather_sources(fifo, [mine]).is_netlist
    mine.write_text(ram.replace("<= write_data", "<= ~write_data"))
    assert "port o_payload" in check(fifo, mine).failure


def test_an_include_counts_as_the_file_does(fifo, tmp_path):
    body, _, ram = fifo.read_text().partition(GUARD)
    (included := tmp_path / "parts" / "rám.vh").parent.mkdir()
    included.write_text(GUARD + ram)
    text = f'{body}// `include "fifo.v" \xe9\n`include "parts/rám.vh"\n'.replace("\n", "\r\n")
    fifo.write_text(text, encoding="utf-8-sig", newline="")
    assert check(fifo).passed and list(gather_sources(fifo).hashes) == [fifo, included]
    included.write_text(GUARD + ram.replace("always", "alway"))
    with pytest.raises(InputError, match=r"parts/rám\.vh:\d+: syntax error"):
        check(fifo)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), ("module".encode("utf-16"), "not text"), (b"\x1f\x8b", "cannot read")],
)
def test_a_library_that_cannot_be_read(fifo, tmp_path, content, cause):
    if content:
        (tmp_path / "cells.v").write_bytes(content)
    with pytest.raises(InputError, match=rf"cells\.v: {cause}"):
        gather_sources(fifo, [tmp_path / "cells.v"])


def test_the_manifest_is_that_of_the_files_top_and_not_yosyss_json(tmp_path):
    for top in ("scheduler", "gpu"):
        manifest = {"format": 1, "gridloom": "0.1.0", "top": top, "config": {"sms": len(top)}}
        (tmp_path / f"gridloom_{top}.json").write_text(
            json.dumps(manifest | {"libraries": ["a.v"]})
        )
    (tmp_path / "netlist.json").write_text('{\n  "creator": "Yosys 0.70",')
    (tmp_path / "netlist.v").write_text("module \\gridloom_gpu (); endmodule")
    (tmp_path / "a.v").touch()
    given = read_verilog(tmp_path / "netlist.v")
    assert (given.top, given.config.sms, given.libraries) == ("gpu", 3, (tmp_path / "a.v",))
