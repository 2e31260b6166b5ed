"""What SEER adds to the kit: its testbenches' speculation, and the driver's guesses and weights."""

import re
import shutil
from ctypes import byref, c_void_p
from pathlib import Path
from random import Random

import numpy as np
import pytest

from gridloom.host.driver import ImageBuilder
from gridloom.spec import seer
from gridloom.spec.image import Opcode, command
from gridloom.spec.speculation import Binning
from gridloom.verif.marks import quick_at
from gridloom.verif.rtl_gen import test_gpu_testbench as gpu
from gridloom.verif.rtl_gen.tampering import tamper
from gridloom.verif.rtl_gen.test_c_queues import ADDRESS, GRID, Machine, at, decoded, set_up
from gridloom.verif.rtl_gen.test_testbench import ICARUS
from gridloom.verif.rtl_gen.test_verilog import LINT

EARLY = {
    "seer": (6, 4),
    "seer_least": (0, 0),
    "seer_pair": (1, 1),
    "seer_launcher": (2, 1),
    "seer_default": (6, 4),
}
"""The fewest speculative blocks and squashes."""
WEIGHTS = np.arange(seer.WEIGHTS).astype(np.int8) * np.int8(37)
GUESSED = {"slot": 1, "overlap": 1, "guess": (0, 0, 0, False)}


def speculated(printed):
    assert "PASS" in printed
    return tuple(map(int, re.search(r"(\d+) speculative blocks, (\d+) squashes", printed).groups()))


@pytest.mark.parametrize("name", quick_at(EARLY, "seer_pair"))
def test_the_design_passes_lint_and_the_testbench(copy, shell, name):
    folder = copy(name)
    for line in (LINT, "verilator --lint-only -Wall gridloom_sm_adapter.v"):
        assert "%Warning" not in shell(line, folder)
    assert min(np.subtract(speculated(shell(ICARUS, folder)), EARLY[name])) >= 0


# By the plusarg that turns it on: a port, its value then, and what the testbench must say.
DEFECTS = {
    "firm": ("dispatch_speculative", "1'b0", "is firm before the commit"),
    "stuck": ("dispatch_speculative", "1'b1", "speculates without a command"),
    "again": ("dispatch_speculative", "@ | TB.commits != 0", "must not be speculative"),
    "soon": ("commit", "@ | squash_valid", "a commit came while launch 0 ran"),
    "twice": ("commit", "@ | TB.commits == 1", "there were 2 commits"),
    "moved": ("dispatch_sm", "TB.commits != 0 ? (@ + 2'h1) % 2'h3 : @", "another tag or SM"),
    "wrong": ("dispatch_x", "TB.commits != 0 ? 32'h1 : @", "has no block 1 to start"),
    "untold": ("predicted_counter", "@ + 25'h1", "block 0 of launch 1 must not be speculative"),
    "near": ("m_axi_rdata", "@[47:0] == 48'h020202020101 ? @ + 128'h100 : @", "counter 6 must not"),
    "lost": ("squash_valid", "1'b0", "error 00000100"),
    "tolerant": ("squash_valid", "@ & !irq", "register 01c reads 0,"),
    "count": ("s_axil_rdata", "s_axil_araddr == 12'h188 ? 0 : @", "register 188 reads 0,"),
}


@pytest.fixture(scope="module")
def breakable(kits, shell, tmp_path_factory):
    folder = shutil.copytree(kits("seer").folder, tmp_path_factory.mktemp("breakable") / "kit")
    for port in {port for port, *_ in DEFECTS.values()}:
        expression = "@"
        for name, (its_port, broken, _) in DEFECTS.items():
            if its_port == port:
                broken = broken.replace("TB.commits", "(TB.guessing ? TB.commits : 0)")
                expression = gpu.defect(name, broken, expression)
        tamper(folder, port, expression.replace("TB", "gridloom_scheduler_tb"))
    shell(f"{gpu.BUILD.replace('_gpu', '_scheduler')} -DGRIDLOOM_STRICT_RAM *.v", folder)
    return folder


@pytest.mark.slow
def test_the_testbench_passes_from_random_power_up_states(breakable, shell):
    for seed in range(1, 41):
        assert speculated(shell(f"obj_dir/tb {gpu.RANDOM.format(seed)}", breakable))[1] >= 4


@pytest.mark.slow
@pytest.mark.parametrize("name", DEFECTS)
def test_the_testbench_fails_on_a_broken_engine(breakable, shell, name):
    assert DEFECTS[name][2] in shell(f"obj_dir/tb +{name}", breakable, fails=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "squashes"), [("gpu_seer", 1), ("gpu_seer_launcher", 1), ("gpu_seer_least", 0)]
)
def test_the_gpu_passes_lint_and_the_testbench_which_can_fail(copy, shell, name, squashes):
    folder = copy(name)
    assert "%Warning" not in shell(gpu.LINT, folder)
    shell(f"iverilog -g2005 {gpu.SOURCES}", folder)
    # No SM hears of a write.
    path, deaf = folder / "gridloom_gpu.v", gpu.defect("deaf", "1'b0", r"(\2)")
    port = r"(?s)( conflict_detector \(.*?\.written__valid)\((\w+)\)"
    path.write_text(re.sub(port, rf"\1({deaf})", path.read_text()))
    shell(f"{gpu.BUILD} {gpu.SOURCES}", folder)
    for seed in range(1, 4):
        assert speculated(shell(f"obj_dir/tb {gpu.RANDOM.format(seed)}", folder))[1] == squashes
    if squashes:
        assert "child 0 stored 00001105" in shell("obj_dir/tb +deaf", folder, fails=True)


@pytest.fixture
def driver(drivers):
    return drivers("seer_pair")


def add_weights(driver, image, queue=0, weights=WEIGHTS):
    return driver.image_add_weights(image, queue, c_void_p(weights.ctypes.data))


def test_weights_have_the_python_packing_in_any_queue(driver):
    image = driver.new_image(4096, ADDRESS)
    assert add_weights(driver, image, 1) == add_weights(driver, image, 0, WEIGHTS[::-1].copy())
    assert add_weights(driver, image, 2) == driver.image_add_weights(image, 0, None) == "ARGUMENT"
    assert add_weights(driver, driver.new_image(704)) == "SPACE"
    assert driver.image_finish(image) == "OK" and add_weights(driver, image) == "ARGUMENT"
    lines = np.concatenate([WEIGHTS[::-1], WEIGHTS]).view("<u4").reshape(-1, 4)
    words = {f"word{n}": column for n, column in enumerate(lines.T)}
    expected = command(Opcode.WEIGHTS, line=np.arange(48) % 24, **words).tobytes()
    assert at(image, image.command_address + 32, len(expected)) == expected


def test_a_guess_has_the_bins_that_python_gives_it(driver):
    rng = Random(1)
    for _ in range(200):
        sizes = [
            {"x": rng.choice([1, 3, 64, 65, 200]), "y": rng.choice([1, 1, 2, 70])}
            | {"z": rng.choice([1, 1, 1, 3])}
            for _ in range(2)
        ]
        parent, own = (Binning.of(**size) for size in sizes)
        guess = dict(zip(("context", "tree", "size"), rng.choices(range(8), k=3), strict=True))
        guess["throttled"] = rng.getrandbits(1)
        image, earlier = set_up(driver, 1 << 20, counters=90_000), rng.randrange(6)
        for _ in range(earlier):
            assert driver.add_batch(image, 0, [{"slot": 1}]) == "OK"
        grids = [sizes[0], sizes[1] | GUESSED | {"guess": guess.values()}]
        assert driver.add_batch(image, 0, grids) == driver.image_finish(image) == "OK"

        origin, step = own.centres(parent)
        bins = {"bin_blocks": own.bin_blocks, "last_bin": own.bins - 1, "origin": origin}
        bins |= {"last_blocks": own.blocks - (own.bins - 1) * own.bin_blocks, "step": step}
        bins |= {"axis": own.axis, "shift": own.shift}
        bins |= {"parent_axis": parent.axis, "parent_shift": parent.shift}
        gate = {"slot": 1, "counter": parent.blocks}
        expected = [
            command(Opcode.SPECULATE, turn=earlier % 4, **gate, **guess, **bins),
            command(Opcode.LINK, gated=1, **gate),
            command(Opcode.GRID, **GRID | sizes[1], slot=1, overlap=1),
        ]
        last = image.command_address + 32 * (image.commands - 3)
        assert at(image, last, 96) == np.array(expected).tobytes()


@pytest.mark.parametrize(("parents", "counts"), [(254, [1, 255]), (255, [0, 0])])
def test_a_guess_counts_as_one_more_parent(driver, parents, counts):
    image, grids = set_up(driver, counters=300), [{"x": parents}, GUESSED | {"x": 2}]
    edges = [(n, parents + 1) for n in range(parents)]
    assert driver.add_batch(image, 0, grids, edges) == driver.image_finish(image) == "OK"
    commands = list(decoded(image, image.command_address, image.commands))
    assert at(image, commands[0]["counters"] + parents, 2) == bytes(counts)
    speculates = any(each["opcode"] == Opcode.SPECULATE for each in commands)
    assert speculates == commands[-1]["overlap"] == any(counts)


@pytest.mark.parametrize(
    "grids",
    [
        [GUESSED],
        *([{}, GUESSED | other] for other in ({"slot": 0}, {"overlap": 0}, {"overlap": 2})),
        *([{}, GUESSED | {"guess": guess}] for guess in ((8, 0, 0), (0, 8, 0), (0, 0, 8))),
    ],
)
def test_a_guess_that_could_be_unsafe_is_refused(driver, grids):
    image = set_up(driver, counters=4)
    assert driver.add_batch(image, 0, grids) == "ARGUMENT" and image.commands == 1


def test_a_scheduler_without_seer_takes_no_guess(drivers):
    driver = drivers("tiny")
    image = set_up(driver, counters=4)
    assert driver.add_batch(image, 0, [{}, GUESSED]) == add_weights(driver, image) == "NO_SEER"


@pytest.mark.slow
def test_the_gpus_driver_takes_no_guess_about_a_transfer(drivers):
    driver = drivers("gpu_seer")
    image, transfer = set_up(driver, counters=4), {"parameters": 1}
    for grids in ([transfer, GUESSED], [{}, GUESSED | transfer]):
        assert driver.add_batch(image, 0, grids) == "ARGUMENT"
    assert driver.add_batch(image, 0, [{}, GUESSED]) == "OK"


@pytest.mark.slow
def test_the_manuals_example_runs(drivers, benches):
    driver, safe = drivers("seer"), np.ones(seer.WEIGHTS, np.int8)
    image = driver.new_image(4096, ADDRESS)
    assert driver.library.build_guess(byref(image), c_void_p(safe.ctypes.data)) == 0
    machine = Machine(driver, benches("seer"), image, [4, 4], [50, 50, 50, 1500] + [2000] * 4)
    start, end = machine.run()
    assert start[4:7].max() < end[3] < start[7]


def test_the_image_pages_example_is_what_python_packs():
    builder, bins = ImageBuilder(), Binning.of(200, 1, 1)
    origin, step = bins.centres(Binning.of(100, 1, 1))
    fields = {"bin_blocks": bins.bin_blocks, "last_bin": bins.bins - 1, "last_blocks": 4}
    fields |= {"shift": bins.shift, "parent_shift": 1, "origin": origin, "step": step}
    builder.set_up(counters=builder.add_array(np.full(50, 0x01010101, "<u4"), 1024))
    for each in (
        command(Opcode.WEIGHTS, word0=0x0101FFFF, word1=0x01010101),
        command(Opcode.GRID, **GRID | {"x": 100}),
        command(Opcode.SPECULATE, slot=1, **fields),
        command(Opcode.LINK, slot=1, gated=1),
        command(Opcode.GRID, **GRID | {"x": 200, "launch": 1, "slot": 1, "overlap": 1}),
    ):
        builder.add_commands(each)
    expected = builder.build().words
    page = (Path(__file__).parents[2] / "docs/image.md").read_text(encoding="utf-8")
    words = np.zeros_like(expected)
    for address, row in re.findall(r"^([0-9a-f]{4})  ([0-9a-f ]+)#", page, re.MULTILINE):
        words[int(address, 16) // 4 :][: len(row.split())] = [int(w, 16) for w in row.split()]
    assert (words[256:] == expected[256:]).all()
