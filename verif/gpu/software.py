"""What a driver does with the GPU's own registers."""

from typing import Any

from cocotbext.axi import AxiResp

from ...golden.model import Record
from ...spec.gpu import GPU_PAGE, GPU_REGISTERS, WARP_STATES, gpu_registers_of
from ...spec.registers import REGISTERS
from ..lockstep import Bench
from ..scheduler.software import Software


class GpuSoftware(Software):
    def __init__(self, bench: Bench, dut: Any) -> None:
        super().__init__(bench, dut)
        self.registers = {**self.registers, **gpu_registers_of(bench.case)}

    async def identify(self) -> None:
        await super().identify()
        config, found = self._bench.case, await self._fields("sm")
        expected = {"lanes": config.lanes, "warps": config.warps_per_sm}
        self._bench.require(found == expected, f"`sm` is {found}")
        for offset in (GPU_REGISTERS["fault"].offset, GPU_PAGE + REGISTERS["placement"].offset):
            refusal = await self.host.write(offset, b"\x01\0\0\0")
            self._bench.require(refusal.resp == AxiResp.SLVERR, f"a write to {offset:#x} passed")

    async def set_up(self, settings: Record, *, round_robin: bool) -> None:
        scheduler = self._rng.getrandbits(31) << 1 | round_robin
        for name, value in (*vars(settings).items(), ("warp_scheduler", scheduler)):
            await self._write(name, value)
        self._bench.require(not await self._read("fault"), "a fault outlasts the restart")

    async def fault(self) -> Record:
        """The fields of all the `fault` registers."""
        numbers = {name: await self._read(f"fault_{name}") for name in ("pc", "launch", "x")}
        return Record(**numbers, **await self._fields("fault"), **await self._fields("fault_yz"))

    async def check_speculation(self, speculated: int, squashes: int) -> None:
        for name, total in (("speculated", speculated), ("squashes", squashes)):
            count = await self._read(f"{name}_low")
            self._bench.require(count == total, f"`{name}` is {count}, not {total}")

    async def check_activity(self, instructions: int | None) -> None:
        """`instructions` is None where no model has counted them."""
        config, busy = self._bench.case, await self._read("busy_cycles_low")
        slots = sum([await self._read(f"{state}_low") for state in WARP_STATES])
        failure = f"{busy} busy cycles have {slots} states of warp slots"
        self._bench.require(slots == busy * config.sms * config.warps_per_sm, failure)
        counted = await self._read("instructions_low")
        self._bench.require(
            instructions in (counted, None), f"{counted} of {instructions} instructions"
        )
