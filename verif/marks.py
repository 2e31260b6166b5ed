"""Leaving some of a test's cases to `make test-slow`."""

from collections.abc import Collection
from typing import Any

import pytest


def slow_at(cases: Collection[Any], *slow: Any) -> list[Any]:
    """The cases, for `parametrize`, with these marked as slow."""
    _check(cases, slow)
    return [_slow(case) if case in slow else case for case in cases]


def quick_at(cases: Collection[Any], *quick: Any) -> list[Any]:
    """The cases with all but these marked as slow."""
    _check(cases, quick)
    return [case if case in quick else _slow(case) for case in cases]


def _slow(case: Any) -> Any:
    return pytest.param(case, marks=pytest.mark.slow)


def _check(cases: Collection[Any], named: Collection[Any]) -> None:
    if unknown := [case for case in named if case not in cases]:
        raise ValueError(f"there is no case {unknown[0]!r}")
