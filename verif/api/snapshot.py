"""What has been promised. `python -m gridloom.verif.api.snapshot` records any additions."""

import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .surface import surface

_FILE = Path(__file__).with_suffix(".txt")
_HEADER = "# Gridloom's public surface, format 1. Written by snapshot.py.\n"
_SEPARATOR = " :: "


def promised() -> dict[str, str]:
    lines = _FILE.read_text(encoding="utf-8").removeprefix(_HEADER).splitlines()
    return dict(line.partition(_SEPARATOR)[::2] for line in lines)


def broken(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """A line for each fact of `old` that `new` does not keep."""
    return [
        f"{name}: {detail} became {new[name]}" if name in new else f"{name} is gone"
        for name, detail in old.items()
        if name not in new or not _keeps(detail, new[name])
    ]


def _keeps(old: str, new: str) -> bool:
    match old.split(), new.split():
        case ["from", low, "to", high], ["from", new_low, "to", new_high]:
            return int(new_low) <= int(low) and int(new_high) >= int(high)
        case ["needs", *before], ["needs", *now]:
            return set(now) <= set(before)
    if old.startswith("(") and new.startswith("("):
        return _takes_every_call(_parameters(old), _parameters(new))
    return old == new


def _parameters(signature: str) -> list[inspect.Parameter]:
    function: Any = eval(f"lambda {signature[1:-1]}: None")
    return list(inspect.signature(function).parameters.values())


def _takes_every_call(old: list[inspect.Parameter], new: list[inspect.Parameter]) -> bool:
    added = {parameter.name: parameter for parameter in new}
    for place, before in enumerate(old):
        now = added.pop(before.name, None)
        if now is None or before.default not in (before.empty, now.default):
            return False
        by_place = before.kind not in (before.KEYWORD_ONLY, before.VAR_KEYWORD)
        if by_place and (now.kind != before.kind or new.index(now) != place):
            return False
    return all(
        one.default is not one.empty or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        for one in added.values()
    )


def main() -> None:
    facts = surface()
    if faults := broken(promised(), facts):
        sys.exit("\n".join(["nothing was recorded, since these would break users:", *faults]))
    lines = (f"{name}{_SEPARATOR}{detail}" if detail else name for name, detail in facts.items())
    _FILE.write_text(_HEADER + "".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    main()
