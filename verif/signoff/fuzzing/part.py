"""The part `fuzzing`: a campaign for each reader."""

import importlib
import json
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ....rtl_gen.kit import markdown_table
from ....sim.sweep._keys import code_digest
from ....spec.errors import ToolError
from ..report import Report
from .seeds import STORED

_CODE = ("spec", "host", "rtl_gen", "sim", "verif/signoff/fuzzing")
_SERVER = multiprocessing.get_context("forkserver")


def run(out: Path, *, seed: int, jobs: int, table: str = f"{__package__}.readers") -> Report:
    """`table` is the module whose `READERS` are fuzzed."""
    if not STORED.is_dir():
        raise ToolError("the fuzzer's seeds are in a checkout, and not in the installed package")
    if not find_spec("atheris"):
        raise ToolError("fuzzing needs atheris, which needs Linux on x86-64: pip install '.[fuzz]'")
    names = list(importlib.import_module(table).READERS)
    key = f"{code_digest(*_CODE)} {table} {seed}"
    _SERVER.set_forkserver_preload([table])
    environment = patch.dict(os.environ, PYTHONHASHSEED="0", OPENBLAS_NUM_THREADS="1")
    with environment, ThreadPoolExecutor(jobs) as pool:
        done = pool.map(lambda name: _campaign(table, name, out / name, seed, key), names)
        results = dict(zip(names, done, strict=True))

    failures = [f"{name}: {one}" for name in names for one in results[name]["findings"]]
    whole = {name: result for name, result in results.items() if "executions" in result}
    sums = ("executions", "accepted", "lines")
    total: dict[str, Any] = {key: sum(one[key] for one in whole.values()) for key in sums}
    for key in ("missed", "findings"):
        total[key] = [item for one in whole.values() for item in one[key]]
    rows = [[f"`{name}`", *_cells(result)] for name, result in whole.items()]
    header = ["Reader", "Executions", "Accepted", "Lines", "Lines run", "Findings"]
    executions, _, _, covered, _ = totals = _cells(total)
    return Report(
        failures=failures,
        summary=f"{executions} inputs to {len(names)} readers ran {covered} of their lines, with "
        f"{len(failures) or 'no'} finding{'s' * (len(failures) != 1)}",
        markdown=markdown_table(header, [*rows, ["All", *totals]]),
        data=results,
    )


def _cells(result: dict[str, Any]) -> list[str]:
    executions, lines = result["executions"], result["lines"]
    accepted = result["accepted"] / max(executions, 1)
    covered = (lines - len(result["missed"])) / max(lines, 1)
    findings = str(len(result["findings"]))
    return [f"{executions:,}", f"{accepted:.0%}", f"{lines:,}", f"{covered:.0%}", findings]


def _campaign(table: str, name: str, folder: Path, seed: int, key: str) -> dict[str, Any]:
    from .campaign import fuzz

    saved, stamp = folder / "result.json", folder / "key"
    if not (stamp.exists() and stamp.read_text() == key):
        print(f"Fuzzing {name}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        process = _SERVER.Process(target=fuzz, args=(table, name, folder, seed))
        process.start()
        process.join()
        status = process.exitcode
        if status or not saved.exists():
            cause = "a hang" if status == -signal.SIGPROF else f"a crash, with status {status}"
            return {"findings": [f"{cause} (work/input.*, log.txt)"]}
        shutil.rmtree(folder / "work")
        stamp.write_text(key)
    result: dict[str, Any] = json.loads(saved.read_text())
    if not result["accepted"]:
        result["findings"].append("no input was accepted, so the seeds are broken")
    return result
