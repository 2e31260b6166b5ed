"""Knowing a program's files. Every run asks, so this imports nothing of the rest."""

import os
from pathlib import Path

SOURCE_SUFFIXES = (".cu", ".c", ".cc", ".cpp", ".cxx")
INDEX = "gridloom-capture.json"
_NAME_OFFSET = 30  # of the first member's name, in any zip file


def is_capture(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a capture does. A pipe is none, and is left unread."""
    try:
        if not Path(path).is_file():
            return False
        with open(path, "rb") as file:
            start = file.read(_NAME_OFFSET + len(INDEX))
    except (OSError, ValueError):
        return False
    return start.startswith(b"PK\3\4") and start[_NAME_OFFSET:] == INDEX.encode()
