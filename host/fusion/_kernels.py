"""What goes into a fusion, and what comes out."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path

from ...spec.errors import InputError
from ..cuda.operations import Dim3
from ..output_file import replacing
from ..ptx import Module, layout, read_ptx, to_text
from ..rounding import round_up


class FusionError(InputError):
    """Two kernels cannot be fused safely. The message says why."""


@dataclass(frozen=True)
class Kernel:
    """A kernel of a module, and as much of its launch as is known."""

    module: Module
    name: str
    _: KW_ONLY
    grid: Dim3 | None = None
    block: Dim3 | None = None
    shared: int | None = None
    """Bytes of dynamic shared memory."""


def read_kernel(place: str | os.PathLike[str]) -> Kernel:
    """The kernel that `FILE.ptx:KERNEL` names, as in the PTX or in its source.

    A file with only one needs no name.
    """
    path, wanted = os.fspath(place), ""
    # Both a path and a C++ name may hold colons.
    for at in (at for at, letter in enumerate(path) if letter == ":"):
        if not os.path.exists(path) and (os.path.exists(path[:at]) or path[:at].endswith(".ptx")):
            path, wanted = path[:at], path[at + 1 :]
            break
    module = read_ptx(path)
    names = [kernel.name for kernel in module.kernels]
    if wanted in names or (not wanted and len(names) == 1):
        return Kernel(module, wanted or names[0])
    if not names:
        raise InputError("has no kernel", path)

    from ..interpreter import kernel_name, symbols_named

    found = symbols_named(wanted, names)
    if len(found) == 1:
        return Kernel(module, found[0])
    plain = [kernel_name(name) for name in names]
    choices = ", ".join(plain if len(set(plain)) == len(plain) else names)
    cause = f"has no kernel '{wanted}'" if wanted and not found else "has several kernels"
    raise InputError(f"{cause}; give {Path(path).name}:KERNEL with one of {choices}", path)


def doubled(block: Dim3) -> Dim3:
    """A block with its last side above 1 doubled, so that each half is a run of threads."""
    x, y, z = block
    return (x, y, 2 * z) if z > 1 else (x, 2 * y, z) if y > 1 else (2 * x, y, z)


@dataclass(frozen=True)
class DynamicShared:
    """How the two kernels divide a launch's dynamic shared memory."""

    used: tuple[bool, bool]
    sizes: tuple[int | None, int | None]
    alignment: int

    @property
    def halved(self) -> bool:
        return all(self.used) and self.sizes[0] is None

    def aligned(self, size: int) -> int:
        return round_up(size, self.alignment)

    def total(self, first: int, second: int) -> int:
        for which, known, given in zip(
            ("first", "second"), self.sizes, (first, second), strict=True
        ):
            if known not in (None, given):
                raise FusionError(
                    f"the {which} kernel was fused for {known} bytes of dynamic shared memory, "
                    f"not {given}"
                )
        if self.halved:
            return 2 * self.aligned(max(first, second))
        if all(self.used):
            return self.aligned(first) + second
        return first if self.used[0] else second * self.used[1]


@dataclass(frozen=True, kw_only=True)
class Fused:
    """A module with one kernel, and how to launch that in place of the two."""

    module: Module
    name: str
    strategy: str
    renamed: Mapping[str, str]
    """The second module's global and constant variables whose names the first had taken."""
    meets_apart: bool
    """It may need lanes to meet from two places with a computed mask, which the RTL SM's cannot."""
    _dynamic: DynamicShared = field(repr=False)
    _first_parameters: int = field(repr=False)
    _traps_on_split_warps: bool = field(repr=False)

    @cached_property
    def text(self) -> str:
        """PTX, under a comment that says how to launch it."""
        return "".join(f"// {line}\n" for line in self.launch_notes()) + to_text(self.module)

    def write(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as partial:
            partial.write_text(self.text, encoding="utf-8")

    @property
    def instructions(self) -> int:
        return sum(1 for _ in self.module.function[self.name].instructions())

    def block(self, block: Dim3) -> Dim3:
        """The block to launch with, for that of the two kernels. The grid stays."""
        return doubled(block) if self.strategy == "horizontal" else block

    def shared(self, first: int, second: int) -> int:
        """The bytes of dynamic shared memory to launch with."""
        return self._dynamic.total(first, second)

    def arguments(self, first: bytes, second: bytes) -> bytes:
        """The two launches' arguments as one's, all as `ptx.layout` places them."""
        parameters = self.module.function[self.name].parameters
        places, size = layout(parameters)
        joined, split = bytearray(size), self._first_parameters
        for own, data in ((parameters[:split], first), (parameters[split:], second)):
            offsets, end = layout(own)
            if len(data) != end:
                raise InputError(f"a kernel takes {end} bytes of arguments, not {len(data)}")
            for one in own:
                start = places[one.name]
                joined[start : start + one.size] = data[offsets[one.name] :][: one.size]
        return bytes(joined)

    def launch_notes(self) -> list[str]:
        """What a host program must do, in sentences."""
        dynamic, split = self._dynamic, self._first_parameters
        count = len(self.module.function[self.name].parameters)
        notes = [
            f"Arguments: the first kernel's {split}, then the second's {count - split}.",
            "Grid and block: those of both kernels.",
        ]
        if self.strategy == "horizontal":
            notes[1] = (
                "Grid: that of both kernels. Block: theirs, with its last side above 1 doubled."
            )
        if self._traps_on_split_warps:
            notes.append("Their block must have a multiple of 32 threads, or the kernel traps.")
        if dynamic.halved:
            size = f"twice the larger of the two, once that is rounded up to {dynamic.alignment}"
        elif all(dynamic.used):
            size = f"the second kernel's, plus {dynamic.aligned(dynamic.sizes[0] or 0)}"
        else:
            size = f"the {'first' if dynamic.used[0] else 'second'} kernel's"
        notes += [f"Bytes of dynamic shared memory: {size}."] * any(dynamic.used)
        return notes + [
            f"The second module's variable {old} is now {new}." for old, new in self.renamed.items()
        ]
