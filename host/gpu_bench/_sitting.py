"""Checking and timing all the ways to run one pair."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...spec.errors import CheckError, InputError
from ._gpu import Gpu
from ._instance import Instance
from ._plan import Plan
from ._results import BASELINES, Pair, Trial

_SEARCH_ROUNDS = 3


@dataclass(frozen=True)
class Candidate:
    """`trial` has no times yet. There is no `plan` if it could not be built."""

    trial: Trial
    plan: Plan | None
    text: str = ""


@dataclass(frozen=True)
class Sitting:
    gpu: Gpu
    rounds: int
    batch: int

    def samples(self, plans: Iterable[Plan | None], rounds: int) -> dict[Plan | None, list[float]]:
        """Each round takes every plan once in a new order, so that drift falls on all alike."""
        distinct = list(dict.fromkeys(plan for plan in plans if plan))
        shuffler, count = random.Random(rounds), len(distinct)
        order = [n for _ in range(rounds) for n in shuffler.sample(range(count), count)]
        found: dict[Plan | None, list[float]] = {plan: [] for plan in distinct}
        for number, time in zip(order, self.gpu.time(distinct, order, self.batch), strict=True):
            found[distinct[number]].append(round(time, 3))
        return found

    def timed(self, candidates: Sequence[Candidate], rounds: int) -> list[Candidate]:
        found = self.samples((one.plan for one in candidates), rounds)
        return [
            replace(one, trial=replace(one.trial, samples=tuple(found.get(one.plan, ()))))
            for one in candidates
        ]

    def pair(self, first: Instance, second: Instance, candidates: Sequence[Candidate]) -> Pair:
        checked = [self.checked(one, (first, second)) for one in candidates]
        wrong = {one.trial.variant for one in checked if one.trial.status == "wrong"}
        checked = [replace(c, plan=None) if c.trial.variant in wrong else c for c in checked]

        searched = self.timed(checked, _SEARCH_ROUNDS)
        ranked = sorted((one for one in searched if one.plan), key=lambda one: one.trial.median)
        fastest = {one.trial.variant: one for one in reversed(ranked)}
        best = next((one for one in ranked if one.trial.variant not in BASELINES), None)

        # The least of many noisy times is too low, so the choices are now fixed and timed anew.
        first.reset()
        second.reset()
        names = dict.fromkeys(one.trial.variant for one in candidates)
        chosen = self.timed([fastest[name] for name in names if name in fastest], self.rounds)
        return Pair(
            first=first.case.name,
            second=second.case.name,
            buffer_bytes=sum(b.nbytes for one in (first, second) for b in one.case.buffers),
            trials=tuple(one.trial for one in searched),
            chosen={one.trial.variant: one.trial for one in chosen},
            best=best.trial.variant if best else None,
            ptx=best.text if best else "",
        )

    def checked(self, candidate: Candidate, instances: Sequence[Instance]) -> Candidate:
        """With its resources if it leaves the buffers right, and otherwise without its plan."""
        trial, plan = candidate.trial, candidate.plan
        if not plan:
            return candidate
        try:
            resources = [self.gpu.resources(launch) for launch in plan.launches]
        except InputError as error:
            return Candidate(replace(trial, status="refused", cause=str(error)), None)
        trial = replace(
            trial,
            registers=tuple(one.registers for one in resources),
            local_bytes=tuple(one.local_bytes for one in resources),
            blocks_per_sm=tuple(one.blocks_per_sm for one in resources),
        )
        for instance in instances:
            instance.reset()
        try:
            self.gpu.run(plan)
        except CheckError as error:
            raise CheckError(f"{trial.label}: {error}") from None
        for side, instance in zip(("first", "second"), instances, strict=False):
            if place := instance.difference():
                cause = f"the {side} kernel's {place} differs from its separate run's"
                return Candidate(replace(trial, status="wrong", cause=cause), None)
        return replace(candidate, trial=trial)
