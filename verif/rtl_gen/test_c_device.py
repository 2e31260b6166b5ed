"""The C driver against the generated Verilog, under Verilator."""

import ctypes
from ctypes import byref, c_size_t, c_uint32, c_void_p
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.host.driver import build_image
from gridloom.host.graphs import from_edges
from gridloom.spec.registers import COUNTERS, ERRORS, IDENTITY, REGISTERS, machine_value
from gridloom.spec.result import LOG, Run

ADDRESS, POLLS = 0x8000_0000, 100_000


class Machine:
    """A scheduler just out of reset, and a graph whose hub overflows every buffer."""

    def __init__(self, driver, rtl):
        rng = Random(5)
        pairs = {(0, n) for n in range(1, 60)}
        pairs |= {tuple(sorted(rng.sample(range(80), 2))) for _ in range(90)}
        task = rng.sample(range(80), 80)
        self.edges = [(task[a], task[b]) for a, b in rng.sample(sorted(pairs), len(pairs))]
        self.workload = from_edges(*zip(*self.edges, strict=True), rng.choices(range(1, 50), k=80))
        self.driver, self.image = driver, driver.new_image(8192, ADDRESS)
        self.log = np.zeros(200, LOG)
        self._first_block = self.workload.first_block.astype(np.uint32)
        arrays = self.image.memory, self.workload.cycles, self._first_block, self.log
        self.world = driver.World(*(a.ctypes.data for a in arrays), ADDRESS, 8192, len(self.log))
        callbacks = (ctypes.cast(call, c_void_p) for call in (rtl.bench_read, rtl.bench_write))
        self.device = driver.Device(None, *callbacks, ctypes.addressof(self.world))
        rtl.bench_power_up(byref(self.world))

    def build(self, scheduler):
        driver, graph = self.driver, self.workload
        kernels = [(n, 0, 1, 0, 1) for n in range(graph.levels)]
        if scheduler == "dats":
            tasks = {
                int(name): (level, block - graph.first_block[level])
                for block, (name, level) in enumerate(zip(graph.names, graph.level, strict=True))
            }
            driver.add_graph(self.image, kernels, [tasks[n] for n in sorted(tasks)], self.edges)
        else:
            for kernel, x in zip(kernels, graph.launches["x"].tolist(), strict=True):
                driver.image_add_grid(self.image, driver.Kernel(*kernel), x, 1, 1)
        assert driver.image_finish(self.image) == "OK"

    def counter(self, name):
        offset = REGISTERS[f"{name}_low"].offset
        return self.driver.library.gridloom_read_counter(byref(self.device), offset)

    def fault(self):
        fault = (c_uint32 * 3)()
        self.driver.library.gridloom_read_fault(byref(self.device), fault)
        return [name for bit, name in enumerate(ERRORS) if fault[0] >> bit & 1], *fault[1:]

    def check(self, scheduler, **settings):
        log = self.log[: self.world.rows]
        counters = {name: self.counter(name) for name in COUNTERS}
        run = Run(scheduler=scheduler, cycles=int(log["end"].max()), log=log, counters=counters)
        check_schedule(self.workload, replace(self.driver.config, **settings), run)
        assert counters["retired"] == self.workload.blocks
        return counters


@pytest.fixture
def machine(drivers, rtl):
    machine = Machine(drivers("tiny"), rtl)
    yield machine
    assert machine.world.misuses == 0, "an access was refused, or was outside the buffer"


@pytest.mark.parametrize("scheduler", ["barrier", "dats"])
def test_an_image_runs_twice_with_legal_schedules(machine, scheduler):
    driver, device, image = machine.driver, machine.device, machine.image
    assert driver.launch(device, image) == "ARGUMENT"
    machine.build(scheduler)
    expected = build_image(machine.workload, driver.config, scheduler, address=ADDRESS)
    assert image.memory[: image.used].tobytes() == expected.words.tobytes()
    assert driver.probe(device, 0) == "TIMEOUT"
    assert driver.probe(device, POLLS) == "OK"
    for latency, bound in ((300, 0), (20, 1)):
        settings = driver.Settings(latency, 1000, bound, most_room=bound)
        assert driver.configure(device, settings) == driver.launch(device, image) == "OK"
        assert driver.configure(device, settings) == driver.launch(device, image) == "BUSY"
        assert driver.wait(device, 2) == "TIMEOUT"
        assert driver.wait(device, POLLS) == "OK"
        counters = machine.check(scheduler, launch_cycles=latency, level_bound=bound)
        # The launch timer holds a slot up to and including the cycle after its latency.
        assert counters["launch_cycles"] == (latency + 1) * image.commands
        assert bool(counters["spills"] and counters["streamed_lists"]) == (scheduler == "dats")


def test_waiting_lowers_the_interrupt(machine):
    driver, device = machine.driver, machine.device
    machine.build("dats")
    assert driver.probe(device, POLLS) == "OK"
    assert driver.configure(device, driver.Settings(irq_on_done=True)) == "OK"
    assert driver.launch(device, machine.image) == "OK"
    assert any(machine.counter("retired") and machine.world.irq for _ in range(POLLS))
    assert driver.wait(device, 1) == "OK" and not machine.world.irq


def test_a_fault_is_read_and_a_restart_recovers(machine):
    driver, device, image = machine.driver, machine.device, machine.image
    machine.build("dats")
    clean = image.memory.copy()
    assert driver.probe(device, POLLS) == driver.launch(device, image) == "OK"
    assert any(machine.counter("write_beats") > 20 for _ in range(POLLS))
    machine.world.status = 9
    assert driver.wait(device, POLLS) == driver.launch(device, image) == "FAULT"
    causes, tag, status = machine.fault()
    assert (causes, status) == (["block_fault"], 9) and tag < driver.config.slots

    machine.world.status = 0
    assert driver.restart(device, POLLS) == "OK" and machine.fault() == ([], 0, 0)
    assert (image.memory != clean).any()
    assert driver.image_clear_scratch(image) == "OK" and (image.memory == clean).all()
    assert driver.launch(device, image) == driver.wait(device, POLLS) == "OK"
    machine.check("dats", launch_cycles=0)


def test_a_launch_that_a_reset_cut_short_is_no_success(machine, rtl):
    driver, device, image = machine.driver, machine.device, machine.image
    machine.build("barrier")
    assert driver.probe(device, POLLS) == driver.launch(device, image) == "OK"
    assert any(machine.counter("retired") for _ in range(POLLS))
    rtl.bench_power_up(byref(machine.world))
    assert driver.wait(device, POLLS) == "RESET"
    assert driver.launch(device, image) == driver.wait(device, POLLS) == "OK"
    assert driver.wait(device, 1) == "OK"
    machine.check("barrier", launch_cycles=0)


def test_the_manuals_example_runs(machine):
    buffer, world = c_void_p(machine.world.memory), machine.world
    example = machine.driver.library.run_diamond
    assert example(byref(machine.device), buffer, c_size_t(8192), c_uint32(ADDRESS)) == 0
    assert machine.log["block"][: world.rows].tolist() == [0, 1, 2, 3]
    assert machine.log["start"][3] > machine.log["end"][:3].max() and world.parameters == 0x2000


def test_registers_behind_a_base_pointer(drivers):
    driver, words = drivers("tiny"), (c_uint32 * 128)()
    device = driver.Device(ctypes.addressof(words))
    assert driver.probe(driver.Device(), 1) == "ARGUMENT"
    for index, value in enumerate([IDENTITY, 1, machine_value(driver.config)]):
        assert driver.probe(device, 1) == "DEVICE"
        words[index] = value
    words[REGISTERS["status"].offset // 4] = 1
    assert driver.probe(device, 1) == "OK"
    assert driver.configure(device, driver.Settings(5, 6, 7, True, False, True)) == "OK"
    names = ("launch_latency", "stall_limit", "level_bound", "placement", "irq_enable")
    assert [words[REGISTERS[name].offset // 4] for name in names] == [5, 6, 7, 1, 2]


def test_a_counter_that_carries_between_its_two_reads(drivers):
    driver, values = drivers("tiny"), iter(range((3 << 32) - 1, 4 << 32))
    read = ctypes.CFUNCTYPE(c_uint32, c_void_p, c_uint32)(
        lambda _, offset: next(values) >> 8 * (offset & 4) & 0xFFFFFFFF
    )
    device = driver.Device(read=ctypes.cast(read, c_void_p))
    assert driver.library.gridloom_read_counter(byref(device), 0x100) >> 8 == 3 << 24
