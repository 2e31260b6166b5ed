"""Replacing a file at once or not at all, and never an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..spec.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A new file's path, which takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError("cannot be written: it is not a regular file", path)
    partial = target.with_name(f".gridloom-{secrets.token_hex(8)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse now a file that `replacing` would refuse after long work, or that is an input."""
    if os.path.isdir(path):
        raise InputError("the output must be a file, not a folder", path)
    if is_among(path, inputs):
        raise InputError("the output would replace one of the inputs", path)
    if not os.access(next(filter(Path.exists, Path(path).absolute().parents)), os.W_OK):
        raise InputError("its folder cannot be written", path)


def is_among(path: str | os.PathLike[str], others: Iterable[str | os.PathLike[str]]) -> bool:
    """Whether it is one of these files, under any of its names. They need not exist."""
    return any(
        os.path.samefile(path, other)
        if os.path.exists(path) and os.path.exists(other)
        else os.path.realpath(path) == os.path.realpath(other)
        for other in others
    )
