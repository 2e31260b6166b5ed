"""Healthy launches for either top: how to start one on a chip, serve it, and judge it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....golden.checker import check_schedule
from ....host.driver import Image, build_image, register_values
from ....host.gpu_driver import GpuProgram, HostLink, bus_memory
from ....sim._on_gpu import as_measured
from ....sim.harness._descendants import launched
from ....sim.harness._session import finished_run, ring, stoppage
from ....sim.harness._simulate_gpu import _explain
from ....sim.harness._spawns import Spawns
from ....sim.memory_check import check_memory
from ....spec.config import Config
from ....spec.result import Run
from ....spec.workload import Workload
from ..soak.cases import check_run
from .chip import Chip


class Launch(ABC):
    """A workload under a scheduler. `load` lays it out afresh, and the other calls are of that."""

    chip: Chip
    _loaded: Image
    words: NDArray[np.uint32]
    """All memory, from address 0."""

    def __init__(
        self, library: Path, workload: Workload, config: Config, scheduler: str, **settings: int
    ) -> None:
        self._library, self.settings = library, settings
        self.workload, self.config, self.scheduler = workload, config, scheduler
        self.image = self.image_of(workload)

    def ring(self) -> None:
        ring(self.chip, self.settings, self._loaded)

    def run(self, edges: int) -> bool:
        """Take so many edges at most. True once the interrupt is high or too many blocks ran."""
        last, stopped = self.chip.tally().edges + edges, False
        while not stopped and (left := last - self.chip.tally().edges) > 0:
            stopped = self.chip.run(left)
            self._serve()
        return stopped

    def kernel_words(self) -> list[range]:
        """Where code and descriptors are."""
        return []

    @abstractmethod
    def image_of(self, workload: Workload) -> Image:
        """For the same blocks, perhaps with other edges."""

    @abstractmethod
    def load(self, image: Image) -> Chip:
        """New memory and cores, around a design that has just been powered up."""

    @abstractmethod
    def checked(self) -> Run:
        """The finished run. Raises `CheckError` unless it is right."""

    @abstractmethod
    def message(self, errors: list[str]) -> str:
        """What the host tells its user."""

    @abstractmethod
    def _serve(self) -> None:
        """Do the host's part."""


class TimedLaunch(Launch):
    """On the scheduler, among timed SMs."""

    def __init__(self, library: Path, workload: Workload, config: Config, scheduler: str) -> None:
        super().__init__(library, workload, config, scheduler, **register_values(workload, config))

    def image_of(self, workload: Workload) -> Image:
        return build_image(workload, self.config, self.scheduler, stamps=True)

    def load(self, image: Image) -> Chip:
        self._loaded, self.words = image, image.words.copy()
        self._spawns = Spawns(self.workload, image) if self.workload.nested else None
        around = {"spawns": self._spawns, "guesses": image.guesses}
        self.chip = Chip(self._library, self.workload, self.config, self.words, **around)
        return self.chip

    def checked(self) -> Run:
        run = finished_run(self.chip, self.workload, self.scheduler, self.image, self.words)
        run = replace(run, spawns=self._spawns.times()) if self._spawns else run
        check_run(self.workload, self.config, run)
        return run

    def message(self, errors: list[str]) -> str:
        return stoppage(self.chip, self.workload, errors)

    def _serve(self) -> None:
        """Timed SMs need no host."""


class GpuLaunch(Launch):
    """On the GPU, where the memory must be right too."""

    def __init__(self, library: Path, program: GpuProgram, scheduler: str) -> None:
        self._program, settings = program, program.register_values()
        super().__init__(library, program.workload, program.config, scheduler, **settings)

    def image_of(self, workload: Workload) -> Image:
        return replace(self._program, workload=workload).image(self.scheduler, stamps=True)

    def load(self, image: Image) -> Chip:
        self._loaded, self._memory = image, bus_memory(image.address + image.words.nbytes)
        self.words, self._link = self._memory.view("<u4"), HostLink(self._program, self._memory)
        self.words[image.address // 4 :] = image.words
        self.chip = Chip(self._library, self.workload, self.config, self.words)
        return self.chip

    def kernel_words(self) -> list[range]:
        at = self._program.layout
        arrays = (at.code_address, at.code), (at.descriptor_address, at.descriptors)
        return [range(address // 4, (address + array.nbytes) // 4) for address, array in arrays]

    def checked(self) -> Run:
        run = finished_run(self.chip, self.workload, self.scheduler, self.image, self.words)
        run = replace(run, **launched(self.chip, self._program, self._memory)._asdict())
        run = replace(run, contents=self._link.finish())
        check_schedule(as_measured(self.workload, run), self.config, run)
        check_memory(self._program, run)
        return run

    def message(self, errors: list[str]) -> str:
        return _explain(self.chip, self._program, self._memory, errors)

    def _serve(self) -> None:
        for step, has_ended in self.chip.events():
            (self._link.end if has_ended else self._link.start)(step)
