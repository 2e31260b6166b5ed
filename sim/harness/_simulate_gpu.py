"""One program under one scheduler, on the whole GPU."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...host.residency import describe_room
from ...spec.errors import CheckError
from ...spec.gpu import GPU_COUNTERS, GPU_REGISTERS
from ...spec.progress import Progress, silent
from ...spec.result import Run
from ...spec.speculation import ATTEMPT
from ...spec.workload import Workload
from ..given import GivenVerilog
from ._build import build_simulator, choose_simulator
from ._descendants import launched
from ._machine import Machine
from ._managed import ManagedPages
from ._session import claim_waves, finished_run, read_counters, read_errors, ring, stoppage
from ._spawns import culprit
from ._watchdog import watching

if TYPE_CHECKING:
    from ...host.gpu_driver import GpuProgram

_EDGES_PER_CALL = 2000


def simulate_gpu(
    program: "GpuProgram",
    scheduler: str,
    *,
    simulator: str | None = None,
    idle_skip: bool = True,
    waves: Path | None = None,
    verilog: GivenVerilog | None = None,
    progress: Progress = silent,
) -> Run:
    """Run the GPU's RTL, building it first if the cache lacks it.

    `waves` names a VCD file to write, and `verilog` takes the place of the generated RTL. Neither
    the schedule nor the `contents` are checked here.
    Raises `CheckError` if the hardware reports an error.
    """
    from ...host.gpu_driver import HostLink, bus_memory  # a task graph need not load the compiler

    workload, config = program.workload, program.config
    image = program.image(scheduler, stamps=True)
    simulator = choose_simulator(simulator, waves=waves is not None, verilog=verilog)
    claim_waves(waves)
    library = build_simulator(
        config, "gpu", simulator, waves=waves is not None, verilog=verilog, progress=progress
    )
    memory = bus_memory(image.address + image.words.nbytes)
    pages = ManagedPages(program) if config.managed_page else None
    words, link = (
        memory.view("<u4"),
        HostLink(program, memory, observer=pages.follow if pages else None),
    )
    words[image.address // 4 :] = image.words
    tasks = workload.flat.blocks + len(workload.transfers)
    machine = Machine(library, workload, config, words, idle_skip=idle_skip, waves=waves)
    settings = program.register_values()
    with closing(machine), watching(machine, workload, settings, verilog) as watch:
        if pages:
            machine.manage(pages)
        ring(machine, settings, image)
        machine.watch(list(GPU_COUNTERS))
        stopped = False
        while not stopped:
            stopped = machine.run(_EDGES_PER_CALL)
            for step, has_ended in machine.events():
                (link.end if has_ended else link.start)(step)
            if not stopped:
                watch()
            progress(f"Simulating {scheduler}", min(machine.retired, tasks), tasks)
        if errors := read_errors(machine):
            raise CheckError(f"{scheduler}: {_explain(machine, program, memory, errors)}")
        run = finished_run(machine, workload, scheduler, image, words)
        if verilog:
            _start_at_the_link(run.transfers, workload)
        counters = {**run.counters, **read_counters(machine, GPU_COUNTERS)}
        counters |= {"migrated_pages": pages.migrated} if pages else {}
        run = replace(run, **launched(machine, program, memory)._asdict())
        return replace(run, counters=counters, contents=link.finish(), samples=machine.samples())


def _start_at_the_link(transfers: NDArray[np.void], workload: Workload) -> None:
    """An edit may hold a transfer between its dispatch, which the trace shows, and the link."""
    taken = transfers["end"] - workload.transfers["cycles"][transfers["launch"]]
    np.maximum(transfers["start"], taken, out=transfers["start"])


def _explain(
    machine: Machine, program: "GpuProgram", memory: NDArray[np.uint8], errors: list[str]
) -> str:
    if "block_fault" in errors:
        registers = {name: machine.read(name) for name in GPU_REGISTERS if name.startswith("fault")}
        return f"the GPU stopped at {program.describe_fault(registers)}"
    log, nested, spawns = launched(machine, program, memory)
    text = stoppage(machine, program.workload, errors, len(log) - len(machine.logs()[0]))
    workload = replace(program.workload, nested=nested)
    text += "" if spawns is None else culprit(workload, spawns, errors)
    flat = workload.flat
    # The newest first, since its ancestors may only be waiting for it.
    running = log[(log["end"] == log["start"]) & (log["launch"] < len(flat.launches))]
    running = running[::-1] if nested else running
    # A block that started early may only be waiting for its commit.
    attempts = machine.traced("attempts", ATTEMPT)
    running = running[~np.isin(running["start"], attempts["start"][attempts["commit"] < 0])]
    if "stall" not in errors or not len(running):
        return text
    launch, block, sm, start, _ = running[0].tolist()
    name = flat.names[int(flat.first_block[launch])]
    return (
        f"{text}. Block {block} of launch {launch} ({name}) has run on SM {sm} since cycle "
        f"{start:,}; does it loop for ever, or wait for a block that has no room to start? "
        f"{describe_room(workload, program.config, launch)}"
    )
