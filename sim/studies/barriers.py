"""The study `barriers`: grid barriers against relaunching and DATS, on the RTL GPU and an H100."""

from collections.abc import Iterable
from typing import Any

from ..sweep import Page, Results, Trial
from ._barrier_costs import BARRIERS, fits, per_round
from ._h100 import CYCLES_PER_US, read_rows

_RELAUNCH, _STREAM = "relaunch", "relaunch, stream"
_PUBLISHED_CUT = {"fft": 0.08, "smith_waterman": 0.24, "bitonic_sort": 0.38}


def measure(trial: Trial) -> dict[str, str | int]:
    """From a line such as `fft blocks=8 levels=10 checksum=... PASSED`."""
    _, _, *size, checksum, _ = (trial.workload.stdout or b"").decode().split()
    return {
        "size": " ".join(size),
        "checksum": checksum.removeprefix("checksum="),
        "time": trial.run.cycles - trial.config.launch_cycles,
    }


def h100_runs() -> Results:
    """What the same programs did on an H100, with `time` in its cycles."""
    rows = []
    for run in read_rows("barriers/h100.csv"):
        columns = {run["method"].replace("_", "-"): "graph_us"}
        columns |= {_STREAM: "stream_us"} if run["method"] == _RELAUNCH else {}
        for method, column in columns.items():
            time = float(run[column]) * CYCLES_PER_US
            rows.append(run | {"method": method, "grid": int(run["grid"]), "time": time})
    return Results(rows)


def report(results: Results, page: Page) -> None:
    h100, programs = h100_runs(), results.where(section="programs")
    sizes = programs.groups("workload", "size")
    same = Results([row for name, size in sizes for row in h100.where(workload=name, size=size)])
    _programs(programs, same, page)
    _costs(per_round(results.where(section="cost")), per_round(h100.where(workload="empty")), page)

    answers = {(row["workload"], row["size"]): row["checksum"] for row in same}
    compared = [row for row in programs if (row["workload"], row["size"]) in answers]
    equal = sum(row["checksum"] == answers[row["workload"], row["size"]] for row in compared)
    if compared:
        page.finding(f"{equal} of {len(compared)} results equal the H100's, bit for bit.")


def _fastest(rows: Results, methods: Iterable[str]) -> dict[str, Any] | None:
    chosen = [dict(row) for row in rows if row["method"] in methods]
    return min(chosen, key=lambda row: row["time"], default=None)


def _cut(rows: Results, method: str, against: str) -> float | None:
    """The share of time that a method saves over another, each at its best count of blocks."""
    ours, theirs = _fastest(rows, [method]), _fastest(rows, [against])
    return 1 - ours["time"] / theirs["time"] if ours and theirs else None


def _programs(ours: Results, h100: Results, page: Page) -> None:
    page.heading("The programs")
    page.text(
        "Each has one size, which blocks of 64 threads share. Times leave out the first launch. "
        "`relaunch` pays for each round what an H100 does in a CUDA graph, and `relaunch, stream` "
        "what it does in a stream. DATS runs the relaunching program as one graph."
    )
    for name, machine, rows in (("programs", "the RTL GPU", ours), ("h100", "an H100", h100)):
        page.lines(
            name,
            rows,
            x="grid",
            y="time",
            series="method",
            panels="workload",
            title=f"Time on {machine}",
            x_label="blocks",
            y_label="cycles",
            log_x=True,
            log_y=True,
        )
    page.text(
        "Each method's cycles on the RTL GPU at its best count of blocks, which follows them:"
    )
    best = {key: _fastest(rows, key[1:]) for key, rows in ours.groups("workload", "method").items()}
    page.table(
        {"Program": name}
        | {
            method: f"{row['time']:,} ({row['grid']})"
            for (program, method), row in best.items()
            if row and program == name
        }
        for name in ours.values("workload")
    )
    _beside_the_poster(ours, h100, page)


def _beside_the_poster(ours: Results, h100: Results, page: Page) -> None:
    table: list[dict[str, Any]] = []
    for (name,), rows in ours.groups("workload").items():
        line: dict[str, Any] = {"Program": name, "Published": _PUBLISHED_CUT.get(name)}
        for machine, runs in (("RTL", rows), ("H100", h100.where(workload=name))):
            if barrier := _fastest(runs, BARRIERS):
                line[f"{machine}, stream"] = _cut(runs, barrier["method"], _STREAM)
                line[f"{machine}, graph"] = _cut(runs, barrier["method"], _RELAUNCH)
        line["RTL, DATS over graph"] = _cut(rows, "DATS", _RELAUNCH)
        table.append(line)
    page.heading("Time cut by the best barrier, against relaunching")
    page.table(table, formats={key: "+.0%" for row in table for key in row if key != "Program"})
    page.text(
        "The published barriers had no fences, ran on a GTX 280 whose launches took 6 µs, and had "
        "other inputs. Ours are fenced, and the rounds are short, so what lies between them "
        "decides."
    )
    for column, subject, against in (
        ("RTL, stream", "the best barrier", "relaunching in a stream"),
        ("RTL, graph", "the best barrier", "relaunching in a graph"),
        ("RTL, DATS over graph", "DATS", "relaunching in a graph"),
    ):
        if shares := [1 - row[column] for row in table if row.get(column) is not None]:
            page.finding(
                f"On the RTL GPU, {subject} takes {min(shares):.2f} to {max(shares):.2f} of the "
                f"time of {against}."
            )


def _costs(ours: Results, h100: Results, page: Page) -> None:
    machines = {"RTL GPU": ours, "H100": h100}
    probed = [
        {"machine": "H100", "method": method, "grid": int(row["blocks"]), "cost": cost}
        for row in read_rows("barriers/h100_latency.csv")
        if (method := row["what"].removeprefix("barrier_").replace("_", "-")) in BARRIERS
        for cost in [float(row["ns"]) * CYCLES_PER_US / 1000]
    ]
    both = [{**row, "machine": machine} for machine, rows in machines.items() for row in rows]
    page.heading("What a barrier costs")
    page.lines(
        "cost",
        sorted(both, key=lambda row: (_RELAUNCH, _STREAM, *BARRIERS).index(row["method"])),
        x="grid",
        y="cost",
        series="method",
        panels="machine",
        title="From one empty round to the next",
        x_label="blocks",
        y_label="cycles",
        log_x=True,
        log_y=True,
        share_y=True,
        published=[row for row in probed if row["grid"] in h100.values("grid")],
        reference_label="the latency probe's own barriers",
    )
    page.text(
        "The published models, fitted by least squares, in cycles. N blocks form m groups of n. "
        "The lock-free barrier should take a constant time, so it is also fitted to a line."
    )
    page.table(
        [{"Machine": name, **fit} for name, rows in machines.items() for fit in fits(rows)],
        formats={"t_atomic": ",.1f", "t_check": ",.0f", "Worst error": ".0%"},
    )
    page.text(
        "On a GTX 280 the lock-free barrier took 1.5 µs without fences, and a relaunch 6 µs. With "
        "fences, the paper finds relaunching faster above 12 to 18 blocks. On the RTL GPU, atomics "
        "and volatile stores take turns at one lock, at up to two trips to memory each, and there "
        "is no L2. So every barrier grows with the blocks there, the lock-free one too. The "
        "latency probe's tree and lock-free barriers are faster on the H100 than the header's: "
        "their leaders pass a signal on without a fence."
    )
    page.table(
        {"Relaunching in a graph is faster from": name}
        | {barrier: _crossing(rows, barrier) for barrier in BARRIERS if rows.where(method=barrier)}
        for name, rows in machines.items()
        if rows.where(method=_RELAUNCH)
    )


def _crossing(costs: Results, barrier: str) -> str:
    """The fewest blocks from which on the barrier is always the slower."""
    relaunch = {row["grid"]: row["cost"] for row in costs.where(method=_RELAUNCH)}
    rows = [row for row in costs.where(method=barrier) if row["grid"] in relaunch]
    ahead = max((row["grid"] for row in rows if row["cost"] <= relaunch[row["grid"]]), default=0)
    behind = [row["grid"] for row in rows if row["grid"] > ahead]
    return f"{min(behind)} blocks" if behind else f"more than {ahead} blocks"
