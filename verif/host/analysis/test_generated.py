"""The prediction for random kernels against what the interpreter sees them touch."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridloom.host.analysis import KernelAnalysis
from gridloom.host.footprint import READ, WRITE
from gridloom.host.interpreter import Interpreter, Memory
from gridloom.host.ptx import parse
from gridloom.spec.config import Config
from gridloom.verif.cuda.kernels import BUFFER_BYTES, BUFFERS, generate_kernel, pack_arguments

BASE, PITCH = 1 << 36, 2 * BUFFER_BYTES
STARTS = [BASE + number * PITCH for number in range(BUFFERS)]
GRIDS = [(1, 1, 1), (13, 1, 1), (40, 1, 1), (9, 2, 1), (1, 11, 1), (3, 2, 2)]
BLOCKS = [(1, 1, 1), (2, 1, 1), (4, 1, 1), (4, 3, 1), (1, 5, 2), (37, 1, 1)]


def bytes_of(boxes, blocks):
    """By block and use, a flag for each byte of the buffers and of the gaps between them."""
    flags = np.zeros((blocks, 2, BUFFERS * PITCH), bool)
    assert np.all(boxes["block"][1:] >= boxes["block"][:-1])
    for address, width, stride, rows, block, use, _ in boxes.tolist():
        for row in range(rows):
            start = address + row * stride - BASE
            flags[block, (READ, WRITE).index(use), max(start, 0) : max(start + width, 0)] = True
    return flags


def check_tree(analysis):
    """Its second walk of the kernel agrees with the first on what feeds each address."""
    nodes = analysis.address_tree.nodes
    fed = {
        id(node.instruction): {id(nodes[n].instruction) for n in node.loads}
        for node in nodes
        if node.kind == "access"
    }
    assert fed == {id(one.instruction): {*map(id, one.loads)} for one in analysis.accesses}


def check(seed, static):
    rng = random.Random(seed)
    module = parse(generate_kernel(rng, static=static))
    analysis = KernelAnalysis(module, "kernel")
    exact = all(each.address == "static" and not each.conditional for each in analysis.accesses)
    assert exact or not static
    if not static:
        check_tree(analysis)
    memory = Memory()
    for start in STARTS:
        memory.map(start, np.frombuffer(bytearray(rng.randbytes(BUFFER_BYTES)), np.uint8), "buffer")
    interpreter = Interpreter(module, memory, {})
    for _ in range(3):
        grid, block = rng.choice(GRIDS), rng.choice(BLOCKS)
        scalars = [rng.choice((rng.randrange(40), rng.randrange(-9, 999))) for _ in range(2)]
        arguments = pack_arguments(rng.choices(STARTS, k=BUFFERS), scalars)
        outcome = interpreter.run("kernel", grid, block, arguments, config=Config(), budget=1 << 22)
        prediction = analysis.footprint(
            grid, block, arguments, symbols={}, allocations=dict.fromkeys(STARTS, BUFFER_BYTES)
        )
        seen = bytes_of(outcome.footprint, np.prod(grid))
        foreseen = bytes_of(prediction.boxes, np.prod(grid))
        assert not np.any(seen & ~foreseen), "the analysis missed a byte"
        assert not (static and prediction.fallbacks)
        if exact and not prediction.fallbacks:
            assert np.array_equal(seen, foreseen), "the analysis foresaw a byte too many"


@pytest.mark.parametrize("static", [True, False])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1 << 32))
def test_the_prediction_holds_the_footprint_and_equals_it_where_static(seed, static):
    check(seed, static)
