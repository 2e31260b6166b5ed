"""The footprints of a program's launches, as the launch-time analysis predicts them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from ..analysis import KernelAnalysis, Prediction
from ..cuda.operations import Allocate, Capture, Free, Launch, Load, Operation
from ..deplink.graph import decode

_REMEMBERED_BYTES = 1 << 27


class Analyst:
    """Predicts footprints while it follows a program's modules and allocations."""

    def __init__(self, analyses: Mapping[tuple[int, str], KernelAnalysis] | None = None) -> None:
        """`analyses` are those that were made before, by module and kernel."""
        self.allocations: dict[int, Allocate] = {}
        self._sizes: dict[int, int] = {}
        self._loads: list[Load] = []
        self._analyses = dict(analyses or {})
        self._predictions: dict[tuple[Launch, bool], Prediction] = {}
        self._remembered = 0
        self._widest: Launch | None = None

    def follow(self, capture: Capture) -> Iterator[Operation]:
        """Each operation, once it has taken effect here."""
        for operation in capture.operations:
            if isinstance(operation, Load):
                self._loads.append(operation)
            elif isinstance(operation, Allocate):
                self.allocations[operation.address] = operation
                self._sizes[operation.address] = operation.size
                self._forget()
            elif isinstance(operation, Free):
                del self.allocations[operation.address], self._sizes[operation.address]
                self._forget()
            yield operation

    def analysis(self, launch: Launch) -> KernelAnalysis:
        key = launch.module, launch.kernel
        if key not in self._analyses:
            self._analyses[key] = KernelAnalysis(self._loads[launch.module].module, launch.kernel)
        return self._analyses[key]

    def predict(self, launch: Launch, *, static: bool = False) -> Prediction:
        """Programs repeat their launches, so each answer is remembered.

        `static` leaves out the accesses whose addresses come from loads.
        A DepLink launch is analysed once, as a wave that is as wide as its widest.
        """
        if launch.links is not None and not launch.wave:
            graph = decode(launch.links)
            self._widest = replace(launch, grid=max(map(graph.wave_grid, range(graph.waves))))
        if launch.links is not None and self._widest:
            launch = self._widest
        if (prediction := self._predictions.get((launch, static))) is None:
            if self._remembered > _REMEMBERED_BYTES:
                self._forget()
            skip = _by_data(self.analysis(launch)) if static else ()
            prediction = self._predictions[launch, static] = self.footprint(launch, skip=skip)
            self._remembered += prediction.boxes.nbytes
        return prediction

    def footprint(
        self,
        launch: Launch,
        blocks: Sequence[int] | None = None,
        *,
        by_line: bool = False,
        skip: Container[int] = (),
    ) -> Prediction:
        return self.analysis(launch).footprint(
            launch.grid,
            launch.block,
            launch.arguments,
            symbols=self._loads[launch.module].symbols,
            allocations=self._sizes,
            shared=launch.shared,
            blocks=blocks,
            by_line=by_line,
            skip=skip,
        )

    def _forget(self) -> None:
        self._predictions.clear()
        self._remembered = 0


def _by_data(analysis: KernelAnalysis) -> set[int]:
    """The PTX lines of the accesses whose addresses come from loads."""
    nodes = analysis.address_tree.nodes
    return {node.instruction.line for node in nodes if node.kind == "access" and node.loads}
