"""Rewrite the manual's generated tables from spec/. `make docs` runs this."""

import re
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from gridloom.rtl_gen.kit import markdown_table, register_tables
from gridloom.spec.config import PRESETS, Config

PAGES = [Path(__file__).with_name(f"{n}.md") for n in ("configuration", "image", "registers")]


def updated(page: str) -> str:
    """The page, with fresh text between each `<!-- NAME -->` and the next `<!-- end -->`."""
    tables = {
        "hardware": _keys(run_time=False),
        "gpu_hardware": _keys(run_time=False, gpu=True),
        "settings": _keys(run_time=True),
        "presets": _presets(),
        **register_tables(),
    }
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{tables[found[2]]}{found[3]}",
        page,
        flags=re.DOTALL,
    )


def _keys(*, run_time: bool, gpu: bool = False) -> str:
    return markdown_table(
        ["Key", "Default", "Values", "Meaning"],
        (
            [f"`{key.name}`", _value(key.default), _allowed(key), key.metadata["doc"]]
            for key in fields(Config)
            if key.metadata["run_time"] == run_time and ("gpu" in key.metadata) == gpu
        ),
    )


def _presets() -> str:
    rows = []
    for key in fields(Config):
        values = [getattr(preset, key.name) for preset in PRESETS.values()]
        if len(set(values)) > 1:
            rows.append([f"`{key.name}`", *map(_value, values)])
    return markdown_table(["Key", *(f"`{name}`" for name in PRESETS)], rows)


def _allowed(key: Field[Any]) -> str:
    rules = key.metadata
    if "of" in rules:
        return ("any of " if isinstance(key.default, tuple) else "") + _value(rules["of"])
    if "low" not in rules:
        return "text"
    return f"{rules['low']} to {rules['high']}" + (", a power of two" if rules["pow2"] else "")


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_value, value)) or "none"
    return f"`{value}`" if isinstance(value, str) else str(value)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
