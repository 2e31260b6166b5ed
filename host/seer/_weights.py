"""Reading and writing weights. docs/dependencies.md has the file's format."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...spec.errors import InputError
from ...spec.seer import CLASSES, FEATURES, WEIGHTS, distance_class
from ..output_file import replacing
from ..toml_file import read_text

PREDICTORS = ("trained", "always_safe", "neighbours", "random")

_FORMAT, _VERSION = "gridloom-seer-weights", 1
_MOST_BYTES = 1 << 20
_TRAINED = Path(__file__).with_name("trained.json")
_SHAPE = len(FEATURES), CLASSES, CLASSES
_RANGE = range(-128, 128)


def is_built_in(predictor: str) -> bool:
    """Whether a predictor's name stands for weights that need no file of the user's."""
    return predictor in PREDICTORS or predictor.startswith("random:")


def load_weights(predictor: str | os.PathLike[str]) -> NDArray[np.int8]:
    """The `spec.seer.WEIGHTS` weights of one of `PREDICTORS`, of `random:SEED`, or of a file."""
    name = predictor if isinstance(predictor, str) else ""
    if name == "trained":
        return _read(_TRAINED)
    if name in ("always_safe", "neighbours"):
        tables = np.zeros(_SHAPE, np.int8)
        nearest_safe = distance_class(0, [2]) if name == "neighbours" else 0
        tables[0] = np.where(np.arange(CLASSES) >= nearest_safe, 1, -1)
        return tables.ravel()
    if name.partition(":")[0] == "random":
        if not (found := re.fullmatch(r"random(?::([0-9]{1,20}))?", name)):
            raise InputError(f"predictor = '{name}' needs a whole number as its seed, as random:7")
        # A hash, unlike NumPy's generators, gives the same bytes in every release.
        digest = hashlib.shake_128(str(int(found[1] or 0)).encode()).digest(WEIGHTS)
        return np.frombuffer(digest, np.int8).copy()
    if name and not os.path.lexists(name):
        raise InputError(f"predictor = '{name}' is no file, nor one of {', '.join(PREDICTORS)}")
    return _read(Path(predictor))


def write_weights(
    weights: ArrayLike, path: str | os.PathLike[str], *, about: object = None
) -> None:
    """Replace a file with these weights. `about` says where they came from, in JSON's types."""
    numbers = np.asarray(weights)
    if numbers.size != WEIGHTS or not np.isin(numbers, _RANGE).all():
        raise InputError(
            f"a predictor has {WEIGHTS} weights, each a whole number from {_RANGE[0]} to "
            f"{_RANGE[-1]}"
        )
    tables = dict(zip(FEATURES, numbers.astype(int).reshape(_SHAPE).tolist(), strict=True))
    document = {"format": _FORMAT, "version": _VERSION, "about": about, "tables": tables}
    text = json.dumps(document, indent=1)
    # One line for each row. A string's line breaks are escaped, so none matches.
    text = re.sub(r"\[\n([-0-9,\s]+)\]", lambda row: f"[{' '.join(row[1].split())}]", text)
    with replacing(path) as partial:
        partial.write_text(text + "\n", encoding="ascii")


def _read(path: Path) -> NDArray[np.int8]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise InputError(f"'{key[:40]}' is given twice", path)
            members[key] = value
        return members

    text = read_text(path, "a file of weights", _MOST_BYTES)
    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None
    except (ValueError, RecursionError):
        raise InputError("a number is too long, or values are nested too deeply", path) from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError(f"not a file of SEER's weights, whose 'format' is '{_FORMAT}'", path)
    if (version := document.get("version")) != _VERSION or isinstance(version, bool):
        raise InputError(f"'version' is {_shown(version)}, and Gridloom reads {_VERSION}", path)
    tables = document.get("tables")
    if not isinstance(tables, dict) or tables.keys() != {*FEATURES}:
        raise InputError(f"'tables' must have exactly the members {', '.join(FEATURES)}", path)
    for feature in FEATURES:
        _check_table(feature, tables[feature], path)
    return np.array([tables[feature] for feature in FEATURES], np.int8).ravel()


def _check_table(feature: str, table: object, path: Path) -> None:
    if not isinstance(table, list) or len(table) != CLASSES:
        raise InputError(f"table '{feature}' must be a list of {CLASSES} rows", path)
    for number, row in enumerate(table):
        place = f"row {number} of table '{feature}'"
        if not isinstance(row, list) or len(row) != CLASSES:
            raise InputError(f"{place} must be a list of {CLASSES} weights", path)
        for weight in row:
            if isinstance(weight, bool) or weight not in _RANGE:
                raise InputError(
                    f"{place} has {_shown(weight)}, which is no whole number from {_RANGE[0]} to "
                    f"{_RANGE[-1]}",
                    path,
                )


def _shown(value: object) -> str:
    return "missing" if value is None else json.dumps(value)[:40]
