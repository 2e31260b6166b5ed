"""Each rule of the monitors refuses what breaks it, in made-up cycles."""

import pytest

from gridloom.golden.model import Model, Record
from gridloom.spec.errors import CheckError
from gridloom.spec.registers import REGISTERS
from gridloom.verif.untimed.interrupt import LAG, Interrupt
from gridloom.verif.untimed.protocols import ANSWER_CYCLES, MemoryPort, RegisterPort

BURST = Record(id=1, addr=0xFF4, len=0, size=2, burst=1, lock=0)
BEAT = Record(data=5, strb=0x00F0, last=1)
ACCESS, OKAY = Record(addr=8), Record(resp=0, data=7)


def play(monitor, port, cycles):
    """A channel is idle and ready unless its cycle says otherwise."""
    for cycle in cycles:
        ports = Model()
        for channel in ("ar", "r", "aw", "w", "b"):
            ports.apply({f"{port}_{channel}": None, f"{port}_{channel}_ready": 1})
        ports.apply({f"{port}_{name}": value for name, value in cycle.items()})
        monitor.step(ports)
    return monitor


def test_a_write_may_come_in_halves_and_wait():
    cycles = [{"w": BEAT}, {"aw": BURST, "aw_ready": 0}, {"aw": BURST}, {"b": Record(id=1)}]
    assert play(MemoryPort(), "m_axi", cycles[:3]).written == BURST.but(**vars(BEAT))
    play(MemoryPort(), "m_axi", cycles).check_idle()


@pytest.mark.parametrize(
    ("cycles", "cause"),
    [
        ([{"ar": BURST, "ar_ready": 0}, {}], "m_axi_arvalid fell before m_axi_arready rose"),
        (
            [{"w": BEAT, "w_ready": 0}, {"w": BEAT.but(data=6)}],
            "m_axi_wdata changed from 0x5 to 0x6",
        ),
        ([{"ar": BURST.but(burst=2)}], "not INCR"),
        ([{"aw": BURST.but(lock=1)}], "exclusive"),
        ([{"ar": BURST.but(size=5)}], "m_axi_arsize is 5"),
        ([{"ar": BURST.but(size=4)}], "no multiple of its 16 bytes"),
        ([{"ar": BURST.but(len=3)}], "crosses a 4 KB boundary"),
        ([{"aw": BURST.but(len=1)}], "a write has one beat"),
        ([{"w": BEAT.but(last=0)}], "m_axi_wlast is low"),
        ([{"aw": BURST}, {"w": BEAT.but(strb=0x01F0)}], "beyond the 4 bytes at 0xff4"),
        ([{"aw": BURST}], "still lacks its data"),
        ([{"aw": BURST, "w": BEAT}], "1 writes have had no response"),
    ],
)
def test_the_memory_port(cycles, cause):
    with pytest.raises(CheckError, match=cause):
        play(MemoryPort(), "m_axi", cycles).check_idle()


def test_a_register_may_take_its_time():
    cycles = [{"ar": ACCESS}, *[{}] * ANSWER_CYCLES, {"r": OKAY}]
    assert play(RegisterPort(), "s_axil", cycles).read == Record(addr=8, data=7)


@pytest.mark.parametrize(
    ("cycles", "cause"),
    [
        ([{"aw": ACCESS}, {"b": OKAY}], "s_axil_bvalid is high, but no write awaits"),
        ([{"ar": ACCESS, "r": OKAY}], "s_axil_rvalid is high, but no read awaits"),
        ([{"ar": ACCESS}, {"r": OKAY}, {"r": OKAY}], "no read awaits"),
        ([{"ar": ACCESS}, {"r": OKAY.but(resp=1)}], "EXOKAY"),
        ([{"ar": ACCESS}, {"r": OKAY, "r_ready": 0}, {}], "s_axil_rvalid fell"),
        ([{"ar": ACCESS}, *[{}] * (ANSWER_CYCLES + 1)], "cycles for s_axil_rvalid"),
        ([{"w": BEAT, "w_ready": 0}] * (ANSWER_CYCLES + 1), "cycles for s_axil_wready"),
    ],
)
def test_the_register_port(cycles, cause):
    with pytest.raises(CheckError, match=cause):
        play(RegisterPort(), "s_axil", cycles)


@pytest.mark.parametrize(
    ("enabled", "events", "cleared", "irq"),
    [(0b11, 0b01, False, 1), (0b10, 0b01, False, 0), (0, 0b10, False, 0), (0b11, 0b10, True, 0)],
)
def test_irq_shows_the_enabled_events_after_a_lag(enabled, events, cleared, irq):
    def access(name, data):
        return Record(addr=REGISTERS[name].offset, data=data)

    monitor = Interrupt(REGISTERS)
    monitor.step(0, access("irq_enable", enabled), None)
    monitor.step(0, access("doorbell", 1), None)
    monitor.step(irq, access("irq_status", 3) if cleared else None, access("irq_status", events))
    for level in [irq] * 2 * LAG + [1 - irq] * LAG:
        monitor.step(level, None, None)
    with pytest.raises(CheckError, match="irq is low" if irq else "irq is high"):
        monitor.step(1 - irq, None, None)
