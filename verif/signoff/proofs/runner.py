"""Running a proof: its assertions, its covers and its seeded faults."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from amaranth import Value

from ....rtl_gen.verilog import to_netlist, to_verilog
from ._solver import Answer, UndecidedError, solve
from .harness import Harness, Kind, Statement
from .proof import Fault, Proof

_Role = Literal["checked", "assumed", "dropped"]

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
            self.harness = Harness(design.signature, proof.induction)
            proof.harness(self.harness)
            self._verilog = to_verilog(design, "unit", netlist)
            ports = netlist["unit"].inputs | netlist["unit"].outputs
            depths = {None} if fault else {None, *(step.induction for step in self.harness.steps)}
            self._rtlil = {depth: self.harness.to_rtlil(ports, depth) for depth in depths}
        self._seconds = proof.seconds

    def search(
        self,
        role: Callable[[Statement], _Role],
        engine: str,
        depth: int | None,
        trace: Path | None = None,
        induction: int | None = None,
    ) -> Answer:
        """Try to break the statements that are to be checked. The answer has their names."""
        harness = self.harness
        cells = {f"{s.kind}_{n}": s for n, s in enumerate(harness.statements)}
        commands = {"dropped": "delete", "assumed": "chformal -assert2assume"}
        edits = [
            f"{commands[role(statement)]} c:{cell}" + f" c:{cell}_before" * bool(induction)
            for cell, statement in cells.items()
            if statement.kind != "assumption" and role(statement) != "checked"
        ]
        if induction:
            edits.append("setattr -unset init w:* w:induction_age %d")
        for path, probe in harness.probes.items():
            wire = Value.cast(probe).name
            edits += [f"delete -port w:{wire}", f"connect -nomap -nounset -set {wire} unit.{path}"]
        try:
            answer = solve(
                {"unit.v": self._verilog, "harness.il": self._rtlil[induction]},
                cuts="\n".join(f"cutpoint unit_{path.replace('.', '_')}" for path in harness.cuts),
                edits="\n".join(edits),
                engine=engine,
                depth=depth,
                seconds=self._seconds,
                trace=trace,
            )
        except UndecidedError as error:
            names = dict.fromkeys(f"'{cells[cell].name}'" for cell in error.args[0])
            raise UndecidedError(", ".join(names)) from None
        return replace(answer, broken={cells[c].name: at for c, at in answer.broken.items()})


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
    for fault in proof.faults:
        if not any(name.startswith(fault.breaks) for name in result.assertions):
            raise ValueError(f"the proof {proof.name} has no assertion {fault.breaks!r}")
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
        result.failures.append(f"{step}: no answer in {proof.seconds} CPU seconds on {error}")
    result.failures = [f"{proof.name}: {failure}" for failure in result.failures]
    return result


def _prove(proof: Proof, model: _Model, result: Result, trace: Path) -> None:
    def role(step: int, statement: Statement) -> _Role:
        if statement.kind in ("cover", "hint") or statement.step > step:
            return "dropped"
        if statement.step == step:
            return "checked"
        using = model.harness.steps[step].using
        return "assumed" if using is None or statement.name in using else "dropped"

    trace.unlink(missing_ok=True)
    steps = {s.step for s in model.harness.statements if s.kind in ("assertion", "lemma")}
    for step in sorted(steps):
        induction = None if proof.depth else model.harness.steps[step].induction
        depth = induction + 1 if induction else proof.depth
        engine = proof.searcher if depth else proof.prover
        # An induction's base, from reset, and then its step.
        for unreset in dict.fromkeys([None, induction]):
            answer = model.search(partial(role, step), engine, depth, trace, unreset)
            result.seconds += answer.seconds
            for name, cycle in answer.broken.items():
                fate = "does not follow by induction" if unreset else f"fails in cycle {cycle}"
                result.failures.append(f"'{name}' {fate}: see {trace}")
            if not answer.held:
                result.failures += [] if answer.broken else ["the solver gave up"]
                return
    result.proved = True


def _reach(proof: Proof, model: _Model, result: Result) -> None:
    depth = proof.depth or proof.reach
    answer = model.search(_only("cover"), f"{proof.searcher} -a -x", depth)
    result.seconds += answer.seconds
    result.covers.update(answer.broken)
    result.failures += [
        f"the cover '{name}' is not reached in {depth} cycles"
        for name in result.covers
        if name not in answer.broken
    ]


def _refute(proof: Proof, fault: Fault, result: Result) -> None:
    depth = proof.depth or proof.reach
    answer = _Model(proof, fault).search(_only("assertion", fault.breaks), proof.searcher, depth)
    result.seconds += answer.seconds
    result.faults[fault.name] = next(iter(answer.broken), None)
    if not answer.broken:
        result.failures.append(f"the fault '{fault.name}' is not refuted in {depth} cycles")


def _only(kind: Kind, name: str = "") -> Callable[[Statement], _Role]:
    def role(statement: Statement) -> _Role:
        wanted = statement.kind == kind and statement.name.startswith(name)
        return "checked" if wanted or statement.kind == "hint" else "dropped"

    return role
