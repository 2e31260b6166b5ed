"""`gridloom synth`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..spec.config import Config
from .console import say, say_table, showing_progress
from .options import config_options, top_option

if TYPE_CHECKING:
    from ..rtl_gen.synth import Synthesis

_COLUMNS = {
    "luts": "LUTs",
    "area_um2": "area (um2)",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "ram_bits": "RAM bits",
    "multipliers": "multipliers",
}
# The units whose parts are shown: the scheduler's, and in the GPU its first SM's.
_OPENED = ("", "core", "core.dats", "scheduler", "scheduler.core", "sm0")


@click.command()
@top_option
@click.option(
    "--target",
    type=click.Choice(["ecp5", "xc7", "asic"]),
    required=True,
    help="ecp5: placed and routed. xc7: area only. asic: area and delay before layout.",
)
@click.option(
    "--liberty",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The standard cells for --target asic, plain or gzipped.",
)
@click.option(
    "--seed",
    "seeds",
    type=int,
    multiple=True,
    metavar="N",
    help="A placement seed for --target ecp5. Repeat it to get a median.  [default: 1]",
)
@click.option(
    "--no-route", is_flag=True, help="For --target ecp5: only map, and estimate the clock."
)
@click.option(
    "--netlist", is_flag=True, help="Also write a netlist for `gridloom verify --verilog`."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    required=True,
    metavar="DIR",
    help="The folder for result.json and the tools' files.",
)
@config_options
def synth(
    top: str,
    target: str,
    liberty: Path | None,
    seeds: tuple[int, ...],
    no_route: bool,
    netlist: bool,
    out: Path,
    config: Config,
) -> None:
    """Measure the area and clock of the Verilog with real tools."""
    with showing_progress() as progress:
        from ..rtl_gen.synth import synthesize

        result = synthesize(
            config,
            target,
            out,
            top=top,
            liberty=liberty,
            seeds=seeds,
            route=not no_route,
            netlist=netlist,
            progress=progress,
        )
    say(f"gridloom_{top} on {result.device}\n")
    _say_area(result)
    if no_route:
        say(f"\nFmax: about {result.fmax_mhz:.0f} MHz, estimated")
    elif result.fmax_mhz is not None:
        _say_timing(result)
    say("\nThese figures leave out:")
    for line in result.leaves_out:
        say(f"- {line}")
    say(f"\nResult: {out / 'result.json'}")
    if netlist:
        say(f"Netlist: {out / 'netlist' / f'gridloom_{top}.v'}")


def _say_area(result: "Synthesis") -> None:
    keys = [key for key in _COLUMNS if key in result.totals]
    shown = {
        "  " * path.count(".") + path.rpartition(".")[2]: figures
        for path, figures in result.units.items()
        if path.rpartition(".")[0] in _OPENED
    }
    rows = [
        [name, *(f"{figures.get(key, 0):,.0f}" for key in keys)]
        for name, figures in (shown | {"total": result.totals}).items()
    ]
    say_table([["unit", *(_COLUMNS[key] for key in keys)], *rows])


def _say_timing(result: "Synthesis") -> None:
    clocks = ", ".join(f"{mhz:.1f}" for mhz in result.seeds.values())
    say(
        f"\nFmax: {result.fmax_mhz:.1f} MHz" + f", the median of {clocks}" * (len(result.seeds) > 1)
    )
    say("Critical path:")
    for name, run in groupby(result.critical_path, lambda step: step.name):
        steps = list(run)
        say(f"{steps[-1].ns:8.2f} ns  {name}" + f" x {len(steps)}" * (len(steps) > 1))
