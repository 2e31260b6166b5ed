"""Reading a small TOML file, with errors that name the line."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..spec.errors import InputError

_DEEPEST = 100
_MOST_BITS = 2048


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """The text of a file, which is `what` in messages."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    if len(data) > max_bytes:
        raise InputError(f"{what} holds at most {max_bytes} bytes", path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from None


def parse(text: str, path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise InputError("not valid TOML: values are nested too deeply", path) from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        lines = text.rstrip().split("\n")
        found = re.match(r"line (\d+)", place)
        line = min(int(found[1]), len(lines)) if found else len(lines)
        cause = (
            f"not valid TOML: {cause[:1].lower()}{cause[1:]} in {lines[line - 1].strip()[:80]!r}"
        )
        if re.search(r"=\s*[A-Za-z]", lines[line - 1]) and "invalid value" in cause:
            cause += "; text goes in quotes"
        raise InputError(cause, path, line) from None
    _check_size(table, "", 0, path)
    return table


def _check_size(value: object, key: str, depth: int, path: Path) -> None:
    """Dotted keys and hexadecimal numbers can give values that Python cannot even print."""
    if depth > _DEEPEST:
        raise InputError("not valid TOML: values are nested too deeply", path)
    if isinstance(value, dict):
        for name, item in value.items():
            _check_size(item, name, depth + 1, path)
    elif isinstance(value, list):
        for item in value:
            _check_size(item, key, depth + 1, path)
    elif isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise InputError(f"a number in {key[:80]!r} has too many digits", path)
