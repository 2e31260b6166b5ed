"""What `gridloom gen` writes."""

import json
import os
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from ..hw.gpu.top import Gpu
from ..hw.scheduler.top import Scheduler
from ..spec.config import TOPS, Config
from ..spec.errors import InputError
from .kit import render_kit
from .verilog import to_verilog

MANIFEST_FORMAT = 1


def generate(config: Config, out: str | os.PathLike[str], *, top: str = "scheduler") -> list[Path]:
    """Write `gridloom_TOP.v`, its manifest and the integration kit into `out`; give their paths.

    Every name starts with `gridloom_`. Files of those names are replaced, and no other is touched.
    """
    _check_folder(Path(out))
    texts = _design(config, top)
    return _write(texts | render_kit(config, texts[f"gridloom_{top}.v"], top), Path(out))


def write_verilog(config: Config, out: str | Path, *, top: str = "scheduler") -> Path:
    """Write only the Verilog and its manifest, and give the former's path."""
    _check_folder(Path(out))
    return _write(_design(config, top), Path(out))[0]


def _check_folder(out: Path) -> None:
    """Refuse at once, and not after generating, what is plainly no place to write."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):
        raise InputError(f"cannot write here: {nearest.name} is not a folder", out)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError("cannot write here: Permission denied", out)


def _design(config: Config, top: str) -> dict[str, str]:
    if top not in TOPS:
        raise InputError(f"there is no top '{top}'; choose from {', '.join(TOPS)}")
    name = f"gridloom_{top}"
    manifest = {
        "format": MANIFEST_FORMAT,
        "gridloom": version("gridloom"),
        "top": top,
        "config": config.as_dict(),
    }
    return {
        f"{name}.v": to_verilog(Gpu(config) if top == "gpu" else Scheduler(config), name),
        f"{name}.json": json.dumps(manifest, indent=2) + "\n",
    }


def _write(texts: Mapping[str, str], out: Path) -> list[Path]:
    """Move files in once all are written: a full disk mixes no kits, and no link is followed."""
    paths = [out / name for name in texts]
    try:
        out.mkdir(parents=True, exist_ok=True)
        if folder := next((path for path in paths if path.is_dir()), None):
            raise InputError("cannot write here: a folder has this file's name", folder)
        with tempfile.TemporaryDirectory(prefix=".gridloom-", dir=out) as drafts:
            for name, text in texts.items():
                Path(drafts, name).write_text(text, encoding="utf-8", newline="\n")
            for path in paths:
                os.replace(Path(drafts, path.name), path)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", out) from error
    return paths
