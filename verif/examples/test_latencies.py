"""The weaver's table for our SM is what the microbenchmarks measure on the RTL."""

import runpy
from dataclasses import asdict
from pathlib import Path

import pytest

from gridloom.host.cuda import find_nvcc
from gridloom.host.fusion import LATENCIES

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")
def test_the_table_and_the_manual_are_current():
    script = runpy.run_path(str(ROOT / "examples/benchmarks/latencies.py"))
    measured = script["on_rtl"]()
    table = asdict(LATENCIES["gridloom"])
    del table["matrix"]
    assert script["fields"](measured) == table
    page = (ROOT / "docs/fusion_benchmark.md").read_text(encoding="utf-8")
    for title, cycles in measured.items():
        assert f"| {title} | {cycles:.1f} |" in page
