"""What a bench is: stimulus and cover points for one unit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, ClassVar

from amaranth.hdl import Shape, ShapeLike
from amaranth.lib import data, wiring

from ...golden.model import Model, Record
from ...spec.config import Config
from ...spec.errors import CheckError
from .coverage import Coverage
from .stimulus import LATENCIES, PHASE, RATES, Delay, Latency, Pace, Source

OVERTIME = 40


class Bench(ABC):
    """A subclass names its unit's two halves, and declares the rest in `setup`."""

    cases: ClassVar[Mapping[str, Config | Record]]
    """What the unit is built from, by name. A user's `Config` takes the place of `Config` cases."""
    cycles = 2000
    """The length of a run. It goes on, for up to `OVERTIME` times as long, to reach its points."""

    def __init__(self, case: Any, seed: int = 0) -> None:
        self.case = case
        self.rng = Random(seed)
        self.coverage = Coverage()
        self.now = 0
        """Cycles since the run began."""
        self.model: Any = None
        self.wants_reset = False
        self.lingering: dict[str, int] = {}
        self.lead_in = 0
        """The first sweep's cycles, which come on top of `cycles`."""

    @classmethod  # noqa: B027 (optional)
    def check(cls, config: Config) -> None:
        """Raise `InputError` for a user's configuration that this bench cannot run on."""

    @classmethod
    def too_slow(cls, config: Config) -> str | None:
        """The reason, if any, to run on a user's configuration only if the unit is named."""
        return None

    @abstractmethod
    def make_design(self) -> wiring.Component:
        """The Amaranth component for `self.case`."""

    @abstractmethod
    def make_model(self) -> Model:
        """Its model."""

    @abstractmethod
    def setup(self) -> None:
        """Declare drivers, cover points and the stimulus's state. Called after every reset."""

    def prepare(self) -> None:  # noqa: B027 (optional)
        """Compile what the stimulus needs, before the simulator starts and is timed."""

    def observe(self, ports: Any) -> None:  # noqa: B027 (optional)
        """Look at a cycle's wires, once Verilog and model have agreed on them."""

    def attach(self, dut: Any) -> Coroutine[Any, Any, None] | None:
        """Put cocotb bus models on the inputs that have no driver. A coroutine is run beside."""
        return None

    def may_end(self) -> bool:
        """False while ending the run would leave a check of this bench undone."""
        return True

    def drive(self, name: str, value: Callable[[], Any]) -> None:
        """Give an input `value()` in each cycle. Drivers are called in the order of declaration.

        One may read those wires of `self.model` that depend only on state and on earlier drivers.
        """
        self._drivers[name] = value

    def source(
        self, name: str, make: Callable[..., Any], *, count: int | None = None, **pace: Any
    ) -> None:
        """Offer `make()` on a stream, with gaps; None offers nothing. Arrays use `make(i)`."""
        makers = [make] if count is None else [partial(make, index) for index in range(count)]
        sources = [Source(maker, self.pace(**pace)) for maker in makers]
        self._sources.append((name + "_ready", count, sources))
        self.drive(
            name, sources[0].offer if count is None else lambda: [s.offer() for s in sources]
        )

    def sink(self, name: str, *, count: int | None = None, **pace: Any) -> None:
        """Take from a stream, or from an array of them, with back-pressure."""
        paces = [self.pace(**pace) for _ in range(count or 1)]
        self.drive(name + "_ready", paces[0] if count is None else lambda: [p() for p in paces])

    def linger(self, name: str, cycles: int) -> None:
        """Keep an input flow's payload on its pins for so many cycles after it was valid."""
        self.lingering[name] = cycles

    def sweep(self, entries: int) -> None:
        """Drive the `sweep` port. Every pace, and so every source and sink, waits for its end."""
        self._quiet_until, self.lead_in = self.now + entries, entries
        self.drive("sweep", lambda: Record(active=self.sweeping, index=self.model.now % entries))

    @property
    def sweeping(self) -> bool:
        return self.now < self._quiet_until

    def pace(
        self, rates: Sequence[float] = RATES, phase: int = PHASE, *, during_sweep: bool = False
    ) -> Callable[[], bool]:
        """A coin whose bias is one of `rates`, and changes about every `phase` cycles."""
        pace = Pace(self.rng, lambda: self.now, rates, phase)
        return pace if during_sweep else lambda: self.now >= self._quiet_until and pace()

    def latency(self, limits: Sequence[int] = LATENCIES, phase: int = PHASE) -> Latency:
        """A die whose greatest number is one of `limits`, and changes likewise."""
        return Latency(self.rng, lambda: self.now, limits, phase)

    def delay(self, limits: Sequence[int] = LATENCIES, phase: int = PHASE) -> Delay:
        """A queue whose items come back after such a latency."""
        return Delay(lambda: self.now, self.latency(limits, phase))

    def random(self, shape: ShapeLike) -> Any:
        """A value of a port's shape, with random bits in every field."""
        if isinstance(shape, data.StructLayout):
            return Record(**{name: self.random(field.shape) for name, field in shape})
        return self.rng.getrandbits(Shape.cast(shape).width)

    def cover(
        self, name: str, when: Callable[[Any], object] | None = None, *, waive: str | None = None
    ) -> None:
        """Declare a cover point, reached where `when(model)` holds or by `hit`.

        `waive` is the reason why this case cannot reach it, and is shown in the result.
        """
        self.coverage.add(name, when, waive)

    def hit(self, name: str) -> None:
        self.coverage.hit(name)

    def require(self, holds: object, failure: str) -> None:
        """A check of the bench's own, beyond the comparison with the model."""
        if not holds:
            raise CheckError(failure)

    def reset(self) -> None:
        """Reset the unit after this cycle. Bus models from `attach` are not told."""
        self.wants_reset = True

    # The driver's side.

    def begin(self) -> None:
        """Start from reset."""
        self._drivers: dict[str, Callable[[], Any]] = {}
        self._sources: list[tuple[str, int | None, list[Source]]] = []
        self._quiet_until = 0
        self.wants_reset = False
        self.model = self.make_model()
        self.setup()

    def choose_inputs(self) -> dict[str, Any]:
        """This cycle's values of the inputs that have drivers. The model has them too."""
        inputs = {}
        for name, driver in self._drivers.items():
            inputs[name] = value = driver()
            self.model.apply({name: value})
        return inputs

    def end_cycle(self) -> None:
        model = self.model
        self.coverage.sample(model)
        self.observe(model)
        for name, count, sources in self._sources:
            ready = getattr(model, name)
            for source, taken in zip(sources, [ready] if count is None else ready, strict=True):
                source.see(taken)
        model.step()
        self.now += 1
