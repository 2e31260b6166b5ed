"""PTX: one representation, its parser and printer, and the facts that every tool needs of it."""

from ._parse import parse, read_ptx
from ._print import instruction_text, to_text
from ._syntax import (
    TYPE_BYTES,
    Address,
    Directive,
    Float,
    Function,
    Group,
    Instruction,
    Integer,
    Label,
    Module,
    Name,
    Operand,
    Pair,
    SourceLine,
    Statement,
    Variable,
    Vector,
    layout,
    renamed,
)

__all__ = ["Module", "parse", "read_ptx", "to_text"]
