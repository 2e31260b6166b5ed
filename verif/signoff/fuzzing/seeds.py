"""The files that the fuzzer starts from: small, valid, and between them using every feature."""

import gzip
import json
from pathlib import Path

from ....host.cuda import read_capture
from ....host.cuda.operations import Launch
from ...fusion import corners
from ...instructions.forms import all_forms
from ...instructions.kernels import forms_module
from .mutator import members_of
from .writers import GRAPH_WRITERS, Task

ROOT = Path(__file__).parents[3]
STORED = ROOT / "verif/compatibility/0.1"

_LONGEST = 1500
_TASKS = [Task("1", 5, []), Task("2", 7, ["1"]), Task("3", 0, ["1"]), Task("4", 9, ["2", "3"])]
_OLD_WORKFLOW = [
    {"name": "a", "id": 1, "runtime": 1.5, "children": ["b", "pruned"]},
    {"name": "b", "id": 2, "runtime": "2", "parents": ["a"]},
]
_GRAPHS = {
    "csv": (
        "task,cycles,parents\nload,1200,\na_name_of_many_letters,800,load\nmerge,3.0,load load\n",
        'A title\nParents;Note;Task;Cycles\n;"x\ny";a;1 200\n# c\n\n a ;;b;1.2e3\n;;Total;2400\n',
        "task\tcycles\tparents\r\na\t-1\t\r\ntask\tcycles\tparents\r\nb\t2\ta",
    ),
    "stg": ("title\n2 4\n0 0 0\n1 3 1\n0 9\n2 4 2\n0 1\n1 1\n3 0 1 2 0\n# end\n",),
    "dot": (
        'strict digraph "a" + "b" { /* c */ rankdir=LR; node [cycles=3, label=<<b>x</b>>]\n'
        "subgraph s { a:n -> b, c; edge [w] } -> { d [size=1e+2] } // e\n# f\n} digraph {}\n",
    ),
    "dax": (
        '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE adag><adag xmlns:p="p">\n'
        '<executable name="x"><profile key="runtime">2</profile></executable>\n'
        '<job id="a" name="x"/><p:dag id="b"><metadata key="runtime"><![CDATA[3]]></metadata>'
        '</p:dag><child ref="b"><parent ref="&#97;"/></child></adag>\n',
    ),
    "wfcommons": (json.dumps({"workflow": {"jobs": _OLD_WORKFLOW}}, indent=1),),
    "mtx": (
        "%%MatrixMarket matrix coordinate complex hermitian\n% c\n\n3 3 2\n1 2 1 0\n3 3 1 1\n",
        "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n",
    ),
}

DECLARATIONS = b""".version 8.0
.target sm_75, debug
.address_size 64
.global .align 4 .u32 table[][3] = {{1}, {2, -3 * (4 << 1) / ~1}};
.global .u64 pointers[2] = {generic(table)+8, helper};
.const .v2 .f32 pair = {1.5, 0f40000000};
.global .attribute(.managed) .u8 bytes[2] = {0xFF(table), 0xFF00(512)};
.extern .shared .align 16 .b8 dynamic[];
.func (.reg .b32 out) helper(.reg .b32 in) { add.u32 out, in, WARP_SZ; ret; }
.visible .entry k(.param .u8 c, .param .u64 .ptr .global .align 16 p) .maxntid 64, 1, 1 {
.reg .b32 t, %r<3>; .reg .b64 w; .reg .pred %p; .reg .v2 .b32 v; .local .b32 own[2];
.loc 2 90 1, function_name $L__info, inlined_at 1 7 3
ld.global.u64 w, [pointers+8]; st.local.u32 [own+4], t; ld.shared.u32 t, [dynamic];
{ .reg .b32 t; again: .pragma "nounroll"; add.u32 t, t, %r1; @%p bra again; }
shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (t), w, (t), shape;
ways: .branchtargets one, two; brx.idx %r0, ways; one: ld.const.u32 t, [pair];
two: ld.param.u64 w, [p]; st.global.u32 [w], t;
}
.file 1 "app.cu"
.section .debug_str { $L__info: .b8 0 }
"""

LIBERTY = b"""/* Two cells. */ library (toy) { time_unit : "1ps";
cell (BUF) { area : 2.5; pin (A) { direction : input; }
pin (Y) { direction : output; function : "A"; } }
cell ("DFF") { area : 10; ff (S, SN) { next_state : "D"; clocked_on : "C"; }
pin (D) { timing () { timing_type : setup_rising; rise_constraint (t) { values ("1, 2"); } } }
pin (Q) { timing () { timing_type : rising_edge;
cell_rise (t) { values ("1, 2, 3", \\
"4, 5, 6", "7, 8, 9"); } } } } }
"""

STUDY = b"""config = "machine.toml"
timeout = 5
synthesize = { target = "ecp5", seeds = [1], top = "gpu" }
workloads = [
  { input = ["programs/plain.cu"], arguments = ["{n}", 2], nvcc_flags = ["-O2"], budget = 9 },
  { generator = "some.module:make", arguments = { size = "{n}" }, data = ["graph.csv"] },
  { input = "plain.capture", fuse = { slice = false }, launches = 1, quick = "only" },
  { input = "{inputs}/graph.csv", input_format = "csv" },
]
vary.n = [1, "two"]
vary.sm = ["timed", "rtl"]
vary.machine.large = { set = { sms = "{n}", predictor = "weights.json", tie_order = "even_odd" } }
vary.machine.small = { config = "small", synthesize = "xc7", set.engines = ["dats"] }
"""


ASSEMBLY = b"""top: add.x4 r1, r2, c4  # a comment
or r0, rz, %lane
ffma.rm.ftz.nega r1, r2, 1.5, r3
ld_global.byte.signed r1, [r2 + 8]
atom_shared.cas r1, [r2], -7, r3
bar 3, 2
bnz r2, top
.word 0x10
exit
"""

SCENARIOS = b"""\
{"format": 1, "launches": [{"threads": 1024, "registers": 32, "sm": [0, 1], "then_finished": [0]}]}
{"launches": [{"threads": 64, "shared_bytes": 9, "sm": [1]}, {"threads": 32.0, "sm": [0, 2]}]}
{"launches": [{"threads": 96, "blocks": 3, "sm": null}]}"""

VERILOG = b"""`include "graph.csv"
/* a */ module DP16KD (input a); endmodule // "b"
module \\top.x (input a); gridloom_ram #(.WIDTH(2)) ram [1:0] (.a("c")); endmodule
"""

SETTINGS = b"sms=4\nengines=dats,maestro\ntie_order=3,2,1,0\nplacement=most_room\npredictor=a"
FLAGS = b"-gencode\narch=compute_90a,code=sm_80\n-lcublas\n-l=m\n-Xptxas=-O0\n-x\ncu\n-rdc=true\n-G"


def files(*patterns: str) -> list[bytes]:
    """Those of the checkout."""
    return [path.read_bytes() for one in patterns for path in sorted(ROOT.glob(one))]


def stored(*patterns: str) -> list[bytes]:
    return files(*(f"{STORED.relative_to(ROOT)}/{one}" for one in patterns))


def graphs(format: str) -> list[bytes]:
    return [text.encode() for text in (GRAPH_WRITERS[format](_TASKS), *_GRAPHS[format])]


def saved_graphs() -> list[bytes]:
    """Every format, in every encoding and packing."""
    texts = [graphs(format)[0] for format in _GRAPHS]
    others = [texts[0].decode().encode("utf-16"), b"Caf\xe9\n" + texts[0]]
    return [*texts, *others, *(gzip.compress(text, mtime=0) for text in texts)]


def sweeps() -> list[bytes]:
    """With and without synthesis."""
    saved = json.loads(stored("sweep/sweep.json")[0])
    saved["config"] = {"sms": 16}
    saved["rows"] = [
        {key: value for key, value in row.items() if not key.startswith("counter_")}
        for row in saved["rows"][2:7]
    ]
    silicon = {"top": "gpu", "target": "ecp5", "luts": 9, "fmax_mhz": 50.5, "fmax_kind": "routed"}
    synthesized = saved | {"rows": [row | silicon for row in saved["rows"][:2]]}
    return [json.dumps(one).encode() for one in (saved, synthesized)]


def manifests() -> list[bytes]:
    """With few keys, so that the others get their share of the changes."""
    saved = json.loads(stored("gridloom_scheduler.json")[0])
    config = {key: saved["config"][key] for key in ("sms", "engines", "tie_order", "predictor")}
    return [json.dumps(saved | {"config": config, "libraries": ["graph.csv"]}).encode()]


def declarations() -> list[bytes]:
    operations = read_capture(STORED / "deplink.capture").operations
    return sorted({one.links for one in operations if isinstance(one, Launch) and one.links})


def kernels() -> list[bytes]:
    """One for each instruction and count of operands, then awkward ones, and some of nvcc's."""
    forms = {
        (tuple(one.split(".")[0] for one in form.text.split(";")), form.result[0]): form
        for form in all_forms()
    }
    texts = [forms_module([form]) for form in forms.values()]
    awkward = (corners.job(**parts).text for parts in corners.CORNERS.values())
    texts += [text for text in awkward if len(text) < _LONGEST]
    compiled = (members_of(one)["modules/0.ptx"] for one in stored("[cnp]*.capture"))
    return [DECLARATIONS, *(text.encode() for text in texts), *compiled]
