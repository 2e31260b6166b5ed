"""The modules in which faults are seeded."""

from collections.abc import Sequence

from .design import Design


def population(designs: Sequence[Design]) -> list[tuple[Design, str]]:
    """The modules of each design, but for those of components that an earlier design has.

    A queue or a RAM counts as part of the component around it.
    """
    found, seen = [], set[str]()
    for design in designs:
        owners = {module: _owner(design, module) for module in design.modules}
        found += [(design, module) for module, owner in owners.items() if owner not in seen]
        seen |= set(owners.values())
    return found


def _owner(design: Design, module: str) -> str:
    sources = [design.origins[name].source for name in design.lineage(module)]
    return next((source for source in sources if "." in source), sources[-1])
