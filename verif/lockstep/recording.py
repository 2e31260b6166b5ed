"""A run's pins at each clock edge, from which it can be replayed without its bench.

The file is gzip of one line of JSON and then a frame for each edge. A frame is little-endian 32-bit
words: `rst`, the sample, and the mask of the sample's bits that were compared with the model.
"""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...spec.errors import InputError
from .ports import Pin

_FORMAT = 1
_TWO_STATES = str.maketrans("XZxz", "0000")


class Recorder:
    """Writes a recording. Call `compared` for each field of a cycle, and then `edge`."""

    def __init__(self, path: Path, pins: Sequence[Pin]) -> None:
        self._bits, self._mask = pins[-1].bits.stop, 0
        self._bytes = 4 * _words(pins)
        self._file = gzip.open(path, "wb", compresslevel=1)  # noqa: SIM115 (see `close`)
        header = {"format": _FORMAT, "pins": [(p.name, p.width, p.inward) for p in pins]}
        self._file.write(json.dumps(header).encode() + b"\n")

    def compared(self, bits: slice) -> None:
        self._mask |= (1 << self._bits - bits.start) - (1 << self._bits - bits.stop)

    def edge(self, sample: str, *, reset: bool = False) -> None:
        numbers = int(sample.translate(_TWO_STATES), 2), self._mask
        words = b"".join(number.to_bytes(self._bytes, "little") for number in numbers)
        self._file.write(reset.to_bytes(4, "little") + words)
        self._mask = 0

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True)
class Recording:
    """What a `Recorder` wrote."""

    pins: Sequence[Pin]
    frames: bytes

    @property
    def frame_bytes(self) -> int:
        return 4 + 8 * _words(self.pins)

    @classmethod
    def read(cls, path: Path) -> "Recording":
        try:
            line, _, frames = gzip.decompress(path.read_bytes()).partition(b"\n")
            header, pins, start = json.loads(line), [], 0
            for name, width, inward in header["pins"]:
                pins.append(Pin(name, width, inward, slice(start, start := start + width)))
            recording = cls(pins, frames)
            if header["format"] == _FORMAT and not len(frames) % recording.frame_bytes:
                return recording
        except (OSError, EOFError, ValueError, LookupError, TypeError):
            pass
        raise InputError("not a recording that this version wrote", path)


def _words(pins: Sequence[Pin]) -> int:
    return -(-pins[-1].bits.stop // 32)
