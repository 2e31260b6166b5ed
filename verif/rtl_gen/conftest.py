"""Generated kits, and the tools that read them."""

import ctypes
import os
import re
import shutil
import subprocess
from ctypes import byref, c_bool, c_int32, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gridloom.rtl_gen import generate
from gridloom.sim.tools import require_icarus, require_verilator
from gridloom.spec.config import ENGINES, PRESETS, Config
from gridloom.verif.scheduler.machines import TINY

LEAST = Config(**{key.name: key.metadata["low"] for key in fields(Config) if "low" in key.metadata})
CONFIGS = {
    "default": Config(),
    "h100": replace(PRESETS["h100"], engines=("dats",)),
    "tiny": replace(TINY, shared_reserved=100),
    "dats": replace(TINY, engines=("dats",)),
    "maestro": replace(TINY, engines=("maestro",), tie_order=(2, 0, 1)),
    "least": LEAST,
    "no_engine": replace(LEAST, sms=2, engines=()),
    "launcher": replace(LEAST, sms=3, engines=(), device_slots=8),
    "launcher_least": replace(LEAST, device_slots=1),
    "launcher_dats": replace(TINY, engines=("dats",), device_slots=2),
    "launcher_maestro": replace(TINY, engines=("maestro",), device_slots=64),
    "launcher_default": Config(device_slots=2048),
    "seer": replace(TINY, engines=("maestro", "seer")),
    "seer_least": replace(LEAST, engines=("maestro", "seer")),
    "seer_pair": replace(LEAST, sms=2, engines=("maestro", "seer")),
    "seer_launcher": replace(LEAST, sms=3, engines=ENGINES, device_slots=8),
    "seer_default": Config(engines=ENGINES),
}
GPU = replace(
    TINY,
    sms=1,
    blocks_per_sm=2,
    warps_per_sm=4,
    registers_per_sm=1024,
    register_page=128,
    shared_per_sm=512,
    shared_page=128,
    shared_reserved=100,
    lanes=4,
    scoreboard_slots=2,
    access_slots=16,
    l1_bytes=4096,
    code_cache_bytes=512,
    local_per_thread=16,
)
# Each of these takes long to generate, so only slow tests use any but the first.
GPUS = {
    "gpu": replace(GPU, engines=()),
    "gpu_engines": GPU,
    "gpu_least": replace(LEAST, lanes=4, warps_per_sm=2, registers_per_sm=256, shared_per_sm=16),
    "gpu_wide": replace(GPU, lanes=32, engines=("maestro",), local_per_thread=65536),
    "gpu_launcher": replace(GPU, sms=2, engines=(), device_slots=2),
    "gpu_launcher_least": replace(
        LEAST, lanes=4, warps_per_sm=2, registers_per_sm=256, shared_per_sm=16, device_slots=1
    ),
    "gpu_seer": replace(GPU, sms=2, engines=("maestro", "seer"), signature_slots=64),
    "gpu_seer_least": replace(
        LEAST, lanes=4, warps_per_sm=2, registers_per_sm=256, shared_per_sm=16, engines=ENGINES
    ),
    "gpu_seer_launcher": replace(GPU, engines=("maestro", "seer"), device_slots=2),
    "gpu_fpga": PRESETS["fpga"],
}


class Kit:
    """A folder that `generate` wrote, which tests leave as it is."""

    def __init__(self, name, folder):
        self.config, self.folder = (CONFIGS | GPUS)[name], folder
        self.top = "gpu" if name in GPUS else "scheduler"
        self.files = generate(self.config, folder, top=self.top)

    def __truediv__(self, name):
        return self.folder / name


@pytest.fixture(scope="session")
def kits(tmp_path_factory):
    return cache(lambda name: Kit(name, tmp_path_factory.mktemp(f"kit_{name}")))


@pytest.fixture
def copy(kits, tmp_path):
    return lambda name: shutil.copytree(kits(name).folder, tmp_path / "kit")


@pytest.fixture(scope="session")
def shell():
    """Runs a command line in a folder, with both simulators on the path. Gives what it printed."""
    tools = require_verilator(), require_icarus()
    env = {**os.environ, **tools[0].env}
    env["PATH"] = os.pathsep.join([*(str(tool.path.parent) for tool in tools), env["PATH"]])
    # These runs are short, so optimizing them would only slow their builds.
    env["MAKEFLAGS"] += " OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0"

    def run(line, folder, *, fails=False):
        done = subprocess.run(
            line, shell=True, cwd=folder, env=env, capture_output=True, text=True, timeout=600
        )
        assert bool(done.returncode) == fails, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout + done.stderr

    return run


def _structure(**members):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(members.items())})


def _words(*names):
    return dict.fromkeys(names, c_uint32)


class Driver:
    """The kit's C driver through ctypes. `driver.probe(...)` gives the name of its result."""

    Kernel = _structure(**_words("launch", "parameters", "warps", "register_pages", "shared_pages"))
    Task = _structure(**_words("kernel", "x"), y=c_uint16, z=c_uint16, join=c_bool)
    Graph = _structure(
        **dict.fromkeys(("kernels", "tasks", "edges"), c_void_p), **_words("k", "t", "e")
    )
    Image = _structure(
        buffer=c_void_p,
        **dict.fromkeys(("size", "used", "needed"), c_uint64),
        **_words("address", "command_address", "commands"),
        finished=c_bool,
        private=c_uint32 * 128,
    )
    Range = _structure(grid=c_uint32, first=c_int32, stride=c_uint16, count=c_uint16, skip=c_uint8)
    Pattern = _structure(
        ranges=c_void_p, r=c_uint32, period=c_uint16, rows=c_uint16, step=c_int32, jump=c_int32
    )
    Grid = _structure(
        kernel=Kernel,
        **_words("x", "y", "z"),
        slot=c_uint8,
        overlap=c_uint8,
        urgent=c_bool,
        pattern=c_void_p,
        guess=c_void_p,
    )
    Guess = _structure(**dict.fromkeys(("context", "tree", "size"), c_uint8), throttled=c_bool)
    Batch = _structure(grids=c_void_p, edges=c_void_p, **_words("g", "e"))
    Setup = _structure(**_words("counters", "stamps"), consumer_first=c_bool, stall=c_bool)
    Device = _structure(**dict.fromkeys(("base", "read", "write", "context"), c_void_p))
    Settings = _structure(
        **_words("launch_latency", "stall_limit"),
        level_bound=c_uint16,
        **dict.fromkeys(("most_room", "irq_on_done", "irq_on_error"), c_bool),
    )
    World = _structure(
        **dict.fromkeys(("memory", "cycles", "first_block", "log"), c_void_p),
        **_words("address", "size", "log_size", "rows", "status", "parameters", "misuses", "irq"),
    )

    def __init__(self, kit, path):
        self.config, self.library = kit.config, ctypes.CDLL(str(path))
        self.library.gridloom_read_counter.restype = c_uint64
        self.library.gridloom_result_text.restype = ctypes.c_char_p
        found = re.findall(
            r"GRIDLOOM_(?:E_)?(\w+) = (\d+)", (kit / "gridloom_driver.h").read_text()
        )
        self.results = {int(number): name for name, number in found}

    def __getattr__(self, name):
        def call(*arguments):
            passed = (byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments)
            return self.results[getattr(self.library, f"gridloom_{name}")(*passed)]

        return call

    def new_image(self, size, address=0):
        """An image, in a buffer of junk that has 64 bytes more."""
        image = self.Image()
        image.memory = np.full(size + 64, 0xEE, np.uint8)
        buffer = c_void_p(image.memory.ctypes.data)
        assert self.image_init(image, buffer, c_size_t(size), c_uint32(address)) == "OK"
        return image

    def add_graph(self, image, kernels, tasks, edges, spare=0):
        arrays = [(self.Kernel * len(kernels))(*kernels), (self.Task * len(tasks))(*tasks)]
        arrays.append((c_uint32 * 2 * len(edges))(*edges))
        graph = self.Graph(*map(ctypes.addressof, arrays), *map(len, arrays))
        words = 4 * len(tasks) + len(edges) + 1 + spare
        return self._with_workspace(words, self.image_add_graph, image, graph)

    def add_batch(self, image, queue, grids, edges=(), spare=0):
        """A grid is a dict. Its `pattern` is the ranges, the period, rows, step and jump, and
        its `guess` the fields of that.
        """
        array, held = (self.Grid * len(grids))(), []
        for n, grid in enumerate(grids):
            given = {"x": 1, "y": 1, "z": 1, **grid}
            kernel = self.Kernel(
                given.pop("launch", 0), given.pop("parameters", 0), given.pop("warps", 1)
            )
            if "pattern" in given:
                ranges, *cursor = given["pattern"]
                held.append((self.Range * len(ranges))(*ranges))
                held.append(self.Pattern(ctypes.addressof(held[-1]), len(ranges), *cursor))
                given["pattern"] = ctypes.addressof(held[-1])
            if "guess" in given:
                held.append(self.Guess(*given["guess"]))
                given["guess"] = ctypes.addressof(held[-1])
            array[n] = self.Grid(kernel, **given)
        pairs = np.array(edges, np.uint32)
        batch = self.Batch(ctypes.addressof(array), pairs.ctypes.data, len(grids), len(edges))
        words = 4 * min(sum(g.x * g.y * g.z for g in array), 1 << 20) + len(edges) + 1 + spare
        return self._with_workspace(words, self.image_add_batch, image, queue, batch)

    def _with_workspace(self, words, call, *arguments):
        workspace = np.full(words + 1, 0xEEEEEEEE, np.uint32)
        result = call(*arguments, c_void_p(workspace.ctypes.data), c_size_t(words))
        assert workspace[words] == 0xEEEEEEEE
        return result


@pytest.fixture(scope="session")
def drivers(kits, shell, tmp_path_factory):
    """Compiles a kit's driver, with the manual's examples."""

    @cache
    def build(name):
        kit, folder = kits(name), tmp_path_factory.mktemp("driver")
        page = (Path(__file__).parents[2] / "docs/integration.md").read_text(encoding="utf-8")
        if kit.top != "gpu":
            page = page.partition("\n## The GPU\n")[0]
        (folder / "example.c").write_text("".join(re.findall(r"```c\n(.*?)```", page, re.DOTALL)))
        flags = "-std=c99 -Wall -Wextra -Werror -pedantic -Wconversion -Wshadow -O2 -fPIC -shared"
        shell(f"cc {flags} -I'{kit.folder}' '{kit.folder}'/*.c example.c -o driver.so", folder)
        return Driver(kit, folder / "driver.so")

    return build


@pytest.fixture(scope="session")
def benches(kits, shell, tmp_path_factory):
    """A kit's design under Verilator, behind the C driver's callbacks."""

    @cache
    def build(name):
        kit, folder = kits(name), tmp_path_factory.mktemp("rtl")
        sources = kit / f"gridloom_{kit.top}.v", Path(__file__).with_name("driver_bench.cpp")
        options = "--cc --exe --build --x-initial unique -CFLAGS -fPIC -LDFLAGS -shared -o bench.so"
        options += f" --prefix Vtop -CFLAGS -DIS_GPU={kit.top == 'gpu':d}"
        options += f" -CFLAGS -DHAS_SEER={'seer' in kit.config.engines:d}"
        shell(f"verilator {options} '{sources[0]}' '{sources[1]}'", folder)
        return ctypes.CDLL(str(folder / "obj_dir/bench.so"))

    return build


@pytest.fixture(scope="session")
def rtl(benches):
    return benches("tiny")
