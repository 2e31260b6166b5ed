"""The RTL runs the first release's memory images to the same schedules."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.host.driver import Image
from gridloom.host.gpu_driver import bus_memory
from gridloom.host.inputs import read_input
from gridloom.sim.harness import build_simulator, choose_simulator
from gridloom.sim.harness._machine import Machine
from gridloom.sim.harness._session import finished_run, read_errors, ring
from gridloom.spec.config import Config
from gridloom.spec.gpu import gpu_registers_of
from gridloom.spec.image import Opcode
from gridloom.spec.progress import silent
from gridloom.spec.registers import registers_of
from gridloom.verif.sim.guesses import chain

STORED = Path(__file__).with_name("0.1")
IMAGES = {path.stem: json.loads(path.read_text()) for path in STORED.glob("images/*.json")}


def memory_of(stored):
    memory = bus_memory(stored["bytes"])
    for address, text in stored["memory"].items():
        memory[int(address, 16) :][: len(text) // 2] = list(bytes.fromhex(text))
    return memory.view("<u4")


def ran(stored, workload):
    """The run, and the memory after it."""
    config, words = Config().updated(stored["config"]), memory_of(stored)
    registers = {**registers_of(config), **gpu_registers_of(config)}
    assert {name: registers[name].offset for name in stored["offsets"]} == stored["offsets"]
    image = Image(
        0,
        words,
        stored["command_address"],
        stored["commands"],
        stamp_address=stored["stamp_address"],
        guesses=workload.guesses,
        guess_counters=dict(stored["guess_counters"]),
    )
    simulator = choose_simulator(None)
    library = build_simulator(config, stored["top"], simulator, waves=False, progress=silent)
    machine = Machine(library, workload, config, words, idle_skip=True, guesses=image.guesses)
    with closing(machine):
        ring(machine, stored["settings"], image)
        for _ in range(100):
            if stopped := machine.run(2000):
                break
            list(machine.events())  # the GPU's harness waits until they are taken
        assert stopped and not read_errors(machine)
        run = finished_run(machine, workload, stored["scheduler"], image, words)
    assert list(map(list, run.log.tolist())) == stored["log"]
    return run, words


@pytest.mark.parametrize("name", ["graph_barrier", "graph_maestro", "graph_dats", "streams"])
def test_the_scheduler_runs_an_image(name):
    stored = IMAGES[name]
    config = Config().updated(stored["config"])
    workload = read_input(STORED / stored["workload"], config)
    check_schedule(workload, config, ran(stored, workload)[0])


def test_the_scheduler_runs_an_image_that_speculates():
    stored = IMAGES["seer"]
    made = stored["workload"]
    workload = chain(made["cycles"], {1: (made["known"], made["real"])}, made["head"])
    run, _ = ran(stored, workload)
    check_schedule(workload, Config().updated(stored["config"]), run)
    assert run.counters["squashes"]


def test_the_gpu_runs_an_image_with_its_code_and_descriptors():
    stored = IMAGES["gpu"]
    _, words = ran(stored, chain([[1] * 8] * 3, {}, 0))  # the shapes of gather.cu's launches
    result = words[stored["result_address"] // 4 :][:256]
    assert result.tolist() == (((np.arange(256) + 64) % 256) ** 2 + 2).tolist()


def test_every_command_is_in_some_image():
    found = set()
    for stored in IMAGES.values():
        commands = memory_of(stored)[stored["command_address"] // 4 :: 8][: stored["commands"]]
        found |= set((commands & 0xFF).tolist())
        for fork in np.flatnonzero(commands & 0xFF == Opcode.FORK):
            first, last = memory_of(stored)[stored["command_address"] // 4 + 8 * fork + 1 :][:2]
            found |= set((memory_of(stored)[first // 4 : last // 4 + 1 : 8] & 0xFF).tolist())
    assert found == set(Opcode)
