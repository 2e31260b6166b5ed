"""Running a compiled program on the GPU's model alone, with no simulator."""

from collections import deque
from typing import Any

from ...golden.bus.axi import OKAY
from ...golden.gpu.top import Gpu
from ...golden.model import Record
from ...golden.sets import members_of
from ...host.gpu_driver import GpuProgram, HostLink, bus_memory
from ...spec.errors import CheckError
from ...spec.gpu import GPU_REGISTERS
from ...spec.image import LINE_BYTES
from ...spec.registers import REGISTERS
from ...spec.result import Contents

_REGISTERS = {**REGISTERS, **GPU_REGISTERS}
_ALWAYS_READY = ("s_axil_b", "s_axil_r", "m_axi_ar", "m_axi_aw", "m_axi_w", "transfer")


def run_on_model(program: GpuProgram, scheduler: str) -> Contents:
    """What the model computes. Raises `CheckError` if it stops with an error."""
    run = _Run(program, scheduler)
    while not run.gpu.irq:
        run.cycle()
    if run.gpu.scheduler.registers.halt:
        values = run.gpu.registers.values
        cause = program.describe_fault(values) if values["fault"] else "an error of the scheduler"
        raise CheckError(f"the model stopped at {cause}")
    return run.link.finish()


class _Run:
    """Memory answers in order, and a transfer ends, after `memory_latency` cycles."""

    def __init__(self, program: GpuProgram, scheduler: str) -> None:
        image = program.image(scheduler)
        self._memory = bus_memory(image.address + image.words.nbytes)
        self._memory[image.address :] = image.words.view("u1")
        self.gpu, self.link = Gpu(program.config), HostLink(program, self._memory)
        self._latency = program.config.memory_latency
        self._due: dict[str, deque[tuple[int, Record]]] = {
            port: deque() for port in ("m_axi_r", "m_axi_b", "transferred")
        }
        last = {"irq_enable": 0b11, "command_address": image.command_address}
        self._writes = deque(
            (program.register_values() | last | {"doorbell": image.commands}).items()
        )

    def cycle(self) -> None:
        gpu = self.gpu
        gpu.apply({f"{stream}_ready": True for stream in _ALWAYS_READY} | self._offers())
        if gpu.fires("s_axil_aw"):
            self._writes.popleft()
        if read := gpu.m_axi_ar:
            for beat in range(read.len + 1):
                first = (read.addr + (beat << read.size)) // LINE_BYTES * LINE_BYTES
                data = int.from_bytes(self._memory[first:][:LINE_BYTES].tobytes(), "little")
                self._answer("m_axi_r", id=read.id, data=data, resp=OKAY, last=beat == read.len)
        if write := gpu.m_axi_aw:
            self._answer("m_axi_b", id=write.id, resp=OKAY, addr=write.addr, w=gpu.m_axi_w)
        if landing := gpu.m_axi_b:
            line = self._memory[landing.addr // LINE_BYTES * LINE_BYTES :]
            for byte in members_of(landing.w.strb):
                line[byte] = landing.w.data >> 8 * byte & 0xFF

        if gpu.trace and gpu.trace.x == gpu.trace.y == gpu.trace.z == 0:
            self.link.start(gpu.trace.launch)
        if gpu.transfer:
            self._answer("transferred", **vars(gpu.transfer))
        if gpu.fires("transferred"):
            self.link.end(gpu.transferred.launch)
        for port, due in self._due.items():
            if gpu.fires(port):
                due.popleft()
        gpu.step()

    def _answer(self, port: str, **fields: Any) -> None:
        self._due[port].append((self.gpu.now + 1 + self._latency, Record(**fields)))

    def _offers(self) -> dict[str, Record | None]:
        offers = dict.fromkeys(["s_axil_ar", "s_axil_aw", "s_axil_w", *self._due])
        offers |= {
            p: due[0][1] for p, due in self._due.items() if due and due[0][0] <= self.gpu.now
        }
        if self._writes and not self.gpu.scheduler.core.sweeping:
            name, value = self._writes[0]
            offers["s_axil_aw"] = Record(addr=_REGISTERS[name].offset)
            offers["s_axil_w"] = Record(data=value, strb=0b1111)
        return offers
