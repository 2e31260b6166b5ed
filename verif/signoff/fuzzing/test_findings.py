"""An input of each kind that once got past its reader. test_liberty.py has a library's."""

import io
import json
import zipfile

import pytest

from gridloom.host.config_file import load_config
from gridloom.host.cuda import Capture, read_capture, write_capture
from gridloom.host.fusion import read_kernel
from gridloom.host.gpu_bench import read_cases
from gridloom.host.graphs import read_graph
from gridloom.host.launch_list import read_launch_list
from gridloom.host.ptx import Integer, parse, read_ptx
from gridloom.host.scenarios import read_scenarios
from gridloom.host.seer import load_weights
from gridloom.rtl_gen.synth._liberty import Liberty
from gridloom.sim.given import read_verilog
from gridloom.sim.seer import train
from gridloom.sim.sweep import read_study
from gridloom.spec.errors import InputError
from gridloom.verif.signoff.fuzzing import seeds
from gridloom.verif.signoff.fuzzing.mutator import members_of
from gridloom.verif.signoff.fuzzing.readers import READERS
from gridloom.verif.signoff.fuzzing.trial import ACCEPTED, trials

ONES = hex(2**64 - 1)


def kernel(body="", parameters="", version="8.0", target="sm_75", before=""):
    heading = f".version {version}\n.target {target}\n.address_size 64\n{before}\n"
    return f"{heading}.entry k({parameters}) {{ .reg .b32 a; {body} }}"


def sweep(head=(), **cells):
    saved = json.loads(seeds.sweeps()[1])
    saved["rows"][0] |= cells
    return json.dumps(saved | dict(head))


def capture(method=zipfile.ZIP_STORED, **index):
    members = members_of(seeds.stored("plain.capture")[0])
    first = next(iter(members))
    members[first] = json.dumps(json.loads(members[first]) | index)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


FINDINGS = [
    *(
        (reader, text, cause)
        for reader in ("configuration", "launch_list", "study", "kernel_list")
        for text, cause in [
            (f"format = [0x{'f' * 5000}]", "a number in 'format' has too many digits"),
            ("format" + ".a" * 1200 + " = 1", "nested too deeply"),
        ]
    ),
    ("settings", "tie_order=" + "9" * 5000, "tie_order: .* is not one of"),
    ("settings", "tie_order=0\x1c,1", "must name each SM"),
    ("ptx_syntax", kernel(f"mov.b32 a, a + {ONES} + 1;"), "cannot work out this constant"),
    ("ptx_syntax", kernel(target="debug"), "needs an architecture"),
    ("ptx_syntax", kernel(before=".global .u8 t[9][9999999] = {{1}, {1}};"), "too large a gap"),
    ("ptx_interpreter", kernel(f"mov.b32 a, {'{' * 900}a{'}' * 900};"), "nested too deeply"),
    ("ptx_interpreter", kernel(f"tex.1d a, {'[a, ' * 900}a{']' * 900};"), "nested too deeply"),
    ("ptx_fusion", kernel(parameters=".param .u8 p, .param .u8 p"), "'p' is declared twice"),
    ("ptx_fusion", kernel("bar.red.popc.u32 a, 0, 1;"), "reduces no predicate"),
    ("ptx_fusion", kernel(version="8e0"), "8e0 is no version"),
    ("ptx_fusion", kernel(target="sm_" + "9" * 5000), "needs an architecture"),
    ("sweep_results", sweep({"versions": 1}), "damaged, at 'versions'"),
    ("sweep_results", sweep({"axes": [[]]}), "damaged, at 'axes'"),
    ("sweep_results", sweep(sm="other"), "damaged, at 'sm' in row 0"),
    ("sweep_results", sweep(workload=[]), "damaged, at 'workload' in row 0"),
    ("sweep_results", sweep(ideal_cycles=None), "damaged, at 'ideal_cycles' in row 0"),
    ("sweep_results", sweep(luts="many"), "damaged, at 'luts' in row 0"),
    ("capture", capture(zipfile.ZIP_BZIP2), "neither stored nor deflated"),
    ("capture", capture(blobs=3), "3 is not of type list"),
]


@pytest.mark.parametrize(("name", "content", "cause"), FINDINGS, ids=range(len(FINDINGS)))
def test_it_is_refused_with_its_cause(tmp_path, name, content, cause):
    with trials(READERS[name], tmp_path) as trying, pytest.raises(InputError, match=cause):
        trying.path.write_bytes(content.encode() if isinstance(content, str) else content)
        trying.reader.use(trying.path)


@pytest.mark.parametrize(
    "read",
    [
        *(read_graph, read_capture, read_ptx, read_launch_list, read_scenarios, read_cases),
        *(load_config, load_weights, read_study, read_verilog, train, Liberty),
        lambda path: read_kernel(f"{seeds.STORED}/scale.ptx:{path.name}"),
        lambda path: write_capture(Capture(name="empty", operations=()), path),
    ],
)
def test_a_name_too_long_for_a_file_is_an_input_error(tmp_path, read):
    with pytest.raises(InputError):
        read(tmp_path / ("x" * 300))


def test_an_include_that_no_file_can_be_called_is_left_to_the_simulator(tmp_path):
    with trials(READERS["verilog"], tmp_path) as trying:
        assert trying.verdict(b'`include "' + b"x" * 300 + b'"') == ACCEPTED


def test_a_constant_wraps_to_64_bits():
    (step,) = parse(kernel(f"add.u64 a, ~{ONES}, -{ONES};")).kernels[0].body
    assert step.operands[1:] == (Integer(0), Integer(1))


def test_a_large_family_of_registers_in_an_inner_scope_costs_only_those_in_use():
    (function,) = parse(kernel("{ .reg .b32 r<4000000>; { mov.b32 r7, r4000000; } }")).kernels
    assert [one.name for one in function.variables] == ["a", "r7$1"]
    assert function.body[0].defines() + function.body[0].uses() == ["r7$1", "r4000000"]
