"""Which lines of some files' functions run."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

Line = tuple[str, int]


def lines_of(files: Collection[Path]) -> set[Line]:
    """Those in the bodies of functions. What runs on import tells nothing of the inputs."""
    return {
        (str(path), line)
        for path in files
        for line in _lines(compile(path.read_bytes(), path, "exec"), False)
    }


def _lines(code: CodeType, inside: bool) -> Iterator[int]:
    inside |= bool(code.co_flags & inspect.CO_OPTIMIZED) and not code.co_name.startswith("<")
    if inside:
        yield from (line for *_, line in code.co_lines() if line and line != code.co_firstlineno)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines(inner, inside)


def lines_run(files: Collection[Path], action: Callable[[], object]) -> set[Line]:
    names, seen = set(map(str, files)), set[Line]()

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename not in names:
            return None
        seen.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)
    return seen
