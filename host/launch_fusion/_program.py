"""Choosing the pairs of a whole program, and rewriting it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import prod

from ...spec.config import PRESETS, Config, usual_preset
from ...spec.fusion import FusionOptions, FusionReport, LaunchPairs
from ...spec.gpu import check_gpu
from ...spec.progress import Progress, silent
from ..cuda import Observer
from ..cuda.operations import Capture, CreateStream, Launch, Load, Operation, RecordEvent
from ..interpreter import kernel_name
from ._check import check_fused, observe
from ._hazards import Gap, gaps
from ._kernels import FusedKernel, Fuser
from ._ordering import reordered


def fuse_launches(
    capture: Capture,
    fuse: str | FusionOptions = "weave",
    *,
    config: Config | None = None,
    sm: str = "timed",
    keep_synchronize: bool = False,
    budget: int | None = None,
    observer: Observer | None = None,
    progress: Progress = silent,
) -> tuple[Capture, FusionReport]:
    """A program in which pairs of adjacent, independent launches have become one launch each.

    Pairs are taken from the first launch on. A fused block must fit an SM of `config`, by default
    the preset `default`, or with `sm="rtl"` `small`, for which it must also compile. Both programs
    are replayed with `budget`, and `observer` sees the fused one as `replay` would show it.

    Raises `CheckError` if the fused program gives the host other bytes than the original.
    """
    usual = PRESETS[usual_preset(sm)]
    options = fuse if isinstance(fuse, FusionOptions) else FusionOptions(fuse)
    config = config or usual
    if sm == "rtl":
        check_gpu(config)
    original = observe(capture, budget, progress)
    program = _Program(capture, gaps(capture, keep_synchronize, progress))
    fuser = Fuser(program.loads, options, config, sm == "rtl")

    verdicts: dict[int, FusedKernel | str] = {}
    for number in range(len(program.gaps)):
        if not isinstance(verdicts.get(number - 1), FusedKernel):
            progress("Fusing launches", number, len(program.gaps))
            waits = not original.waiting.isdisjoint((number, number + 1))
            pair = program.pair(number)
            # The kernels' reason goes first: a launch from the device seems to depend on anything.
            obstacle = fuser.obstacle(*pair) or program.obstacle(number)
            verdicts[number] = obstacle or _kernel(fuser, *pair, waits)
    chosen = {number: one for number, one in verdicts.items() if isinstance(one, FusedKernel)}
    fused = replace(capture, operations=tuple(program.rewritten(chosen)))
    if chosen or observer:
        check_fused(fused, original, budget, progress, config, observer)
    pairs = tuple(_grouped(program, verdicts))
    return fused, FusionReport(options=options, launches=len(program.launches), pairs=pairs)


class _Program:
    def __init__(self, capture: Capture, gaps: Sequence[Gap]) -> None:
        operations = capture.operations
        self.gaps, self._operations = gaps, operations
        self.loads, self.launches = capture.loads, capture.launches
        self._places = [at for at, one in enumerate(operations) if isinstance(one, Launch)]
        self._priorities = {0: 0} | {
            one.stream: one.priority for one in operations if isinstance(one, CreateStream)
        }

    def pair(self, number: int) -> tuple[Launch, Launch]:
        return self.launches[number], self.launches[number + 1]

    def _between(self, number: int) -> Sequence[Operation]:
        return self._operations[self._places[number] + 1 : self._places[number + 1]]

    def obstacle(self, number: int) -> str | None:
        """What keeps a launch from the next, whatever their kernels' code."""
        first, second = self.pair(number)
        if first.links is not None or second.links is not None:
            return "a wave of a DepLink launch keeps its declared edges"
        if reason := self.gaps[number].obstacle():
            return reason
        if self._priorities[first.stream] != self._priorities[second.stream]:
            return "their streams differ in priority"
        if first.grid != second.grid:
            return "their grids differ"
        return "their blocks differ in shape" if first.block != second.block else None

    def rewritten(self, chosen: Mapping[int, FusedKernel]) -> Iterator[Operation]:
        """A fused kernel is loaded when it is first needed, which renumbers the later modules."""
        numbers: dict[Load, int] = {}
        for operation, load in self._with_loads(chosen):
            if load and load not in numbers:
                numbers[load] = len(numbers)
                yield load
            if load and isinstance(operation, Launch):
                yield replace(operation, module=numbers[load])
            elif not load:
                yield operation

    def _with_loads(
        self, chosen: Mapping[int, FusedKernel]
    ) -> Iterator[tuple[Operation, Load | None]]:
        """The new program, with the load that each operation is or needs."""

        def plain(operations: Sequence[Operation]) -> Iterator[tuple[Operation, Load | None]]:
            for one in operations:
                if isinstance(one, Launch):
                    yield one, self.loads[one.module]
                else:
                    yield one, one if isinstance(one, Load) else None

        used = (one.event for one in self._operations if isinstance(one, RecordEvent))
        events, done = count(max(used, default=0) + 1), 0
        for number, kernel in chosen.items():
            first, second = self.pair(number)
            launch, late = kernel.launch(first, second), self.gaps[number].needs_first
            before, after = reordered(first.stream, self._between(number), late, launch, events)
            yield from plain([*self._operations[done : self._places[number]], *before])
            yield launch, kernel.load
            yield from plain(after)
            done = self._places[number + 1] + 1
        yield from plain(self._operations[done:])


def _kernel(fuser: Fuser, first: Launch, second: Launch, waits: bool) -> FusedKernel | str:
    kernel = fuser.kernel(first, second)
    if waits and isinstance(kernel, FusedKernel) and prod(first.grid) > kernel.resident:
        return f"blocks wait for one another, and only {kernel.resident:,} fused ones are resident"
    return kernel


def _grouped(program: _Program, verdicts: Mapping[int, FusedKernel | str]) -> list[LaunchPairs]:
    alike = defaultdict(list)
    for number, verdict in verdicts.items():
        first, second = (kernel_name(one.kernel) for one in program.pair(number))
        pairs = LaunchPairs(first=first, second=second, launches=())
        if isinstance(verdict, str):
            pairs = replace(pairs, reason=verdict)
        else:
            registers = verdict.load.registers[verdict.fused.name]
            pairs = replace(pairs, registers=registers, registers_from=verdict.registers_from)
        alike[pairs].append(number)
    groups = (replace(pairs, launches=tuple(numbers)) for pairs, numbers in alike.items())
    return sorted(groups, key=lambda pairs: pairs.reason is not None)
