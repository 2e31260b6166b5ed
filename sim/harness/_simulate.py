"""One workload under one scheduler, among timed SMs."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...host.driver import build_image, register_values
from ...spec.config import Config
from ...spec.errors import CheckError
from ...spec.progress import Progress, silent
from ...spec.result import Run
from ...spec.workload import Workload
from ..given import GivenVerilog
from ._build import build_simulator, choose_simulator
from ._machine import Machine
from ._session import claim_waves, finished_run, read_errors, ring, stoppage
from ._spawns import Spawns, culprit
from ._watchdog import watching

_EDGES_PER_CALL = 100_000


def simulate(
    workload: Workload,
    config: Config,
    scheduler: str,
    *,
    simulator: str | None = None,
    idle_skip: bool = True,
    waves: Path | None = None,
    verilog: GivenVerilog | None = None,
    progress: Progress = silent,
) -> Run:
    """Run the scheduler's RTL, building it first if the cache lacks it.

    `waves` names a VCD file to write, and `verilog` takes the place of the generated RTL. The
    schedule is not checked here: see `check_schedule`.
    Raises `CheckError` if the hardware reports an error.
    """
    image = build_image(workload, config, scheduler, stamps=True)
    simulator = choose_simulator(simulator, waves=waves is not None, verilog=verilog)
    claim_waves(waves)
    library = build_simulator(
        config, "scheduler", simulator, waves=waves is not None, verilog=verilog, progress=progress
    )
    tasks = workload.flat.blocks + len(workload.transfers)
    spawns = Spawns(workload, image) if workload.nested else None
    machine = Machine(
        library,
        workload,
        config,
        image.words,
        idle_skip=idle_skip,
        waves=waves,
        spawns=spawns,
        guesses=image.guesses,
    )
    settings = register_values(workload, config)
    with closing(machine), watching(machine, workload, settings, verilog) as watch:
        ring(machine, settings, image)
        while not machine.run(_EDGES_PER_CALL):
            watch()
            progress(f"Simulating {scheduler}", machine.retired, tasks)
        if errors := read_errors(machine):
            who = culprit(workload, spawns.times(), errors) if spawns else ""
            raise CheckError(f"under {scheduler}, {stoppage(machine, workload, errors)}{who}")
        run = finished_run(machine, workload, scheduler, image, image.words)
        return replace(run, spawns=spawns.times()) if spawns else run
