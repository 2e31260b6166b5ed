"""report.html: one page that needs no network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.gpu import WARP_STATES
from ...spec.registers import CYCLE_COUNTERS, counters_of
from ..comparison import Comparison
from .fusion import fusion_rows, fusion_summary
from .nesting import nesting_table
from .shape import describe
from .text import page_templates
from .timeline import MAX_DRAWN_BLOCKS, Timeline
from .warps import warp_plots

_FILES = Path(__file__).parent


def write_page(comparison: Comparison, timelines: Mapping[str, Timeline], path: Path) -> None:
    environment = page_templates()
    environment.filters["grouped"] = "{:,}".format
    on_gpu = comparison.sm == "rtl" and comparison.runs
    warps, peak = warp_plots(dict(comparison.runs), comparison.config) if on_gpu else ({}, 0)
    fusion = comparison.workload.fusion
    page = environment.get_template("page.html").render(
        comparison=comparison,
        shape=describe(comparison.workload),
        longest=max(1, *(cycles for _, cycles in comparison.rows())),
        counters=counters_of(comparison.config),
        cycle_counters=CYCLE_COUNTERS,
        shares={name: _shares(run.counters) for name, run in comparison.runs.items()},
        nesting=nesting_table(comparison),
        fusion=fusion and (fusion_summary(fusion), fusion_rows(fusion)),
        warps=warps,
        warp_states=WARP_STATES,
        eligible_peak=peak,
        aggregated=any(timeline.bars is None for timeline in timelines.values()),
        max_drawn=MAX_DRAWN_BLOCKS,
        data={
            "sms": comparison.config.sms,
            "blocksPerSm": comparison.config.blocks_per_sm,
            "runs": [_drawing(timeline) for timeline in timelines.values()],
        },
        style=(_FILES / "page.css").read_text(encoding="utf-8"),
        script=(_FILES / "page.js").read_text(encoding="utf-8"),
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def _shares(counters: Mapping[str, int]) -> dict[str, float]:
    total = max(1, sum(counters[name] for name in CYCLE_COUNTERS))
    return {name: 100 * counters[name] / total for name in CYCLE_COUNTERS}


def _drawing(timeline: Timeline) -> dict[str, Any]:
    """What page.js draws: `bars` or else `heat`, with counts of blocks in hundredths."""
    drawing: dict[str, Any] = {
        "name": timeline.scheduler,
        "cycles": timeline.cycles,
        "binCycles": timeline.bin_cycles,
        "running": np.rint(100 * timeline.running.sum(axis=0)).astype(int).tolist(),
    }
    if timeline.waiting.any():
        drawing["waiting"] = np.rint(100 * timeline.waiting).astype(int).tolist()
    for phase, counts in timeline.phases.items():
        drawing[phase] = np.rint(100 * counts).astype(int).tolist()
    if (bars := timeline.bars) is None:
        return drawing | {"heat": np.rint(100 * timeline.running).astype(int).tolist()}
    columns = {name: bars.log[name].tolist() for name in ("launch", "block", "sm", "start", "end")}
    drawing |= {"waits": bars.waits.tolist(), "origins": bars.origins.tolist()}
    drawing["spans"] = bars.spans.tolist()
    return drawing | {"bars": columns | {"lane": bars.lanes, "name": bars.names}}
