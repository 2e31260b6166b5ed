"""From text to a `Module`."""

import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput, UnexpectedToken

from ...spec.errors import InputError
from ._declarations import Declarations
from ._scopes import Definition, flatten
from ._syntax import Directive, Function, Instruction, Label, Module, Name, Variable

_LONGEST_TARGET = 40


def read_ptx(path: str | os.PathLike[str]) -> Module:
    """`parse` of a file."""
    try:
        return parse(Path(path).read_text(encoding="utf-8-sig", errors="replace"), str(path))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error


def parse(text: str, name: str = "<ptx>") -> Module:
    """The module in a text. Raises `InputError`, with `name` and the line, if it is not PTX.

    Comments and DWARF sections are dropped; source lines are kept.
    """
    try:
        items: Any = _parser().parse(text.rstrip("\0"))
        return _module(items, name)
    except UnexpectedInput as error:
        raise InputError(_unexpected(error, text), name, max(error.line, 1)) from None
    except InputError as error:
        raise InputError(error.cause, name, error.line) from None
    except RecursionError:
        raise InputError("braces are nested too deeply", name) from None


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", transformer=_Statements())


class _Statements(Declarations):
    def start(self, items: list[Any]) -> list[Any]:
        return items

    scope = tunings = names = start

    def header(self, parts: list[Any]) -> Module:
        version, target, address_size = parts
        if not re.fullmatch(r"\d{1,4}\.\d{1,4}", version):
            raise InputError(f"{version[:30]} is no version, such as 8.0", line=version.line)
        # `debug` promises DWARF sections.
        words = tuple(str(word) for word in target if word != "debug")
        if not words or max(map(len, words)) > _LONGEST_TARGET:
            raise InputError(".target needs an architecture, such as sm_75", line=target[0].line)
        return Module(
            version=str(version),
            target=words,
            address_size=self.number(address_size) if address_size else 32,
        )

    def file(self, parts: list[Token]) -> dict[int, str]:
        return {self.number(parts[0]): parts[1][1:-1]}

    def worded(self, parts: list[Token]) -> Directive:
        return Directive(parts[0][1:], tuple(map(str, parts[1:])), line=parts[0].line or 0)

    def tuning(self, parts: list[Token]) -> Directive:
        numbers = tuple(self.number(part) for part in parts[1:] if part is not None)
        return Directive(parts[0][1:], numbers, line=parts[0].line or 0)

    def prototype(self, parts: list[Token]) -> Directive:
        text = " ".join(parts[0].removeprefix(".callprototype")[:-1].split())
        return Directive("callprototype", (text,), line=parts[0].line or 0)

    def location(self, parts: list[Token]) -> Token:
        return parts[0]

    def label(self, parts: list[Token]) -> Label:
        return Label(parts[0][:-1].strip(), parts[0].line or 0)

    def instruction(self, parts: list[Any]) -> Instruction:
        guard, mnemonic, *operands = parts
        opcode, *modifiers = (word.strip() for word in mnemonic.split("."))
        return Instruction(
            opcode,
            tuple(modifiers),
            self.operands(operands, call=opcode == "call"),
            guard and Name(guard.lstrip("@! \t\r\n"), negated="!" in guard),
            line=mnemonic.line,
        )

    def function(self, parts: list[Any]) -> Definition:
        linkage, kind, results, name, parameters, directives, *body = parts
        function = Function(
            name=str(name),
            kernel=kind == ".entry",
            linkage=linkage and linkage[0],
            results=results or (),
            parameters=parameters or (),
            directives=tuple(directives),
            line=kind.line,
        )
        names = Counter(one.name for one in (*function.results, *function.parameters))
        if twice := [name for name, count in names.items() if count > 1 and name != "_"]:
            raise InputError(f"the parameter '{twice[0]}' is declared twice", line=kind.line)
        return Definition(function, body[0] if body else None)


def _module(items: list[Any], name: str) -> Module:
    if not items or not isinstance(items[0], Module):
        raise InputError("PTX must begin with .version and .target", line=1)
    files: dict[int, str] = {}
    for item in items:
        files |= item if isinstance(item, dict) else {}
    variables: dict[str, Variable] = {}
    functions: dict[str, Function] = {}
    for item in items[1:]:
        if isinstance(item, Module):
            raise InputError("there is more than one .version")
        for variable in item if isinstance(item, tuple) else ():
            known = variables.setdefault(variable.name, variable)
            if known.linkage == "extern":
                variables[variable.name] = variable
            elif known is not variable and variable.linkage != "extern":
                raise InputError(f"'{variable.name}' is defined twice", line=variable.line)
        if isinstance(item, Definition):
            function = flatten(item, files)
            earlier = functions.get(function.name)
            if earlier is None or earlier.body is None:
                functions.pop(function.name, None)
                functions[function.name] = function
            elif function.body is not None:
                raise InputError(f"'{function.name}' is defined twice", line=function.line)
    return replace(
        items[0],
        name=name,
        variables=tuple(variables.values()),
        functions=tuple(sorted(functions.values(), key=lambda f: f.body is not None)),
        directives=tuple(item for item in items if isinstance(item, Directive)),
    )


def _unexpected(error: UnexpectedInput, text: str) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return "the PTX ends in the middle of a statement or a function"
    found = text[error.pos_in_stream or 0 :].partition("\n")[0].strip()[:40]
    return f"cannot read this as PTX, from {found!r}"
