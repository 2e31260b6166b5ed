"""The file of kernels."""

import struct

import numpy as np
import pytest

from gridloom.host.cuda import find_nvcc
from gridloom.host.gpu_bench import Buffer, read_cases
from gridloom.spec.errors import InputError


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_sizes_follow_the_blocks_and_the_scalars(kernels):
    edit(kernels, "value = 3", 'value = "min(blocks, 4) * 10 // 3 - 7 % 4"')
    edit(kernels, '"32 * blocks" }', '"amount + max(-1, 1)" }')
    edit(kernels, "block = 32", 'block = [8, 4]\ngrid = ["blocks", 2]\nshared = "4 * amount"')
    (case,) = read_cases(kernels, ["flip"], blocks=5).values()
    assert (case.kernel, case.grid, case.block, case.shared) == ("flip", (5, 2, 1), (8, 4, 1), 40)
    assert [len(array) for array in case.arrays().values()] == [160, 11]
    assert case.pack({"input": 1 << 40, "output": 256}) == struct.pack("<QQI", 1 << 40, 256, 10)


def test_inputs_depend_only_on_the_seed_the_kernel_and_the_copy(kernels):
    def values(name, copy=0, names=()):
        return tuple(read_cases(kernels, names)[name].arrays(copy)["input"])

    seen = {values("shift"), values("shift", 1), values("flip")}
    assert values("shift", names=["shift"]) in seen and len(seen) == 3
    edit(kernels, "blocks = 2", "blocks = 2\nseed = 1")
    assert values("shift") not in seen


def test_the_fills():
    def array(dtype, *fill):
        return Buffer("x", np.dtype(dtype), *fill).array(np.random.default_rng(0)).tolist()

    assert array("u2", 2) == [0xA5A5] * 2
    assert array("f2", 3, "ramp", 1, 0) == [1, 0.5, 0]
    assert array("u8", 2, "ramp", 0, 2**64 - 1) == [0, 2**64 - 1]
    assert set(array("i1", 100, "uniform", -1, 1)) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "has version 2; this release reads"),
        ("version = 1", "", "has no version"),
        ("blocks = 2", "blocks = 0", "blocks must be from 1 to"),
        ("block = 32", "block = ", "kernels.toml:6: not valid TOML"),
        ("block = 32", "", "kernel flip: block is missing"),
        ("block = 32", "blok = 32", "blok is no key here"),
        ("block = 32", "block = [64, 32]", "up to 1024 threads, not 2048"),
        ("block = 32", "block = [1, 1, 1, 1]", "1 to 3 sides"),
        ("block = 32", "block = true", "whole number or a formula, not True"),
        ("block = 32", "block = 32\nkernel = 'flop'", "unlike 'flop'; the source has flip"),
        ("block = 32", "block = 32\ntarget = 'sm_80'", "PTX names its own"),
        ("kernels.flip", 'kernels."../x"', "a name has up to 100 letters"),
        ("flip.ptx", "flop.ptx", "flop.ptx: No such file"),
        ("flip.ptx", "flop.cu", "flop.cu: no such file"),
        ("flip.ptx", "flip.cubin", "must name a .cu or .ptx file"),
        ('"u32"', '"int"', "argument 1: type must be one of"),
        ('"output"', '"input"', "the name input is taken"),
        ("32 * blocks", "32 * width", "uses width, but can use only blocks, amount"),
        ("32 * blocks", "32 // (blocks - 2)", "divides by zero"),
        ("32 * blocks", "9 ** 9 ** 9", "may have only whole numbers"),
        ("32 * blocks", "print(1)", "may have only whole numbers"),
        ("32 * blocks", "32 *", "is no formula"),
        ("32 * blocks", "blocks - 2", "length must be from 1 to"),
        ("[0, 1000]", "[1000, 0]", "lower end first"),
        ("[0, 1000]", "[-1, 0]", "uniform must be from 0 to 4294967295"),
        ("[0, 1000]", "[0, 1], ramp = [0, 1]", "not both"),
        ("[0, 1000]", "7", "a list of its two ends"),
        (", value = 3", "", "a scalar needs a value, and a buffer a length"),
        ('"u32", value = 3', '"f32", value = nan', "must be a finite f32"),
        ('"u32", value', '"f32", value', "amount is a float32, but its parameter is a .u32"),
        ('"u32", value', '"u64", value', "amount is a uint64, but"),
        ("value = 3", "length = 3", "amount is a buffer's address, but"),
        ('{ name = "amount", type = "u32", value = 3 },', "", "takes 3 arguments, not 2"),
    ],
)
def test_a_fault_is_named(kernels, old, new, cause):
    edit(kernels, old, new)
    with pytest.raises(InputError) as error:
        read_cases(kernels)
    assert str(error.value).startswith(str(kernels)) and cause in str(error.value)


def test_an_unknown_name_gets_the_choices(kernels):
    with pytest.raises(InputError, match="has no kernel flop; it has flip, shift"):
        read_cases(kernels, ["flop"])


@pytest.mark.slow
@pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")
def test_cuda_is_compiled_for_its_target(kernels):
    source = kernels.with_name("two.cu")
    source.write_text("__global__ void one() {}\n__global__ void other(int*, int*, int) {}")
    edit(kernels, '"flip.ptx"', '"two.cu"\nkernel = "other"\ntarget = "sm_80"')
    case = read_cases(kernels)["flip"]
    assert case.kernel == "_Z5otherPiS_i" and case.module.target == ("sm_80",)
    source.write_text("__global__ void other() { missing(); }")
    with pytest.raises(InputError, match=r'(?s)kernel flip: .*"missing" is undefined'):
        read_cases(kernels)
