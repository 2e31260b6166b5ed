"""A design under test, and what the manual promises of its errors, restarts and resets."""

import numpy as np
from numpy.random import Generator

from ....host.driver import Image
from ....sim.harness._session import read_errors
from ....spec.errors import CheckError
from ..soak.draws import pick
from .chip import Channel, Chip, Kind
from .pool import Known

DONE, ERROR = 1, 2
"""The bits of `irq_enable` and `irq_status`."""
_NO_MOMENT = Channel.AR, -1
_PLAIN = ("barrier", "prelaunch")
"""Their traffic does not depend on timing, so it shows what an earlier launch has left behind."""


class MissedError(Exception):
    """The run ended, and rightly, before the moment of its fault.

    A restart leaves the arbiters' turns as they are, so a run may differ from that after power-up.
    """


class Bench:
    """One design, which takes fault after fault and is never powered down.

    A method raises `CheckError` if the design or its driver does not do what the manual says.
    """

    def __init__(self, rng: Generator) -> None:
        self.rng, self.errors = rng, list[str]()
        self._chip: Chip | None = None
        self._was_reset = False
        self._moment = _NO_MOMENT

    @property
    def chip(self) -> Chip:
        assert self._chip
        return self._chip

    def close(self) -> None:
        if self._chip:
            self._chip.close()

    def load(self, known: Known, image: Image | None = None) -> Chip:
        """Give the design a launch's memory and cores."""
        self.known, self.launch, self._moment = known, known.launch, _NO_MOMENT
        old, self._chip = self._chip, self.launch.load(image or self.launch.image)
        if old:
            self._chip.take_over(old)
        return self._chip

    def arm(self, kind: Kind, channel: Channel, length: int = 0, response: int = 0) -> None:
        """Strike at one of the healthy run's transfers. The first and the last are favoured."""
        count = self.known.tally.transfers[channel]
        moment = pick(self.rng, (0, count - 1, *self.rng.integers(count, size=8).tolist()))
        self.chip.inject(kind, channel, moment, length, response)
        self._moment = channel, moment

    def run_to_end(self) -> bool:
        """Ring, and wait for the interrupt. False if more blocks ran than the workload has."""
        launch, self.errors = self.launch, []
        launch.ring()
        # With a channel stuck, no idle cycle is skipped.
        unskipped = 2 * self.known.run.cycles + 4 * launch.settings["stall_limit"]
        stopped = launch.run(50 * self.known.tally.edges + unskipped)
        tasks = len(self.known.run.log) + len(self.known.run.transfers)
        tally = self.chip.tally()
        if not tally.irq and (stopped or self.chip.retired > tasks):
            return False
        require(tally.irq, f"a silent hang after {self.chip.retired} of {tasks} blocks")
        channel, moment = self._moment
        if not tally.struck and tally.transfers[channel] <= moment:
            self._check_success()
            raise MissedError
        return True

    def has_failed(self) -> bool:
        """Whether there is an error. The registers, the C driver and the host must agree on it."""
        chip = self.chip
        self.errors, events = read_errors(chip), chip.read("irq_status")
        require(events & ERROR if self.errors else events == DONE, f"irq_status is {events}")
        result = chip.driver_wait()
        require(result == ("E_FAULT" if self.errors else "OK"), f"gridloom_wait gave {result}")
        require(not chip.tally().irq, "gridloom_wait left the interrupt high")
        require(chip.driver_fault()[0] == chip.read("error"), "the driver reads another error")
        if self.errors:
            message = self.launch.message(self.errors)
            named = "block_fault" in self.errors or all(name in message for name in self.errors)
            require(named, f"the host explains {self.errors} as '{message}'")
        return bool(self.errors)

    def expect_error(self, *causes: str) -> None:
        """The run ends in one of these, and has started no block twice, nor an unknown one."""
        require(self.run_to_end(), "more blocks ran than there are")
        self.has_failed()
        require(set(self.errors) & set(causes), f"it ended in {self.errors}, not in {causes}")
        started = self.chip.logs()[0][["launch", "block"]].tolist()
        known = set(self.known.run.log[["launch", "block"]].tolist())
        require(len(known.intersection(started)) == len(started), "a wrong block was dispatched")

    def expect_success(self) -> None:
        require(self.run_to_end(), "more blocks ran than there are")
        self._check_success()

    def _check_success(self) -> None:
        require(not self.has_failed(), f"it ended in {self.errors}")
        run = self.launch.checked()
        require(not self.chip.tally().under_way, "the memory had not answered all by `done`")
        if self.launch.scheduler in _PLAIN:
            for name in ("read_beats", "write_beats"):
                beats, usual = run.counters[name], self.known.run.counters[name]
                require(beats == usual, f"{name} is {beats}, and after power-up {usual}")
        if self._was_reset:
            same = np.array_equal(run.log, self.known.run.log)
            require(same, "after a reset, the schedule is not that after power-up")
        self._was_reset = False

    def restart(self) -> None:
        self.chip.drop_cores()
        result = self.chip.driver_restart()
        require(result == "OK", f"gridloom_restart gave {result}")
        require(not self.chip.tally().under_way, "the restart did not wait for the memory")
        require(not self.chip.read("error") | self.chip.tally().irq, "the restart left an error")

    def reset(self) -> None:
        """The design, its memory's port and its cores. The driver must tell that it was."""
        self.load(self.known).reset()
        result, self._was_reset = self.chip.driver_wait(), True
        require(result == "E_RESET", f"after a reset, gridloom_wait gave {result}")

    def next_launch(self, known: Known) -> None:
        require(not self.chip.tally().crossings, "a burst crossed a 4 KB boundary")
        try:
            self.load(known)
            self.expect_success()
        except CheckError as error:
            raise CheckError(f"in the next launch, {error}") from error


def require(condition: object, cause: str) -> None:
    if not condition:
        raise CheckError(cause)
