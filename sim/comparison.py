"""One workload under several schedulers, and the figures that compare them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..spec.config import WARP_THREADS, Config
from ..spec.node_order import graph_phases
from ..spec.registers import SEER_COUNTERS
from ..spec.result import Run
from ..spec.workload import Waypoint, Workload
from ._findings import findings
from .given import GivenVerilog
from .memory_check import Agreement
from .seer import Score, score

__all__ = ["Comparison"]

FREE_LAUNCHES = "barrier, free launches"
"""The name of `barrier` with `launch_cycles = 0` in tables and failures."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """What `gridloom.sim.runs.run` found."""

    workload: Workload
    config: Config
    sm: str = "timed"
    """Or "rtl"."""
    runs: Mapping[str, Run]
    """By scheduler. A simulation that the hardware stopped with an error has no entry."""
    memory: Mapping[str, Agreement] = field(default_factory=dict)
    """With RTL SMs, an entry for each run whose memory passed its check."""
    free_launch_cycles: int | None
    """The cycles of `barrier` with `launch_cycles = 0`; None if that was not run."""
    ideal_cycles: int
    lower_bound_cycles: int
    failures: Mapping[str, str]
    """The message of each failed check, by scheduler."""
    simulator: str
    versions: Mapping[str, str]
    """Of the tools that took part, by name."""
    verilog: GivenVerilog | None = None
    """The file that ran in place of the generated RTL."""

    def speedup(self, cycles: int) -> float | None:
        """How many times faster than `barrier` a run of this length is, if `barrier` ran."""
        return _ratio(self.runs["barrier"].cycles if "barrier" in self.runs else None, cycles)

    def savings(self, scheduler: str) -> tuple[int, int] | None:
        """The cycles gained over `barrier`: on launches, and by overlap.

        For `maestro` and `seer`, the line between the two is `prelaunch`. For `dats`, which pays
        only the launches of its graphs and of the grids that spawn, it is the baseline with free
        launches plus those.
        The overlap is negative if the scheduler is slower than that line.
        """
        if scheduler == "dats" and self.free_launch_cycles is not None:
            line = (
                self.free_launch_cycles + _dats_launches(self.workload) * self.config.launch_cycles
            )
        elif scheduler in ("prelaunch", "maestro", "seer") and "prelaunch" in self.runs:
            line = self.runs["prelaunch"].cycles
        else:
            return None
        if not {"barrier", scheduler} <= self.runs.keys():
            return None
        line = min(line, self.runs["barrier"].cycles)
        return self.runs["barrier"].cycles - line, line - self.runs[scheduler].cycles

    def distinct_failures(self) -> list[str]:
        """`failures`, with one message for all the schedulers that failed alike."""
        alike: dict[str, list[str]] = {}
        for label, message in self.failures.items():
            alike.setdefault(message.removeprefix(f"{label}: "), []).append(label)
        return [f"{', '.join(labels)}: {cause}" for cause, labels in alike.items()]

    def rows(self) -> list[tuple[str, int]]:
        """The name and cycles of each run, and then of each reference."""
        rows = [(name, run.cycles) for name, run in self.runs.items()]
        if self.free_launch_cycles is not None:
            rows.append((FREE_LAUNCHES, self.free_launch_cycles))
        return [*rows, ("ideal", self.ideal_cycles), ("lower bound", self.lower_bound_cycles)]

    def table(self) -> list[list[str]]:
        """A header and then `rows`, as text, without the columns that need a missing `barrier`."""
        cycles = [cycles for _, cycles in self.rows()]
        columns = {
            "scheduler": [name for name, _ in self.rows()],
            "cycles": [f"{count:,}" for count in cycles],
            "speedup": [_times(self.speedup(count)) for count in cycles],
            "over free launches": [_times(_ratio(self.free_launch_cycles, n)) for n in cycles],
            "from ideal": [f"{count / max(self.ideal_cycles, 1) - 1:+,.1%}" for count in cycles],
        }
        shown = ([title, *cells] for title, cells in columns.items() if any(cells))
        return [list(row) for row in zip(*shown, strict=True)]

    def gpu_table(self) -> list[list[str]]:
        """With RTL SMs, a header and then each run's memory and issue, as text."""
        rows = [["scheduler", "memory", "instructions", "lanes busy", "eligible warps per cycle"]]
        for name, run in self.runs.items():
            verdict, instructions = "WRONG", run.counters["instructions"]
            if name in self.memory:
                verdict = "within tolerance" if self.memory[name].tolerated_words else "identical"
            lanes = self.config.sms * self.config.lanes * max(run.cycles, 1)
            busy, eligible = instructions * WARP_THREADS / lanes, eligible_warps(run, self.config)
            rows.append([name, verdict, f"{instructions:,}", f"{busy:.1%}", f"{eligible:.2f}"])
        return rows

    @cached_property
    def score(self) -> Score | None:
        """How well SEER predicted, if `seer` ran and passed its checks."""
        return score(self.runs["seer"]) if "seer" in self.runs.keys() - self.failures else None

    def seer_table(self) -> list[list[str]]:
        """A header and what SEER did, as text; or nothing, if it had nothing to guess."""
        run, scored = self.runs.get("seer"), self.score
        if not (run and scored and run.speculation and run.speculation.guesses):
            return []
        shares = {"precision": scored.precision, "recall": scored.recall}
        cells = {
            "predictor": self.config.predictor,
            "guesses": f"{len(run.speculation.guesses):,}",
            **{name: f"{run.counters[name]:,}" for name in SEER_COUNTERS},
            **{name: "-" if share is None else f"{share:.1%}" for name, share in shares.items()},
        }
        return [list(cells), list(cells.values())]

    def findings(self) -> list[str]:
        """A sentence on each scheduler's `savings`, and on what else a reader should know."""
        return findings(self)


def _dats_launches(workload: Workload) -> int:
    if workload.nested is None:
        return 1 + len(workload.nodes_of(Waypoint.WAIT))
    return len(np.unique(graph_phases(workload)[workload.step_of_nodes() >= 0]))


def eligible_warps(run: Run, config: Config) -> float:
    """How many warps of an RTL SM could issue in a cycle, on average over a run."""
    return run.counters["eligible"] / max(run.counters["busy_cycles"], 1) / config.sms


def _ratio(baseline: int | None, cycles: int) -> float | None:
    return None if baseline is None else baseline / max(cycles, 1)


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.2f}x"
