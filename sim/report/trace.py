"""trace.json: the timeline in Chrome's trace event format, which Perfetto opens."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...spec.nesting import Spawn
from ...spec.workload import Workload
from .speculation import PHASES
from .timeline import Bars, Timeline

_FORMAT = 1


def write_trace(workload: Workload, timeline: Timeline, path: Path) -> None:
    """Process 1 is the whole GPU and process N + 2 is SM N. A cycle shows as a microsecond."""
    about = {
        "format": _FORMAT,
        "workload": workload.name,
        "scheduler": timeline.scheduler,
        "time_unit": "cycle",
        "aggregated": timeline.bars is None,
        "bin_cycles": timeline.bin_cycles,
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"otherData":{json.dumps(about)},\n"traceEvents":[\n')
        file.write(",\n".join(_events(timeline)))
        file.write("\n]}\n")


def _events(timeline: Timeline) -> Iterator[str]:
    sms = len(timeline.running)
    for pid, name in enumerate(["GPU", *(f"SM {sm}" for sm in range(sms))], start=1):
        yield f'{{"ph":"M","name":"process_name","pid":{pid},"args":{{"name":"{name}"}}}}'
        yield f'{{"ph":"M","name":"process_sort_index","pid":{pid},"args":{{"sort_index":{pid}}}}}'
    yield from _counter(1, timeline.running.sum(axis=0), timeline)
    if timeline.waiting.any():
        yield from _counter(1, timeline.waiting, timeline, "waiting")
    for phase, counts in timeline.phases.items():
        yield from _counter(1, counts, timeline, phase)
    if timeline.bars is None:
        for sm, running in enumerate(timeline.running):
            yield from _counter(sm + 2, running, timeline)
    else:
        yield from _slices(timeline.bars)


def _counter(
    pid: int, running: NDArray[np.float64], timeline: Timeline, name: str = "running"
) -> Iterator[str]:
    values = np.append(running.round(2), 0)
    changes = np.flatnonzero(np.diff(values, prepend=-1))
    times = np.minimum(changes * timeline.bin_cycles, timeline.cycles)
    for time, value in zip(times.tolist(), values[changes].tolist(), strict=True):
        yield f'{{"ph":"C","name":"{name}","pid":{pid},"ts":{time},"args":{{"blocks":{value}}}}}'


def _slices(bars: Bars) -> Iterator[str]:
    # Thread numbers are unique across processes, as on the systems that the format comes from.
    lanes = np.array(bars.lanes, np.int64)
    stride = max(1000, int(lanes.max(initial=0)) + 1)
    pids = bars.log["sm"].astype(np.int64) + 2
    tids = pids * stride + lanes
    for tid in np.unique(tids).tolist():
        pid, lane = divmod(tid, stride)
        place = f'"pid":{pid},"tid":{tid}'
        yield f'{{"ph":"M","name":"thread_name",{place},"args":{{"name":"lane {lane}"}}}}'
    columns = (pids, tids, *(bars.log[name] for name in ("launch", "block", "start", "end")))
    for name, pid, tid, launch, block, start, end in zip(
        map(json.dumps, bars.names), *(column.tolist() for column in columns), strict=True
    ):
        yield (
            f'{{"ph":"X","name":{name},"pid":{pid},"tid":{tid},"ts":{start},"dur":{end - start},'
            f'"args":{{"launch":{launch},"block":{block}}}}}'
        )
    places = [f'"pid":{tid // stride},"tid":{tid}' for tid in tids.tolist()]
    yield from _nesting(bars, places)
    blocks = bars.log[["launch", "block"]][bars.spans["block"]].tolist()
    for (row, phase, start, end), (launch, block) in zip(bars.spans.tolist(), blocks, strict=True):
        yield (
            f'{{"ph":"X","cat":"seer","name":"{PHASES[phase]}",{places[row]},"ts":{start},'
            f'"dur":{end - start},"args":{{"launch":{launch},"block":{block}}}}}'
        )


def _nesting(bars: Bars, places: list[str]) -> Iterator[str]:
    """A slice within a block for each wait, and an arrow from each launch to its first block."""
    for row, start, end in bars.waits.tolist():
        yield f'{{"ph":"X","name":"waiting",{places[row]},"ts":{start},"dur":{end - start}}}'
    starts, ends = bars.log["start"].tolist(), bars.log["end"].tolist()
    for launch, kind, _, asker, cycle, child in bars.origins.tolist():
        flow = f'"cat":"launch","name":"{Spawn(kind).name.lower()}","id":{launch}'
        # An arrow starts from the slice around it, which has already closed in its last cycle.
        yield f'{{"ph":"s",{flow},{places[asker]},"ts":{min(cycle, ends[asker] - 1)}}}'
        yield f'{{"ph":"f","bp":"e",{flow},{places[child]},"ts":{starts[child]}}}'
