"""The load-store unit of docs/timing/load_store.md."""

from ....spec.config import Config
from ...model import ANY, Input, Model, wire
from .data import Data
from .lookup import Lookup
from .send import Send
from .split import Split


class LoadStore(Model):
    """Its stages, joined."""

    index = Input()
    settings = Input()
    reserve = Input()
    room = wire("split.room")
    beat = Input()
    page = Input()
    invalidate = Input()
    result = wire("data.result")
    result_ready = Input()
    fenced = wire("data.fenced")
    fault = wire("lookup.fault")
    looked = wire("lookup.looked")

    read = wire("send.read")
    read_ready = Input()
    response = Input()
    write = wire("data.write")
    write_ready = Input()
    landed = Input()
    lock_request = wire("lookup.lock.request")
    lock_grant = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.split = self.part(
            Split(config), index="index", settings="settings", reserve="reserve", beat="beat"
        )
        self.lookup = self.part(
            Lookup(config),
            next="split.next",
            landed="landed",
            invalidate=lambda: self.invalidate or self.data.invalidate,
            lock_grant="lock_grant",
        )
        self.send = self.part(
            Send(config, self.lookup.is_open),
            found="lookup.found",
            read_ready="read_ready",
            response="response",
        )
        self.data = self.part(
            Data(config),
            taken="send.taken",
            lines="send.lines",
            page="page",
            write_ready="write_ready",
            landed="landed",
            result_ready="result_ready",
        )

    @wire
    def write_warp(self) -> int:
        return self.data.serving.access.beat.warp if self.write and self.data.serving else ANY
