"""What a driver does with the top's registers: runs, polling, errors and restarts."""

from typing import Any

from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiResp

from ...spec import image
from ...spec.registers import CYCLE_COUNTERS, IDENTITY, machine_value, registers_of
from ..bus.axi_host import Host
from ..lockstep import Bench
from .launcher.ledger import Ledger
from .runs import Run
from .seer.guess_log import GuessLog

_OVERFLOW_COUNTERS = ("pending_updates", "spills", "streamed_lists", "voided_lists")
_PATIENCE = 20_000
_SHORT_PATIENCE = 150


class Software:
    """Each method checks what the registers say, and returns when its accesses have ended."""

    def __init__(self, bench: Bench, dut: Any) -> None:
        self.host = Host(bench, dut, "s_axil")
        self.registers = registers_of(bench.case)
        self._bench, self._dut, self._rng = bench, dut, bench.rng

    async def identify(self) -> None:
        config = self._bench.case
        values = {"identity": IDENTITY, "machine": machine_value(config)}
        values |= {"launcher": config.device_slots} if config.device_slots else {}
        for name, value in values.items():
            self._bench.require(await self._read(name) == value, f"`{name}` is not {value:#x}")

    async def wait_until_ready(self, cycles: int) -> None:
        deadline = self._bench.now + cycles
        while not (await self._fields("status"))["ready"]:
            self._bench.require(self._bench.now < deadline, "the scheduler does not become ready")
            await self._browse()

    async def ring(self, run: Run) -> None:
        rng = self._rng
        patience = _SHORT_PATIENCE if run.fault == "stall" else rng.choice([0, _PATIENCE])
        if run.plan:
            await self._write("device_launch_latency", run.plan.latency)
            await self._write("nesting_depth", run.plan.depth)
        for name, value in {
            "irq_status": 0b11,
            "irq_enable": rng.choice([0b11, 0b11, 0b10, 0]),
            "launch_latency": run.launch_latency,
            "stall_limit": patience,
            "placement": rng.getrandbits(1),
            "level_bound": run.level_bound,
            "command_address": run.program.image.command_address,
            "doorbell": run.program.image.commands,
        }.items():
            await self._write(name, value)

    async def wait_for_end(self, run: Run) -> set[str]:
        """The errors that the run ended in."""
        while (status := await self._fields("status"))["busy"] and not status["error"]:
            self._bench.require(self._bench.now < run.deadline, "the run does not end")
            await self._browse()
        errors = {name for name, bit in (await self._fields("error")).items() if bit}
        event = "error" if errors else "done"
        self._bench.require((await self._fields("irq_status"))[event], f"no `{event}` interrupt")
        return errors

    async def check_counters(self, blocks: int) -> None:
        for name in ("dispatched", "retired"):
            count = await self._read(f"{name}_low")
            self._bench.require(count == blocks, f"`{name}` is {count} after {blocks} blocks")
        for name in _OVERFLOW_COUNTERS if self._bench.case.engines else ():
            await self._read(f"{name}_low")  # for the comparison with the model
        if self._rng.random() < 0.3:
            busy = await self._read("busy_cycles_low")
            parts = sum([await self._read(f"{name}_low") for name in CYCLE_COUNTERS])
            self._bench.require(parts == busy, f"{busy} busy cycles have {parts} causes")

    async def check_launcher(self, ledger: Ledger) -> None:
        grids = len(ledger.grids)
        for name, total in (("device_launches", grids), ("device_blocks", ledger.device_blocks)):
            count = await self._read(f"{name}_low")
            self._bench.require(count == total, f"`{name}` is {count}, not {total}")
        peak, most = await self._read("device_peak"), min(grids, self._bench.case.device_slots)
        self._bench.require(
            bool(grids) <= peak <= most, f"`device_peak` is {peak} of {grids} grids"
        )

    async def check_seer(self, schedule: object) -> None:
        totals = schedule.counters if isinstance(schedule, GuessLog) else {}
        for name in ("speculated", "squashes"):
            count, total = await self._read(f"{name}_low"), totals.get(name, 0)
            self._bench.require(count == total, f"`{name}` is {count}, not {total}")
        await self._read("throttled_low")  # for the comparison with the model

    async def rest(self, restart_cycles: int) -> None:
        """Leave the scheduler without work for longer than its watchdog would wait."""
        await self._write("stall_limit", limit := self._rng.randint(1, 40))
        await self.restart()  # so that even a watchdog that never rests has that limit
        await self.wait_until_ready(restart_cycles)
        await ClockCycles(self._dut.clk, 2 * limit)
        self._bench.require(not await self._read("error"), "an idle scheduler reports an error")

    async def restart(self) -> None:
        await self._read("error_retire")
        await self._write("control", 1)

    async def _browse(self) -> None:
        """Pass some time with accesses that must not disturb a run."""
        rng, choice = self._rng, self._rng.random()
        if choice < 0.5:
            offsets = [register.offset for register in self.registers.values()]
            await self.host.read(rng.choice([*offsets, 4 * rng.getrandbits(10)]), 4)
        elif choice < 0.55:
            await self._write("placement", rng.getrandbits(1))
        elif choice < 0.6:
            name, size = rng.choice([("control", 1), ("status", 4), ("dispatched_low", 4)])
            refusal = await self.host.write(self.registers[name].offset, b"\xff" * size)
            self._bench.require(refusal.resp == AxiResp.SLVERR, f"a bad write to `{name}` passed")
        else:
            await ClockCycles(self._dut.clk, rng.randint(1, 30))

    async def _read(self, name: str) -> int:
        answer = await self.host.read(self.registers[name].offset, 4)
        self._bench.require(answer.resp == AxiResp.OKAY, f"a read of `{name}` was refused")
        return int.from_bytes(answer.data, "little")

    async def _fields(self, name: str) -> dict[str, int]:
        return image.unpack(self.registers[name].fields, await self._read(name))

    async def _write(self, name: str, value: int) -> None:
        answer = await self.host.write(self.registers[name].offset, value.to_bytes(4, "little"))
        self._bench.require(answer.resp == AxiResp.OKAY, f"a write to `{name}` was refused")
