"""Giving new names to what statements and a module's items refer to."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import overload

from ._syntax import Function, Instruction, Label, Statement, Variable, renamed


def with_names(statement: Statement, rename: Callable[[str], str]) -> Statement:
    """A statement with each of its names put through `rename`."""
    if isinstance(statement, Instruction):
        return statement.renamed(rename)
    if isinstance(statement, Label):
        return Label(rename(statement.name))
    words = tuple(rename(word) if isinstance(word, str) else word for word in statement.words)
    return replace(statement, words=words, label=statement.label and rename(statement.label))


@overload
def with_symbols(item: Variable, new: Mapping[str, str]) -> Variable: ...
@overload
def with_symbols(item: Function, new: Mapping[str, str]) -> Function: ...
def with_symbols(item: Variable | Function, new: Mapping[str, str]) -> Variable | Function:
    """A variable or function of a module in which some symbols, perhaps its own, are renamed.

    What a function declares hides a symbol of the same name.
    """
    name = new.get(item.name, item.name)
    if isinstance(item, Variable):
        values = item.initializer and renamed(item.initializer, lambda old: new.get(old, old))
        return replace(item, name=name, initializer=values)
    own = {one.name for one in (*item.results, *item.parameters, *item.variables)}
    body = item.body and tuple(
        with_names(step, lambda old: old if old in own else new.get(old, old)) for step in item.body
    )
    return replace(item, name=name, body=body)
