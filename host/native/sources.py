"""The files that decide what some of Gridloom's modules do, for the keys of what they build."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
_DATA = (".cpp", ".h", ".json", ".lark", ".v", ".xz")
# Gridloom's source imports itself only by relative names. To parse it would slow every command.
_IMPORT = re.compile(r"^\s*from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def sources_of(*modules: Path, without: Path | None = None) -> list[Path]:
    """These modules, all of Gridloom's that they import however late, and the data beside them.

    No import into the folder `without` is followed.
    """
    found, waiting = set[Path](), list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found and not (without and module.is_relative_to(without)):
            found.add(module)
            waiting += _imports(module)
    beside = (path for folder in {module.parent for module in found} for path in folder.iterdir())
    return sorted(found | {path for path in beside if path.suffix in _DATA})


@cache
def _imports(module: Path) -> list[Path]:
    """A package around the imported module runs too, but decides nothing there."""
    names = []
    for dots, name, members in _IMPORT.findall(module.read_text(encoding="utf-8")):
        names.append(origin := module.parents[len(dots) - 1].joinpath(*name.split(".")))
        if origin.is_dir():
            names += [origin / member for member in re.findall(r"\w+", members)]
    files = (file for n in names for file in (n.with_name(f"{n.name}.py"), n / "__init__.py"))
    return list(filter(Path.is_file, files))
