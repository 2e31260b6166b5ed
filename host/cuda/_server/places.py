"""From a program's stack to the line of its source that called CUDA."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ....spec.errors import ToolError
from ...native.programs import run_tool

_OWN_HEADERS = Path(__file__).parent.parent / "include"
# The program is linked at a low address, and shared libraries are loaded far above it.
_EXECUTABLE_END = 1 << 32


class Places:
    def __init__(self, executable: Path) -> None:
        self._executable = executable
        self._frames: dict[int, list[tuple[str, str]]] = {}
        """The function and `file:line` at each address, then those that it was inlined into."""

    def caller(self, returns: Sequence[int]) -> str:
        calls = [address - 1 for address in returns if 0 < address < _EXECUTABLE_END]
        if unknown := [address for address in calls if address not in self._frames]:
            self._look_up(unknown)
        callee = ""
        for function, place in (frame for call in calls for frame in self._frames[call]):
            found = re.match(r"(.+):([1-9]\d*)", place)
            # A launch passes through a stub, and then a host function on the kernel's own line.
            if found and "__device_stub" not in callee + function and _is_users(found[1]):
                # addr2line gives some lines of a template to nvcc's intermediate file.
                return f"{Path(found[1]).name.replace('.cudafe1.cpp', '.cu')}:{found[2]}"
            callee = function
        return ""

    def _look_up(self, addresses: Sequence[int]) -> None:
        self._frames |= {address: [] for address in addresses}
        try:
            output = run_tool(["addr2line", "-aif", "-e", self._executable, *map(hex, addresses)])
        except ToolError:  # a message can do without its line
            return
        for address, text in re.findall(r"(?m)^(0x[0-9a-f]+)\n((?:(?!0x).*\n)*)", output):
            lines = text.splitlines()
            self._frames[int(address, 16)] = list(zip(lines[::2], lines[1::2], strict=False))


@cache
def _is_users(file: str) -> bool:
    path = Path(file)
    if (
        "/include/c++/" in file
        or file.endswith(("??", ".stub.c"))
        or path.is_relative_to(_OWN_HEADERS)
    ):
        return False
    return not any((folder / "crt" / "host_runtime.h").exists() for folder in path.parents)
