"""What two kernels need of their modules, as one module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..ptx import Function, Module, Variable, layout
from ..ptx.reach import reachable_names
from ..ptx.renaming import with_symbols
from ._kernels import FusionError

_CONSTANT_BYTES = 65_536
# What fusion adds needs threads that are scheduled on their own.
_LEAST_VERSION, _LEAST_TARGET = "6.2", "sm_70"


@dataclass(frozen=True)
class Linked:
    module: Module
    """Without the kernels."""
    second: Function
    """The second kernel, with the new names."""
    renamed: Mapping[str, str]


def link(modules: tuple[Module, Module], kernels: tuple[Function, Function]) -> Linked:
    """Kernels of one module go on sharing its variables. Those of two share only what is extern."""
    first, second = (_needs(*pair) for pair in zip(modules, kernels, strict=True))
    new: dict[str, str] = {}
    if modules[0] is not modules[1] and modules[0] != modules[1]:
        for name, item in second.items():
            if name in first and "extern" not in (item.linkage, first[name].linkage):
                new[name] = f"{name}_b"
                while new[name] in first or new[name] in second:
                    new[name] += "_b"
    items = dict(first)
    for item in (with_symbols(item, new) for item in second.values()):
        if item.name not in items or items[item.name].linkage == "extern":
            items[item.name] = item

    variables = tuple(item for item in items.values() if isinstance(item, Variable))
    if (size := layout(one for one in variables if one.space == "const")[1]) > _CONSTANT_BYTES:
        raise FusionError(f"they need {size:,} bytes of constant memory, over {_CONSTANT_BYTES:,}")
    functions = [item for item in items.values() if isinstance(item, Function)]
    module = replace(
        _header(*modules),
        variables=variables,
        functions=tuple(sorted(functions, key=lambda function: function.body is not None)),
    )
    return Linked(
        module,
        with_symbols(kernels[1], new),
        {old: name for old, name in new.items() if isinstance(second[old], Variable)},
    )


def _needs(module: Module, kernel: Function) -> dict[str, Variable | Function]:
    """In the module's order, in which a variable follows those that its initializer names."""
    every: dict[str, Variable | Function] = {
        **{variable.name: variable for variable in module.variables},
        **module.function,
    }
    names = reachable_names(module, kernel)
    for name in sorted(names & module.function.keys()):
        if module.function[name].kernel:
            raise FusionError(f"{kernel.name} launches {name} from the device")
    return {name: item for name, item in every.items() if name in names}


def _header(first: Module, second: Module) -> Module:
    if first.address_size != second.address_size:
        raise FusionError(
            f"their addresses have {first.address_size} and {second.address_size} bits"
        )

    def numbers(text: str) -> list[int]:
        return [int(digits) for digits in re.findall(r"\d+", text)]

    words = list(dict.fromkeys((*first.target, *second.target)))
    machines = [word for word in words if word.startswith(("sm_", "compute_"))]
    target = max([*machines, _LEAST_TARGET], key=lambda word: (numbers(word), word))
    for machine in machines:
        # A letter after the number asks for features that later GPUs lack.
        if machine[-1].isalpha() and machine != target:
            raise FusionError(f"one is for {machine} alone, and the other needs {target}")
    return Module(
        version=max(first.version, second.version, _LEAST_VERSION, key=numbers),
        target=(target, *(word for word in words if word not in machines)),
        address_size=first.address_size,
    )
