"""Digests that tell whether earlier work is still valid."""

import hashlib
import os
from functools import cache
from pathlib import Path

from ...host.native.sources import ROOT

_FOLDERS = ("spec", "hw", "golden", "host", "rtl_gen", "sim")
# What only presents results. A study's `measure` has a key of its own.
_IGNORED = ("__pycache__", "studies", "report", "page")


def digest(*parts: object) -> str:
    """Of bytes, and of values whose `repr` says all about them."""
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        total.update(len(data).to_bytes(8, "little"))
        total.update(data)
    return total.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def code_digest(*folders: str) -> str:
    """Of Gridloom's own files: by default, all that can change a result."""
    files = []
    for folder in folders or _FOLDERS:
        for parent, children, names in os.walk(ROOT / folder):
            children[:] = [name for name in children if name not in _IGNORED]
            files += [Path(parent, name) for name in names if name[0] != "." and name[-1] != "~"]
    return digest(
        *((path.relative_to(ROOT).as_posix(), file_digest(path)) for path in sorted(files))
    )
