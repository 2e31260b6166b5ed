"""A Verilog file with the manifest that `gridloom gen` or `gridloom synth` left beside it."""

import json
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...spec.config import TOPS, Config
from ...spec.errors import InputError, InputWarning
from ._sources import Sources, gather_sources

_MAX_BYTES = 1 << 20
_YOSYS_JSON = re.compile(rb'\s*\{\s*"creator":\s*"Yosys')


@dataclass(frozen=True, kw_only=True)
class GivenVerilog:
    """An edit or a netlist of `gridloom_TOP`, as it was when it was read."""

    path: Path
    libraries: tuple[Path, ...]
    """Those that were given, and then the manifest's."""
    top: str
    config: Config
    sources: Sources

    def check_config(self, config: Config, sm: str) -> None:
        """Raise `InputError` unless the file is this machine, and runs with such SMs."""
        if sm != self.sm:
            cause = f"it holds gridloom_{self.top}, which runs with --sm {self.sm}"
            raise InputError(cause, self.path)
        wanted, found = config.hardware(self.top), self.config.hardware(self.top)
        if keys := [key for key in found if wanted[key] != found[key]]:
            raise InputError(
                f"{_setting(keys[0], wanted)} would change the hardware, which was generated with "
                f"{_setting(keys[0], found)}; only run-time keys can be set for a Verilog file",
                self.path,
            )

    @property
    def sm(self) -> str:
        """The SMs with which it runs."""
        return "rtl" if self.top == "gpu" else "timed"

    def as_dict(self) -> dict[str, Any]:
        """Which files these are, for a result."""
        unit, *others = (
            {"path": str(path), "sha256": digest} for path, digest in self.sources.hashes.items()
        )
        return unit | {"top": self.top, "netlist": self.sources.is_netlist, "libraries": others}


def read_verilog(
    path: str | os.PathLike[str], libraries: Iterable[str | os.PathLike[str]] = ()
) -> GivenVerilog:
    """Read a top's Verilog, its `libraries` (Verilog or Liberty files) and its manifest.

    That is `NAME.json` beside `NAME.v` or, for a renamed copy, `gridloom_TOP.json`. Raises
    `InputError` for a file that is missing or cannot be used.
    """
    path = Path(path)
    given = [libraries] if isinstance(libraries, str | os.PathLike) else libraries
    files = tuple(map(Path, given))
    sources = gather_sources(path, files)
    top, config, listed = _read_manifest(_find_manifest(sources))
    if listed:
        files = tuple(dict.fromkeys([*files, *listed]))
        sources = gather_sources(path, files)
    if f"gridloom_{top}" not in sources.modules:
        raise InputError(f"it has no module gridloom_{top}, the top that its manifest names", path)
    return GivenVerilog(path=path, libraries=files, top=top, config=config, sources=sources)


def _find_manifest(sources: Sources) -> Path:
    verilog = sources.path
    tops = sorted(TOPS, key=lambda top: f"gridloom_{top}" not in sources.modules)
    own = verilog.with_name(verilog.name.removesuffix(".gz")).with_suffix(".json")
    places = [own, *(verilog.with_name(f"gridloom_{top}.json") for top in tops)]
    for place in places:
        if os.path.isfile(place) and not _YOSYS_JSON.match(_content(place)):
            return place
    names = " or ".join(dict.fromkeys(place.name for place in places))
    raise InputError(
        f"no manifest beside it; copy that of `gridloom gen` there, as {names}", verilog
    )


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None


def _read_manifest(path: Path) -> tuple[str, Config, list[Path]]:
    from ...rtl_gen.files import MANIFEST_FORMAT  # a run of our own RTL need not load Amaranth

    try:
        manifest = json.loads(_content(path))
    except (ValueError, RecursionError) as error:
        cause = f"the manifest is not valid JSON: {getattr(error, 'msg', error)}"
        raise InputError(cause, path, getattr(error, "lineno", None)) from None

    manifest = manifest if isinstance(manifest, dict) else {}
    found = manifest.get("format")
    if found in (None, MANIFEST_FORMAT) and not isinstance(manifest.get("config"), dict):
        raise InputError("not a manifest of `gridloom gen`: it has no `config` table", path)
    if found != MANIFEST_FORMAT:
        raise InputError(
            f"format {found!r} is not known; this version reads {MANIFEST_FORMAT}", path
        )
    if (top := manifest.get("top")) not in TOPS:
        raise InputError(f"top {top!r} is not one of {', '.join(TOPS)}", path)
    listed = manifest.get("libraries", [])
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise InputError(f"libraries = {listed!r} must be a list of files", path)
    if (maker := manifest.get("gridloom")) != version("gridloom"):
        message = f"{path}: it is from Gridloom {maker}, whose timing may differ from this model's"
        warnings.warn(message, InputWarning, stacklevel=3)
    try:
        return top, Config().updated(manifest["config"]), [path.parent / name for name in listed]
    except InputError as error:
        raise InputError(error.cause, path) from None


def _setting(key: str, values: dict[str, Any]) -> str:
    value = values[key]
    return f"{key} = {repr(','.join(map(str, value))) if isinstance(value, list) else value}"
