"""How a program's launches are to be fused, and what came of it."""

from dataclasses import KW_ONLY, dataclass

from .errors import InputError

__all__ = ["FusionOptions", "FusionReport", "LaunchPairs"]

STRATEGIES = ("weave", "vertical", "horizontal")


@dataclass(frozen=True)
class FusionOptions:
    strategy: str = "weave"
    _: KW_ONLY
    slice: bool | None = None
    """False leaves long basic blocks whole. So does None where the RTL SM's code cache is too
    small for the slices."""
    weave: bool = True
    """False merges the two graphs, but does not interleave the instructions of their blocks."""

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"strategy {self.strategy!r} is not one of {', '.join(STRATEGIES)}")
        if self.strategy != "weave" and False in (self.slice, self.weave):
            raise InputError(f"the strategy {self.strategy} has no passes to switch off")

    @classmethod
    def of(cls, fuse: "bool | str | FusionOptions") -> "FusionOptions | None":
        """From a strategy's name, True for the default, or False for no fusion."""
        if isinstance(fuse, bool):
            return cls() if fuse else None
        return fuse if isinstance(fuse, FusionOptions) else cls(fuse)


@dataclass(frozen=True, kw_only=True)
class LaunchPairs:
    """Pairs of adjacent launches of the same two kernels, which all fared alike."""

    first: str
    second: str
    launches: tuple[int, ...]
    """The first of each pair, as the program numbers them before fusion."""
    reason: str | None = None
    """Why they were left alone. None if they were fused."""
    registers: int | None = None
    """Of a thread of the fused kernel."""
    registers_from: str | None = None
    """"ptxas"; "estimate", where that is missing; or "compiler", for the RTL SM."""


@dataclass(frozen=True, kw_only=True)
class FusionReport:
    options: FusionOptions
    launches: int
    """The host's, before fusion."""
    pairs: tuple[LaunchPairs, ...]
    """Those that were fused, and then the others, each in the order of their first launches."""

    @property
    def fused(self) -> int:
        """How many pairs."""
        return sum(len(one.launches) for one in self.pairs if one.reason is None)
