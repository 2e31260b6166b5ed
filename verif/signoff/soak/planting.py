"""Planting a fault in the RTL for one test, to see a check of the compiled simulator fail."""

import inspect
from collections.abc import Callable
from typing import Any

from amaranth import Module
from pytest import MonkeyPatch

from ....sim.harness import _build, _design


def plant(monkeypatch: MonkeyPatch, unit: type[Any], fault: Callable[[Any, Module], None]) -> None:
    """Every such unit ends with the statements of `fault`, which win over its own."""
    healthy, key_of = unit.elaborate, _design.design_key

    def elaborate(self: Any, platform: object) -> Module:
        fault(self, m := healthy(self, platform))
        return m

    monkeypatch.setattr(unit, "elaborate", elaborate)
    salt = inspect.getsource(fault)
    for module in (_build, _design):
        monkeypatch.setattr(module, "design_key", lambda *design: [*key_of(*design), salt])
