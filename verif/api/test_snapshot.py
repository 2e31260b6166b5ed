"""Nothing public goes or changes. Additions pass: list a Python name in docs/api.md and `__all__`,
and record any addition with `python -m gridloom.verif.api.snapshot`."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from gridloom.verif.api.snapshot import broken, promised
from gridloom.verif.api.surface import documented, surface

ROOT = Path(__file__).parents[2]


def test_every_promise_is_kept():
    old = promised()
    assert {"gridloom.sim.runs.run", "gridloom run --sm rtl", "key sms", "gpu port irq"} <= {*old}
    assert broken(old, surface()) == []


def test_a_public_module_exports_exactly_the_manuals_names():
    for name, names in documented().items():
        assert sorted(import_module(name).__all__) == sorted(names), name


def test_the_examples_of_the_manual_and_the_studies_import_only_public_names():
    public = documented()
    for path in [*ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/studies/**/*.py")]:
        text = path.read_text(encoding="utf-8")
        for module, names in re.findall(r"(?m)^from (gridloom\S*) import (.*)", text):
            assert {*names.split(", ")} <= {*public.get(module, ())}, f"{path.name}: {module}"


@pytest.mark.parametrize(
    ("old", "kept", "changed"),
    [
        ("(a, b)", "(a, b=1, c=2, *d, e=3)", ["(b, a)", "(a, c)", "(a, *, b)", "(a, b, *, c)"]),
        ("(*, a=1, b=...)", "(b=..., *, a=1)", ["(*, a=2, b=...)", "(*, a, b=...)", "(*, a=1)"]),
        ("(a, *b, **c)", "(a, *b, d=1, **c)", ["(a, d=1, *b, **c)", "(a, *b)", ""]),
        ("from 2 to 8", "from 1 to 9", ["from 3 to 8", "from 2 to 7"]),
        ("needs #1 --out", "needs #1", ["needs #1 --out --top"]),
        ("0x28 w", "0x28 w", ["0x2c w", "0x28 r"]),
    ],
)
def test_only_a_change_that_can_break_a_user_is_refused(old, kept, changed):
    assert broken({"x": old}, {"x": kept, "y": ""}) == []
    assert broken({"x": old}, {"y": old}) == ["x is gone"]
    for new in changed:
        assert broken({"x": old}, {"x": new}) == [f"x: {old} became {new}"]
