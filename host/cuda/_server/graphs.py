"""CUDA graphs made by stream capture. Launching one repeats the work that it was captured from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from .._recorder import Recorder
from .._refusal import Code, RefusalError
from ..operations import RecordEvent, WaitEvent

Work: TypeAlias = Callable[[int], object]
"""Carries out a call in the stream that it is given."""

_Counts: TypeAlias = dict[int, int]
"""For each stream, how many of its calls come before some point."""


@dataclass(eq=False)
class _Graph:
    origin: int
    steps: list[tuple[int, Work]] = field(default_factory=list)
    after: dict[int, _Counts] = field(default_factory=dict)
    """What the end of each stream follows."""
    branches: dict[int, int] = field(default_factory=dict)
    """The graph's own stream for each one that joined the capture."""
    spoiled: bool = False


class Graphs:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._capturing: dict[int, _Graph] = {}
        self._events: dict[int, tuple[_Graph, int, _Counts]] = {}
        self._finished: list[_Graph] = []

    def status(self, stream: int) -> int:
        """As `cudaStreamCaptureStatus` counts."""
        graph = self._capturing.get(stream)
        return 1 + graph.spoiled if graph else 0

    def begin(self, stream: int) -> None:
        if stream == 0:
            cause = "the null stream cannot be captured"
            raise RefusalError(cause, Code.STREAM_CAPTURE_UNSUPPORTED)
        if stream in self._capturing:
            raise RefusalError("the stream is being captured already", Code.ILLEGAL_STATE)
        self._capturing[stream] = _Graph(stream, after={stream: {}})

    def add(self, stream: int, work: Work) -> bool:
        """Like `record` and `wait`, returns whether the call became part of a graph."""
        if graph := self._capturing.get(stream):
            graph.steps.append((stream, work))
            graph.after[stream][stream] = len(graph.steps)
        return graph is not None

    def record(self, event: int, stream: int) -> bool:
        self._events.pop(event, None)
        if graph := self._capturing.get(stream):
            own = self._recorder.create_event()
            self._events[event] = graph, own, dict(graph.after[stream])
            graph.steps.append((stream, self._step(RecordEvent, own)))
        return graph is not None

    def wait(self, event: int, stream: int) -> bool:
        if event not in self._events and stream not in self._capturing:
            return False
        graph, own, before = self._events.get(event, (None, 0, {}))
        if not graph or not stream or self._capturing.setdefault(stream, graph) is not graph:
            cause = "a wait cannot cross the edge of a stream capture"
            raise RefusalError(cause, Code.STREAM_CAPTURE_ISOLATION)
        after = graph.after.setdefault(stream, {})
        after |= {other: max(count, after.get(other, 0)) for other, count in before.items()}
        graph.steps.append((stream, self._step(WaitEvent, own)))
        return True

    def forbid(self, stream: int | None, what: str) -> None:
        """Refuses a call that a capture of this stream, or of any, cannot hold."""
        graphs = [graph for own, graph in self._capturing.items() if stream in (None, own)]
        for graph in graphs:
            graph.spoiled = True
        if graphs:
            cause = f"{what} cannot be part of a stream capture"
            raise RefusalError(cause, Code.STREAM_CAPTURE_UNSUPPORTED)

    def end(self, stream: int) -> int:
        graph = self._capturing.get(stream)
        if not graph or graph.origin != stream:
            raise RefusalError("no capture began in this stream", Code.ILLEGAL_STATE)
        self._capturing = {s: g for s, g in self._capturing.items() if g is not graph}
        self._events = {e: mark for e, mark in self._events.items() if mark[0] is not graph}
        if graph.spoiled:
            raise RefusalError("a call spoiled the capture", Code.STREAM_CAPTURE_INVALIDATED)
        joined = graph.after[stream]
        if any(after.get(other, 0) > joined.get(other, 0) for other, after in graph.after.items()):
            cause = "the captured stream did not wait for one that it forked"
            raise RefusalError(cause, Code.STREAM_CAPTURE_UNJOINED)
        for branch in sorted(graph.after.keys() - {stream}):
            graph.branches[branch] = self._recorder.create_stream(waits_for_null=False)
        self._finished.append(graph)
        return len(self._finished)

    def work(self, number: int) -> Work:
        if not 1 <= number <= len(self._finished):
            raise RefusalError("the graph does not exist")
        graph = self._finished[number - 1]

        def launch(stream: int) -> None:
            for captured, step in graph.steps:
                step(graph.branches.get(captured, stream))

        return launch

    def _step(self, kind: type[RecordEvent | WaitEvent], event: int) -> Work:
        return lambda stream: self._recorder.execute(kind(event=event, stream=stream))
