"""The rules of the streams and of both AXI ports, checked from the pins alone."""

from collections import Counter, deque
from typing import Any

from ...golden.model import Record
from ...spec.errors import CheckError
from ...spec.image import LINE_BYTES

_INCR, _EXOKAY, _PAGE_BYTES = 1, 1, 4096
_LEAST_SIZE = 2
ANSWER_CYCLES = 1000
"""How long the register port may take to accept an access, or to answer it."""


def _pin(stream: str, field: str) -> str:
    return f"{stream}{'' if 'axi' in stream else '_'}{field}"


def taken(ports: Any, stream: str) -> Record | None:
    """What a stream transfers in this cycle."""
    item: Record | None = getattr(ports, stream)
    return item if item is not None and getattr(ports, f"{stream}_ready") else None


class Offers:
    """An offer on an outward stream stays, unchanged, until it is taken. `step` each cycle."""

    def __init__(self, *streams: str) -> None:
        self._standing: dict[str, Record | None] = dict.fromkeys(streams)

    def step(self, ports: Any, *, may_withdraw: bool = False) -> None:
        for stream, before in self._standing.items():
            item = getattr(ports, stream)
            self._standing[stream] = None if ports.free(stream) else item
            if before is None or item == before or may_withdraw:
                continue
            if item is None:
                raise CheckError(
                    f"{_pin(stream, 'valid')} fell before {_pin(stream, 'ready')} rose"
                )
            field = next(name for name, old in vars(before).items() if getattr(item, name) != old)
            raise CheckError(
                f"{_pin(stream, field)} changed from {getattr(before, field):#x} to "
                f"{getattr(item, field):#x} while it waited for {_pin(stream, 'ready')}"
            )


class _Writes:
    """Pairs the addresses of a port's writes with their data."""

    def __init__(self, port: str) -> None:
        self._port = port
        self.addresses, self.data = deque[Record](), deque[Record]()

    def step(self, ports: Any) -> Record | None:
        """The write, if any, whose later half is taken in this cycle."""
        for channel, halves in (("aw", self.addresses), ("w", self.data)):
            if half := taken(ports, f"{self._port}_{channel}"):
                halves.append(half)
        if not (self.addresses and self.data):
            return None
        return self.addresses.popleft().but(**vars(self.data.popleft()))


class MemoryPort:
    """`m_axi` keeps to AXI4, and to what docs/integration.md promises of it. `step` each cycle."""

    def __init__(self) -> None:
        self.written: Record | None = None
        """The write that has been taken whole in this cycle."""
        self.offers_write = False
        """Both halves of a write are on offer or have been taken."""
        self._offers, self._writes = Offers("m_axi_ar", "m_axi_aw", "m_axi_w"), _Writes("m_axi")
        self._open: Counter[int] = Counter()

    def step(self, ports: Any) -> None:
        self._offers.step(ports)
        if ports.m_axi_ar:
            _check_burst("ar", ports.m_axi_ar)
        if ports.m_axi_aw:
            _check_burst("aw", ports.m_axi_aw)
            if ports.m_axi_aw.len:
                raise CheckError(f"m_axi_awlen is {ports.m_axi_aw.len}, but a write has one beat")
        if ports.m_axi_w and not ports.m_axi_w.last:
            raise CheckError("m_axi_wlast is low in the only beat of a write")
        if answer := taken(ports, "m_axi_b"):
            self._open[answer.id] -= 1
        self.written = write = self._writes.step(ports)
        if write:
            self._open[write.id] += 1
            if write.strb & ~((1 << (1 << write.size)) - 1 << write.addr % LINE_BYTES):
                raise CheckError(
                    f"m_axi_wstrb is {write.strb:#06x}, which goes beyond the {1 << write.size} "
                    f"bytes at {write.addr:#x}"
                )
        has_address = self._writes.addresses or not ports.free("m_axi_aw")
        self.offers_write = bool(has_address and (self._writes.data or not ports.free("m_axi_w")))

    def check_idle(self) -> None:
        """The design says that a run is done."""
        if self._writes.addresses or self._writes.data:
            lacking = "data" if self._writes.addresses else "address"
            raise CheckError(f"the run is done, but a write on m_axi still lacks its {lacking}")
        if count := self._open.total():
            raise CheckError(f"the run is done, but {count} writes have had no response")


def _check_burst(channel: str, burst: Record) -> None:
    pin, beat = f"m_axi_{channel}", 1 << burst.size
    if burst.burst != _INCR:
        raise CheckError(f"{pin}burst is {burst.burst}, and not INCR")
    if burst.lock:
        raise CheckError(f"{pin}lock asks for an exclusive access")
    if burst.size < _LEAST_SIZE or beat > LINE_BYTES:
        raise CheckError(f"{pin}size is {burst.size}, but a beat has 4, 8 or 16 bytes")
    if burst.addr % beat:
        raise CheckError(f"{pin}addr is {burst.addr:#x}, no multiple of its {beat} bytes a beat")
    if burst.addr % _PAGE_BYTES + beat * (burst.len + 1) > _PAGE_BYTES:
        raise CheckError(f"the burst at {pin}addr {burst.addr:#x} crosses a 4 KB boundary")


class RegisterPort:
    """`s_axil` answers each access once, after it and in time. `step` each cycle."""

    def __init__(self) -> None:
        self.written: Record | None = None
        """The write that has been taken whole in this cycle."""
        self.read: Record | None = None
        """The `addr` and `data` of the read that ends in this cycle."""
        self._offers, self._writes = Offers("s_axil_b", "s_axil_r"), _Writes("s_axil")
        self._open = {"b": deque[Record](), "r": deque[Record]()}
        self._waits: Counter[str] = Counter()

    def step(self, ports: Any) -> None:
        self._offers.step(ports)
        self.read = None
        for channel, asked in self._open.items():
            answer = getattr(ports, f"s_axil_{channel}")
            if answer and not asked:
                access = "write" if channel == "b" else "read"
                raise CheckError(f"s_axil_{channel}valid is high, but no {access} awaits an answer")
            if answer and answer.resp == _EXOKAY:
                raise CheckError(f"s_axil_{channel}resp is EXOKAY, which AXI4-Lite does not have")
            self._wait(f"s_axil_{channel}valid", bool(asked) and not answer)
            if answer and ports.fires(f"s_axil_{channel}"):
                request = asked.popleft()
                self.read = request.but(data=answer.data) if channel == "r" else self.read
        for channel in ("aw", "w", "ar"):
            self._wait(f"s_axil_{channel}ready", not ports.free(f"s_axil_{channel}"))
        self.written = self._writes.step(ports)
        self._open["b"] += filter(None, [self.written])
        self._open["r"] += filter(None, [taken(ports, "s_axil_ar")])

    def _wait(self, pin: str, waiting: bool) -> None:
        self._waits[pin] = (self._waits[pin] + 1) * waiting
        if self._waits[pin] > ANSWER_CYCLES:
            raise CheckError(f"an access has waited {ANSWER_CYCLES:,} cycles for {pin}")
