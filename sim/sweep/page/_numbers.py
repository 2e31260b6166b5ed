"""Values as a reader wants to see them."""

import math
from numbers import Integral, Real
from typing import Any


def shown(value: Any, specification: str | None = None) -> str:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, Real):
        return str(value)
    if specification:
        return format(value, specification)
    number = float(value)
    if isinstance(value, Integral) or abs(number) >= 1000:
        return f"{value:,}" if isinstance(value, Integral) else f"{number:,.0f}"
    return f"{number:.4g}"


def tick(value: float, largest: float) -> str:
    """At most about six characters, on an axis that goes up to `largest`."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size and largest >= 1e4:
            return f"{value / size:.5g}{suffix}"
    return f"{round(value, 12):,.5g}"
