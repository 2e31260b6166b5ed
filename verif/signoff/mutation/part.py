"""The part `mutation`: the benches catch 95% of the faults, and each other one has its reason.

Only a fault that is proved to change nothing is left out of that share. An argument is not enough.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ....rtl_gen.kit import markdown_table
from ...lockstep import Job
from ..benches.runs import WHOLE_TOPS, recorded
from ..processes import in_parallel
from ..report import Report
from .design import design_of
from .equivalence import is_equivalent
from .faults import Fault, draw
from .notes import Notes
from .population import population
from .trial import Catch, try_faults
from .wording import place_of, text_of

_TARGET = 0.95
_FAULTS = 300
_HEADER = ("Faults", "Caught", "By the top", "By a unit", "Equivalent (proved)", "Missed")


def run(out: Path, *, seed: int, jobs: int) -> Report:
    tops = [Job(top, case, seed=seed) for top, case in WHOLE_TOPS]
    list(in_parallel(partial(recorded, out=out), tops, jobs))
    designs, notes = [design_of(job) for job in tops], Notes.read()
    drawn = draw(population(designs), _FAULTS, seed)
    suspects = [suspect.find(designs) for suspect in notes.suspects]
    return report_of(drawn, suspects, try_faults([*drawn, *suspects], out, jobs), notes)


def report_of(
    drawn: Sequence[Fault],
    suspects: Sequence[Fault],
    caught: Mapping[Fault, Catch],
    notes: Notes,
) -> Report:
    """The `suspects` were chosen, so they count in no figure."""
    failures = [found for f in (*drawn, *suspects) if (found := _objection(f, caught, notes))]
    unproved = [f for f in drawn if f in caught or not ((note := notes.on(f)) and note.proof)]
    if (share := _share(unproved, caught)) < _TARGET:
        failures.append(f"the benches catch {share:.1%} of the faults not proved equivalent")

    def table(title: str, groups: Mapping[str, Sequence[Fault]]) -> str:
        rows = [(name, *_cells(group, caught, notes)) for name, group in groups.items()]
        return markdown_table((title, *_HEADER), rows)

    tops, kinds = dict[str, list[Fault]](), dict[str, list[Fault]]()
    for fault in drawn:
        tops.setdefault(f"`{fault.design.job.unit}`", []).append(fault)
        kinds.setdefault(fault.edit.kind.capitalize(), []).append(fault)
    return Report(
        failures=failures,
        summary=f"{sum(f in caught for f in drawn)} of {len(drawn)} faults are caught: "
        f"{_share(drawn, caught):.1%}, or {share:.1%} "
        f"without the {len(drawn) - len(unproved)} that are proved to change nothing",
        markdown=table("Top", {**tops, "All": drawn})
        + f"\n{table('Kind', dict(sorted(kinds.items())))}",
        data={"faults": [_details(fault, caught.get(fault)) for fault in drawn]},
    )


def _objection(fault: Fault, caught: Mapping[Fault, Catch], notes: Notes) -> str | None:
    note, name = notes.on(fault), f"`{text_of(fault)}` in {place_of(fault)}"
    if fault in caught:
        return f"{name} is on record as a survivor, but is caught" if note else None
    if not note:
        return f"{name} survives, and has no reason in notes.toml"
    if note.proof and not is_equivalent(fault, f"gridloom_{note.proof}"):
        return f"{name} is not proved to leave {note.proof} as it is"
    return None


def _share(faults: Sequence[Fault], caught: Mapping[Fault, Catch]) -> float:
    return sum(fault in caught for fault in faults) / max(len(faults), 1)


def _cells(faults: Sequence[Fault], caught: Mapping[Fault, Catch], notes: Notes) -> list[str]:
    found = [fault for fault in faults if fault in caught]
    by_top = sum(caught[fault].fault is fault for fault in found)
    excuses = [n for f in faults if f not in caught and (n := notes.on(f)) and n.equivalent]
    return [
        str(len(faults)),
        f"{len(found)} ({_share(faults, caught):.1%})",
        str(by_top),
        str(len(found) - by_top),
        f"{len(excuses)} ({sum(bool(note.proof) for note in excuses)})",
        str(len(faults) - len(found) - len(excuses)),
    ]


def _details(fault: Fault, catch: Catch | None) -> dict[str, Any]:
    verdict = catch and {"command": catch.job.command(), "edge": catch.edge}
    return {
        "module": place_of(fault),
        "kind": fault.edit.kind,
        "fault": text_of(fault),
        "caught": verdict,
    }
