"""The project's C++ as shared libraries, compiled on first use."""

import ctypes
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from ...spec.errors import ToolError
from .cache import cached_build
from .programs import cores, require_compiler, run_tool

_FLAGS = ("-std=c++17", "-O2", "-fPIC")


@cache
def load_library(*sources: Path, flags: tuple[str, ...] = ()) -> ctypes.CDLL:
    """`build_library`, loaded into this process."""
    try:
        return ctypes.CDLL(str(build_library(*sources, flags=flags)))
    except OSError as error:
        raise ToolError(f"cannot load what {require_compiler().path} built: {error}") from error


def build_library(*sources: Path, flags: tuple[str, ...] = ()) -> Path:
    """The cached library of some sources, which may include the headers beside them.

    `flags` go to the compiler and to the linker.
    """
    compiler = require_compiler()
    command = [*compiler.command, *_FLAGS, *flags]
    headers = sorted({path for source in sources for path in source.parent.glob("*.h")})
    key: list[str | bytes] = [*command, compiler.version, platform.machine()]
    key += [path.read_bytes() for path in (*sources, *headers)]
    if "-march=native" in flags:  # a home folder may serve several kinds of processor
        key.append(run_tool([*command, "-dM", "-E", "-x", "c++", os.devnull]))
    name = sources[0].stem

    def build(folder: Path) -> None:
        objects = {source: folder / f"{source.stem}.o" for source in sources}
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda s: run_tool([*command, "-c", s, "-o", objects[s]]), sources))
        run_tool([*command, "-shared", *objects.values(), "-o", folder / f"{name}.so"])
        for path in objects.values():
            path.unlink()

    return cached_build(name, key, build) / f"{name}.so"
