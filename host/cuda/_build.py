"""Building a program with nvcc, against the stand-in runtime."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ...spec.errors import InputError
from ..native.programs import cores
from ._binary import Binary
from ._builder import RUNTIME, Builder, NeedsRelocationError
from ._flags import Flags, sort_flags
from ._nvcc import reported_registers
from ._signature import SOURCE_SUFFIXES

_PREBUILT = (".o", ".a", ".so")
_DEVICE_CALL = re.compile(r"__cudaCDP2([A-Za-z0-9]+)(?:_ptsz)?")
_DEVICE_FUNCTION = re.compile(r"gridloom_cuda(\w+)")


@dataclass(frozen=True)
class Built:
    executable: Path
    binaries: Mapping[bytes, Binary]
    """By the SHA-256 of the fat binary that the program will register."""
    linked: Binary | None
    """Relocatable device code, which is registered as one."""
    fused: bool


def build(sources: Sequence[Path], flags: Sequence[str], folder: Path) -> Built:
    """Links in `folder`. Objects are cached, and nothing else is written."""
    sorted_flags = sort_flags(flags)
    for source in sources:
        _check(source, any_suffix=bool(sorted_flags.language))
    try:
        return _build(sources, sorted_flags, folder)
    except NeedsRelocationError:
        return _build(sources, sorted_flags.made_relocatable(), folder)


def source_files(sources: Sequence[Path], flags: Sequence[str] = ()) -> list[Path]:
    """A program's files, and every header that they include."""
    sorted_flags = sort_flags(flags)
    found = []
    with tempfile.TemporaryDirectory(prefix="gridloom-") as folder:
        builder = Builder(sorted_flags, Path(folder))
        for source in sources:
            _check(source, any_suffix=bool(sorted_flags.language))
            found += [source] if source.suffix in _PREBUILT else builder.files_of(source)[1]
    return list(dict.fromkeys(found))


def _build(sources: Sequence[Path], sorted_flags: Flags, folder: Path) -> Built:
    builder = Builder(sorted_flags, folder)
    with ThreadPoolExecutor(cores()) as pool:
        runtime = pool.submit(builder.runtime)
        compiled = [source for source in sources if source.suffix not in _PREBUILT]
        products = list(pool.map(builder.compile, compiled))
    objects = [product / "unit.o" for product in products]
    objects += [source for source in sources if source.suffix in _PREBUILT]
    link_output = builder.link(objects, sorted(runtime.result().glob("*.o")))

    units = [(s, p) for s, p in zip(compiled, products, strict=True) if (p / "unit.ptx").exists()]
    texts = {product: (product / "unit.ptx").read_text(errors="replace") for _, product in units}
    if sorted_flags.relocatable and units:
        parts, report = _with_device_runtime(list(texts.values()), folder)
        linked = Binary(f"{sources[0].stem}.ptx", parts, reported_registers(report + link_output))
        return Built(folder / "program", {}, linked, sorted_flags.fused)
    binaries = {
        (product / "fatbin.sha256").read_bytes(): Binary(
            f"{source.stem}.ptx",
            (texts[product],),
            reported_registers((product / "report.txt").read_text()),
        )
        for source, product in units
    }
    return Built(folder / "program", binaries, None, sorted_flags.fused)


def _with_device_runtime(texts: Sequence[str], folder: Path) -> tuple[tuple[str, ...], str]:
    """Some PTX, calling the stand-in's device functions where it has them, and then their PTX.

    Also gives what ptxas reported of those. The interpreter and the compiler know the others.
    """
    homes = {
        name: file
        for file in RUNTIME.glob("*.cu")
        for name in _DEVICE_FUNCTION.findall(file.read_text())
    }
    wanted = set()

    def redirect(call: re.Match[str]) -> str:
        if call[1] not in homes:
            return call[0]
        wanted.add(homes[call[1]])
        return f"gridloom_cuda{call[1]}"

    parts, report = [_DEVICE_CALL.sub(redirect, text) for text in texts], ""
    for file in sorted(wanted):
        product = Builder(sort_flags(["-rdc=true"]), folder).compile(file)
        parts.append((product / "unit.ptx").read_text(errors="replace"))
        report += (product / "report.txt").read_text()
    return tuple(parts), report


def _check(source: Path, *, any_suffix: bool) -> None:
    if not any_suffix and source.suffix not in SOURCE_SUFFIXES + _PREBUILT:
        suffixes = ", ".join(SOURCE_SUFFIXES + _PREBUILT)
        raise InputError(f"a program's files end in {suffixes}; its arguments go after --", source)
    try:
        source.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source) from error
