"""Rules for an SM's room: how many more blocks of a shape it can take."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.resources import RESOURCES, capacity

__all__ = ["H100Rooms", "Needs", "PlainRooms"]

_PARTITIONS = 4


class Needs(NamedTuple):
    """What a block takes, in the order of `RESOURCES`."""

    slots: int
    warps: int
    register_pages: int
    shared_pages: int


class PlainRooms:
    """The RTL's rule: a block fits if the SM has enough of each resource, wherever that lies.

    Under any rule, a block that is placed lowers its SM's room for its own shape by exactly one.
    """

    def __init__(self, config: Config) -> None:
        self._limits = np.array(capacity(config))
        self._free = np.tile(self._limits, (config.sms, 1))

    def rooms(self, needs: Needs) -> NDArray[np.int64]:
        """Each SM's room. Raises `InputError` if the rule lets no SM ever take such a block."""
        amounts = np.array(needs)
        return (self._free[:, amounts > 0] // amounts[amounts > 0]).min(axis=1)

    def add(self, needs: Needs, sms: Sequence[int], finished: Collection[int]) -> None:
        """Put a launch's blocks on `sms`, and then end those in `finished`.

        Raises `InputError` if there is no such SM, or it has too little of a resource.
        """
        count = len(self._free)
        for block, sm in enumerate(sms):
            if sm >= count:
                raise InputError(f"sm[{block}] = {sm}, but the machine has SMs 0 to {count - 1}")
        left = self._free - np.outer(np.bincount(np.array(sms, int), minlength=count), needs)
        for sm, resource in np.argwhere(left < 0):
            limit = self._limits[resource]
            raise InputError(
                f"sm overfills SM {sm}: its blocks need {limit - left[sm, resource]} "
                f"{RESOURCES[resource]}, and the limit is {limit}"
            )
        np.add.at(left, [sms[block] for block in finished], needs)
        self._free = left


class H100Rooms(PlainRooms):
    """The rule measured on an H100, where it also matters which part of a resource is free.

    An SM deals a block's warps in turn to four partitions, each with a quarter of its warps and
    registers, and never passes over a full one. A block's shared memory is one piece of a ring.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        _, warps, register_pages, self._ring = capacity(config)
        if warps % _PARTITIONS or register_pages % _PARTITIONS:
            raise InputError(
                f"the h100 rule splits an SM in {_PARTITIONS}, so it cannot have {warps} warps "
                f"and {register_pages} register pages"
            )
        self._quarter = np.array([warps, register_pages]) // _PARTITIONS
        self._partitions = np.tile(self._quarter, (config.sms, _PARTITIONS, 1))
        self._turns = np.zeros(config.sms, np.int64)
        self._pieces: list[list[list[int]]] = [[] for _ in range(config.sms)]
        """Each SM's pieces of shared memory, as their first pages and lengths."""

    def rooms(self, needs: Needs) -> NDArray[np.int64]:
        rooms = np.minimum(super().rooms(needs), self._warp_rooms(needs) // needs.warps)
        if pages := needs.shared_pages:
            fitting = [sum(size // pages for _, size in self._holes(p)) for p in self._pieces]
            rooms = np.minimum(rooms, fitting)
        return rooms

    def add(self, needs: Needs, sms: Sequence[int], finished: Collection[int]) -> None:
        super().add(needs, sms, finished)
        warp, step = (1, needs.register_pages // needs.warps), self._step(needs.warps)
        dealt = np.bincount(np.arange(needs.warps) % _PARTITIONS, minlength=_PARTITIONS)
        taken = [np.outer(np.roll(dealt, turn), warp) for turn in range(_PARTITIONS)]
        for block, sm in enumerate(sms):
            if block not in finished:
                self._partitions[sm] -= taken[self._turns[sm]]
            self._turns[sm] = (self._turns[sm] + step) % _PARTITIONS
        if needs.shared_pages:
            pieces = [self._allocate(self._pieces[sm], needs.shared_pages) for sm in sms]
            for block in finished:
                self._pieces[sms[block]].remove(pieces[block])

    def _step(self, warps: int) -> int:
        """How far a block moves the turn. One that would leave it in place moves it by one."""
        return warps % _PARTITIONS or 1

    def _warp_rooms(self, needs: Needs) -> NDArray[np.int64]:
        """How many warps each SM can deal before it meets a full partition."""
        warp = np.array([1, needs.register_pages // needs.warps])
        if (pages := -(-needs.warps // _PARTITIONS) * warp[1]) > self._quarter[1]:
            raise InputError(
                f"a block can never fit on an SM: it needs {pages} register pages in one "
                f"partition, and the limit is {self._quarter[1]}"
            )
        fitting = (self._partitions[:, :, warp > 0] // warp[warp > 0]).min(axis=2).clip(0)
        waits = (np.arange(_PARTITIONS) - self._turns[:, None]) % _PARTITIONS
        return (_PARTITIONS * fitting + waits).min(axis=1)

    def _holes(self, pieces: list[list[int]]) -> list[tuple[int, int]]:
        """The first page and the length of the gap after each piece. One runs round the end."""
        if not pieces:
            return [(0, self._ring)]
        pieces = sorted(pieces)
        ends = [first for first, _ in pieces[1:]] + [pieces[0][0] + self._ring]
        return [
            ((first + size) % self._ring, end - first - size)
            for (first, size), end in zip(pieces, ends, strict=True)
        ]

    def _allocate(self, pieces: list[list[int]], pages: int) -> list[int]:
        """Take the start of the lowest hole that is long enough."""
        first = min((first for first, size in self._holes(pieces) if size >= pages), default=None)
        if first is None:
            # A scenario puts the block here, so the pieces cannot lie as the rule has them.
            first = 0
            for piece in sorted(pieces):
                piece[0], first = first, first + piece[1]
        pieces.append([first, pages])
        return pieces[-1]


ROOM_RULES: Mapping[str, type[PlainRooms]] = {"plain": PlainRooms, "h100": H100Rooms}
