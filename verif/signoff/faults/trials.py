"""Each kind of fault, what it must end in, and the way back to a launch that works."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from ....host.driver import Image
from ....sim.harness._session import read_errors
from ....spec.errors import CheckError
from ..soak.draws import pick, sized
from . import images
from .chip import FOR_EVER, Channel, Chip, Kind
from .pool import Known

_DONE, _ERROR = 1, 2  # of `irq_enable` and `irq_status`
_PROMPT = 32
"""The edges within which a retirement that is refused has raised the interrupt."""
_SLVERR, _DECERR = 2, 3


class Bench:
    """One design, which takes fault after fault and is never powered down.

    A method raises `CheckError` if the design or its driver does not do what the manual says.
    """

    def __init__(self, rng: Generator) -> None:
        self.rng, self.errors = rng, list[str]()
        self._chip: Chip | None = None
        self._was_reset = False

    @property
    def chip(self) -> Chip:
        assert self._chip
        return self._chip

    def close(self) -> None:
        if self._chip:
            self._chip.close()

    def load(self, known: Known, image: Image | None = None) -> Chip:
        """Give the design a launch's memory and cores."""
        self.known, self.launch = known, known.launch
        old, self._chip = self._chip, self.launch.load(image or self.launch.image)
        if old:
            self._chip.take_over(old)
        return self._chip

    def moment(self, channel: Channel) -> int:
        """The number of one of the healthy run's transfers. The first and last are favoured."""
        count = self.known.tally.transfers[channel]
        return pick(self.rng, (0, count - 1, *self.rng.integers(count, size=8).tolist()))

    def run_to_end(self) -> bool:
        """Ring, and wait for the interrupt. False if more blocks ran than the workload has."""
        launch, self.errors = self.launch, []
        launch.ring()
        launch.run(50 * self.known.tally.edges + 4 * launch.settings["stall_limit"])
        tasks = len(self.known.run.log) + len(self.known.run.transfers)
        if not self.chip.tally().irq and max(self.chip.dispatched, self.chip.retired) > tasks:
            return False
        _require(
            self.chip.tally().irq, f"a silent hang after {self.chip.retired} of {tasks} blocks"
        )
        return True

    def has_failed(self) -> bool:
        """Whether there is an error. The registers, the C driver and the host must agree on it."""
        chip = self.chip
        self.errors, events = read_errors(chip), chip.read("irq_status")
        _require(events & _ERROR if self.errors else events == _DONE, f"irq_status is {events}")
        result = chip.driver_wait()
        _require(result == ("E_FAULT" if self.errors else "OK"), f"gridloom_wait gave {result}")
        _require(not chip.tally().irq, "gridloom_wait left the interrupt high")
        _require(chip.driver_fault()[0] == chip.read("error"), "the driver reads another error")
        if self.errors:
            message = self.launch.message(self.errors)
            named = "block_fault" in self.errors or all(name in message for name in self.errors)
            _require(named, f"the host explains {self.errors} as '{message}'")
        return bool(self.errors)

    def expect_error(self, *causes: str) -> None:
        """The run ends in one of these, and has started no block twice, nor an unknown one."""
        _require(self.run_to_end(), "more blocks ran than there are")
        self.has_failed()
        _require(set(self.errors) & set(causes), f"it ended in {self.errors}, not in {causes}")
        started = self.chip.logs()[0][["launch", "block"]].tolist()
        known = set(self.known.run.log[["launch", "block"]].tolist())
        _require(len(known.intersection(started)) == len(started), "a wrong block was dispatched")

    def expect_success(self) -> None:
        _require(self.run_to_end(), "more blocks ran than there are")
        _require(not self.has_failed(), f"it ended in {self.errors}")
        run = self.launch.checked()
        _require(not self.chip.tally().under_way, "the memory had not answered all by `done`")
        if self._was_reset:
            same = np.array_equal(run.log, self.known.run.log)
            _require(same, "after a reset, the schedule is not that after power-up")
        self._was_reset = False

    def restart(self) -> None:
        self.chip.drop_cores()
        result = self.chip.driver_restart()
        _require(result == "OK", f"gridloom_restart gave {result}")
        _require(not self.chip.tally().under_way, "the restart did not wait for the memory")
        _require(not self.chip.read("error") | self.chip.tally().irq, "the restart left an error")

    def reset(self) -> None:
        """The design, its memory's port and its cores. The driver must tell that it was."""
        self.load(self.known).reset()
        result, self._was_reset = self.chip.driver_wait(), True
        _require(result == "E_RESET", f"after a reset, gridloom_wait gave {result}")

    def next_launch(self, known: Known) -> None:
        _require(not self.chip.tally().crossings, "a burst crossed a 4 KB boundary")
        try:
            self.load(known)
            self.expect_success()
        except CheckError as error:
            raise CheckError(f"in the next launch, {error}") from error


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise CheckError(cause)


# Each of these gets a bench that has the launch loaded. It gives the outcome, and leaves the design
# ready for the next launch.


def _interrupted(bench: Bench, *, by: Callable[[Bench], None]) -> str:
    bench.launch.ring()
    edges, rng = bench.known.tally.edges, bench.rng
    near = sized(rng, 1, min(edges, 100)) - 1
    bench.launch.run(pick(rng, (near, edges - near, *rng.integers(edges, size=6).tolist())))
    by(bench)
    return "abandoned"


def _refused(bench: Bench, *, channel: Channel, response: int) -> str:
    length = pick(bench.rng, (1, 1, FOR_EVER))
    bench.chip.inject(Kind.REFUSE, channel, bench.moment(channel), length, response)
    bench.expect_error("read_error" if channel == Channel.R else "write_error")
    bench.restart()
    return "error"


def _slowed(bench: Bench, *, channel: Channel | None) -> str:
    """One channel rests once, or all do at random."""
    if channel is None:
        bench.chip.inject(Kind.JITTER, 0, int(bench.rng.integers(1 << 32)), sized(bench.rng, 2, 30))
    else:
        bench.chip.inject(Kind.CLOSE, channel, bench.moment(channel), sized(bench.rng, 1, 900))
    limit = bench.launch.settings["stall_limit"]
    bench.launch.settings["stall_limit"] *= 1 if channel is not None else 20
    try:
        bench.expect_success()
    finally:
        bench.launch.settings["stall_limit"] = limit
    _require(bench.chip.tally().struck, "the stall held nothing up")
    return "right"


def _stuck(bench: Bench, *, channel: Channel) -> str:
    chip = bench.chip
    chip.inject(Kind.CLOSE, channel, bench.moment(channel), FOR_EVER)
    bench.expect_error("stall")
    if channel == Channel.DISPATCH:
        bench.restart()
        return "error"
    chip.drop_cores()
    result = chip.driver_restart()
    _require(result == "E_TIMEOUT", f"with the bus stuck, gridloom_restart gave {result}")
    _require(read_errors(chip) == bench.errors, "the restart that cannot end hides the error")
    if bench.rng.random() < 0.5:  # the bus comes back
        chip.inject(Kind.NONE)
        bench.restart()
        return "error"
    bench.reset()
    return "reset"


def _lost(bench: Bench) -> str:
    bench.chip.inject(Kind.LOSE, Channel.RETIRE, bench.moment(Channel.RETIRE))
    bench.expect_error("stall")
    bench.restart()
    return "error"


def _doubled(bench: Bench) -> str:
    chip, launch = bench.chip, bench.launch
    chip.inject(Kind.DOUBLE, Channel.RETIRE, bench.moment(Channel.RETIRE), sized(bench.rng, 1, 300))
    _require(bench.run_to_end(), "more blocks ran than there are")
    if not chip.read("error"):  # one retirement is still to come
        chip.write("irq_enable", _ERROR)
        chip.write("irq_status", _DONE)
        launch.run(2 * launch.settings["stall_limit"])
        _require(chip.tally().irq, "the double was never reported")
    tally = chip.tally()
    is_prompt = tally.raised - tally.struck <= _PROMPT
    _require(bench.has_failed() and tally.struck, f"it ended in {bench.errors} without the double")
    if not tally.reused:
        _require(is_prompt and "bad_retire" in bench.errors, f"it ended late in {bench.errors}")
        _require(chip.driver_fault()[1] == tally.tag, "error_retire has another tag")
    bench.restart()
    return "error" if is_prompt else "late"


def _cyclic(bench: Bench) -> str:
    cyclic = images.with_cycle(bench.rng, bench.launch.workload)
    bench.load(bench.known, bench.launch.image_of(cyclic))
    bench.expect_error("stall", "bad_graph")
    bench.restart()
    return "error"


def _circular(bench: Bench) -> str:
    images.add_circular_wait(bench.rng, bench.launch.words, bench.launch.image)
    bench.expect_error("stall")
    bench.restart()
    return "error"


def _corrupt(bench: Bench, *, part: str) -> str:
    images.add_noise(bench.rng, bench.launch.words, _words_of(bench.known, part))
    if not bench.run_to_end():
        bench.restart()
        return "abandoned"
    if bench.has_failed():
        bench.restart()
        return "error"
    # No restart follows, since software would see no reason for one.
    chip = bench.chip
    _require(not chip.tally().under_way, "the memory had not answered all by `done`")
    _require(chip.read("dispatched_low") == chip.read("retired_low"), "blocks still ran at `done`")
    try:
        bench.launch.checked()
    except CheckError:
        return "undetected"
    return "right"


def _words_of(known: Known, part: str) -> list[range]:
    launch = known.launch
    return launch.kernel_words() if part == "kernels" else images.parts_of(launch.image)[part]


@dataclass(frozen=True)
class Fault:
    """A row of the results."""

    group: str
    trial: Callable[[Bench], str]
    suits: Callable[[Known], object] = lambda _: True


def _using(channel: Channel) -> Callable[[Known], object]:
    return lambda known: known.tally.transfers[channel]


def _has_graph(known: Known) -> bool:
    return known.launch.scheduler == "dats" and len(images.graph_blocks(known.launch.workload)) > 0


_STALLED = [channel for channel in Channel if channel != Channel.RETIRE]
FAULTS = {
    "reset": Fault("Reset in mid-run", partial(_interrupted, by=Bench.reset)),
    "restart": Fault("Restart in mid-run", partial(_interrupted, by=Bench.restart)),
    **{
        f"{access}_{name}": Fault(
            f"SLVERR or DECERR on a {access}",
            partial(_refused, channel=channel, response=response),
            _using(channel),
        )
        for access, channel in (("read", Channel.R), ("write", Channel.B))
        for name, response in (("slverr", _SLVERR), ("decerr", _DECERR))
    },
    "jitter": Fault("Channels that stall for a time", partial(_slowed, channel=None)),
    **{
        f"slow_{c.name.lower()}": Fault(
            "Channels that stall for a time", partial(_slowed, channel=c), _using(c)
        )
        for c in _STALLED
    },
    **{
        f"stuck_{c.name.lower()}": Fault(
            "Dispatch never ready" if c == Channel.DISPATCH else "An AXI channel that is stuck",
            partial(_stuck, channel=c),
            _using(c),
        )
        for c in _STALLED
    },
    **{
        f"corrupt_{part}": Fault(
            f"Corrupt {part}", partial(_corrupt, part=part), partial(_words_of, part=part)
        )
        for part in ("commands", "graph", "lists", "counters", "kernels")
    },
    "cycle": Fault("A cyclic graph", _cyclic, _has_graph),
    "circular_wait": Fault("A wait that is never met", _circular),
    "doubled": Fault("A doubled retirement", _doubled, _using(Channel.RETIRE)),
    "lost": Fault("A retirement that never comes", _lost, _using(Channel.RETIRE)),
}
