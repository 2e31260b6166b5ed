"""Buffer size against speed, area and clock, and the size that a rule recommends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..sweep import Page, Results, geomean

TOLERANCE = 0.05
_KEYS = {
    "dats": ("node_slots", "edge_slots", "pending_slots"),
    "maestro": ("list_slots", "scan_slots", "counter_slots", "counter_line"),
}
_CLOCKS = {
    "routed": "The clock is nextpnr's, routed. Another seed moves it by several MHz.",
    "estimated": "The clock is ABC's estimate before placement. It gives every net the same delay, "
    "so it misses the longer wires of a design with more block RAMs.",
    "before layout": "The clock is before layout, and the area lacks the RAMs.",
}
_COSTS = {"luts": "LUTs", "block_rams": "Block RAMs", "area_um2": "µm²", "fmax_mhz": "MHz"}
_PUBLISHED = {
    "dats": (
        "Wireframe: 128 nodes and 512 edges, with a level bound",
        2304,
        "The paper counts four buffers of 16-bit entries, for narrow wavefronts. Ours is every RAM "
        "of the scheduler, with 32-bit IDs and the buffers that cover the memory's latency and "
        "spill to it.",
    ),
    "maestro": (
        "BlockMaestro: 896 lists and 896 counters",
        22 * 1024,
        "The paper counts two buffers, for 896 block slots. Ours is every RAM of the scheduler, "
        "with its command queues and block tables, for 128 slots.",
    ),
}


@dataclass(frozen=True)
class Design:
    row: Mapping[str, Any]
    """Any of its points."""
    slowdowns: Mapping[str, float]
    """For each workload, its cycles over those of the size that is fastest there."""

    @property
    def mean(self) -> float:
        return geomean(self.slowdowns.values())


def designs(results: Results) -> list[Design]:
    """One engine's sizes, fewest RAM bits first, on the workloads that all of them finished."""
    sizes = list(results.groups("size").values())
    fewest = {
        workload: min(row["cycles"] for row in rows)
        for (workload,), rows in results.groups("workload").items()
        if len(rows.values("size")) == len(sizes)
    }
    found = []
    for rows in sizes if fewest else ():
        cycles = {row["workload"]: row["cycles"] for row in rows}
        found.append(Design(rows[0], {name: cycles[name] / best for name, best in fewest.items()}))
    return sorted(found, key=lambda design: design.row.get("ram_bits", 0))


def recommended(every: Sequence[Design]) -> Design:
    """The smallest whose mean is within the tolerance of the best."""
    best = min(design.mean for design in every)
    return next(design for design in every if design.mean <= best * (1 + TOLERANCE))


def report(results: Results, page: Page) -> None:
    page.heading("The rule")
    page.text(
        "The recommended size is the one with the fewest RAM bits whose cycles, in the geometric "
        f"mean over the workloads, are within {TOLERANCE:.0%} of the fastest size's. The rule "
        "counts cycles, since a scheduler runs at the clock of its GPU. Speed against area, "
        "further down, counts time at each design's own clock."
    )
    for (engine,), rows in results.groups("scheduler").items():
        if engine in _KEYS and (every := designs(rows)):
            page.heading(f"The engine `{engine}`")
            _recommend(engine, every, page)
            _tabulate(engine, every, page)
            _plot(engine, every, rows, page)


def _recommend(engine: str, every: Sequence[Design], page: Page) -> None:
    chosen = recommended(every)
    row, worst = chosen.row, max(chosen.slowdowns, key=chosen.slowdowns.__getitem__)
    settings = ", ".join(f"`{key} = {row[key]}`" for key in _KEYS[engine])
    costs = [
        f"{row[key]:,.0f} {_COSTS[key].replace('Block', 'block')}" for key in _COSTS if row.get(key)
    ]
    kind = f" ({row['fmax_kind']})" if row.get("fmax_kind") else ""
    sentences = [f"For `{engine}`, choose {settings}: {', '.join(costs)}{kind}."]
    if chosen is every[-1]:
        sentences.append("That is the largest size that was tried, so a larger one may be faster.")
    if chosen.slowdowns[worst] > 1:
        sentences.append(
            f"It loses {chosen.mean - 1:.1%} to each workload's fastest size in the mean, and at "
            f"most {chosen.slowdowns[worst] - 1:.1%}, on {worst}."
        )
    if row.get("fmax_kind") == "routed":
        fastest = min(every, key=lambda one: one.mean / one.row["fmax_mhz"])
        if fastest is not chosen:
            key = _KEYS[engine][0]
            sentences.append(
                f"Where the scheduler sets the clock, choose `{key} = {fastest.row[key]}`, which "
                f"routes at {fastest.row['fmax_mhz']:.0f} MHz and takes the least time."
            )
    page.finding(" ".join(sentences))


def _tabulate(engine: str, every: Sequence[Design], page: Page) -> None:
    chosen = recommended(every)
    page.table(
        [
            {"Size": one.row["size"] + " (recommended)" * (one is chosen)}
            | {f"`{key}`": one.row[key] for key in _KEYS[engine]}
            | {"Mean loss": one.mean - 1, "Worst loss": max(one.slowdowns.values()) - 1}
            | {"RAM bits": one.row.get("ram_bits")}
            | {title: one.row[key] for key, title in _COSTS.items() if one.row.get(key)}
            for one in every
        ],
        formats={"Mean loss": ".1%", "Worst loss": ".1%", "MHz": ".1f"},
    )
    clock = _CLOCKS.get(chosen.row.get("fmax_kind", ""), "This target gives no clock.")
    page.text(f"A loss is in cycles, against the size that is fastest on that workload. {clock}")
    design, size, reason = _PUBLISHED[engine]
    ours = chosen.row.get("ram_bits", 0) // 8
    page.table([{"Published": design, "Its bytes": size, "Ours, recommended": ours, "Why": reason}])
    page.text("The paper has no RTL, and so no gate area or clock to compare with.")


def _plot(engine: str, every: Sequence[Design], rows: Results, page: Page) -> None:
    key = _KEYS[engine][0]
    page.lines(
        f"{engine}_speed",
        [
            {key: one.row[key], "workload": workload, "speed": 1 / slowdown}
            for one in every
            for workload, slowdown in one.slowdowns.items()
        ],
        x=key,
        y="speed",
        series="workload",
        title=f"{engine}: speed in cycles, as a part of each workload's fastest size",
        log_x=True,
        percent=True,
    )
    titles = _COSTS | {"fmax_mhz": f"MHz, {every[0].row.get('fmax_kind')}"}
    page.bars(
        f"{engine}_cost",
        [
            {key: one.row[key], "cost": title, "value": one.row.get(column)}
            for column, title in titles.items()
            for one in every
        ],
        x=key,
        y="value",
        panels="cost",
        title=f"{engine}: area and clock on {every[0].row.get('target')}",
        y_label="",
    )
    table = []
    for workload in every[0].slowdowns:
        enough = next(one for one in every if one.slowdowns[workload] <= 1 + TOLERANCE)
        own = rows.where(workload=workload)
        table.append(
            {
                "Workload": workload,
                "Blocks": own[0]["blocks"],
                f"Least `{key}` within {TOLERANCE:.0%}": enough.row[key],
                "Fewest cycles": (fewest := min(row["cycles"] for row in own)),
                "Over ideal": fewest / own[0]["ideal_cycles"],
            }
        )
    page.table(table, formats={"Over ideal": ".2f"})
