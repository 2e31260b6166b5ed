"""The studies that are installed with Gridloom."""

import os
import shutil
import tomllib
from pathlib import Path

from ...host.native.sources import ROOT
from ...spec.errors import InputError

_EXAMPLES = ROOT / "examples"
_STUDIES = _EXAMPLES / "studies"


def shipped_studies() -> dict[str, str]:
    """Each one's title, by its name."""
    return {
        path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["title"]
        for path in sorted(_STUDIES.glob("*.toml"))
    }


def find_study(study: str | os.PathLike[str]) -> Path:
    """A file wins over a shipped study of its name. A folder, such as its `--out`, does not."""
    names = [path.stem for path in sorted(_STUDIES.glob("*.toml"))]
    if not os.path.isfile(study) and os.fspath(study) in names:
        return _STUDIES / f"{os.fspath(study)}.toml"
    if not os.path.lexists(study):
        raise InputError(f"no such file, and not a shipped study ({', '.join(names)})", study)
    return Path(study)


def copy_study(name: str, folder: str | os.PathLike[str]) -> Path:
    """Copy a shipped study and its inputs to a new folder, and return the study.

    The studies share some programs, so the folder gets the layout of `examples`.
    """
    others = shipped_studies()
    if others.pop(name, None) is None:
        raise InputError(f"'{name}' is not a shipped study ({', '.join(others)})")
    folder = Path(folder)
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError("the copy needs a new or empty folder", folder)
    unwanted = shutil.ignore_patterns("__pycache__", *(f"{other}.toml" for other in others))
    for part in ("studies", "cuda", "fusion"):
        shutil.copytree(
            _EXAMPLES / part, folder / part, ignore=unwanted, copy_function=shutil.copyfile
        )
    shutil.copyfile(_EXAMPLES / "cholesky.csv", folder / "cholesky.csv")
    return folder / "studies" / f"{name}.toml"
