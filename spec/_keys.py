"""The kinds of configuration key, and the values that each takes."""

import os
from dataclasses import Field, field
from typing import Any

from .errors import InputError


def number(
    default: int, low: int, high: int, doc: str, *, pow2: bool = False, run_time: bool = False
) -> Any:
    limits = {"low": low, "high": high, "pow2": pow2}
    return field(default=default, metadata={"doc": doc, "run_time": run_time, **limits})


def gpu_size(default: int, low: int, high: int, doc: str) -> Any:
    limits = {"low": low, "high": high, "pow2": True}
    return field(default=default, metadata={"doc": doc, "run_time": False, "gpu": True, **limits})


def word(choices: tuple[str, ...], doc: str) -> Any:
    return field(default=choices[0], metadata={"doc": doc, "run_time": True, "of": choices})


def checked(key: Field[Any], value: Any) -> object:
    """A key's value in its plain form. Raises `InputError` if the key cannot have it."""
    rules = key.metadata
    if key.name == "engines":
        names = value.split(",") if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            raise InputError(f"engines = {value!r} must be a list of names")
        chosen = {_choice(key, name) for name in names if name != ""}
        return tuple(name for name in rules["of"] if name in chosen)
    if key.name == "tie_order":
        sms = value.split(",") if isinstance(value, str) else value
        texts = [str(sm).strip() for sm in sms] if isinstance(sms, list | tuple) else [""]
        if all(text.isdecimal() and len(text) < 10 for text in texts):
            return tuple(map(int, texts))
    if key.name == "predictor":
        if not isinstance(value, str | os.PathLike) or not str(value).strip():
            raise InputError(
                f"predictor = {value!r} must be a predictor's name, or a file of weights"
            )
        return str(value)
    if "of" in rules:
        return _choice(key, value)
    try:
        whole = int(value) if isinstance(value, str) else value.__index__()
    except (ValueError, AttributeError):
        whole = None
    if whole is None or isinstance(value, bool):
        raise InputError(f"{key.name} = {value!r} must be a whole number")
    if not rules["low"] <= whole <= rules["high"]:
        raise InputError(f"{key.name} = {whole} must be from {rules['low']} to {rules['high']}")
    if rules["pow2"] and whole & (whole - 1):
        raise InputError(f"{key.name} = {whole} must be a power of two")
    return whole


def _choice(key: Field[Any], value: object) -> str:
    name = str(value).strip().lower()
    if name not in key.metadata["of"]:
        raise InputError(f"{key.name}: '{value}' is not one of {', '.join(key.metadata['of'])}")
    return name
