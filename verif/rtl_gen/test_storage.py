"""What BlockMaestro keeps on chip."""

from pathlib import Path

import pytest

from gridloom.rtl_gen.files import write_verilog
from gridloom.rtl_gen.synth._design import Design
from gridloom.spec.config import PRESETS


@pytest.mark.slow
def test_the_lean_preset_takes_half_of_the_papers_storage(tmp_path):
    verilog = write_verilog(PRESETS["blockmaestro_lean"], tmp_path, top="scheduler")
    rams = Design(verilog, "gridloom_scheduler").ram_bits()
    size = sum(rams[path] for path in rams if path.startswith(("core.maestro", "core.queues"))) // 8
    assert size <= 10_500
    assert f"**{size:,}** |\n" in (Path(__file__).parents[2] / "docs/maestro.md").read_text()
