"""What the tuner asks of a GPU."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..cuda.operations import Dim3

Streams: TypeAlias = Literal["one", "joined", "free"]
"""In one stream; or in two, which wait for each other after each pair, or only after a batch."""


@dataclass(frozen=True)
class Launch:
    binary: bytes
    kernel: str
    grid: Dim3
    block: Dim3
    shared: int
    arguments: bytes


@dataclass(frozen=True)
class Plan:
    """One way to do a pair's work. Equal plans are timed once."""

    launches: tuple[Launch, ...]
    streams: Streams = "one"


@dataclass(frozen=True)
class Resources:
    registers: int
    local_bytes: int
    blocks_per_sm: int
