"""What a launcher adds to the kit: its testbench's nests, and the driver's calls."""

from ctypes import byref, c_uint32

import numpy as np
import pytest

from gridloom.spec import image
from gridloom.spec.gpu import gpu_registers_of
from gridloom.spec.registers import IDENTITY, machine_value, registers_of
from gridloom.verif.marks import quick_at, slow_at
from gridloom.verif.rtl_gen import test_gpu_testbench as gpu
from gridloom.verif.rtl_gen.tampering import tamper
from gridloom.verif.rtl_gen.test_testbench import ICARUS, assert_fails
from gridloom.verif.rtl_gen.test_verilog import LINT

GRIDS = {
    "launcher": 16,
    "launcher_least": 2,
    "launcher_dats": 10,
    "launcher_maestro": 16,
    "launcher_default": 16,
}


@pytest.mark.parametrize("name", quick_at(GRIDS, "launcher"))
def test_the_design_passes_lint_and_the_testbench(copy, shell, name):
    folder = copy(name)
    assert "%Warning" not in shell(LINT, folder)
    printed = shell(ICARUS, folder)
    assert f"\n{GRIDS[name]} launches from the device\nPASS" in printed


@pytest.mark.slow
def test_the_testbench_passes_from_random_power_up_states(copy, shell):
    folder = copy("launcher_maestro")
    shell(f"{gpu.BUILD.replace('_gpu', '_scheduler')} -DGRIDLOOM_STRICT_RAM *.v", folder)
    for seed in range(1, 21):
        assert "PASS" in shell(f"obj_dir/tb {gpu.RANDOM.format(seed)}", folder)


@pytest.mark.parametrize(
    ("port", "expression", "message"),
    [
        ("spawn_kind", "@ == 0 ? 1 : @", "launch 9 ran before an earlier one had ended"),
        ("spawn_kind", "@ == 2 ? 1 : @", "launch 3 ran before an earlier one had ended"),
        ("spawn_command", "@ - 32", "has no block 0 to start"),
        ("s_axil_wdata", "s_axil_awaddr == 12'h040 ? 0 : @", "before its latency had passed"),
        ("s_axil_wdata", "s_axil_awaddr == 12'h044 ? 2 : @", "register 01c reads 0,"),
        ("s_axil_rdata", "s_axil_araddr == 12'h048 ? 4 : @", "register 048 reads 4,"),
        ("resume_tag", "@ == 0", "is resumed, and does not wait"),
    ],
    ids=["ordered", "tail", "command", "latency", "depth", "peak", "resume"],
)
def test_the_testbench_fails_on_a_broken_launcher(copy, shell, port, expression, message):
    assert_fails(shell, copy("launcher"), port, expression, message)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "grids"), [("gpu_launcher", 2), ("gpu_launcher_least", 1)])
def test_the_gpu_passes_lint_and_the_testbench_which_can_fail(copy, shell, name, grids):
    folder = copy(name)
    assert "%Warning" not in shell(gpu.LINT, folder)
    closed = gpu.defect("closed", "s_axil_awaddr == 12'h82c ? @ & ~32'h1 : @", "@")
    tamper(folder, "s_axil_wdata", closed, top="gpu")
    printed = shell(f"{gpu.BUILD} {gpu.SOURCES} && obj_dir/tb {gpu.RANDOM.format(3)}", folder)
    assert f"\n{grids} launches from the device\nPASS" in printed
    assert "grids ran in the order" in shell("obj_dir/tb +closed", folder, fails=True)


@pytest.mark.parametrize("name", slow_at(["launcher", "gpu_launcher"], "gpu_launcher"))
def test_the_driver_probes_and_configures_a_launcher(drivers, name):
    driver, words = drivers(name), np.zeros(1024, "<u4")
    config, device = driver.config, driver.Device(words.ctypes.data)
    registers = {**registers_of(config), **gpu_registers_of(config)}
    at = {name: register.offset // 4 for name, register in registers.items()}
    settings = (c_uint32 * 3)(500, 7, 0x600)
    assert driver.configure_launcher(device, settings) == "BUSY"
    words[:4], words[at["sm"]] = (IDENTITY, 1, machine_value(config), 1), 0x0404
    assert driver.probe(device, 1) == "DEVICE"
    words[[at["launcher"], at["device_peak"]]] = config.device_slots, 2
    assert driver.probe(device, 1) == driver.configure_launcher(device, settings) == "OK"
    assert words[[at["device_launch_latency"], at["nesting_depth"]]].tolist() == [500, 7]
    assert driver.library.gridloom_read_device_peak(byref(device)) == 2
    if name == "gpu_launcher":
        assert driver.configure_launcher(device, (c_uint32 * 3)(0, 1, 0x700)) == "ARGUMENT"
        assert words[at["mailbox_address"]] == 0x601


def test_the_driver_writes_a_device_grid_outside_the_queues(drivers):
    driver, address = drivers("launcher"), c_uint32()
    built, kernel = driver.new_image(128, 0x4000), driver.Kernel(9, 0x80, 1)

    def add(kernel=kernel, size=(5, 6, 7)):
        return driver.image_add_device_grid(built, kernel, *size, byref(address))

    assert add(size=(1, 0, 1)) == add(size=(1, 1, 1 << 16)) == "ARGUMENT"
    assert add(driver.Kernel(warps=2)) == "SHAPE"
    assert driver.image_add_grid(built, kernel, 1, 1, 1) == add() == "OK"
    assert add() == "SPACE"
    assert driver.image_finish(built) == "OK" and add() == "ARGUMENT"
    expected = image.command(image.Opcode.GRID, launch=9, parameters=0x80, warps=1, x=5, y=6, z=7)
    assert built.memory[address.value - 0x4000 :][:32].tobytes() == expected.tobytes()
    assert built.commands == 1 and built.command_address != address.value


def test_setting_up_after_a_device_grid_is_refused(drivers):
    """Its counters and stamps would lie on that grid's command."""
    driver, address = drivers("launcher_maestro"), c_uint32()
    built, kernel = driver.new_image(4096, 0x4000), driver.Kernel(9, 0x80, 1)
    assert driver.image_add_device_grid(built, kernel, 5, 6, 7, byref(address)) == "OK"
    assert driver.image_set_up(built, driver.Setup(counters=8, stamps=1)) == "ARGUMENT"
