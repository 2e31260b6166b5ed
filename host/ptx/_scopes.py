"""From a function's nested scopes and `.loc` lines to one flat body."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lark import Token

from ...spec.errors import InputError
from ._syntax import Directive, Function, Instruction, Label, SourceLine, Statement, Variable

_POSITION = re.compile(r"(?:^\.loc|inlined_at)\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})")
_SMALL_FAMILY = 64
_LABELLED = ("branchtargets", "calltargets", "callprototype")

_Position = tuple[int, ...]


@dataclass(frozen=True)
class Definition:
    """A function's heading, and its scope as it was parsed."""

    heading: Function
    scope: list[Any] | None


def flatten(definition: Definition, files: Mapping[int, str]) -> Function:
    """The function with one scope. A name from an inner scope gets the suffix `$N`."""
    if definition.scope is None:
        return definition.heading
    flat = _Flat(definition.scope, files)
    flat.add(definition.scope, ChainMap(), inner=False)
    _check_labels(flat.body)
    return replace(definition.heading, variables=tuple(flat.variables), body=tuple(flat.body))


class _Flat:
    def __init__(self, scope: list[Any], files: Mapping[int, str]) -> None:
        self.variables: list[Variable] = []
        self.body: list[Statement] = []
        self._scope, self._files = scope, files
        self._taken = set(_declared(scope))
        self._scopes = 0
        self._source: SourceLine | None = None
        self._callers: dict[_Position, list[_Position]] = {}

    def add(self, scope: list[Any], outer: ChainMap[str, str], *, inner: bool) -> None:
        names = outer.new_child()
        self._scopes += 1
        suffix = f"${self._scopes - 1}"

        def declare(name: str) -> str:
            names[name] = name + suffix
            while names[name] in self._taken:
                names[name] += "$"
            return names[name]

        def rename(name: str) -> str:
            return names.get(name, name)

        for item in scope:
            if inner and isinstance(item, Label):
                declare(item.name)
        for item in scope:
            if isinstance(item, Instruction):
                item = item.renamed(rename) if inner else item
                self.body.append(replace(item, source=self._source) if self._source else item)
            elif isinstance(item, Token):
                self._locate(item)
            elif isinstance(item, Label):
                self.body.append(replace(item, name=rename(item.name)))
            elif isinstance(item, Directive):
                self._add_directive(replace(item, words=tuple(map(rename, map(str, item.words)))))
            elif isinstance(item, list):
                self.add(item, names, inner=True)
            elif inner:
                self.variables += (
                    replace(variable, name=declare(name), count=None)
                    for variable in item
                    for name in self._names(variable)
                )
            else:
                self.variables += item

    def _names(self, variable: Variable) -> list[str]:
        """Of a large family such as `r<1000000>`, only those that some instruction has."""
        if (variable.count or 0) <= _SMALL_FAMILY:
            return variable.names()
        member = re.compile(rf"{re.escape(variable.name)}(0|[1-9]\d{{0,8}})")
        found = filter(None, map(member.fullmatch, self._mentioned))
        return [one[0] for one in found if int(one[1]) < (variable.count or 0)]

    @cached_property
    def _mentioned(self) -> list[str]:
        return sorted(set(_mentioned(self._scope)))

    def _add_directive(self, directive: Directive) -> None:
        if directive.name in _LABELLED:
            label = self.body.pop() if self.body else None
            if not isinstance(label, Label):
                raise InputError(f".{directive.name} needs a label", line=directive.line)
            directive = replace(directive, label=label.name)
        self.body.append(directive)

    def _locate(self, location: Token) -> None:
        """Of inlined code, take the innermost line in the file of the function itself."""
        positions = [tuple(map(int, found)) for found in _POSITION.findall(location)]
        if not positions:
            raise InputError(".loc needs a file, a line and a column", line=location.line)
        here, *caller = positions
        chain = [here, *(self._callers.get(caller[0], caller) if caller else [])]
        self._callers[here] = chain
        file, line, _ = next(position for position in chain if position[0] == chain[-1][0])
        if line and file in self._files:
            self._source = SourceLine(self._files[file], line)


def _declared(scope: list[Any]) -> Iterator[str]:
    for item in scope:
        if isinstance(item, Label):
            yield item.name
        elif isinstance(item, tuple):
            yield from (variable.name for variable in item)


def _mentioned(scope: list[Any]) -> Iterator[str]:
    for item in scope:
        if isinstance(item, Instruction):
            yield from (name.partition(".")[0] for name in (*item.defines(), *item.uses()))
        elif isinstance(item, list):
            yield from _mentioned(item)


def _check_labels(body: list[Statement]) -> None:
    seen = set()
    for statement in body:
        if isinstance(statement, Label):
            if statement.name in seen:
                raise InputError(f"label '{statement.name}' stands twice", line=statement.line)
            seen.add(statement.name)
