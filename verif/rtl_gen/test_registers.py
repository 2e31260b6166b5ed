"""The SystemRDL, the C header and the page say what the one description does."""

import re
from itertools import accumulate
from pathlib import Path

import pytest
from systemrdl import RDLCompiler

from gridloom.spec.gpu import GPU_COUNTERS, gpu_registers_of
from gridloom.spec.registers import counters_of, machine_value, registers_of
from gridloom.verif.marks import slow_at


def places(register):
    widths = register.fields.values()
    return dict(zip(register.fields, zip(accumulate(widths, initial=0), widths)))  # noqa: B905


def reset_of(name, kit):
    generated = {"machine": machine_value(kit.config), "sm": 0x0404}
    return generated.get(name, described(kit)[name].reset)


def described(kit):
    return {
        **registers_of(kit.config),
        **(gpu_registers_of(kit.config) if kit.top == "gpu" else {}),
    }


both_tops = pytest.mark.parametrize(
    "kit_name", slow_at(["tiny", "gpu", "launcher", "seer_launcher"], "seer_launcher")
)


@both_tops
def test_the_systemrdl_compiles_to_the_description(kits, kit_name):
    kit, compiler = kits(kit_name), RDLCompiler()
    compiler.compile_file(str(kit / "gridloom_registers.rdl"))
    nodes = {node.inst_name: node for node in compiler.elaborate().top.registers()}
    assert list(nodes) == list(described(kit))
    for name, register in described(kit).items():
        fields = nodes[name].fields()
        assert nodes[name].absolute_address == register.offset
        assert {field.inst_name: (field.low, field.width) for field in fields} == places(register)
        assert sum(f.get_property("reset") << f.low for f in fields) == reset_of(name, kit)
        access = {"w1c" if f.get_property("woclr") else f.get_property("sw").name for f in fields}
        assert access == {register.access}


@both_tops
def test_the_c_header_has_the_descriptions_values(kits, shell, tmp_path, kit_name):
    kit, expected = kits(kit_name), {}
    for name, register in described(kit).items():
        expected[f"{name}_offset"] = register.offset
        if name.rpartition("_")[0] not in {*counters_of(kit.config), *GPU_COUNTERS}:
            expected[f"{name}_reset"] = reset_of(name, kit)
        for field, (low, width) in places(register).items():
            if width < 32:
                expected[f"{name}_{field}_shift"] = low
                expected[f"{name}_{field}_mask"] = (1 << width) - 1 << low
    for name in counters_of(kit.config):
        expected[f"counter_{name}"] = described(kit)[f"{name}_low"].offset
    if "seer" in kit.config.engines:
        expected |= {"config_has_seer": 1, "error_bad_squash_shift": 13, "counter_squashes": 0x198}
    elif kit.config.device_slots:
        expected |= {"launcher_reset": 8, "spawn_tail": 2, "counter_device_blocks": 0x188}
    elif kit.top == "gpu":
        expected |= {"counter_instructions": 0x900, "counter_no_work": 0x938, "fault_trap": 5}
        expected |= {"local_bytes": 2 * 4 * 32 * 16, "descriptor_threads_word": 2}
        expected |= {"isa_opcode_ffma": 0x26, "isa_float_flush": 4, "instruction_c_shift": 24}
    else:
        expected |= {"config_sms": 3, "config_shared_per_sm": 1280, "config_has_dats": 1}
        expected |= {"config_has_maestro": 1, "opcode_until": 7, "border_first_row": 4}
    checks = (f'static_assert(GRIDLOOM_{n.upper()} == {v}u, "");' for n, v in expected.items())
    (tmp_path / "check.cpp").write_text("\n".join(['#include "gridloom_driver.h"', *checks]))
    shell(f"c++ -Werror -fsyntax-only -I'{kit.folder}' check.cpp", tmp_path)


@pytest.mark.parametrize(
    ("kit_name", "shown"),
    [("tiny", 6), ("gpu", 10), ("launcher", 9), ("seer_pair", 8)],
)
def test_the_kits_page_has_the_manuals_tables(kits, kit_name, shown):
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / n).read_text(encoding="utf-8") for n in ("registers.md", "image.md"))
    tables = re.findall(r"<!-- \w+ -->\n(.*?)<!-- end -->", manual, re.DOTALL)
    page = (kits(kit_name) / "gridloom_registers.md").read_text(encoding="utf-8")
    assert len(tables) == 16 and sum(table in page for table in tables) == shown


@pytest.mark.parametrize("kit_name", ["least", "gpu", "launcher", "seer_pair"])
def test_the_constraints_name_every_port_once(kits, kit_name):
    kit = kits(kit_name)
    header = (kit / f"gridloom_{kit.top}.v").read_text().partition("\n);")[0]
    constraints = (kit / f"gridloom_{kit.top}.sdc").read_text()
    assert "[get_ports clk]" in constraints
    for direction in ("input", "output"):
        ports = re.findall(rf"{direction} \w+ (\[\d+:0\] )?(\w+)", header)
        listed = re.search(rf"set_{direction}_delay .*?{{(.*?)}}", constraints, re.DOTALL)[1]
        assert listed.split() == [n + "[*]" * bool(wide) for wide, n in ports if n != "clk"]
