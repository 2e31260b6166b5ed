"""`place`: where a launch's blocks go, and how well a policy explains where real ones went."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..host.plural import counted
from ..host.scenarios import Scenario, read_scenarios
from ..spec.config import PRESETS, Config
from ..spec.errors import InputError, InputWarning
from ..spec.resources import demands
from ..spec.workload import LAUNCH, Workload
from .rooms import ROOM_RULES, Needs, PlainRooms

__all__ = ["Score", "place", "score_placement"]


@dataclass(frozen=True, kw_only=True)
class Score:
    """How many of a file's contested launches a policy explains."""

    launches: int
    misses: tuple[tuple[int, int], ...]
    """The line, and the index in its scenario, of each launch that is not explained."""

    @property
    def explained(self) -> int:
        return self.launches - len(self.misses)


def place(
    path: str | os.PathLike[str],
    config: Config = PRESETS["h100"],
    *,
    room: str | type[PlainRooms] = "plain",
) -> list[list[int]]:
    """For each scenario in a file, the SMs of its last launch's blocks, under `config.placement`.

    `room` is the rule for an SM's room: "plain", as in the RTL, "h100", or a class like theirs.
    A list ends with the last block that fits, and is empty if the launch has its `sm` already;
    either gives an `InputWarning`. Raises `InputError`, naming the line, for a scenario that is
    malformed or impossible on this machine.
    """
    rule, lists = _rule(room), []
    waiting, settled = [], []
    for scenario in read_scenarios(path):
        *_, rooms = _rooms_met(scenario, config, rule, path)
        last = scenario.launches[-1]
        chosen = _choose(rooms, last.blocks, config).tolist() if last.sm is None else []
        lists.append(chosen)
        if last.sm is not None:
            settled.append(f"{scenario.line}: nothing to place, as the last launch has 'sm'")
        elif len(chosen) < last.blocks:
            waiting.append(f"{scenario.line}: {len(chosen)} of {last.blocks} blocks fit for now")
    for first, *others in filter(None, (waiting, settled)):
        more = f", and likewise on {counted(len(others), 'more line')}"
        warnings.warn(f"{path}:{first}{more * bool(others)}", InputWarning, 2)
    return lists


def score_placement(
    path: str | os.PathLike[str],
    config: Config = PRESETS["h100"],
    *,
    room: str | type[PlainRooms] = "plain",
) -> Score:
    """Score the policy of `place` on each launch that has its `sm` and is not a scenario's first.

    From the true occupancy, it must leave the same sorted list of rooms as the true placement.
    """
    rule, launches, misses = _rule(room), 0, []
    for scenario in read_scenarios(path):
        for index, rooms in enumerate(_rooms_met(scenario, config, rule, path)):
            if index and (true := scenario.launches[index].sm):
                ours, theirs = (
                    np.sort(rooms - np.bincount(sms, minlength=config.sms))
                    for sms in (_choose(rooms, len(true), config), np.array(true))
                )
                launches += 1
                if (ours != theirs).any():
                    misses.append((scenario.line, index))
    if not launches:
        raise InputError("nothing to score: no launch after a scenario's first has 'sm'", path)
    return Score(launches=launches, misses=tuple(misses))


def _rule(room: str | type[PlainRooms]) -> type[PlainRooms]:
    if isinstance(room, str) and room not in ROOM_RULES:
        raise InputError(f"room: '{room}' is not one of {', '.join(ROOM_RULES)}")
    return ROOM_RULES[room] if isinstance(room, str) else room


def _choose(rooms: NDArray[np.int64], blocks: int, config: Config) -> NDArray[np.int64]:
    """Both policies make passes over the SMs in the tie order, and give each at most a block."""
    ties, least = np.array(config.ties), np.arange(1, rooms.max() + 1)
    if config.placement == "most_room":
        least = least[::-1]
    _, ranks = np.nonzero(rooms[ties] >= least[:, None])
    return ties[ranks[:blocks]]


def _rooms_met(
    scenario: Scenario, config: Config, rule: type[PlainRooms], path: str | os.PathLike[str]
) -> Iterator[NDArray[np.int64]]:
    """The rooms that each launch meets."""
    machine, where = rule(config), ""
    try:
        for index, row in enumerate(demands(_one_block_each(scenario), config).tolist()):
            launch, needs, where = scenario.launches[index], Needs(*row), f"launch {index}: "
            rooms = machine.rooms(needs)
            if launch.sm is not None:
                machine.add(needs, launch.sm, launch.then_finished)
            yield rooms
    except InputError as error:
        raise InputError(where + error.cause, path, scenario.line) from None


def _one_block_each(scenario: Scenario) -> Workload:
    shapes = [(1, 1, 1, x.threads, x.registers, x.shared_bytes) for x in scenario.launches]
    return Workload(
        name="scenario",
        launches=np.array(shapes, LAUNCH),
        cycles=np.ones(len(shapes), np.uint32),
        child_start=np.zeros(len(shapes) + 1, np.int64),
        children=np.zeros(0, np.uint32),
        level=np.zeros(len(shapes), np.uint32),
        names=["threads = {}, registers = {}, shared_bytes = {}".format(*s[3:]) for s in shapes],
    )
