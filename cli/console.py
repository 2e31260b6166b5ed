"""Printing: plain text, tables, and progress."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from ..spec.progress import Progress

_QUIET_SECONDS = 1.0
_LINE_SECONDS = 10.0
_TICK_SECONDS = 0.2
_ERASE_LINE = "\r\x1b[K"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Print a line of the result. Work goes on if nobody reads it, as under `| head`."""
    _write(sys.stdout, _printable(text) + "\n")


def complain(text: str) -> None:
    """Print a line on standard error, over any progress there."""
    _write(sys.stderr, (_ERASE_LINE if _on_terminal() else "") + _printable(text) + "\n")


def say_table(rows: Sequence[Sequence[str]], *, text_columns: int = 1) -> None:
    """Print rows in columns: the first `text_columns` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("   ".join(cells).rstrip())


@contextmanager
def showing_progress(*, counts: bool = False) -> Iterator[Progress]:
    """A `Progress` that shows, on standard error, each stage that lasts more than a second.

    With `counts` it says "3 of 8", and not a percentage.
    """
    display = _Display(counts)
    thread = threading.Thread(target=display.follow, daemon=True)
    thread.start()
    try:
        yield display.update
    finally:
        display.finished.set()
        thread.join()


class _Display:
    """A thread draws, because a stage such as a build reports once and then blocks."""

    def __init__(self, counts: bool) -> None:
        self._counts = counts
        self.finished = threading.Event()
        self._state: tuple[str, float, int | None, int | None] = ("", 0.0, None, None)

    def update(self, stage: str, done: int | None, total: int | None) -> None:
        began = self._state[1] if stage == self._state[0] else time.monotonic()
        self._state = (stage, began, done, total)

    def follow(self) -> None:
        terminal = _on_terminal()
        shown, shown_at = "", 0.0
        while not self.finished.wait(_TICK_SECONDS):
            stage, began, done, total = self._state
            now = time.monotonic()
            count = "" if done is None else f" {done:,}" if not total else f" {done / total:.0%}"
            if self._counts and done is not None and total:
                count = f" {done:,} of {total:,}"
            line = _printable(f"{stage}...{count} ({now - began:.0f} s)")
            slow = stage and now - began >= _QUIET_SECONDS
            if terminal and (slow or shown):
                _write(sys.stderr, _ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
                shown = stage
            elif slow and (stage != shown or now - shown_at >= _LINE_SECONDS):
                _write(sys.stderr, line + "\n")
                shown, shown_at = stage, now
        if terminal and shown:
            _write(sys.stderr, _ERASE_LINE)


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:  # closed before we started
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
