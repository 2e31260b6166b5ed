"""Fusion keeps what streams, events and waits order, by a model of CUDA that lists every pair."""

import random
import struct
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from gridloom.host.cuda.operations import (
    Copy,
    CreateStream,
    Free,
    Launch,
    Memset,
    RecordEvent,
    Synchronize,
    WaitEvent,
)
from gridloom.host.launch_fusion import fuse_launches
from gridloom.sim.runs import run
from gridloom.verif.marks import quick_at

ACTS = ["launch"] * 5 + ["copy", "set", "write", "record", "wait", "wait", "host", "other"]


def random_program(device, seed, steps=150):
    """Each launch adds another amount, by which it is known."""
    rng = random.Random(seed)
    arrays = [device.array(np.arange(64, dtype="u4") * n) for n in range(rng.choice([6, 20]))]
    streams = [0, device.stream(), device.stream(), device.stream(non_blocking=True)]
    events = [device.record()]
    for step in range(steps):
        (to, source), stream = rng.sample(arrays, 2), rng.choice(streams)
        match rng.choice(ACTS):
            case "launch":
                device.launch("add", 2, 32, to, source, step, stream=stream)
            case "copy":
                device.copy(to, source, stream=stream)
            case "set":
                device.memset(to, step, stream=stream)
            case "write":
                device.write(to, step, stream=rng.choice([stream, stream, None]))
            case "record" if step % 2:
                events.append(device.record(stream))
            case "record":  # again, once a stream has waited for its last record
                device.wait(events[-1], rng.choice(streams))
                device._recorder.execute(RecordEvent(event=events[-1], stream=stream))
            case "wait":
                device.wait(rng.choice(events[-2:]), stream)
            case "host" if step % 3:
                device.synchronize(rng.choice([stream, stream, None]))
            case "host":
                device._recorder.execute(Synchronize(event=events[-1]))
            case "other" if step % 2:
                device.read(source, stream=stream)
            case "other":
                device.free(to)
                arrays[arrays.index(to)] = device.zeros(64, "u4")
    for array in arrays:
        device.read(array)
    return device.capture()


def parts(operation):
    """By its name, what each of the original steps in an operation reads and writes."""
    if isinstance(operation, Launch):
        padded = operation.arguments + bytes(4)
        return {n: ({source}, {to}) for to, source, n in struct.iter_unpack("<QQI4x", padded)}
    if isinstance(operation, Copy | Memset):
        return {id(operation): ({getattr(operation, "source", None)}, {operation.to} - {None})}
    return {id(operation): (set(), {operation.address})} if isinstance(operation, Free) else {}


def predecessors(capture):
    """For each step in the order of issue, all that have ended before it may start."""
    found, behind, events, host, blocking = {}, defaultdict(set), {}, set(), set()

    def enter(stream):
        others = blocking if stream == 0 else {0} if stream in blocking else ()
        behind[stream].update(host, *(behind[other] for other in others))
        return behind[stream]

    for one in capture.operations:
        match one:
            case CreateStream(waits_for_null=True):
                blocking.add(one.stream)
            case Launch() | Copy() | Memset():
                found |= dict.fromkeys(parts(one), frozenset(enter(one.stream)))
                behind[one.stream].update(parts(one))
                host.update(behind[one.stream] if getattr(one, "blocking", False) else ())
            case RecordEvent():
                events[one.event] = set(enter(one.stream))
            case WaitEvent():
                enter(one.stream).update(events[one.event])
            case Synchronize(stream=None, event=None):
                host.update(found)
            case Synchronize():
                host.update(enter(one.stream) if one.event is None else events[one.event])
            case Free():
                found[id(one)] = frozenset(found)
                host.update(found)
    return found


@pytest.mark.parametrize("seed", quick_at(range(200), *range(20)))
def test_only_independent_steps_between_a_fused_pair_lose_their_order(device, seed):
    capture = random_program(device, seed)
    fused, report = fuse_launches(capture)
    assert report.fused > 3

    touches = {name: both for one in capture.operations for name, both in parts(one).items()}
    names = list(touches)
    launches = [next(iter(parts(one))) for one in capture.operations if isinstance(one, Launch)]
    window = {
        name: first
        for pairs in report.pairs
        if pairs.reason is None
        for first in pairs.launches
        for name in names[names.index(launches[first]) : names.index(launches[first + 1]) + 1]
    }
    old, new = predecessors(capture), predecessors(fused)
    issued = {name: at for at, one in enumerate(fused.operations) for name in parts(one)}
    assert issued.keys() == touches.keys()
    for early, late in combinations(names, 2):
        (reads, writes), (later_reads, later_writes) = touches[early], touches[late]
        conflict = writes & (later_reads | later_writes) or reads & later_writes
        if conflict:
            assert issued[early] < issued[late]
        if early in old[late] and (conflict or window.get(early, -1) != window.get(late, -2)):
            assert early in new[late]


@pytest.mark.parametrize("sm", ["timed", pytest.param("rtl", marks=pytest.mark.slow)])
def test_every_scheduler_runs_such_a_program(device, sm):
    result = run(random_program(device, 1, steps=60), sm=sm, fuse=True)
    fusion = result.workload.fusion
    assert fusion.fused and len(result.workload.launches) == fusion.launches - fusion.fused
    assert len(result.runs) == 4
