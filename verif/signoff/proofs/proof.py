"""How a proof is declared."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from amaranth.lib import wiring

from .harness import Harness


@dataclass(frozen=True)
class Fault:
    """A mistake in the design: `old`, which stands once in `function`'s source, becomes `new`.

    It must leave in the Verilog each wire that the harness probes.
    """

    name: str
    function: Callable[..., Any]
    old: str
    new: str
    breaks: str = ""
    """How the name of the assertion that refutes it begins, if that matters."""

    @contextmanager
    def planted(self) -> Iterator[None]:
        """Designs that are elaborated meanwhile have the fault."""
        sound = self.function.__code__
        source = inspect.getsource(self.function)
        if (found := source.count(self.old)) != 1:
            raise ValueError(f"{sound.co_qualname} has {self.old!r} {found} times, and not once")
        text = Path(sound.co_filename).read_text()
        module = compile(text.replace(source, source.replace(self.old, self.new)), "fault", "exec")
        self.function.__code__ = next(
            code for code in _nested(module) if code.co_qualname == sound.co_qualname
        )
        try:
            yield
        finally:
            self.function.__code__ = sound


@dataclass(frozen=True)
class Proof:
    """`harness` states what holds of the Verilog of `design`, and must refute each of `faults`."""

    name: str
    size: str
    """The design's parameters, for the reader."""
    design: Callable[[], wiring.Component]
    harness: Callable[[Harness], None]
    faults: Sequence[Fault]
    depth: int | None = None
    """The cycles of a bounded proof, with that of reset. Without it, the proof is unbounded."""
    reach: int = 100
    """The cycles within which each cover is reached and each fault shows."""
    seconds: int = 1200
    """The CPU time that one run of the solver may take."""
    prover: str = "scorr; dc2; pdr"
    """ABC's commands for an unbounded proof. The last is `pdr`, with any options."""
    induction: int | None = None
    """Instead of `prover`, show that what holds for so many cycles holds in the next."""
    searcher: str = "bmc3"
    """The same as `prover`, for induction and all that is bounded. The last is `bmc3`."""

    def __post_init__(self) -> None:
        if not self.faults:
            raise ValueError(f"the proof {self.name} names no fault to refute")


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
