"""From a study's nested tables to one flat table for each combination."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ._schema import CONFIG_KEYS, VARIED_OPTIONS, Place

Placed = dict[str, tuple[Any, Place]]
"""Values by name, each with the place that gave it."""


@dataclass(frozen=True)
class Combination:
    options: Placed = field(default_factory=dict)
    settings: Placed = field(default_factory=dict)
    labels: Placed = field(default_factory=dict)
    pending: Placed = field(default_factory=dict)
    """The axes that have no value yet."""
    chosen: Placed = field(default_factory=dict)
    """The values of the others, and the names of their cases."""
    section: str | None = None

    def option(self, name: str, default: Any = None) -> Any:
        return self.options[name][0] if name in self.options else default

    def under(self, table: Mapping[str, Any], place: Place, quick: bool) -> "Combination | None":
        """With an inner table applied. None if this size of the study leaves that table out."""
        overrides = table.get("quick", {})
        if overrides == (False if quick else "only"):
            return None
        inner = self._applied(table, place)
        if quick and isinstance(overrides, dict):
            return inner._applied(overrides, place / "quick")
        return inner

    def _applied(self, table: Mapping[str, Any], place: Place) -> "Combination":
        settings, labels, axes = (
            {name: (value, place / key / name) for name, value in table.get(key, {}).items()}
            for key in ("set", "labels", "vary")
        )
        options = {key: (value, place / key) for key, value in table.items()}
        inherited = self.options
        if "input" in table or "generator" in table:
            inherited = {k: v for k, v in inherited.items() if k not in ("input", "generator")}
        # A label that names a case of an outer axis leaves only that case.
        for name, (cases, at) in self.pending.items():
            if name in labels and isinstance(cases, dict):
                case, given = labels.pop(name)
                if case not in cases:
                    given.refuse(f"must be one of the cases {', '.join(cases)}")
                axes[name] = ({case: cases[case]}, at)
        pins = settings | labels | {key: options[key] for key in VARIED_OPTIONS if key in table}
        varied = self.pending | self.chosen
        return replace(
            self,
            options=inherited | options,
            settings=self.settings | settings,
            labels={name: one for name, one in self.labels.items() if name not in axes} | labels,
            pending={name: axis for name, axis in self.pending.items() if name not in pins} | axes,
            chosen=self.chosen | {name: pin for name, pin in pins.items() if name in varied},
        )


def combinations(study: Combination, quick: bool) -> Iterator[Combination]:
    """Sections, then workloads, then axes: the last named changes fastest."""
    sections: list[Combination] = [study]
    if "sections" in study.options:
        tables, place = study.options["sections"]
        applied = {name: study.under(table, place / name, quick) for name, table in tables.items()}
        sections = [replace(one, section=name) for name, one in applied.items() if one]
    for section in sections:
        if "workloads" not in section.options:
            yield from _crossed(section, quick)
            continue
        workloads, place = section.options["workloads"]
        for index, workload in enumerate(workloads):
            table = workload if isinstance(workload, dict) else {"input": workload}
            if one := section.under(table, place / index, quick):
                yield from _crossed(one, quick)


def _crossed(outer: Combination, quick: bool) -> Iterator[Combination]:
    if not outer.pending:
        yield outer
        return
    # Cases go first, since one may pin or replace another axis.
    cases = [name for name, (values, _) in outer.pending.items() if isinstance(values, dict)]
    name = next(iter(cases or outer.pending))
    values, place = outer.pending[name]
    rest = {other: axis for other, axis in outer.pending.items() if other != name}
    for value in values:
        choice = {name: (value, place)}
        one: Combination | None = replace(outer, pending=rest, chosen=outer.chosen | choice)
        assert one
        if cases:
            one = one.under(values[value], place / value, quick)
        elif name in CONFIG_KEYS:
            one = replace(one, settings=one.settings | choice)
        elif name in VARIED_OPTIONS:
            one = replace(one, options=one.options | choice)
        else:
            one = replace(one, labels=one.labels | choice)
        if one:
            yield from _crossed(one, quick)
