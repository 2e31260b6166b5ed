"""What a reader of a comparison should know, in sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..host.plural import counted
from ..host.residency import untimed_waits
from ..spec.config import Config
from ..spec.workload import Workload
from .memory_check import TOLERANCE, Agreement

if TYPE_CHECKING:
    from .comparison import Comparison


def findings(comparison: "Comparison") -> list[str]:
    workload, config = comparison.workload, comparison.config
    sentences = [*_on_savings(comparison), *_on_seer(comparison)]
    if comparison.sm == "timed" and workload.waiting:
        sentences.insert(0, untimed_waits(workload))
    if comparison.runs.keys() - {"dats"}:
        sentences += _on_queues(workload, config)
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
    if comparison.memory and not comparison.failures:
        sentences.append(_on_memory(list(comparison.memory.values())))
    return sentences


def _on_savings(comparison: "Comparison") -> Iterator[str]:
    for name in comparison.runs:
        if savings := comparison.savings(name):
            launches, overlap = savings
            second = f"{overlap:,} by overlap" if overlap >= 0 else f"loses {-overlap:,} elsewhere"
            rest = "" if name == "prelaunch" else f" and {second}"
            yield f"{name} saves {launches:,} cycles of launches{rest}."


def _on_seer(comparison: "Comparison") -> list[str]:
    if not ((run := comparison.runs.get("seer")) and run.speculation):
        return []
    if not run.speculation.guesses:
        cause = _why_no_guess(comparison.workload, comparison.config)
        return [f"seer has nothing to guess here, so it is maestro: {cause}."]
    if "maestro" not in comparison.runs:
        return []
    baseline = comparison.runs["maestro"].cycles
    if not (gain := baseline - run.cycles):
        return ["seer takes as many cycles as maestro."]
    more = "fewer" if gain > 0 else "more"
    return [f"seer takes {abs(gain):,} cycles {more} than maestro ({abs(gain) / baseline:.1%})."]


def _why_no_guess(workload: Workload, config: Config) -> str:
    if workload.guesses:
        return "no launch that it could guess on is live beside the one before it"
    if not workload.exact:
        return "the input gives all dependencies"
    if config.hazards != "all":
        return f"it needs hazards = all, not {config.hazards}"
    return (
        "no launch that may start early waits for all of the kernel right before it only "
        "because data decides an address"
    )


def _on_queues(workload: Workload, config: Config) -> list[str]:
    if not workload.streams:
        return []
    queues = min(config.queues, config.launch_slots) if "maestro" in config.engines else 1
    used = np.unique(workload.fence_of_steps() << 32 | workload.streams.steps["stream"])
    if (streams := np.bincount(used >> 32).max()) <= queues:
        return []
    shared = counted(queues, "command queue")
    return [f"{streams} streams share {shared}, in which they wait for each other."]


def _on_memory(agreements: list[Agreement]) -> str:
    one = agreements[0]
    compared = (
        f"{counted(one.readbacks, 'copy', 'copies')} to the host and "
        f"{counted(one.allocations, 'allocation')}, {one.bytes:,} bytes"
    )
    if not (words := max(each.tolerated_words for each in agreements)):
        return f"Memory is identical to the interpreter's in every run: {compared}."
    return (
        f"Memory agrees with the interpreter's in every run: {compared}. Up to "
        f"{counted(words, 'f32 word')} that approximate instructions or float atomics can have "
        f"influenced needed the tolerance of {TOLERANCE:.0e}; the largest difference is "
        f"{max(each.largest_difference for each in agreements):.1e}."
    )
