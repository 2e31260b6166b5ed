"""result.json: the figures of a run, for programs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...spec.family import family_of
from ...spec.fusion import FusionReport
from ...spec.workload import Waypoint
from ..comparison import Comparison, eligible_warps

_FORMAT = 1


def write_summary(comparison: Comparison, path: Path) -> None:
    workload, flat = comparison.workload, comparison.workload.flat
    summary = {
        "format": _FORMAT,
        "config": comparison.config.as_dict(),
        "sm": comparison.sm,
        "simulator": comparison.simulator,
        "verilog": comparison.verilog and comparison.verilog.as_dict(),
        "versions": dict(comparison.versions),
        "workload": {
            "name": workload.name,
            "blocks": flat.blocks,
            "edges": workload.edges,
            "levels": workload.levels,
            "launches": len(flat.launches),
            "device_blocks": flat.blocks - workload.blocks,
            "device_launches": len(flat.launches) - len(workload.launches),
            "depth": int(family_of(workload).depth.max(initial=0)),
            "waiting_launches": sorted(workload.waiting),
            "scale": workload.scale,
            **{f"{kind.name.lower()}s": len(workload.nodes_of(kind)) for kind in Waypoint},
        },
        "analysis_seconds": workload.analysis_seconds,
        "fusion": workload.fusion and _fusion(workload.fusion),
        "runs": {name: _figures(comparison, name) for name in comparison.runs},
        "free_launch_cycles": comparison.free_launch_cycles,
        "failures": dict(comparison.failures),
    }
    path.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")


def _fusion(report: FusionReport) -> dict[str, Any]:
    counts = {"launches": report.launches, "fused": report.fused}
    return asdict(report.options) | counts | {"pairs": list(map(asdict, report.pairs))}


def _figures(comparison: Comparison, scheduler: str) -> dict[str, Any]:
    run = comparison.runs[scheduler]
    figures: dict[str, Any] = {
        "cycles": int(run.cycles),
        "ideal_cycles": comparison.ideal_cycles,
        "lower_bound_cycles": comparison.lower_bound_cycles,
        "speedup": comparison.speedup(run.cycles),
        "graph_bytes": run.graph_bytes,
        "counters": {name: int(count) for name, count in run.counters.items()},
    }
    if run.speculation and (score := comparison.score):
        shares = {"precision": score.precision, "recall": score.recall}
        figures["speculation"] = {
            "guesses": len(run.speculation.guesses),
            **shares,
            **asdict(score),
        }
    if comparison.sm != "rtl":
        return figures
    agreement = comparison.memory.get(scheduler)
    return figures | {
        "eligible_warps_per_cycle": eligible_warps(run, comparison.config),
        "memory": agreement and asdict(agreement),
    }
