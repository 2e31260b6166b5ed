"""The function behind `gridloom run`."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..host.cuda import ProgramOptions
from ..host.cuda.operations import Capture
from ..host.inputs import Input, read_gpu_program, read_input
from ..host.residency import check_residency
from ..host.seer import load_weights
from ..spec.config import PRESETS, Config, usual_preset
from ..spec.errors import CheckError, InputError, InputWarning
from ..spec.family import family_of
from ..spec.fusion import FusionOptions
from ..spec.progress import Progress, silent
from ..spec.resources import demands
from ..spec.schedulers import SCHEDULERS, check_scheduler, obstacle, with_launcher, with_seer
from ..spec.workload import Workload
from ._compare import compare
from .comparison import Comparison
from .given import GivenVerilog, read_verilog
from .harness import choose_simulator
from .out_folder import replacing_outputs, unwritable
from .report import output_names, write_outputs

if TYPE_CHECKING:
    from ..host.gpu_driver import GpuProgram

__all__ = ["run"]


def run(
    source: "Input | Workload | GpuProgram",
    config: Config | None = None,
    *,
    sm: str | None = None,
    schedulers: Iterable[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    scale: float | None = None,
    format: str | None = None,
    program: ProgramOptions | None = None,
    keep_synchronize: bool = False,
    fuse: bool | str | FusionOptions = False,
    waves: bool = False,
    simulator: str | None = None,
    idle_skip: bool = True,
    verilog: str | os.PathLike[str] | GivenVerilog | None = None,
    libraries: Iterable[str | os.PathLike[str]] = (),
    free_launches: bool = True,
    progress: Progress = silent,
) -> Comparison:
    """Simulate a workload under each scheduler, check each schedule, and compare them.

    Args:
        source: A `Workload`; a graph file to read with `scale` and `format`; or a CUDA program,
            as its sources or its capture, to run with `program` and `keep_synchronize`.
            With RTL SMs it is a CUDA program, or the `GpuProgram` of one.
        config: By default the preset `default`, or with RTL SMs `small` or the `GpuProgram`'s.
            That default gets SEER, with a warning, if `schedulers` names it. Any machine gets a
            launcher, with a warning, if blocks launch grids and it has none.
        sm: "timed", the default, for models of the SMs. "rtl" simulates the whole GPU, and also
            compares the memory that it computes with the interpreter's.
        schedulers: By default, every one that `config.engines` allows.
        out: The folder for the outputs, which replace those of the last run there. None writes
            nothing.
        fuse: Fuse a program's adjacent, independent launches: True, or the strategy. The result's
            `workload.fusion` says which.
        waves: Also write each scheduler's waveform in `out`.
        simulator: "native", the default without `waves`; "verilator"; or "cxxrtl".
        idle_skip: False simulates the cycles in which nothing can change, to the same result.
        verilog: An edit or a netlist of a top, to simulate in place of the generated RTL. Its
            manifest gives `sm` and `config`, of which only run-time keys may differ.
        libraries: Verilog or Liberty files with the modules that `verilog` uses.
        free_launches: Simulate `barrier` a second time, with `launch_cycles = 0`.

    Raises:
        InputError: The input, an argument or `out` cannot be used. Nothing was simulated.
        ToolError: A compiler or simulator is missing, or failed.
        CheckError: A check failed. The outputs are written all the same.
    """
    if isinstance(verilog, str | os.PathLike):
        verilog = read_verilog(verilog, libraries)
    elif libraries:
        raise InputError("libraries belong to a Verilog file; give `verilog` as its path")
    sm = sm or (verilog.sm if verilog else "timed")
    usual = PRESETS[usual_preset(sm)]
    named = [schedulers] if isinstance(schedulers, str) else list(schedulers or ())
    config = config or getattr(source, "config", None) or (verilog.config if verilog else None)
    config = config or with_seer(usual, named)
    if verilog:
        verilog.check_config(config, sm)
    choose_schedulers(config, named)  # refuses a wrong name or predictor before a long capture
    if waves and out is None:
        raise InputError("waves need a folder to go in; give `out`")
    if isinstance(source, str | os.PathLike | Sequence | Capture):
        source = (read_gpu_program if sm == "rtl" else read_input)(
            source,
            config,
            scale=scale,
            format=format,
            program=program,
            keep_synchronize=keep_synchronize,
            fuse=fuse,
            progress=progress,
        )
    elif scale is not None or format is not None:
        raise InputError(f"scale and format apply to a file, not to a {type(source).__name__}")
    elif program is not None or keep_synchronize:
        kind = type(source).__name__
        raise InputError(f"program and keep_synchronize apply to a program, not to a {kind}")
    elif fuse:
        kind = type(source).__name__
        raise InputError(f"fuse applies to a program's sources or capture, not to a {kind}")
    nested = (source if isinstance(source, Workload) else source.workload).nested
    if verilog and nested and not config.device_slots:
        cause = "the program launches from the device, and this design has device_slots = 0"
        raise InputError(cause, verilog.path)
    workload, on_gpu, config = _parts(source, config, sm)
    if config.managed_page and not on_gpu:
        notice = "managed_page has no effect on timed SMs, which access no memory; use --sm rtl"
        warnings.warn(notice, InputWarning, stacklevel=2)
    family_of(workload)  # refuses spawns that contradict each other
    demands(workload.flat, config)  # refuses a block that can never fit
    check_residency(workload, config)
    chosen = choose_schedulers(config, named, workload)
    simulator = choose_simulator(simulator, waves=waves, verilog=verilog)

    def compared(waves_in: Path | None) -> Comparison:
        options = {"simulator": simulator, "idle_skip": idle_skip, "verilog": verilog}
        return compare(workload, on_gpu, config, chosen, options, free_launches, waves_in, progress)

    if out is None:
        result = compared(None)
    else:
        readbacks = len(on_gpu.expected.readbacks) if on_gpu else 0
        names = output_names(workload, config, chosen, waves, readbacks)
        with replacing_outputs(Path(out), names, progress) as folder:
            result = compared(folder if waves else None)
            try:
                write_outputs(result, folder, progress)
            except OSError as error:
                raise unwritable(Path(out), error) from error
    if result.failures:
        kept = [] if out is None else [f"The outputs are in {out}, for debugging."]
        raise CheckError("\n".join([*result.distinct_failures(), *kept]))
    return result


def _parts(
    source: "Workload | GpuProgram", config: Config, sm: str
) -> "tuple[Workload, GpuProgram | None, Config]":
    if isinstance(source, Workload):
        if sm == "rtl":
            raise InputError("a Workload has no code for RTL SMs to run; give a CUDA program")
        return source, None, with_launcher(config, source)
    if source.workload.nested and not config.device_slots:  # loading it has chosen a launcher
        config = config.updated({"device_slots": source.config.device_slots})
    if config != source.config:
        raise InputError("the GpuProgram was loaded for another configuration")
    return source.workload, source if sm == "rtl" else None, config


def choose_schedulers(
    config: Config, names: Iterable[str] | None = None, workload: Workload | None = None
) -> list[str]:
    """`names` in the order of `SCHEDULERS`, once each; or, if none, all that can run.

    Raises `InputError` for one that cannot, and for `seer` if its predictor cannot be read.
    """
    allowed = [name for name in SCHEDULERS if not obstacle(name, config, workload)]
    wanted = [names] if isinstance(names, str) else list(names or allowed or SCHEDULERS)
    for name in wanted:
        check_scheduler(name, config, workload)
    if "seer" in wanted:
        load_weights(config.predictor)
    return [name for name in allowed if name in wanted]
