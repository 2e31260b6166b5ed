"""What the process does that fuzzes one reader."""

import faulthandler
import gc
import importlib
import json
import os
import resource
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn

import atheris

from ....host.interpreter import kernel_name
from .lines import lines_of, lines_run
from .mutator import Mutator
from .seeds import ROOT
from .trial import ACCEPTED, REFUSED, Trials, trials

_CPU_SECONDS = 10
_MOST_MEMORY = 2 << 30
_LONGEST_INPUT = 1 << 15
_FORBIDDEN = ("subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "socket.")


class _Campaign:
    def __init__(self, trying: Trials, folder: Path, runs: int) -> None:
        self._trying, self._folder, self._runs = trying, folder, runs
        self._verdicts = Counter[str]()
        self._accepted: set[int] = set()
        self._findings: dict[str, Path] = {}

    def run(self, seed: int) -> None:
        reader, corpus = self._trying.reader, self._folder / "corpus"
        corpus.mkdir()
        seeds = reader.seeds()
        # These build the native libraries, which nothing may do later.
        kernel_name("_Z1kv")
        for data in seeds[:8]:
            self._trying.verdict(data)
        for number, data in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(data)
        _instrument(reader.source_files())
        _confine()
        mutator = Mutator(seed, seeds, lambda data: atheris.Mutate(data, len(data) + 64))

        sound = dict.fromkeys(seeds)

        def mutate(data: bytes, most: int, seed: int) -> bytes:
            # Most that reach new code are refused, and so would be all that came of them.
            mutator.random.seed(seed)
            if hash(data) in self._accepted:
                sound.setdefault(data)
            elif mutator.random.random() < 0.8:
                data = mutator.random.choice([*sound])
            return reader.mutate(mutator, data)[:most]

        options = [f"-seed={seed + 1}", f"-max_len={_LONGEST_INPUT}", "-mutate_depth=3"]
        options += [
            "-reload=0",
            "-timeout=3600",
            "-rss_limit_mb=0",
            "-verbosity=0",
            "-cross_over=0",
        ]
        atheris.Setup(["fuzz", *options, str(corpus)], self._try, custom_mutator=mutate)
        atheris.Fuzz()

    def _try(self, data: bytes) -> None:
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        verdict = self._trying.verdict(data)
        signal.setitimer(signal.ITIMER_PROF, 0)
        kind = verdict.partition("\n")[0]
        if kind == ACCEPTED:
            self._accepted.add(hash(data))
        elif kind not in (REFUSED, *self._findings):
            self._findings[kind] = path = self._folder / f"finding-{len(self._findings)}"
            path.write_bytes(data)
            path.with_suffix(".txt").write_text(verdict, errors="backslashreplace")
        self._verdicts[kind] += 1
        if self._verdicts.total() == self._runs:
            self._finish()

    def _finish(self) -> NoReturn:
        """libFuzzer never returns."""
        files = self._trying.reader.source_files()
        kept = [path.read_bytes() for path in sorted(self._folder.glob("corpus/*"))]
        every = lines_of(files)
        missed = every - lines_run(files, lambda: list(map(self._trying.verdict, kept)))
        result = {
            "executions": self._runs,
            "accepted": self._verdicts[ACCEPTED],
            "lines": len(every),
            "missed": [f"{Path(name).relative_to(ROOT)}:{line}" for name, line in sorted(missed)],
            "findings": [f"{kind} ({path.name})" for kind, path in self._findings.items()],
            "seconds": round(time.process_time(), 1),
        }
        (self._folder / "result.json").write_text(json.dumps(result))
        os._exit(0)


def _instrument(files: list[Path]) -> None:
    for path in files:
        parts = path.relative_to(ROOT).with_suffix("").parts
        importlib.import_module(".".join(["gridloom", *parts]).removesuffix(".__init__"))
    names = set(map(str, files))
    for one in gc.get_objects():
        if isinstance(one, FunctionType) and one.__code__.co_filename in names:
            atheris.instrument_func(one)


def _confine() -> None:
    """Limit the memory and the time of each input, and let none run or contact anything."""

    def audit(event: str, _: Any) -> None:
        if event.startswith(_FORBIDDEN):
            raise RuntimeError(f"an input led to {event}")

    sys.addaudithook(audit)
    taken = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (taken + _MOST_MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The timer's signal ends the process, even in native code, after a traceback.
    faulthandler.register(signal.SIGPROF, chain=True)
    faulthandler.enable()


def fuzz(table: str, name: str, folder: Path, seed: int) -> None:
    """Ends the process, and leaves result.json. If it dies instead, work/input.* killed it."""
    os.chdir(folder)
    with open("log.txt", "wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    reader = importlib.import_module(table).READERS[name]
    with trials(reader, folder / "work") as trying:
        _Campaign(trying, folder, reader.runs).run(seed)
