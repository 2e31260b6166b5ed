"""Every proof, and the table of their results."""

import importlib
import pkgutil
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ....rtl_gen.kit import markdown_table
from ..report import Report
from .proof import Proof
from .runner import Result, run_proof


def all_proofs() -> dict[str, Proof]:
    proofs: dict[str, Proof] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith(("_", "test_")):
            declared = importlib.import_module(f".{module.name}", __package__)
            for proof in getattr(declared, "PROOFS", ()):
                if proofs.setdefault(proof.name, proof) is not proof:
                    raise ValueError(f"two proofs are called {proof.name}")
    return proofs


def run(out: Path, *, seed: int, jobs: int) -> Report:
    """A proof has no use for the seed."""
    with ThreadPoolExecutor(jobs) as pool:
        prove = partial(run_proof, out=out, say=partial(print, flush=True))
        results = list(pool.map(prove, all_proofs().values()))
    return report(results)


def report(results: list[Result]) -> Report:
    unbounded = sum(r.proved and r.depth is None for r in results)
    bounded = sum(r.proved and r.depth is not None for r in results)
    covers = [cycle for r in results for cycle in r.covers.values()]
    faults = [assertion for r in results for assertion in r.faults.values()]
    header = ["Proof", "Size", "Holds", "Assertions", "Covers", "Faults refuted", "CPU s"]
    return Report(
        failures=[failure for r in results for failure in r.failures],
        summary=f"{unbounded} unbounded and {bounded} bounded proofs of {len(results)} hold; "
        f"{_share(covers)} covers reached, {_share(faults)} seeded faults refuted",
        markdown=markdown_table(header, [_row(r) for r in results]),
        data={"proofs": [asdict(r) for r in results]},
    )


def _row(result: Result) -> list[str]:
    holds = "unbounded" if result.depth is None else f"**for {result.depth} cycles**"
    return [
        f"`{result.name}`",
        result.size,
        holds if result.proved else "**not proved**",
        str(len(result.assertions)),
        _share(result.covers.values()),
        _share(result.faults.values()),
        f"{result.seconds:.0f}",
    ]


def _share(outcomes: Collection[object]) -> str:
    return f"{sum(outcome is not None for outcome in outcomes)} of {len(outcomes)}"
