"""Answering a program's calls until it ends."""

import warnings

from ....spec.errors import InputError, InputWarning
from ....spec.progress import Progress
from ...interpreter import KernelError
from .._build import Built
from .._recorder import Recorder
from .._refusal import RefusalError
from .allocations import Allocations
from .copies import Copies
from .deplink import DepLinks
from .host_memory import HostMemory
from .kernels import Kernels, LimitReachedError
from .program import EndedError, Program
from .streams import Streams
from .verbs import verb, verbs_of


class Server:
    def __init__(
        self, recorder: Recorder, program: Program, built: Built, launches: int | None
    ) -> None:
        self._recorder, self._program = recorder, program
        host = HostMemory(recorder, program)
        self._streams = streams = Streams(recorder, program)
        self._allocations = Allocations(recorder, program, host, streams)
        self._kernels = Kernels(recorder, program, host, streams, built, launches)
        copies = Copies(recorder, program, host, streams)
        links = DepLinks(program, self._kernels)
        self._verbs = verbs_of(self, streams, self._allocations, self._kernels, copies, links)
        self._warned: set[tuple[str, str, int]] = set()

    def serve(self, stage: str, progress: Progress) -> bool:
        """Returns True when the program ends, or False if the limit on launches stops it."""
        try:
            while True:
                progress(stage, self._recorder.launches, None)
                self._answer(*self._program.request())
        except EndedError:
            return True
        except LimitReachedError:
            self._program.stop()
            return False
        except InputError as error:
            if isinstance(error, KernelError):
                self._program.held += error.printed
            self._program.stop()
            raise

    @verb
    def reset(self) -> None:
        self._streams.synchronize_device()
        self._allocations.release_all()
        for variable in self._kernels.unload():
            self._allocations.release(variable)

    @verb
    def unsupported(self, name: bytes) -> None:
        raise InputError(f"{name.decode()} is not supported", self._program.place() or None)

    def _answer(self, name: str, arguments: list[int | bytes]) -> None:
        if name not in self._verbs:
            raise InputError("the program wrote to a file descriptor that it did not open")
        try:
            words = self._verbs[name](*arguments)
        except RefusalError as refusal:
            self._warn(name, refusal)
            self._program.answer(refusal.code)
        else:
            self._program.answer(0, *words if isinstance(words, tuple) else (words or 0,))

    def _warn(self, name: str, refusal: RefusalError) -> None:
        """Once for each line and error, since many programs never look at what a call returns."""
        place = self._program.place()
        if (place, name, refusal.code) not in self._warned:
            self._warned.add((place, name, refusal.code))
            message = f"{refusal}; the call returns CUDA error {refusal.code:d}"
            warnings.warn(InputWarning(f"{place}: {message}" if place else message), stacklevel=1)
