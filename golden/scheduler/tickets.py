"""The ticket that each source of blocks gives them."""

from ..model import ANY, Record

_NO_LIST = Record(place=0, first=0, last=0, leaf=0, ends_level=0)
_NO_LINEAGE = Record(
    slot=0, half=0, listed=0, shared=0, size=0, line=0, last_slot=0, last_turn=0
).but(context=Record(offset=0, borders=0))

PLAIN = Record(from_graph=0, children=_NO_LIST, lineage=ANY, from_device=0, device_slot=ANY)
"""That of a block of the host which has no children."""


def device_ticket(slot: int) -> Record:
    return PLAIN.but(lineage=_NO_LINEAGE, from_device=1, device_slot=slot)
