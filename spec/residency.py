"""Blocks that wait for one another have to be resident together."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Waiting:
    """How many blocks of a launch must be resident at once, if they start in their order."""

    needed: int
    """With room for fewer, the launch never ends."""
    enough: int
    """With room for as many, it ended in the interpreter."""


@dataclass(frozen=True, slots=True)
class Room:
    """How many blocks of one shape an empty GPU holds."""

    gpu: str
    sms: int
    per_sm: int
    limit: str = ""
    """The resource that runs out."""

    @property
    def blocks(self) -> int:
        return self.sms * self.per_sm

    def __str__(self) -> str:
        limit = f", limited by {self.limit}" * bool(self.limit)
        return f"{self.gpu} has room for {self.blocks:,} ({self.sms} SMs x {self.per_sm}{limit})"

    def too_small(self, blocks: int, needed: int = 0) -> str:
        """Why a grid of `blocks`, of which `needed` wait together, never ends here."""
        some = f", at least {needed:,} at a time" * (0 < needed < blocks)
        return (
            f"the grid is too large to be resident: its {blocks:,} blocks wait for one "
            f"another{some}, and {self}"
        )
