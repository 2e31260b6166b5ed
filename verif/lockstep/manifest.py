"""Reading the manifest that `gridloom gen` leaves beside its Verilog."""

import json
import warnings
from importlib.metadata import version
from pathlib import Path

from ...rtl_gen.files import MANIFEST_FORMAT, TOPS
from ...spec.config import Config
from ...spec.errors import InputError, InputWarning

_MAX_BYTES = 1 << 20


def read_manifest(verilog: Path) -> tuple[str, Config]:
    """The top and the configuration of a Verilog file.

    They are in `NAME.json` beside `NAME.v` or, for a renamed copy, in `gridloom_TOP.json`.
    """
    if not verilog.is_file():
        raise InputError("not a file" if verilog.exists() else "no such file", verilog)
    places = [
        verilog.with_suffix(".json"),
        *(verilog.with_name(f"gridloom_{t}.json") for t in TOPS),
    ]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        names = " or ".join(dict.fromkeys(place.name for place in places))
        raise InputError(f"no manifest beside it; `gridloom gen` writes one as {names}", verilog)
    try:
        with path.open("rb") as file:
            manifest = json.loads(file.read(_MAX_BYTES))
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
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
    if (maker := manifest.get("gridloom")) != version("gridloom"):
        message = f"{path}: it is from Gridloom {maker}, whose timing may differ from this model's"
        warnings.warn(message, InputWarning, stacklevel=2)
    try:
        return top, Config().updated(manifest["config"])
    except InputError as error:
        raise InputError(error.cause, path) from None
