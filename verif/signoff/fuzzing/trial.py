"""One input given to one reader, and the verdict."""

import shutil
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from ....spec.errors import InputError, InputWarning
from .mutator import Mutator
from .seeds import ROOT, STORED

ACCEPTED, REFUSED = "accepted", "refused"
_LIMITED = ("graphs._graph", "launch_list._entries", "deplink.graph")
_MOST_BLOCKS = 1 << 12


class Reader(NamedTuple):
    suffix: str
    use: Callable[[Path], None]
    """Reads a file, asserts the value's invariants, and uses it."""
    seeds: Callable[[], list[bytes]]
    mutate: Callable[[Mutator, bytes], bytes]
    sources: str
    """Patterns, without `.py`, for the files whose coverage guides the fuzzer and is reported."""
    runs: int

    def source_files(self) -> list[Path]:
        return [path for one in self.sources.split() for path in sorted(ROOT.glob(f"{one}.py"))]


@dataclass(frozen=True)
class Trials:
    """A reader in a folder that holds all which its seeds name."""

    reader: Reader
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / f"input.{self.reader.suffix}"

    def verdict(self, data: bytes) -> str:
        """`ACCEPTED`, `REFUSED`, or a finding: a line that tells its kind, and then details."""
        self.path.unlink(missing_ok=True)  # some file systems flush a file that was truncated
        self.path.write_bytes(data)
        try:
            self.reader.use(self.path)
        except InputError as error:
            lines = data.count(b"\n") + data.count(b"\r") + 1
            is_text = error.path == self.path and not data.startswith(b"\x1f\x8b")
            if error.cause.strip() and not (is_text and error.line and error.line > lines):
                return REFUSED
            return f"an error without a cause, or beyond the last line\n{error}"
        except Exception as error:  # which is what the fuzzer looks for
            frames = traceback.extract_tb(error.__traceback__)
            last = [one for one in frames if Path(one.filename).is_relative_to(ROOT)][-1]
            place = f"{Path(last.filename).relative_to(ROOT)}:{last.lineno}"
            return f"{type(error).__name__} at {place}\n{traceback.format_exc(-12)}"
        return ACCEPTED


@contextmanager
def trials(reader: Reader, folder: Path) -> Iterator[Trials]:
    """Any warning but an `InputWarning` is an error meanwhile.

    The limit on blocks is lowered. A file that is within the real one may honestly take a minute
    and gigabytes, which would hide those that take them without a right to.
    """
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    with ExitStack() as stack:
        for module in _LIMITED:
            stack.enter_context(patch(f"gridloom.host.{module}.MAX_BLOCKS", _MOST_BLOCKS))
        stack.enter_context(patch.dict("os.environ", GRIDLOOM_NVCC="none"))
        stack.enter_context(warnings.catch_warnings(action="error"))
        warnings.simplefilter("ignore", InputWarning)
        yield Trials(reader, folder)
