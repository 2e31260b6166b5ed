"""Any input as a workload: a task graph, a launch list, a CUDA program's sources, or a capture."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.fusion import FusionOptions, FusionReport
from ..spec.gpu import check_gpu
from ..spec.progress import Progress, silent
from ..spec.workload import Workload
from . import cuda
from .cuda import ProgramOptions
from .cuda.operations import Capture, Launch
from .graphs import read_graph
from .launch_list import read_launch_list
from .residency import check_residency

if TYPE_CHECKING:
    from .dependencies import Profile
    from .gpu_driver import GpuProgram

__all__ = ["read_gpu_program", "read_input"]

_Path: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = _Path | Sequence[_Path] | Capture


def read_input(
    source: Input,
    config: Config,
    *,
    scale: float | None = None,
    format: str | None = None,
    program: ProgramOptions | None = None,
    keep_synchronize: bool = False,
    fuse: bool | str | FusionOptions = False,
    echo: Callable[[bytes], None] | None = None,
    progress: Progress = silent,
) -> Workload:
    """Read a graph, with `scale` and `format`; or run a program, with the other options.

    `fuse` is True, a strategy or `FusionOptions` to fuse its independent launches. `echo` gets what
    the program prints.
    """
    fusing = FusionOptions.of(fuse)
    if not is_program(source):
        if fusing:
            raise InputError(
                "is no CUDA program or capture, so it has no kernels to fuse", _paths(source)[0]
            )
        if keep_synchronize or (program or ProgramOptions()) != ProgramOptions():
            raise InputError("is a task graph, which takes no program's options", _paths(source)[0])
        progress(f"Reading {_paths(source)[0]}", None, None)
        if format is None and _paths(source)[0].suffix.lower() == ".toml":
            if scale is not None:
                raise InputError("is a launch list, which gives cycles", _paths(source)[0])
            return read_launch_list(_paths(source)[0])
        return read_graph(_paths(source)[0], scale=scale, format=format)
    _refuse_graph_options(scale, format)

    from .dependencies import Profile, program_workload

    profile = Profile(keep_synchronize=keep_synchronize)
    capture, fusion = _profiled(source, program, config, "timed", profile, fusing, echo, progress)
    workload = replace(program_workload(capture, config, profile, progress=progress), fusion=fusion)
    check_residency(workload, config, capture, program.budget if program else None)
    return workload


def read_gpu_program(
    source: Input,
    config: Config,
    *,
    scale: float | None = None,
    format: str | None = None,
    program: ProgramOptions | None = None,
    keep_synchronize: bool = False,
    fuse: bool | str | FusionOptions = False,
    echo: Callable[[bytes], None] | None = None,
    progress: Progress = silent,
) -> "GpuProgram":
    """As `read_input`, for the RTL GPU, which runs only CUDA programs."""
    fusing = FusionOptions.of(fuse)
    if not is_program(source):
        path = _paths(source)[0]
        try:
            path.open("rb").close()
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", path) from error
        raise InputError(
            "is no CUDA program or capture, so it has no code for --sm rtl to run; task graphs "
            "and launch lists need --sm timed",
            path,
        )
    _refuse_graph_options(scale, format)
    check_gpu(config)

    from .dependencies import Profile
    from .gpu_driver import load_program

    profile = Profile(keep_synchronize=keep_synchronize)
    capture, fusion = _profiled(source, program, config, "rtl", profile, fusing, echo, progress)
    budget = program.budget if program else None
    loaded = load_program(capture, config, profile=profile, budget=budget, progress=progress)
    return replace(loaded, workload=replace(loaded.workload, fusion=fusion)) if fusion else loaded


def _profiled(
    source: Input,
    program: ProgramOptions | None,
    config: Config,
    sm: str,
    profile: "Profile",
    fusing: FusionOptions | None,
    echo: Callable[[bytes], None] | None,
    progress: Progress,
) -> tuple[Capture, FusionReport | None]:
    """The program that is to run, fused or not, once `profile` has observed it."""
    if not fusing:
        return read_program(source, program, (config, profile), echo=echo, progress=progress), None

    from .launch_fusion import fuse_launches

    return fuse_launches(
        read_program(source, program, echo=echo, progress=progress),
        fusing,
        config=config,
        sm=sm,
        keep_synchronize=profile.keep_synchronize,
        budget=program.budget if program else None,
        observer=profile,
        progress=progress,
    )


def _refuse_graph_options(scale: float | None, format: str | None) -> None:
    if scale is not None or format is not None:
        raise InputError("scale and format apply to a task graph, not to a CUDA program")


def is_program(source: Input) -> bool:
    """Whether an input is a CUDA program, as sources or as a capture, and not a task graph."""
    return isinstance(source, Capture) or _are_sources(source) or cuda.is_capture(_paths(source)[0])


def read_program(
    source: Input,
    program: ProgramOptions | None = None,
    profiling: "tuple[Config, Profile] | None" = None,
    *,
    echo: Callable[[bytes], None] | None = None,
    progress: Progress = silent,
) -> Capture:
    """Capture a program, or open its capture. With `profiling`, its kernels run either way."""
    program = program or ProgramOptions()
    config, profile = profiling or (None, None)
    if not isinstance(source, Capture):
        paths = _paths(source)
        if _are_sources(paths):
            return cuda.capture(
                paths, program, echo=echo, config=config, observer=profile, progress=progress
            )
        progress(f"Reading {paths[0]}", None, None)
        source = cuda.read_capture(paths[0])
    if program.arguments or program.flags or program.any_status:
        raise InputError(
            f"the capture of {source.name} has run already, so it takes no arguments, compiler "
            "flags or --any-status; capture the program again"
        )
    capture = _first_launches(source, program.launches)
    if echo:
        echo(capture.stdout)
    if profile:
        cuda.replay(
            capture, config=config, observer=profile, budget=program.budget, progress=progress
        )
    return capture


def _first_launches(capture: Capture, count: int | None) -> Capture:
    places = [at for at, step in enumerate(capture.operations) if isinstance(step, Launch)]
    if count is None or count >= len(places):
        return capture
    return replace(capture, operations=capture.operations[: places[count]], complete=False)


def input_files(source: Input) -> list[Path]:
    """Those that an input names. A `Capture` names none."""
    return [] if isinstance(source, Capture) else _paths(source)


def _paths(source: Input) -> list[Path]:
    if isinstance(source, str | os.PathLike):
        return [Path(source)]
    if isinstance(source, Capture) or not source:
        raise InputError("there is no input file")
    return [Path(path) for path in source]


def _are_sources(source: Input) -> bool:
    """Several files can only be the sources of one program."""
    paths = _paths(source)
    if paths[0].suffix.lower() == ".ptx" and len(paths) == 1:
        raise InputError(
            "PTX alone does not say what to launch; describe that with gridloom.host.cuda.Device",
            paths[0],
        )
    if any(path.suffix.lower() in cuda.SOURCE_SUFFIXES for path in paths):
        return True
    if len(paths) > 1:
        raise InputError(f"got {len(paths)} inputs; give one, or the sources of one CUDA program")
    return False
