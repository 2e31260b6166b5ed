"""Launches from the device against their alternatives, beside an H100's timings."""

from collections.abc import Sequence
from typing import Any

from ..sweep import Page, Results
from ._h100 import CYCLES_PER_US, read_rows

_PROGRAMS = {"loop_nest": "Loop nest", "reduction": "Reduction"}
_SIZES = {"loop_nest": "longest row", "reduction": "fan"}
_WAYS = {
    ("loop_nest", "many"): "too many threads",
    ("loop_nest", "few"): "too few threads",
    ("loop_nest", "host"): "a host launch per row",
    ("loop_nest", "device"): "a device launch per row",
    ("reduction", "host"): "three host launches",
    ("reduction", "tail"): "tail launches",
    ("reduction", "wait"): "parents that wait",
}

_DIFFERENCES = {
    "loop_nest": (
        "The launcher overlaps the latencies of a burst of launches, so 256 cost little more than "
        "one. The H100's time does not depend on the rows' lengths either, but comes to about 0.45 "
        "µs for each launch. With too few threads, timed SMs have no cache and pay "
        "`memory_latency` for each item, which is more than the H100 takes for a whole item."
    ),
    "reduction": (
        "Every launch from the device costs `device_launch_cycles` here, the H100's 6.3 µs for a "
        "plain one, but a tail launch takes the H100 about 12 µs. It has no wait, so there each "
        "waiting parent allocates a flag, launches a second grid and spins."
    ),
}

_Row = dict[str, Any]


def report(results: Results, page: Page) -> None:
    _beside_h100(results.where(section="h100"), page)
    _on_rtl(results.where(section="small"), page)


def _measured() -> dict[tuple[str, str, int], float]:
    """The H100's microseconds, by program, way and size."""
    return {
        (row["program"], row["way"], int(row["size"])): int(row["ns"]) / 1000
        for row in read_rows("nesting/h100.csv")
    }


def _beside_h100(results: Results, page: Page) -> None:
    measured = _measured()
    for (program,), points in results.groups("workload").items():
        rows = [
            {
                "Way": _WAYS[program, point["way"]],
                "Size": point["size"],
                "Ours, µs": point["cycles"] / CYCLES_PER_US,
                "H100, µs": measured.get((program, point["way"], point["size"])),
            }
            for point in points
        ]
        _name_fastest(program, rows, page)
        page.heading(f"{_PROGRAMS[program]}, beside an H100")
        page.lines(
            program,
            rows,
            x="Size",
            y="Ours, µs",
            series="Way",
            title=f"{_PROGRAMS[program]}: timed SMs with an H100's limits",
            x_label=_SIZES[program],
            y_label="µs",
            log_x=True,
            log_y=True,
            published=[row | {"Ours, µs": row["H100, µs"]} for row in rows],
            reference_label="H100",
        )
        for row in rows:
            row["Ours / H100"] = row["H100, µs"] and row["Ours, µs"] / row["H100, µs"]
        page.table(rows, formats={"Ours, µs": ",.1f", "H100, µs": ",.1f", "Ours / H100": ".2f"})
        page.text(_DIFFERENCES[program])


def _name_fastest(program: str, rows: Sequence[_Row], page: Page) -> None:
    size = max(row["Size"] for row in rows)
    largest = [row for row in rows if row["Size"] == size]

    def fastest(column: str) -> str:
        best = min((row for row in largest if row[column]), key=lambda row: row[column])
        return f"{best['Way']} ({best[column]:,.1f} µs)"

    text = f"{_PROGRAMS[program]}, {_SIZES[program]} {size:,}: fastest with {fastest('Ours, µs')}"
    if any(row["H100, µs"] for row in largest):
        text += f", and on an H100 with {fastest('H100, µs')}"
    page.finding(f"{text}.")


def _on_rtl(results: Results, page: Page) -> None:
    rows = []
    for point in results.where(sm="rtl"):
        program, way, size = point["workload"], point["way"], point["size"]
        timed = results.one(sm="timed", workload=program, way=way, size=size)
        rows.append(
            {
                "Program": _PROGRAMS[program],
                "Way": _WAYS[program, way],
                "Size": size,
                "RTL cycles": point["cycles"],
                **({"Timed SMs": timed["cycles"] / point["cycles"] - 1} if timed else {}),
            }
        )
    if not rows:
        return
    page.heading("On the RTL GPU")
    page.text(
        "Two SMs compute the results, which are compared with the interpreter's. The nest has 16 "
        "rows here, and the size is its longest row, or the reduction's fan."
    )
    page.lines(
        "rtl",
        rows,
        x="Size",
        y="RTL cycles",
        series="Way",
        panels="Program",
        title="The RTL GPU",
        x_label="longest row, or fan",
        y_label="cycles",
        log_y=True,
    )
    page.table(rows, formats={"Timed SMs": "+.1%"})
    if errors := [abs(row["Timed SMs"]) for row in rows if "Timed SMs" in row]:
        page.finding(
            f"Timed SMs are within {sum(errors) / len(errors):.1%} of the RTL GPU's cycles on "
            f"average, and {max(errors):.1%} at worst."
        )
