"""Reading a TOML file of kernels, their launches and their inputs."""

import math
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.errors import InputError, ToolError
from .. import toml_file
from ..cuda import require_nvcc
from ..cuda.operations import Dim3
from ..interpreter import symbols_named
from ..launch_limits import MAX_BLOCK, MAX_GRID
from ..native.programs import run_tool
from ..ptx import Function, Module, parse
from ._case import Buffer, Case, Scalar
from ._sizes import whole_number

_VERSION = 1
_MOST_BYTES = 1 << 20
_MOST_PTX_BYTES = 1 << 28
_MOST_BLOCKS = MAX_GRID[0]
_MOST_ELEMENTS = 1 << 40
_TYPES: Mapping[str, np.dtype[Any]] = {
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}


def read_cases(
    path: str | os.PathLike[str], names: Sequence[str] = (), *, blocks: int | None = None
) -> dict[str, Case]:
    """The kernels of a file by name: all, or only `names`. `blocks` replaces the file's.

    A `.cu` source is compiled with nvcc. Any fault in the file raises `InputError`.
    """
    path = Path(path)
    table = toml_file.parse(toml_file.read_text(path, "a file of kernels", _MOST_BYTES), path)
    with _within(path):
        if type(table.get("version")) is not int or table["version"] != _VERSION:
            found = f"has version {table['version']!r}" if "version" in table else "has no version"
            raise InputError(f"{found}; this release reads `version = {_VERSION}`")
        _check_keys(table, ("version", "blocks", "kernels"), ("seed",))
        written = whole_number("blocks", table["blocks"], {}, 1, _MOST_BLOCKS)
        blocks = written if blocks is None else whole_number("blocks", blocks, {}, 1, _MOST_BLOCKS)
        seed = whole_number("seed", table.get("seed", 0), {}, 0, (1 << 63) - 1)
        kernels = table["kernels"]
        if not isinstance(kernels, dict) or not kernels:
            raise InputError("needs a table [kernels.NAME] for each kernel")
        if unknown := [name for name in names if name not in kernels]:
            raise InputError(f"has no kernel {unknown[0]}; it has {', '.join(kernels)}")
    cases = {}
    for name in dict.fromkeys(names or kernels):
        with _within(path, f"kernel {name}: "):
            cases[name] = _case(name, kernels[name], path.parent, blocks, seed)
    return cases


@contextmanager
def _within(path: Path | None, part: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{part}{error}", path) from None


def _check_keys(table: object, needed: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(table, dict):
        raise InputError(f"must be a table, not {table!r}")
    if unknown := [key for key in table if key not in (*needed, *optional)]:
        raise InputError(f"{unknown[0]} is no key here; use {', '.join((*needed, *optional))}")
    if missing := [key for key in needed if key not in table]:
        raise InputError(f"{missing[0]} is missing")


def _check_name(name: object) -> None:
    """Names stand in formulas and in the names of files."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w{0,99}", name, re.ASCII):
        raise InputError(f"a name has up to 100 letters, digits and _, unlike {name!r}")


def _case(name: str, table: Any, folder: Path, blocks: int, seed: int) -> Case:
    _check_name(name)
    _check_keys(table, ("source", "block", "arguments"), ("kernel", "grid", "shared", "target"))
    sizes = {"blocks": blocks}
    arguments = _arguments(table["arguments"], sizes)
    grid = _shape("grid", table.get("grid", blocks), sizes, MAX_GRID)
    block = _shape("block", table["block"], sizes, MAX_BLOCK)
    shared = whole_number("shared", table.get("shared", 0), sizes, 0, 1 << 24)
    text, module = _source(folder, table["source"], table.get("target"))
    kernel = _kernel(module, table.get("kernel"))
    if math.prod(block) > kernel.most_threads:
        raise InputError(f"a block has up to {kernel.most_threads} threads, not {math.prod(block)}")
    _check_parameters(kernel, arguments)
    return Case(name, text, module, kernel.name, grid, block, shared, arguments, seed)


def _shape(what: str, written: object, sizes: Mapping[str, int], most: Dim3) -> Dim3:
    sides = written if isinstance(written, list) else [written]
    if not 1 <= len(sides) <= 3:
        raise InputError(f"{what} has 1 to 3 sides, not {len(sides)}")
    x, y, z = (
        whole_number(what, side, sizes, 1, limit)
        for side, limit in zip([*sides, 1, 1], most, strict=False)
    )
    return x, y, z


def _arguments(tables: Any, sizes: dict[str, int]) -> tuple[Scalar | Buffer, ...]:
    """Adds the whole scalars to `sizes`. They are read first, so that any length can use them."""
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("arguments must be a list of tables")
    found: dict[str, Scalar | Buffer] = {}
    for number, table in sorted(enumerate(tables, 1), key=lambda one: "value" not in one[1]):
        with _within(None, f"argument {number}: "):
            if "value" in table:
                _check_keys(table, ("name", "type", "value"))
            elif "length" in table:
                _check_keys(table, ("name", "type", "length"), ("uniform", "ramp"))
            else:
                raise InputError("a scalar needs a value, and a buffer a length")
            _check_name(name := table["name"])
            if name in found or name == "blocks":
                raise InputError(f"the name {name} is taken")
            if not isinstance(table["type"], str) or table["type"] not in _TYPES:
                raise InputError(f"type must be one of {', '.join(_TYPES)}, not {table['type']!r}")
            dtype = _TYPES[table["type"]]
            if "length" in table:
                found[name] = _buffer(table, dtype, sizes)
                continue
            value = _number("value", table["value"], dtype, sizes)
            found[name] = Scalar(name, dtype.type(value))
            if dtype.kind != "f":
                sizes[name] = int(value)
    return tuple(found[table["name"]] for table in tables)


def _number(what: str, written: object, dtype: np.dtype[Any], sizes: Mapping[str, int]) -> float:
    if dtype.kind != "f":
        return whole_number(what, written, sizes, int(np.iinfo(dtype).min), np.iinfo(dtype).max)
    most = float(np.finfo(dtype).max)
    if not isinstance(written, float):
        return whole_number(what, written, sizes, -int(most), int(most))
    if not abs(written) <= most:
        raise InputError(f"{what} must be a finite f{8 * dtype.itemsize}, not {written}")
    return written


def _buffer(table: Mapping[str, Any], dtype: np.dtype[Any], sizes: Mapping[str, int]) -> Buffer:
    length = whole_number("length", table["length"], sizes, 1, _MOST_ELEMENTS)
    fills: list[Any] = [key for key in ("uniform", "ramp") if key in table]
    if not fills:
        return Buffer(table["name"], dtype, length)
    if len(fills) > 1:
        raise InputError("a buffer is uniform or a ramp, not both")
    fill, ends = fills[0], table[fills[0]]
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"{fill} must be a list of its two ends, not {ends!r}")
    low, high = (_number(fill, end, dtype, sizes) for end in ends)
    if not math.isfinite(float(high) - float(low)):
        raise InputError(f"the ends of {fill} are too far apart")
    if fill == "uniform" and low > high:
        raise InputError(f"uniform must have its lower end first, not {ends}")
    return Buffer(table["name"], dtype, length, fill, low, high)


def _source(folder: Path, written: object, target: object) -> tuple[str, Module]:
    if not isinstance(written, str) or not written.endswith((".cu", ".ptx")) or "\0" in written:
        raise InputError(f"source must name a .cu or .ptx file, not {written!r}")
    source = folder / written
    if written.endswith(".ptx"):
        if target is not None:
            raise InputError("target is for a .cu source; PTX names its own")
        text = toml_file.read_text(source, "a file of PTX", _MOST_PTX_BYTES)
        return text, parse(text, str(source))
    if not re.fullmatch(r"sm_\d+[a-z]?", target := "sm_75" if target is None else str(target)):
        raise InputError(f"target must be like 'sm_80', not {target!r}")
    if not os.path.isfile(source):
        raise InputError("no such file", source)
    command = [*require_nvcc().command, "-ptx", f"-arch={target}", "-o", "out.ptx"]
    with tempfile.TemporaryDirectory(prefix="gridloom-") as scratch:
        try:
            run_tool([*command, source.absolute()], cwd=scratch, env={"TMPDIR": scratch})
        except ToolError as error:
            raise InputError(str(error), source) from None
        text = Path(scratch, "out.ptx").read_text(encoding="utf-8", errors="replace")
    return text, parse(text, source.with_suffix(".ptx").name)


def _kernel(module: Module, wanted: object) -> Function:
    symbols = [one.name for one in module.kernels]
    found = symbols if wanted is None else symbols_named(str(wanted), symbols)
    if len(found) != 1:
        choices = ", ".join(found or symbols) or "none"
        given = "" if wanted is None else f", unlike {wanted!r}"
        raise InputError(f"`kernel` must name one kernel{given}; the source has {choices}")
    return module.function[found[0]]


def _check_parameters(kernel: Function, arguments: Sequence[Scalar | Buffer]) -> None:
    if len(arguments) != len(kernel.parameters):
        raise InputError(f"it takes {len(kernel.parameters)} arguments, not {len(arguments)}")
    for parameter, argument in zip(kernel.parameters, arguments, strict=True):
        value = argument.value if isinstance(argument, Scalar) else np.uint64(0)
        kinds = {"f": "f", "s": "iu", "u": "iu"}.get(parameter.type[0], "fiu")
        if parameter.size != value.nbytes or value.dtype.kind not in kinds:
            given = f"a {value.dtype}" if isinstance(argument, Scalar) else "a buffer's address"
            raise InputError(
                f"argument {argument.name} is {given}, but its parameter is a .{parameter.type} "
                f"of {parameter.size} bytes"
            )
