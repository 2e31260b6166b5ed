"""What is on record about single faults, in `notes.toml`."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ....spec.errors import InputError
from .design import Design
from .faults import Fault, edits_of
from .wording import place_of, text_of

NOTES = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True, kw_only=True)
class Survivor:
    """Why no bench catches a fault."""

    module: str
    fault: str
    reason: str
    equivalent: bool = True
    """No use of the design that keeps its rules can show the fault."""
    proof: str | None = None
    """The module, at or around the fault, whose outputs are proved not to change."""


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """A fault that is tried whatever is drawn, as the benches once let it through."""

    module: str
    kind: str
    fault: str

    def find(self, designs: Sequence[Design]) -> Fault:
        name = f"gridloom_{self.module}"
        for design in (design for design in designs if name in design.modules):
            for cell in design.modules[name].cells:
                for edit in (edit for edit in edits_of(cell) if edit.kind == self.kind):
                    if text_of(fault := Fault(design, name, cell, edit)) == self.fault:
                        return fault
        raise InputError(f"{self.module} cannot have the fault '{self.fault}'", NOTES)


@dataclass(frozen=True)
class Notes:
    survivors: Sequence[Survivor] = ()
    suspects: Sequence[Suspect] = ()

    @classmethod
    def read(cls) -> "Notes":
        tables = tomllib.loads(NOTES.read_text())
        survivors = [Survivor(**fields) for fields in tables["survivor"]]
        return cls(survivors, [Suspect(**fields) for fields in tables["suspect"]])

    def on(self, fault: Fault) -> Survivor | None:
        key = place_of(fault), text_of(fault)
        return next((note for note in self.survivors if (note.module, note.fault) == key), None)
