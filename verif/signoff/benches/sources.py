"""The files that decide what some of Gridloom's modules do."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[3]
_DATA = (".cpp", ".h", ".json", ".lark", ".v", ".xz")
_UNTIMED = ROOT / "verif/untimed"
"""The driver can import these benches, and so both tops', but never does for a recorded run."""


def sources_of(*modules: Path) -> list[Path]:
    """These modules, all of Gridloom's that they import however late, and the data beside them."""
    found, waiting = set[Path](), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _imports(module)
    beside = (path for folder in {module.parent for module in found} for path in folder.iterdir())
    return sorted(found | {path for path in beside if path.suffix in _DATA})


@cache
def _imports(module: Path) -> list[Path]:
    """Gridloom's source imports itself only by relative names."""
    found = list(_files(module.parent))
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            start = module.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found += [file for name in node.names for file in _files(start / name.name)]
    return [file for file in found if not file.is_relative_to(_UNTIMED)]


def _files(name: Path) -> Iterator[Path]:
    """What runs when a module is imported: itself and its packages, as far as they exist."""
    for part in (name, *name.parents):
        if part.is_relative_to(ROOT):
            yield from filter(Path.is_file, (part.with_suffix(".py"), part / "__init__.py"))
