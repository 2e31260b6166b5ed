"""A study's own Python: `measure`, which runs on the workers, and `report`."""

import ast
import importlib
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...spec.config import Config
from ...spec.errors import GridloomError, InputError
from ...spec.result import Run
from ...spec.workload import Workload
from ._study import Value

if TYPE_CHECKING:
    from ..comparison import Comparison


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """A point that passed its checks, as `measure` gets it."""

    labels: Mapping[str, Value]
    run: Run
    comparison: "Comparison"

    @property
    def workload(self) -> Workload:
        return self.comparison.workload

    @property
    def config(self) -> Config:
        return self.comparison.config


@dataclass(frozen=True)
class Script:
    """An installed module, or a file with its text, so that it can travel to a worker."""

    name: str
    text: bytes | None = None

    @staticmethod
    def named(name: str) -> "Script":
        return Script(name, Path(name).read_bytes() if name.endswith(".py") else None)

    def module(self) -> ModuleType:
        try:
            return _load(self)
        except Exception as error:
            raise InputError(f"cannot be imported: {explain(error)}", self.name) from error

    def measure_key(self) -> list[str | bytes]:
        """All the code that `measure` can reach, so that a new plot does not repeat the sweep."""
        module = self.module()
        if not hasattr(module, "measure"):
            return []
        path = Path(module.__file__ or "")
        statements = ast.parse(path.read_bytes() if self.text is None else self.text).body
        wanted, reached = {"measure"}, set()
        while new := {
            statement
            for statement in statements
            if statement not in reached and _may_define(statement, wanted)
        }:
            reached |= new
            nodes = (node for statement in new for node in ast.walk(statement))
            wanted |= {node.id for node in nodes if isinstance(node, ast.Name)}
        key: list[str | bytes] = [ast.dump(one) for one in statements if one in reached]
        for value in (getattr(module, name, None) for name in sorted(wanted)):
            origin = sys.modules.get(getattr(value, "__module__", ""), value)
            file = Path(getattr(origin, "__file__", None) or path)
            if file != path and file.parent == path.parent:
                key.append(file.read_bytes())
        return key


def _may_define(statement: ast.stmt, names: set[str]) -> bool:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name in names
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name in names
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            bound = {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
            return bool(bound & {*names, "*"})
        case ast.Expr(value=ast.Constant()):
            return False
    return True


@cache
def _load(script: Script) -> ModuleType:
    if script.text is None:
        return importlib.import_module(script.name)
    module = ModuleType(f"_gridloom_study_{Path(script.name).stem}")
    module.__file__ = script.name
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(script.text, script.name, "exec", dont_inherit=True), module.__dict__)
    return module


def explain(error: BaseException) -> str:
    """An error in a line or a few. One that nobody foresaw says where it was raised."""
    if isinstance(error, GridloomError):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    stack = traceback.extract_tb(error.__traceback__)
    frames = [
        one for one in stack if not one.filename.startswith(("<", str(Path(__file__).parent)))
    ]
    return f"{text} (at {frames[-1].filename}:{frames[-1].lineno})" if frames else text
