"""`gridloom run`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..host.cuda import ProgramOptions
from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.fusion import STRATEGIES, FusionReport
from ..spec.workload import Workload
from .capture import ProgramCommand, echo, program_options
from .console import say, say_table, showing_progress
from .options import config_options, inputs_argument, verilog_options

if TYPE_CHECKING:
    from ..sim.given import GivenVerilog

_SHOWN_PAIRS = 8


def _reading_verilog(command: Callable[..., None]) -> Callable[..., None]:
    """Read `--verilog`, whose manifest has the defaults of `--sm` and `--config`."""

    @functools.wraps(command)
    def read(
        verilog: Path | None, libraries: tuple[Path, ...], sm: str | None, **others: Any
    ) -> None:
        from ..sim.given import read_verilog

        if verilog is None and libraries:
            raise InputError("libraries belong to a Verilog file; give one")
        if verilog is None:
            return command(verilog=None, sm=sm or "timed", **others)
        given = read_verilog(verilog, libraries)
        return command(verilog=given, sm=sm or given.sm, machine=given.config, **others)

    return read


@click.command(cls=ProgramCommand)
@inputs_argument
@click.option(
    "--scheduler",
    "schedulers",
    multiple=True,
    metavar="NAME",
    help="barrier, prelaunch, maestro, dats or seer. May be repeated.  [default: all that can run]",
)
@click.option(
    "--sm",
    type=click.Choice(["timed", "rtl"]),
    help="The SMs: models that take each block's cycles, or RTL that runs a CUDA program's code.  "
    "[default: timed, or rtl for a GPU's --verilog]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    default="gridloom-out",
    show_default=True,
    metavar="DIR",
    help="The folder for the outputs.",
)
@click.option(
    "--scale",
    type=float,
    metavar="X",
    help="Cycles per unit of the input's weights.  [default: a mean of 1000 cycles]",
)
@click.option("--format", metavar="F", help="The input's format, if its name does not tell.")
@click.option("--waves", is_flag=True, help="Also write SCHEDULER/waves.vcd.")
@click.option(
    "--simulator",
    type=click.Choice(["native", "verilator", "cxxrtl"], case_sensitive=False),
    help="[default: native; with --waves, Verilator if it is found; with --verilog, Verilator]",
)
@click.option("--no-idle-skip", is_flag=True, help="Simulate even the cycles that change nothing.")
@program_options
@click.option(
    "--keep-synchronize",
    is_flag=True,
    help="Keep every wait of the host, not only the needed ones.",
)
@click.option(
    "--fuse", is_flag=True, help="Fuse adjacent launches that are proven to be independent."
)
@click.option(
    "--fuse-strategy",
    type=click.Choice(STRATEGIES, case_sensitive=False),
    help="How to fuse. It implies --fuse.  [default: weave]",
)
@verilog_options
@_reading_verilog
@config_options
def run(
    sources: tuple[Path, ...],
    schedulers: tuple[str, ...],
    sm: str,
    out: Path,
    scale: float | None,
    format: str | None,
    waves: bool,
    simulator: str | None,
    no_idle_skip: bool,
    program: ProgramOptions,
    keep_synchronize: bool,
    fuse: bool,
    fuse_strategy: str | None,
    verilog: "GivenVerilog | None",
    config: Config,
) -> None:
    """Simulate a CUDA program or a task graph under each scheduler, and compare them.

    INPUT is a program's sources, a capture, a TOML list of launches, or a graph CSV, STG, DOT,
    Pegasus DAX, WfCommons JSON or Matrix Market file.
    """
    from ..host.inputs import read_gpu_program, read_input
    from ..sim import runs
    from ..sim.report.shape import describe

    named = [name.lower() for name in schedulers]
    if verilog:
        verilog.check_config(config, sm)
    runs.choose_schedulers(config, named)  # refuses a wrong name before a long capture
    with showing_progress() as progress:
        source = (read_gpu_program if sm == "rtl" else read_input)(
            sources,
            config,
            scale=scale,
            format=format,
            program=program,
            keep_synchronize=keep_synchronize,
            fuse=fuse_strategy or fuse,
            echo=echo,
            progress=progress,
        )
    workload = source if isinstance(source, Workload) else source.workload
    if workload.stdout:
        say("" if workload.stdout.endswith(b"\n") else "\n")
    if workload.fusion:
        _say_fusion(workload.fusion)
    say(f"{workload.name}: {describe(workload)}")
    with showing_progress() as progress:
        result = runs.run(
            source,
            config,
            sm=sm,
            schedulers=named,
            out=out,
            waves=waves,
            simulator=simulator,
            idle_skip=not no_idle_skip,
            verilog=verilog,
            progress=progress,
        )

    machine = f"{config.sms} {'RTL ' * (sm == 'rtl')}SMs x {config.blocks_per_sm} blocks"
    machine += f", from {verilog.path}" if verilog else ""
    say(f"{machine}, simulated by {result.simulator}\n")
    say_table(result.table())
    say()
    if sm == "rtl":
        say_table(result.gpu_table())
        say()
    if speculation := result.seer_table():
        say_table(speculation)
        say()
    for finding in result.findings():
        say(finding)
    say(f"Every schedule passed its checks. Report: {out / 'report.html'}")


def _say_fusion(report: FusionReport) -> None:
    from ..sim.report.fusion import fusion_rows, fusion_summary

    say(fusion_summary(report))
    rows = fusion_rows(report)
    for kernels, launches, outcome in rows[:_SHOWN_PAIRS]:
        say(f"  {kernels}, launches {launches}: {outcome}")
    if len(rows) > _SHOWN_PAIRS:
        say(f"  The report has {len(rows) - _SHOWN_PAIRS:,} more.")
    say()
