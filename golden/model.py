"""What every cycle model is made of.

A model has a *wire* for each port of its unit. A stream or flow is one wire, which holds the item
on offer or None; a stream's `ready` is a second wire, `NAME_ready`. An array of ports is a list,
and a struct is a `Record`. A cycle is: `apply` the inputs, read any outputs, `step`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, TypeVar, overload

_Value = TypeVar("_Value")
_Part = TypeVar("_Part", bound="Model")


class Record(SimpleNamespace):
    """A struct, read by field name. Wires share records, so never change one."""

    def but(self, **changes: Any) -> "Record":
        """A copy with some fields changed or added."""
        return Record(**vars(self) | changes)

    def only(self, *names: str) -> "Record":
        """A copy with just these fields."""
        return Record(**{name: getattr(self, name) for name in names})


class _Unspecified:
    def __repr__(self) -> str:
        return "ANY"

    def __bool__(self) -> bool:
        raise TypeError("a model's behaviour depends on a value that the rules leave open")


ANY: Any = _Unspecified()
"""A value, or a field of one, that the rules leave open. It can be passed on but not used."""


class ModelError(Exception):
    """A model is wired wrongly, or was given what its rules exclude."""


class wire(Generic[_Value]):  # noqa: N801 (a decorator, like `property`)
    """A value of this cycle: a pure function of state and inputs, computed at most once.

    It decorates a method, or takes a path: `lines = wire("queue.o")`.
    """

    @overload
    def __init__(self: "wire[Any]", source: str) -> None: ...
    @overload
    def __init__(self, source: Callable[[Any], _Value]) -> None: ...
    def __init__(self, source: Callable[[Any], _Value] | str) -> None:
        self._compute = attrgetter(source) if isinstance(source, str) else source

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type | None = None) -> _Value:
        # The instance's entry hides this descriptor until `step` removes it.
        value = model.__dict__[self._name] = self._compute(model)
        return value


class Input(wire[Any]):
    """A wire that comes from `apply`, or from the model that this one is a part of."""

    def __init__(self) -> None:
        pass

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        source = model._sources.get(self._name) or model._find_ready(self._name)
        value = model.__dict__[self._name] = source()
        return value


def _same(value: _Value) -> _Value:
    return value


class Model:
    """A unit, exact to the cycle. A new instance is the unit just after reset.

    An output is a `wire`, or a plain attribute that `tick` sets for the next cycle.
    """

    _wires: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        own = (name for name, member in vars(cls).items() if isinstance(member, wire))
        cls._wires = tuple(dict.fromkeys([*cls._wires, *own]))

    def __init__(self) -> None:
        self.now = 0
        """Cycles since reset."""
        self._sources: dict[str, Callable[[], Any]] = {}
        self._paths: dict[str, str] = {}
        self._parts: list[Model] = []
        self._whole: Model | None = None

    def tick(self) -> None:
        """Change this unit's own state as the clock edge does.

        Its wires keep this cycle's values meanwhile, and its parts tick after it.
        """

    def part(self, part: _Part, **inputs: Callable[[], Any] | str) -> _Part:
        """Put a unit inside this one. An input is a function, or a path such as `"placer.placed"`.

        The `ready` of a stream that a path takes from another part is wired back by itself.
        """
        for name, source in inputs.items():
            if name not in part._wires:
                raise ModelError(f"{type(part).__name__} has no input '{name}'")
            if isinstance(source, str):
                part._paths[source] = name
                source = partial(attrgetter(source), self)
            part._sources[name] = source
        part._whole = self
        self._parts.append(part)
        return part

    def tie(self, **inputs: Any) -> None:
        """Give constant values to the inputs that this unit was generated without."""
        for name, value in inputs.items():
            self._sources[name] = partial(_same, value)

    def replace(self, old: _Part, new: _Part) -> _Part:
        """Reset a part, in `tick`: `new` takes its wiring, and starts with the next cycle."""
        new._sources, new._paths, new._whole = old._sources, old._paths, self
        self._parts[self._parts.index(old)] = new
        return new

    def fires(self, stream: str) -> bool:
        """The stream transfers in this cycle."""
        return getattr(self, stream) is not None and bool(getattr(self, stream + "_ready"))

    def free(self, stream: str) -> bool:
        """The stream offers nothing, or transfers."""
        return getattr(self, stream) is None or bool(getattr(self, stream + "_ready"))

    def apply(self, inputs: Mapping[str, Any]) -> None:
        """Give inputs their values for this cycle."""
        self.__dict__.update(inputs)

    def step(self) -> None:
        """End the cycle. Every wire is computed before any state changes."""
        units = [self]
        for unit in units:
            units += unit._parts
            for name in unit._wires:
                getattr(unit, name)
        for unit in units:
            unit.tick()
        for unit in units:
            unit.now += 1
            values = unit.__dict__
            for name in unit._wires:
                del values[name]

    def _find_ready(self, name: str) -> Callable[[], Any]:
        if (whole := self._whole) is not None and name.endswith("_ready"):
            names = {id(part): key for key, part in vars(whole).items()}
            path = f"{names[id(self)]}.{name.removesuffix('_ready')}"
            takers = [part for part in whole._parts if path in part._paths]
            if len(takers) == 1:
                ready = f"{names[id(takers[0])]}.{takers[0]._paths[path]}_ready"
                self._sources[name] = partial(attrgetter(ready), whole)
                return self._sources[name]
        raise ModelError(f"nothing drives the input '{name}' of {type(self).__name__}")
