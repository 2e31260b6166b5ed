"""A capture as one file: a zip archive of JSON, PTX and bytes. docs/cuda.md has the format."""

import json
import os
import typing
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal

from ...spec.errors import InputError
from ..output_file import replacing
from ..ptx import parse
from ..ptx.contraction import contracted
from ._ledger import Ledger
from ._signature import INDEX, is_capture
from .operations import Capture, Load, Operation

_FORMAT = 1
_SAMPLE = 1 << 16
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""The others can expand a millionfold."""
# zipfile has no common error. Its RuntimeError is for encryption and for features that it lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, ValueError)
_KINDS: Mapping[str, Any] = {kind.__name__: kind for kind in typing.get_args(Operation)}


def write_capture(capture: Capture, path: str | os.PathLike[str]) -> None:
    """Replaces the file at once or not at all. The same capture gives the same bytes."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "x") as archive:
        _write(capture, archive)


def _write(capture: Capture, archive: zipfile.ZipFile) -> None:
    blobs: dict[bytes, int] = {}
    members: dict[str, list[bytes]] = {}

    def encode(operation: Operation) -> dict[str, Any]:
        entry: dict[str, Any] = {"op": type(operation).__name__}
        for field in fields(operation):
            value = getattr(operation, field.name)
            if isinstance(value, bytes):
                entry[field.name] = blobs.setdefault(value, len(blobs))
            elif value != field.default:
                entry[field.name] = dict(value) if isinstance(value, Mapping) else value
        if isinstance(operation, Load):
            entry["module"] = Path(operation.module.name).name
            entry["text"] = f"modules/{len(members)}.ptx"
            members[entry["text"]] = [operation.text.encode(errors="replace")]
        return entry

    operations = [encode(operation) for operation in capture.operations]
    index = {"format": _FORMAT, "name": capture.name, "complete": capture.complete}
    index |= {"blobs": list(map(len, blobs)), "operations": operations}
    first = {INDEX: [json.dumps(index, separators=(",", ":")).encode()]}
    for name, parts in (first | members | {"stdout": [capture.stdout], "blobs": [*blobs]}).items():
        member = zipfile.ZipInfo(name)  # dated 1980, whenever it is written
        member.file_size = sum(map(len, parts))
        member.compress_type = zipfile.ZIP_DEFLATED if _compresses(parts) else zipfile.ZIP_STORED
        with archive.open(member, "w") as file:
            file.writelines(parts)


def _compresses(parts: list[bytes]) -> bool:
    """Deflating random floats takes longer than capturing them, and gains little."""
    largest = max(parts, key=len, default=b"")
    sample = largest[len(largest) // 2 :][:_SAMPLE]
    return len(sample) < _SAMPLE or len(zlib.compress(sample, 1)) < _SAMPLE // 4


def read_capture(path: str | os.PathLike[str]) -> Capture:
    """Raises `InputError` unless the file is whole, of a known format, and consistent."""
    try:
        Path(path).stat()
        if not is_capture(path):
            if Path(path).is_file():
                Path(path).open("rb").close()
            raise InputError("this is not a capture; `gridloom capture` makes one", path)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type not in _METHODS for member in archive.infolist()):
                raise ValueError("a member is neither stored nor deflated")
            index = _converter(dict)(json.loads(archive.read(INDEX)))
            version = _converter(int)(index["format"])
            if version == _FORMAT:
                return _read(index, archive)
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"the capture is damaged: {cause or 'it ends early'}", path) from error
    raise InputError(f"the capture has format {version}, and this Gridloom reads {_FORMAT}", path)


def _read(index: Mapping[str, Any], archive: zipfile.ZipFile) -> Capture:
    sizes = [_converter(int)(size) for size in _converter(list)(index["blobs"])]
    if sum(sizes) != archive.getinfo("blobs").file_size or min(sizes, default=0) < 0:
        raise ValueError("the sizes of its blobs do not add up")
    with archive.open("blobs") as file:
        blobs = dict(enumerate(file.read(size) for size in sizes))
    ledger = Ledger()
    operations = []
    for number, entry in enumerate(_converter(list)(index["operations"])):
        try:
            operations.append(_operation(dict(_converter(dict)(entry)), blobs, archive))
            ledger.admit(operations[-1])
        except (InputError, ValueError) as error:
            raise ValueError(f"operation {number}: {error}") from error
    return Capture(
        name=_converter(str)(index["name"]),
        operations=tuple(operations),
        stdout=archive.read("stdout"),
        complete=_converter(bool)(index["complete"]),
    )


def _operation(
    entry: dict[str, Any], blobs: Mapping[int, bytes], archive: zipfile.ZipFile
) -> Operation:
    name = _converter(str)(entry.pop("op", None))
    if name not in _KINDS:
        raise ValueError(f"there is no operation {name!r}")
    values: dict[str, Any] = {}
    for field in fields(_KINDS[name]):
        if field.name not in entry:
            if field.default is MISSING:
                raise ValueError(f"{field.name} is missing")
        elif field.type in (bytes, bytes | None):
            if (number := _converter(int)(entry.pop(field.name))) not in blobs:
                raise ValueError(f"there is no blob {number}")
            values[field.name] = blobs[number]
        else:
            kind: Any = str if (name, field.name) == ("Load", "module") else field.type
            values[field.name] = _converter(kind)(entry.pop(field.name))
    if entry:
        raise ValueError(f"{name} has no field {next(iter(entry))!r}")
    if name == "Load":
        values["text"] = text = archive.read(values["text"]).decode()
        module = parse(text, values["module"])
        values["module"] = contracted(module) if values.get("fused", True) else module
    return _KINDS[name](**values)


@cache
def _converter(kind: Any) -> Callable[[Any], Any]:
    """From JSON to a value of the type with which a field is declared."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)

    def convert(value: Any) -> Any:
        if type(value) is kind and (kind is not int or abs(value) < 2**63):
            return value
        if origin is Literal and value in inner:
            return value
        if origin is UnionType and inner[1] is NoneType:
            return None if value is None else _converter(inner[0])(value)
        if origin is tuple and type(value) is list and len(value) == len(inner):
            return tuple(map(_converter(inner[0]), value))
        if origin is Mapping and type(value) is dict:
            return {key: _converter(inner[1])(item) for key, item in value.items()}
        raise ValueError(
            f"{json.dumps(value)[:40]} is not of type {getattr(kind, '__name__', kind)}"
        )

    return convert
