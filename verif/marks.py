"""Leaving some of a test's cases to `make test-slow`."""

from collections.abc import Iterable
from typing import Any

import pytest


def slow_at(cases: Iterable[Any], *slow: Any) -> list[Any]:
    """The cases, for `parametrize`, with these marked as slow."""
    cases = list(cases)
    if unknown := [case for case in slow if case not in cases]:
        raise ValueError(f"there is no case {unknown[0]!r}")
    return [pytest.param(case, marks=pytest.mark.slow if case in slow else ()) for case in cases]


def quick_at(cases: Iterable[Any], *quick: Any) -> list[Any]:
    """The cases with all but these marked as slow."""
    cases = list(cases)
    if unknown := [case for case in quick if case not in cases]:
        raise ValueError(f"there is no case {unknown[0]!r}")
    return slow_at(cases, *(case for case in cases if case not in quick))
