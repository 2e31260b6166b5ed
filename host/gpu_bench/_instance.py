"""A case's buffers on a GPU, and what its kernel makes of them."""

import numpy as np

from ...spec.errors import CheckError, InputError, ToolError
from ._case import UNWRITTEN, Case
from ._gpu import Gpu
from ._plan import Launch, Plan

_GAP = 256


class Instance:
    """The buffers lie in one allocation, with gaps that show a store just outside one.

    The GPU holds it three times: to work on, as it began, and as the kernel alone leaves it.
    """

    def __init__(self, gpu: Gpu, case: Case, copy: int) -> None:
        self.case, self._gpu = case, gpu
        self._offsets, self.size = {}, _GAP
        for buffer in case.buffers:
            self._offsets[buffer.name] = self.size
            self.size += -(-buffer.nbytes // _GAP) * _GAP + _GAP
        self._working, self._initial, self._expected = (gpu.allocate(self.size) for _ in range(3))
        data = np.full(self.size, UNWRITTEN, np.uint8)
        for name, values in case.arrays(copy).items():
            data[self._offsets[name] :][: values.nbytes] = values.view(np.uint8)
        gpu.write(self._initial, data)
        self.arguments = case.pack({n: self._working + at for n, at in self._offsets.items()})

    def launch(self, binary: bytes) -> Launch:
        case = self.case
        return Launch(binary, case.kernel, case.grid, case.block, case.shared, self.arguments)

    def learn(self, binary: bytes) -> None:
        """Runs the kernel alone, and refuses one against which a check would mean nothing."""
        gpu, launch = self._gpu, self.launch(binary)
        try:
            gpu.resources(launch)
            self.reset()
            gpu.run(Plan((launch,)))
            gpu.copy(self._expected, self._working, self.size)
            self.reset()
            if not self.difference():
                raise InputError("it changes none of its buffers, so there is nothing to check")
            gpu.run(Plan((launch,)))
            if place := self.difference():
                raise InputError(
                    f"two runs differ at {place}, so there is nothing to check against"
                )
        except (CheckError, InputError, ToolError) as error:
            raise InputError(f"kernel {self.case.name}, run alone: {error}") from None

    def reset(self) -> None:
        self._gpu.copy(self._working, self._initial, self.size)

    def difference(self) -> str:
        """The first place that is not as the kernel alone leaves it; empty if there is none."""
        at = self._gpu.first_difference(self._working, self._expected, self.size)
        if at is None:
            return ""
        for buffer in reversed(self.case.buffers):
            if at >= (start := self._offsets[buffer.name]):
                return f"{buffer.name}[{(at - start) // buffer.dtype.itemsize}]"
        return "a byte before the first buffer"
