"""One workload under several schedulers, and the figures that compare them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..host.residency import untimed_waits
from ..spec.config import WARP_THREADS, Config
from ..spec.node_order import graph_phases
from ..spec.registers import SEER_COUNTERS
from ..spec.result import Run
from ..spec.workload import Waypoint, Workload
from .memory_check import TOLERANCE, Agreement
from .seer import Score, score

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
        sentences = []
        for name in self.runs:
            if savings := self.savings(name):
                launches, overlap = savings
                second = (
                    f"{overlap:,} by overlap" if overlap >= 0 else f"loses {-overlap:,} elsewhere"
                )
                rest = "" if name == "prelaunch" else f" and {second}"
                sentences.append(f"{name} saves {launches:,} cycles of launches{rest}.")
        sentences += self._on_seer()
        config, workload = self.config, self.workload
        queues = min(config.queues, config.launch_slots) if "maestro" in config.engines else 1
        if workload.streams and self.runs.keys() - {"dats"}:
            used = np.unique(workload.fence_of_steps() << 32 | workload.streams.steps["stream"])
            if (streams := np.bincount(used >> 32).max()) > queues:
                sentences.append(
                    f"{streams} streams share {queues} command queue{'s' * (queues > 1)}, in "
                    "which they wait for each other."
                )
        if workload.nested and len(workload.nested.launches) and config.device_launch_cycles:
            sentences.append(
                f"Each launch from the device takes {config.device_launch_cycles:,} cycles in "
                "every run, and none in the ideal schedule."
            )
        if config.hazards == "oracle" and workload.exact:
            sentences.append(
                "Study only: hazards = oracle gives the schedulers the real dependencies, which "
                "are not known before a program has run."
            )
        elif config.hazards != "all" and workload.exact:
            sentences.append(
                f"Study only: hazards = {config.hazards} leaves conflicts unordered, and is unsafe."
            )
        if self.sm == "timed" and workload.waiting:
            sentences.insert(0, untimed_waits(workload))
        if self.memory and not self.failures:
            sentences.append(_verdict(list(self.memory.values())))
        return sentences

    def _on_seer(self) -> list[str]:
        if not ((run := self.runs.get("seer")) and run.speculation):
            return []
        if not run.speculation.guesses:
            return [f"seer has nothing to guess here, so it is maestro: {self._why_no_guess()}."]
        if "maestro" not in self.runs:
            return []
        baseline = self.runs["maestro"].cycles
        if not (gain := baseline - run.cycles):
            return ["seer takes as many cycles as maestro."]
        more = "fewer" if gain > 0 else "more"
        return [
            f"seer takes {abs(gain):,} cycles {more} than maestro ({abs(gain) / baseline:.1%})."
        ]

    def _why_no_guess(self) -> str:
        if self.workload.guesses:
            return "no launch that it could guess on is live beside the one before it"
        if not self.workload.exact:
            return "the input gives all dependencies"
        if self.config.hazards != "all":
            return f"it needs hazards = all, not {self.config.hazards}"
        return (
            "no launch that may start early waits for all of the kernel right before it only "
            "because data decides an address"
        )


def _dats_launches(workload: Workload) -> int:
    if workload.nested is None:
        return 1 + len(workload.nodes_of(Waypoint.WAIT))
    return len(np.unique(graph_phases(workload)[workload.step_of_nodes() >= 0]))


def eligible_warps(run: Run, config: Config) -> float:
    """How many warps of an RTL SM could issue in a cycle, on average over a run."""
    return run.counters["eligible"] / max(run.counters["busy_cycles"], 1) / config.sms


def _verdict(agreements: list[Agreement]) -> str:
    one = agreements[0]
    compared = (
        f"{one.readbacks:,} cop{'y' if one.readbacks == 1 else 'ies'} to the host and "
        f"{one.allocations:,} allocation{'s' * (one.allocations != 1)}, {one.bytes:,} bytes"
    )
    if not (words := max(each.tolerated_words for each in agreements)):
        return f"Memory is identical to the interpreter's in every run: {compared}."
    return (
        f"Memory agrees with the interpreter's in every run: {compared}. Up to {words:,} f32 "
        f"word{'s' * (words != 1)} that approximate instructions or float atomics can have "
        f"influenced needed the tolerance of {TOLERANCE:.0e}; the largest difference is "
        f"{max(each.largest_difference for each in agreements):.1e}."
    )


def describe(workload: Workload) -> str:
    """The workload's shape and scale, in a line."""
    flat = workload.flat
    shape = ", ".join(
        f"{count:,} {one if count == 1 else many}"
        for count, one, many in (
            (flat.blocks, "block", "blocks"),
            (workload.edges, "edge", "edges"),
            (workload.levels, "level", "levels"),
            (len(flat.launches), "launch", "launches"),
        )
    )
    if nested := workload.nested:
        blocks = f"{len(nested.cycles):,} block{'s' * (len(nested.cycles) != 1)}"
        shape += f" ({len(nested.launches):,} from the device, with {blocks})"
    if workload.analysis_seconds is not None:
        transfers, waits = (len(workload.nodes_of(k)) for k in (Waypoint.TRANSFER, Waypoint.WAIT))
        return (
            f"{shape}; between them {transfers:,} transfer{'s' * (transfers != 1)} and {waits:,} "
            f"host wait{'s' * (waits != 1)}; analysed in {workload.analysis_seconds:.3f} s"
        )
    if workload.scale is None:
        return f"{shape}; cycles as given"
    return f"{shape}; scale {workload.scale:.6g} cycles per unit of weight"


def _ratio(baseline: int | None, cycles: int) -> float | None:
    return None if baseline is None else baseline / max(cycles, 1)


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.2f}x"
