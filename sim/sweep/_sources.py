"""The client's part: making each input one file that can be sent to a worker."""

import json
import os
import pickle
import sys
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...host import cuda
from ...spec.errors import InputError, InputWarning, ToolError
from ...spec.progress import Progress
from ...spec.workload import Workload
from ._analysis import Script
from ._isolation import Outcome, Runner
from ._jobs import Payload
from ._keys import code_digest, digest, file_digest
from ._study import Source


@dataclass
class Prepared:
    key: str = ""
    """Changes with anything that the input is made of."""
    file: Path | None = None
    """None for a program that is yet to be captured."""
    content: str | None = None
    """The digest of a file that is the user's."""
    pickled: bool = False
    error: str = ""

    def payload(self) -> Payload:
        assert self.file
        if self.content and file_digest(self.file) != self.content:
            raise InputError("changed during the sweep; run the sweep again", self.file)
        return Payload(self.file.name, self.file.read_bytes(), self.pickled)


class Sources:
    """Programs and generators run in `folder`, `jobs` at a time, and write in `store`."""

    def __init__(self, folder: Path, store: Path, jobs: int, progress: Progress) -> None:
        self._folder, self._store, self._jobs, self._progress = folder, store, jobs, progress
        self._headers: dict[tuple[Any, ...], Outcome] = {}
        self._builds: dict[Source, str] = {}
        self.prepared: dict[Source, Prepared] = {}
        store.mkdir(exist_ok=True)

    def identify(self, sources: Iterable[Source]) -> None:
        """Find each one's key. That runs the generators, and no program."""
        sources = list(dict.fromkeys(sources))
        jobs: dict[Any, Callable[[], Any]] = {}
        for source in sources:
            if source.kind == "program":
                build = (source.paths, source.program.flags)
                jobs[build] = partial(_headers, self._folder, *build)
            elif source.kind == "generator":
                jobs[source] = partial(_generate, self._folder, source, self._store)
        outcomes = self._headers = self._run("Reading the inputs", jobs)
        for source in sources:
            outcome = outcomes.get(source) or outcomes.get((source.paths, source.program.flags))
            if outcome and outcome.error:
                prepared = Prepared(error=outcome.error)
            elif outcome and source.kind == "generator":
                file = outcome.value
                prepared = Prepared(file.stem, file, pickled=file.suffix == ".pickle")
            elif source.kind == "program":
                prepared = Prepared(self._program_key(source))
            else:
                content = file_digest(path := source.paths[0])
                prepared = Prepared(digest(path.name, content), path, content)
            self.prepared[source] = prepared

    def capture(self, sources: Iterable[Source]) -> None:
        """Capture the programs among these, unless an earlier sweep has."""
        jobs = {}
        for source in dict.fromkeys(sources):
            prepared = self.prepared[source]
            if prepared.file is None and not prepared.error:
                prepared.file = self._store / f"{prepared.key}.capture"
                if not _is_whole(prepared.file):
                    jobs[source] = partial(_capture, self._folder, source, prepared.file)
        for source, outcome in self._run("Capturing programs", jobs).items():
            prepared = self.prepared[source]
            prepared.error = outcome.error
            if not outcome.error and self._built_from(source) != self._builds[source]:
                prepared.error = "the program changed during the sweep; run the sweep again"
                (self._store / f"{prepared.key}.capture").unlink()

    def prune(self) -> None:
        """Delete what this study no longer uses."""
        used = {f"{prepared.key}.capture" for prepared in self.prepared.values()}
        for path in self._store.iterdir():
            if path.name not in used:
                path.unlink()

    def _built_from(self, source: Source) -> str:
        compiler, files = self._headers[source.paths, source.program.flags].value
        return digest(compiler, *map(_content, (*files, *source.data)))

    def _program_key(self, source: Source) -> str:
        """Any argument may name a file that the program reads. It may as well write it."""
        self._builds[source] = self._built_from(source)
        named = [_content(self._folder / w.rpartition("=")[2]) for w in source.program.arguments]
        names = [path.name for path in source.paths]
        return digest(
            code_digest("spec", "host"), self._builds[source], names, source.program, named
        )

    def _run(self, stage: str, jobs: Mapping[Any, Callable[[], Any]]) -> dict[Any, Outcome]:
        runners: dict[int, Runner] = {}
        outcomes = {}

        def call(name: Any) -> Outcome:
            timeout = name.timeout if isinstance(name, Source) else None
            return runners.setdefault(threading.get_ident(), Runner()).call(jobs[name], timeout)

        pool = ThreadPoolExecutor(self._jobs)
        try:
            futures = {pool.submit(call, name): name for name in jobs}
            self._progress(stage, 0, len(jobs))
            for future in as_completed(futures):
                outcome = outcomes[futures[future]] = future.result()
                if outcome.tool_failed:
                    raise ToolError(outcome.error)
                self._progress(stage, len(outcomes), len(jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for runner in list(runners.values()):
                runner.close()
        for message in dict.fromkeys(text for one in outcomes.values() for text in one.warnings):
            warnings.warn(message, InputWarning, stacklevel=1)
        return outcomes


def _content(path: Path) -> str | None:
    return file_digest(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _is_whole(capture: Path) -> bool:
    try:
        with zipfile.ZipFile(capture) as archive:
            return archive.testzip() is None
    except Exception:  # zipfile has many ways to say that a file is damaged
        return False


def _headers(folder: Path, paths: tuple[Path, ...], flags: Sequence[str]) -> tuple[str, list[Path]]:
    os.chdir(folder)
    return cuda.require_nvcc().version, [folder / path for path in cuda.source_files(paths, flags)]


def _capture(folder: Path, source: Source, file: Path) -> None:
    os.chdir(folder)
    printed = bytearray()
    try:
        cuda.write_capture(cuda.capture(source.paths, source.program, echo=printed.extend), file)
    except InputError as error:
        last = printed.decode(errors="replace").splitlines()[-3:]
        raise InputError("\n".join([str(error), *last])) from None


def _generate(folder: Path, source: Source, store: Path) -> Path:
    os.chdir(folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    module, _, name = source.generator.rpartition(":")
    if not callable(function := getattr(Script.named(module).module(), name, None)):
        raise InputError(f"has no function '{name}'", module)
    arguments = json.loads(source.arguments)
    made = function(**arguments) if isinstance(arguments, dict) else function(*arguments)
    draft = store / f"draft-{os.getpid()}"
    if isinstance(made, Workload):
        draft.write_bytes(pickle.dumps(made))
    elif isinstance(made, cuda.Capture):
        cuda.write_capture(made, draft)
    else:
        raise InputError(f"{name} returned a {type(made).__name__}, not a Workload or a Capture")
    suffix = "pickle" if isinstance(made, Workload) else "capture"
    return draft.replace(store / f"{file_digest(draft)}.{suffix}")
