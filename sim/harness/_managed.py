"""The state of managed_pages.h: which pages of a program's managed memory are on the device."""

from ctypes import Structure, c_int64, c_void_p
from typing import TYPE_CHECKING

import numpy as np

from ...host.cuda.operations import Copy, HostWrite
from ...spec.image import ADDRESS_BITS

if TYPE_CHECKING:
    from ...host.gpu_driver import GpuProgram

_ON_HOST = 0
_BUS_BYTES = 1 << ADDRESS_BITS
_NUMBERS = ("count", "page_bytes", "latency", "bandwidth", "copy_bytes", "link_free", "migrated")


class ManagedPages(Structure):
    """Each allocation's pages count from its own start. All begin on the host."""

    _fields_ = (("table", c_void_p), ("arrivals", c_void_p), *((n, c_int64) for n in _NUMBERS))

    def __init__(self, program: "GpuProgram") -> None:
        self._program, config = program, program.config
        managed = (one for one in program.allocations if one.kind == "managed")
        spans = sorted((one.address % _BUS_BYTES, one.size) for one in managed)
        starts, sizes = np.array(spans, np.int64).reshape(-1, 2).T
        pages = -(-sizes // config.managed_page)
        self._table = np.column_stack((starts, starts + sizes, np.cumsum(pages) - pages))
        self._arrivals = np.full(pages.sum(), _ON_HOST, np.int64)
        link = config.managed_page, config.link_latency, config.link_bandwidth
        super().__init__(self._table.ctypes.data, self._arrivals.ctypes.data, len(spans), *link)

    def follow(self, place: int) -> None:
        """The operation of that number has begun."""
        match self._program.capture.operations[place]:
            case Copy(direction="to_device", width=width, rows=rows):
                self.copy_bytes += width * rows
            case HostWrite(address=pointer):
                address = pointer % _BUS_BYTES
                starts, ends = self._table[:, 0], self._table[:, 1]
                for start, _, first in self._table[(starts <= address) & (address < ends)]:
                    changed = np.flatnonzero(self._program.host_changes[place]) + address - start
                    self._arrivals[first + changed // self.page_bytes] = _ON_HOST
