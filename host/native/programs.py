"""Running other programs, and finding the C++ compiler."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...spec.errors import ToolError

_TAIL_LINES = 30


@dataclass(frozen=True)
class Tool:
    """A program that was found: `run_tool([*tool.command, ...], env=tool.env)` runs it."""

    name: str
    path: Path
    version: str
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to set for this tool, and for a `make` of the files that it generates."""
    arguments: tuple[str, ...] = ()
    """What follows the program in `$CXX`, as in `ccache g++`."""

    @property
    def command(self) -> list[str]:
        return [str(self.path), *self.arguments]


def find_compiler() -> Tool | None:
    """`$CXX` if it is set, else the first of c++, g++ and clang++ that runs."""
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError:
        return None
    for program, *arguments in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if (path := which(program)) and (version := banner(path, *arguments, "--version")):
            return Tool("C++ compiler", path, version, arguments=tuple(arguments))
    return None


def require_compiler() -> Tool:
    """`find_compiler`, or a `ToolError` that says how to get one."""
    if tool := find_compiler():
        return tool
    if chosen := os.environ.get("CXX", "").strip():
        raise ToolError(f"CXX is '{chosen}', which does not run; set it to a C++ compiler")
    raise ToolError(
        "no C++ compiler was found; install g++ or clang++ (for example `apt install g++`), "
        "or name one in CXX"
    )


def run_tool(
    command: Sequence[str | os.PathLike[str]],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    log: str | None = None,
    name: str = "",
) -> str:
    """Run a command, with `env` added to the environment, and return all that it printed.

    `log` names a file in `cwd` that keeps that output too. Raises `ToolError`, with the end of the
    output and the program's `name`, if it cannot start or fails.
    """
    words = [os.fspath(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    except OSError as error:
        raise ToolError(f"cannot run {name or words[0]}: {error.strerror or error}") from error
    if log:
        Path(cwd or ".", log).write_text(done.stdout)
    if status := done.returncode:
        fate = f"failed with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise failure(name or Path(words[0]).name, done.stdout, fate)
    return done.stdout


def failure(name: str, output: str, fate: str = "failed") -> ToolError:
    """The error that reports the end of what a program printed."""
    return ToolError("\n".join([f"{name} {fate}", *output.splitlines()[-_TAIL_LINES:]]))


def cores() -> int:
    """How many processors this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def which(program: str) -> Path | None:
    """A program's absolute path, if it is on the PATH."""
    path = shutil.which(program)
    return Path(path).absolute() if path else None


def banner(*command: str | Path) -> str:
    """The first line that a command prints; empty if it fails."""
    try:
        return run_tool(command).strip().partition("\n")[0].strip()
    except ToolError:
        return ""
