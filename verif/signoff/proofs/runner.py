"""Running a proof: its assertions, its covers and its seeded faults."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from amaranth import Value

from ....rtl_gen.verilog import to_netlist, to_verilog
from ._solver import UndecidedError, solve
from .harness import Harness, Kind
from .proof import Fault, Proof

# A planted fault changes the design for every thread.
_ELABORATING = threading.Lock()


@dataclass
class Result:
    name: str
    size: str
    depth: int | None
    assumptions: list[str]
    assertions: list[str]
    lemmas: list[str]
    covers: dict[str, int | None]
    """The first cycle in which each can be reached."""
    faults: dict[str, str | None]
    """The assertion that refutes each."""
    proved: bool = False
    seconds: float = 0.0
    failures: list[str] = field(default_factory=list)


class _Model:
    """The Verilog of a proof's design, with or without a fault, in the proof's harness."""

    def __init__(self, proof: Proof, fault: Fault | None = None) -> None:
        with _ELABORATING:
            with fault.planted() if fault else nullcontext():
                design = proof.design()
                netlist = to_netlist(design, "unit")
            self.harness = Harness(design.signature)
            proof.harness(self.harness)
            self.files = {
                "unit.v": to_verilog(design, "unit", netlist),
                "harness.il": self.harness.to_rtlil(
                    netlist["unit"].inputs | netlist["unit"].outputs
                ),
            }
        self._seconds = proof.seconds

    def search(
        self, *kinds: Kind, engine: str, depth: int | None, trace: Path | None = None
    ) -> tuple[bool, dict[str, int], float]:
        """Whether the statements of these kinds hold, when any failed, and the CPU seconds."""
        edits = [f"delete c:{k}_*" for k in ("assertion", "lemma", "cover") if k not in kinds]
        for path, probe in self.harness.probes.items():
            wire = Value.cast(probe).name
            edits += [f"delete -port w:{wire}", f"connect -nomap -nounset -set {wire} unit.{path}"]
        answer = solve(
            self.files,
            edits="\n".join(edits),
            engine=engine,
            depth=depth,
            seconds=self._seconds,
            trace=trace,
        )
        broken = {
            self.harness.statements[int(cell.rpartition("_")[2])].name: cycle
            for cell, cycle in answer.broken.items()
        }
        return answer.held, broken, answer.seconds


def run_proof(proof: Proof, out: Path, say: Callable[[str], None] = lambda line: None) -> Result:
    """A counterexample goes to `out`, as a VCD. Covers and faults wait for a proof that holds."""
    model = _Model(proof)
    names = model.harness.names
    result = Result(
        proof.name,
        proof.size,
        proof.depth,
        names("assumption"),
        names("assertion"),
        names("lemma"),
        dict.fromkeys(names("cover")),
        dict.fromkeys(fault.name for fault in proof.faults),
    )
    covers = sum(statement.kind == "cover" for statement in model.harness.statements)
    if not result.assertions or not covers or covers != len(result.covers):
        raise ValueError(f"the proof {proof.name} needs assertions, and covers of distinct names")
    step = "the assertions"
    try:
        _prove(proof, model, result, out / f"{proof.name}.vcd")
        say(f"{proof.name}: {step}, {result.seconds:.0f} s")
        if result.proved:
            step = "the covers"
            _reach(proof, model, result)
            say(f"{proof.name}: {step}, {result.seconds:.0f} s")
            for fault in proof.faults:
                step = f"the fault '{fault.name}'"
                _refute(proof, fault, result)
                say(f"{proof.name}: {step}, {result.seconds:.0f} s: {result.faults[fault.name]}")
    except UndecidedError as error:
        result.seconds += proof.seconds
        result.failures.append(f"{step}: {error}")
    result.failures = [f"{proof.name}: {failure}" for failure in result.failures]
    return result


def _prove(proof: Proof, model: _Model, result: Result, trace: Path) -> None:
    trace.unlink(missing_ok=True)
    engine = proof.prover if proof.depth is None else "bmc3"
    result.proved, broken, seconds = model.search(
        "assertion", "lemma", engine=engine, depth=proof.depth, trace=trace
    )
    result.seconds += seconds
    result.failures += [f"'{name}' fails in cycle {at}: see {trace}" for name, at in broken.items()]
    if not result.proved and not broken:
        result.failures.append("the solver gave up")


def _reach(proof: Proof, model: _Model, result: Result) -> None:
    depth = proof.depth or proof.reach
    _, reached, seconds = model.search("cover", engine="bmc3 -a -x", depth=depth)
    result.seconds += seconds
    result.covers.update(reached)
    result.failures += [
        f"the cover '{name}' is not reached in {depth} cycles"
        for name in result.covers
        if name not in reached
    ]


def _refute(proof: Proof, fault: Fault, result: Result) -> None:
    depth = proof.depth or proof.reach
    _, broken, seconds = _Model(proof, fault).search("assertion", engine="bmc3", depth=depth)
    result.seconds += seconds
    result.faults[fault.name] = next(iter(broken), None)
    if not broken:
        result.failures.append(f"the fault '{fault.name}' is not refuted in {depth} cycles")
