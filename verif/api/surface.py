"""All that is public, as facts: each has a name, and a detail that is often empty."""

import gc
import inspect
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import click
import numpy as np
from amaranth import Shape
from amaranth.hdl import UnusedElaboratable

from ...cli.main import cli
from ...hw.gpu.top import Gpu
from ...hw.scheduler.top import Scheduler
from ...rtl_gen.verilog import port_name
from ...spec.config import ENGINES, PRESETS, Config
from ...spec.gpu import gpu_registers_of
from ...spec.registers import registers_of

_Facts: TypeAlias = Iterator[tuple[str, str]]

_PAGE = Path(__file__).parents[2] / "docs" / "api.md"
_TOPS = {"scheduler": "default", "gpu": "small"}
_SEER, _LAUNCHER = {"engines": ENGINES}, {"device_slots": 16}
_OPTIONS: Mapping[str, Mapping[str, object]] = {
    "seer": _SEER,
    "launcher": _LAUNCHER,
    "seer+launcher": {**_SEER, **_LAUNCHER},
}


def documented() -> dict[str, dict[str, list[str]]]:
    """By module, the names in docs/api.md with their members. `()` is a class's constructor."""
    modules: dict[str, dict[str, list[str]]] = {}
    module = ""
    for first, names, text in re.findall(r"(?m)^\|(.*?)\|(.*?)\|(.*)\|$", _PAGE.read_text("utf-8")):
        module = f"gridloom.{first.strip(' `')}" if "`" in first else module
        for name, call in re.findall(r"`(\w+)(\(\))?`", names):
            members = [*filter(None, [call]), *re.findall(r"`\.(\w+)`", text)]
            modules.setdefault(module, {})[name] = members
    return modules


def surface() -> dict[str, str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusedElaboratable)
        hardware = list(_hardware())
        gc.collect()  # each design would warn when it goes, as it was never elaborated
    return dict([*_python(), *_commands(), *_keys(), *hardware])


def _python() -> _Facts:
    for module, names in documented().items():
        for name, members in names.items():
            value, path = getattr(import_module(module), name), f"{module}.{name}"
            if inspect.isclass(value):
                yield from _class(path, value, members)
            elif callable(value):
                yield path, signature(value)
            else:
                yield path, repr(value) if isinstance(value, int) else ""
                entries = value.names if isinstance(value, np.dtype) else value
                if isinstance(entries, tuple | Mapping):
                    yield from ((f"{path} has {one}", "") for one in entries if type(one) is str)


def _class(path: str, value: type, members: list[str]) -> _Facts:
    yield path, ""
    for base in value.__mro__[1:-1]:
        if not base.__name__.startswith("_") and issubclass(base, Exception):
            yield f"{path} is a {base.__name__}", ""
    for member in members:
        if member == "()":
            own = inspect.isfunction(inspect.getattr_static(value, "__init__"))
            yield f"{path}()", signature(value) if own else ""
        elif inspect.isfunction(method := getattr(value, member, None)):
            yield f"{path}.{member}", signature(method)
        elif _has(value, member):
            yield f"{path}.{member}", ""
        else:
            raise AttributeError(f"{path} has no member {member}")


def _has(value: type, member: str) -> bool:
    """As the class's own, as a field, or as one that its constructor sets."""
    code = getattr(inspect.getattr_static(value, "__init__"), "__code__", None)
    declared = {name for base in value.__mro__ for name in inspect.get_annotations(base)}
    return hasattr(value, member) or member in declared or member in getattr(code, "co_names", ())


class _Unshown:
    def __repr__(self) -> str:
        return "..."


def signature(function: Any) -> str:
    """Without annotations, and with `...` for a default that is no plain value."""

    def bare(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        plain = default is parameter.empty or isinstance(default, int | float | str | None)
        return parameter.replace(
            annotation=parameter.empty, default=default if plain else _Unshown()
        )

    return str(inspect.Signature(list(map(bare, inspect.signature(function).parameters.values()))))


def _commands() -> _Facts:
    for name, command in cli.commands.items():
        needed, places = [], 0
        for parameter in command.params:
            if isinstance(parameter, click.Argument):
                places += 1
                spellings = [f"#{places}"]
            else:
                spellings = parameter.opts
            needed += spellings[:1] * parameter.required
            for spelling in spellings:
                yield from _parameter(f"gridloom {name} {spelling}", parameter)
        yield f"gridloom {name}", " ".join(["needs", *needed])


def _parameter(path: str, parameter: click.Parameter) -> _Facts:
    if getattr(parameter, "is_flag", False):
        yield path, "flag"
        return
    yield path, f"takes {parameter.nargs if parameter.nargs > 0 else 'several'}"
    if parameter.multiple:
        yield f"{path} repeats", ""
    if isinstance(parameter.default, int | float | str):
        yield f"{path} default", str(parameter.default)
    for choice in getattr(parameter.type, "choices", ()):
        yield f"{path} {choice}", ""


def _keys() -> _Facts:
    for key in fields(Config):
        rules = key.metadata
        yield f"key {key.name}", f"from {rules['low']} to {rules['high']}" if "low" in rules else ""
        yield from ((f"key {key.name} {choice}", "") for choice in rules.get("of", ()))


def _hardware() -> _Facts:
    """Each top at its usual preset, and then what its options add or move."""
    for top, preset in _TOPS.items():
        for describe, options in ((_ports, ["seer+launcher"]), (_registers, list(_OPTIONS))):
            plain = dict(describe(top, PRESETS[preset]))
            yield from ((f"{top} {name}", detail) for name, detail in plain.items())
            for option in options:
                facts = dict(describe(top, PRESETS[preset].updated(_OPTIONS[option])))
                for name, detail in (dict.fromkeys(plain, "absent") | facts).items():
                    if plain.get(name) != detail:
                        yield f"{top}+{option} {name}", detail


def _ports(top: str, config: Config) -> _Facts:
    design = Gpu(config) if top == "gpu" else Scheduler(config)
    for path, member, _ in design.signature.flatten(design):
        width = Shape.cast(member.shape).width
        yield f"port {port_name(path)}", f"{member.flow.name.lower()} {width}"


def _registers(top: str, config: Config) -> _Facts:
    for name, register in (gpu_registers_of if top == "gpu" else registers_of)(config).items():
        yield f"register {name}", f"{register.offset:#x} {register.access}"
        low = 0
        for field, width in register.fields.items():
            if field != "value":
                yield f"register {name}.{field}", f"bits {low + width - 1}:{low}"
            low += width
