"""Every reader, and how it is fuzzed."""

import gzip
from collections.abc import Mapping
from functools import partial

from . import files, programs, seeds
from .mutator import Mutator
from .seeds import stored
from .trial import Reader


def _graph(suffix: str, format: str, sources: str, runs: int) -> Reader:
    change = Mutator.json if suffix == "json" else Mutator.text
    patterns = " ".join(f"host/graphs/_formats/{one}" for one in sources.split())
    return Reader(suffix, files.graph, partial(seeds.graphs, format), change, patterns, runs)


def _ptx(use: str, sources: str, runs: int) -> Reader:
    return Reader("ptx", getattr(programs, use), seeds.kernels, Mutator.ptx, sources, runs)


READERS: Mapping[str, Reader] = {
    "ptx_fusion": _ptx("fusion", "host/fusion/*", 500),
    "ptx_compiler": _ptx("compiler", "host/compiler/_front/* host/compiler/_lower", 1500),
    "ptx_analysis": _ptx("analysis", "host/analysis/*", 1000),
    "ptx_interpreter": _ptx("interpreter", "host/interpreter/_decoder/* host/ptx/flow", 2500),
    "ptx_syntax": Reader(
        "ptx",
        programs.syntax,
        lambda: [seeds.DECLARATIONS, *stored("*.ptx")],
        Mutator.text,
        "host/ptx/_parse host/ptx/_declarations host/ptx/_operands host/ptx/_scopes",
        2500,
    ),
    "deplink": Reader(
        "links", files.declaration, seeds.declarations, Mutator.binary, "host/deplink/graph", 2000
    ),
    "capture": Reader(
        "capture",
        programs.capture,
        partial(stored, "*.capture"),
        Mutator.capture,
        "host/cuda/_file host/cuda/_ledger host/cuda/_executor",
        1500,
    ),
    "csv": _graph("csv", "csv", "*csv* words", 4000),
    "stg": _graph("stg", "stg", "stg collector", 3000),
    "dot": _graph("dot", "dot", "dot*", 3000),
    "dax": _graph("dax", "dax", "dax", 3000),
    "wfcommons": _graph("json", "wfcommons", "wfcommons*", 2000),
    "matrix_market": _graph("mtx", "mtx", "matrix_market", 3000),
    "any_graph": Reader(
        "gz",
        files.graph,
        seeds.saved_graphs,
        Mutator.text,
        "host/graphs/_read host/graphs/_text host/graphs/_build host/graphs/_weights",
        2000,
    ),
    "configuration": Reader(
        "toml",
        files.configuration,
        partial(stored, "machine.toml"),
        Mutator.toml,
        "host/config_file host/toml_file",
        2000,
    ),
    "settings": Reader(
        "txt", files.settings, lambda: [seeds.SETTINGS], Mutator.text, "spec/config", 2000
    ),
    "launch_list": Reader(
        "toml",
        files.launch_list,
        partial(stored, "launches.toml"),
        Mutator.toml,
        "host/launch_list/*",
        2000,
    ),
    "kernel_list": Reader(
        "toml",
        files.kernel_list,
        partial(stored, "kernels.toml"),
        Mutator.toml,
        "host/gpu_bench/_read host/gpu_bench/_sizes",
        2000,
    ),
    "study": Reader(
        "toml",
        files.study,
        lambda: [seeds.STUDY, *stored("study.toml")],
        Mutator.toml,
        "sim/sweep/_read sim/sweep/_schema sim/sweep/_crossing sim/sweep/_points",
        1500,
    ),
    "sweep_results": Reader(
        "json", files.sweep_results, seeds.sweeps, Mutator.json, "sim/sweep/_record", 400
    ),
    "sweep_journal": Reader(
        "jsonl",
        files.journal,
        lambda: [b"".join(one.splitlines(True)[:2]) for one in stored("sweep/.*/journal.jsonl")],
        Mutator.text,
        "sim/sweep/_journal",
        1000,
    ),
    "scenarios": Reader(
        "jsonl",
        files.scenarios,
        lambda: [seeds.SCENARIOS, gzip.compress(seeds.SCENARIOS, mtime=0)],
        Mutator.json,
        "host/scenarios sim/rooms",
        2000,
    ),
    "weights": Reader(
        "json",
        files.weights,
        partial(stored, "weights.json"),
        Mutator.json,
        "host/seer/_weights",
        1000,
    ),
    "manifest": Reader(
        "json",
        files.manifest,
        seeds.manifests,
        Mutator.json,
        "sim/given/_manifest",
        2000,
    ),
    "verilog": Reader(
        "v",
        files.verilog,
        lambda: [seeds.VERILOG],
        Mutator.text,
        "sim/given/_text sim/given/_sources",
        1000,
    ),
    "liberty": Reader(
        "lib",
        files.liberty,
        lambda: [seeds.LIBERTY, gzip.compress(seeds.LIBERTY, mtime=0)],
        Mutator.text,
        "rtl_gen/synth/_liberty",
        4000,
    ),
    "nvcc_flags": Reader(
        "txt", files.flags, lambda: [seeds.FLAGS], Mutator.text, "host/cuda/_flags", 2000
    ),
    "assembly": Reader(
        "s", files.assembly, lambda: [seeds.ASSEMBLY], Mutator.text, "spec/assembly", 4000
    ),
}
