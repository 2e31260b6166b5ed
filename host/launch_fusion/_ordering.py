"""Putting one launch in the place of two, so that all else keeps its order.

The records and waits between the two launches are issued twice. Before the fused launch, they make
it follow all that either launch followed. After it, they hold back all that followed either. Each
transfer goes to one side, and leaves a record of an event on the other. That has the same effect on
the null stream, and none on memory.
"""

from collections.abc import Iterator, Sequence

from ..cuda.operations import (
    Allocate,
    Copy,
    CreateStream,
    Free,
    HostWrite,
    Launch,
    Load,
    Memset,
    Operation,
    RecordEvent,
    Synchronize,
    WaitEvent,
)


def reordered(
    first_stream: int,
    between: Sequence[Operation],
    needs_first: Sequence[bool],
    fused: Launch,
    events: Iterator[int],
) -> tuple[list[Operation], list[Operation]]:
    """What comes before `fused`, which is in the second launch's stream, and what comes after.

    `needs_first` says which transfers and host writes come after. `events` gives unused numbers.
    """
    if not between and first_stream == fused.stream:
        return [], []
    ready, done = next(events), next(events)
    before: list[Operation] = [RecordEvent(event=ready, stream=first_stream)]
    after: list[Operation] = [
        RecordEvent(event=done, stream=fused.stream),
        WaitEvent(event=done, stream=first_stream),
    ]
    late = iter(needs_first)
    for operation in between:
        match operation:
            case Allocate() | Load() | CreateStream():
                before.append(operation)
            case Copy() | Memset():
                own, other = (after, before) if next(late) else (before, after)
                own.append(operation)
                other.append(_stand_in(operation, events))
            case HostWrite():
                (after if next(late) else before).append(operation)
            case Free():
                before.append(Synchronize())
                after.append(operation)
            case RecordEvent() | WaitEvent() | Synchronize():
                before.append(operation)
                after.append(operation)
    before.append(WaitEvent(event=ready, stream=fused.stream))
    after.append(RecordEvent(event=next(events), stream=fused.stream))
    return before, after


def _stand_in(transfer: Copy | Memset, events: Iterator[int]) -> Operation:
    if isinstance(transfer, Copy) and transfer.blocking:
        return Synchronize(stream=transfer.stream)
    return RecordEvent(event=next(events), stream=transfer.stream)
