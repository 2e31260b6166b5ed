"""Linking relocatable modules of PTX into one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ..ptx import Function, Module, Variable
from ..ptx.renaming import with_symbols

_Item = TypeVar("_Item", Variable, Function)


def link(modules: Sequence[Module]) -> Module:
    """One module, in which each name stands once. nvlink has already refused what cannot link."""
    taken = {v.name for module in modules for v in module.variables if v.linkage}
    taken |= {f.name for module in modules for f in module.functions if f.linkage}
    variables: dict[str, Variable] = {}
    functions: dict[str, Function] = {}
    for number, module in enumerate(modules):
        private = {v.name for v in module.variables if not v.linkage}
        private |= {f.name for f in module.functions if not f.linkage}
        names = {name: f"{name}${number}" for name in private & taken}
        taken |= private
        for variable in module.variables:
            _merge(variables, with_symbols(variable, names))
        for function in module.functions:
            _merge(functions, with_symbols(function, names))
    return replace(
        modules[0],
        variables=tuple(variables.values()),
        functions=tuple(sorted(functions.values(), key=lambda f: f.body is not None)),
    )


def _merge(known: dict[str, _Item], item: _Item) -> None:
    strength = {"extern": 0, "weak": 1, "common": 1, "visible": 2, None: 2}
    if item.name not in known or strength[item.linkage] > strength[known[item.name].linkage]:
        known[item.name] = item
