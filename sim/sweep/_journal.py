"""What has been done, kept in the output folder as it happens."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from ...spec.progress import Progress
from ._keys import digest

_FORMAT = 1


class Journal:
    """Values by key, a line each. A line that a kill tore, or that is damaged, is not there."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.values: dict[str, Any] = {}
        file.seek(0)
        line = b"\n"
        for line in file:
            with suppress(ValueError, TypeError, RecursionError):
                version, key, value, check = json.loads(line)
                if version == _FORMAT and check == digest(key, value):
                    self.values[key] = value
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def add(self, key: str, value: Any) -> None:
        self.values[key] = value = json.loads(json.dumps(value))
        self._file.write(json.dumps([_FORMAT, key, value, digest(key, value)]).encode() + b"\n")
        self._file.flush()


@contextmanager
def opened_journal(folder: Path, progress: Progress) -> Iterator[Journal]:
    """Sweeps that share a folder take turns."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress(f"Waiting for another sweep to finish with {folder.parent}", None, None)
        lock.acquire()
    try:
        with (folder / "journal.jsonl").open("a+b") as file:
            yield Journal(file)
    finally:
        lock.release()
