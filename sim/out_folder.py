"""A folder of outputs, replaced as a whole, among files that may be the user's."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TextIO

from ..spec.errors import InputError
from ..spec.progress import Progress, silent

_LIST = ".gridloom-outputs"
_HEADER = "gridloom outputs, format 1"
_STAGING = ".gridloom-staging"


@contextmanager
def replacing_outputs(
    out: Path, names: Iterable[str], progress: Progress = silent
) -> Iterator[Path]:
    """Yield a folder to write files called `names` in; they then replace the last outputs in `out`.

    A hidden list in `out` records which files are outputs, and no other file is touched: if one is
    in the way, or `out` cannot be written, `InputError` is raised on entry. After an exception the
    last outputs stay as they were. Callers that share a folder take turns.

    The first of `names` is removed first and arrives last, so it marks a complete set.
    """
    names = list(names)
    try:
        if os.path.lexists(out) and not out.is_dir():
            raise InputError("cannot hold the outputs: it is not a folder", out)
        if not (out / _LIST).exists():
            _check_way(out, names, [])  # so that a refusal leaves nothing behind
        out.mkdir(parents=True, exist_ok=True)
        listing = (out / _LIST).open("a+", encoding="utf-8", errors="replace")
    except OSError as error:
        raise unwritable(out, error) from error

    staging = out / _STAGING
    with listing:
        try:
            _lock(listing, out, progress)
            old = _read_list(listing)
            _check_way(out, names, old)
            shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
            for name in names:
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(out, error) from error
        try:
            yield staging
            _publish(staging, out, listing, old, [n for n in names if (staging / n).exists()])
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def check_outputs(out: Path, names: Iterable[str]) -> None:
    """Refuse now what `replacing_outputs` would refuse after long work."""
    try:
        if os.path.lexists(out) and not out.is_dir():
            raise InputError("cannot hold the outputs: it is not a folder", out)
        old = []
        if (out / _LIST).exists():
            with (out / _LIST).open(encoding="utf-8", errors="replace") as listing:
                old = _read_list(listing)
        _check_way(out, list(names), old)
    except OSError as error:
        raise unwritable(out, error) from error


def unwritable(out: Path, error: OSError) -> InputError:
    """The error to report when outputs cannot be written."""
    return InputError(f"cannot write the outputs: {error.strerror or error}", out)


def _lock(listing: TextIO, out: Path, progress: Progress) -> None:
    try:
        fcntl.flock(listing, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        progress(f"Waiting for another run to finish with {out}", None, None)
        fcntl.flock(listing, fcntl.LOCK_EX)


def _check_way(out: Path, names: list[str], old: list[str]) -> None:
    known = set(old)
    for name in names:
        path = out / name
        for folder in filter(os.path.lexists, reversed(_folders(out, name))):
            if folder.is_symlink() or not folder.is_dir():
                raise _in_the_way(folder)
            if not os.access(folder, os.W_OK | os.X_OK):
                raise InputError("cannot write the outputs: Permission denied", folder)
        if os.path.lexists(path) and (name not in known or path.is_dir()):
            raise _in_the_way(path)


def _folders(out: Path, name: str) -> list[Path]:
    """Those between an output and `out`, innermost first."""
    return [out / folder for folder in PurePosixPath(name).parents[:-1]]


def _in_the_way(path: Path) -> InputError:
    return InputError(
        "is in the way, and is not the output of an earlier run; move it or choose another --out",
        path,
    )


def _publish(staging: Path, out: Path, listing: TextIO, old: list[str], new: list[str]) -> None:
    # Every old file goes before any new one comes, so that not even a kill leaves a mix.
    try:
        _check_way(out, new, old)
        for name in old:
            path = out / name
            inside = path.parent.resolve() == out.resolve() / path.parent.relative_to(out)
            if inside and path.is_file():
                path.unlink()
                with suppress(OSError):  # until one holds something else
                    for folder in _folders(out, name):
                        folder.rmdir()
        listing.truncate(0)
        listing.write("".join(f"{line}\n" for line in [_HEADER, *new]))
        listing.flush()
        for name in reversed(new):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).rename(out / name)
    except OSError as error:
        raise unwritable(out, error) from error


def _read_list(listing: TextIO) -> list[str]:
    listing.seek(0)
    header, *names = listing.read().splitlines() or [""]
    if header != _HEADER:
        return []
    return [name for name in names if name and not {"/", ".."} & set(PurePosixPath(name).parts)]
