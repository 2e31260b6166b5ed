"""Kernels that nvcc compiled: those of the fusion benchmark, and those of the CUDA examples."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.cuda._executor import Executor
from gridloom.host.cuda.operations import Launch, Load
from gridloom.host.fusion import STRATEGIES, fuse
from gridloom.host.gpu_bench import read_cases
from gridloom.host.ptx import layout
from gridloom.verif.fusion.corners import CORNERS, job
from gridloom.verif.fusion.jobs import VARIANTS, Job

EXAMPLES = Path(__file__).parents[3] / "examples"
INTERPRETED = ("gelu", "harris", "lu", "inverse_cdf", "bucket_sort", "shi_tomasi")
RUNS = json.loads((EXAMPLES / "cuda/expected.json").read_text())["runs"]
TINY = {run["program"]: tuple(run["arguments"]) for run in RUNS if run["arguments"]}


def pairs(names):
    return [f"{first}+{second}" for first, second in product(names, repeat=2)]


@cache
def case_of(name):
    return read_cases(EXAMPLES / "fusion/kernels.toml", [name], blocks=2)[name]


def benchmark_job(name, copy=0):
    case = case_of(name)
    values = [one if one.shape else one.tobytes() for one in case.values(case.arrays(copy))]
    return Job(case.text, case.kernel, case.grid, case.block, tuple(values), case.shared)


@pytest.mark.slow
@pytest.mark.parametrize("pair", pairs(INTERPRETED))
def test_a_pair_of_the_benchmark(pair, check):
    first, second = pair.split("+")
    for options in VARIANTS.values():
        check(benchmark_job(first), benchmark_job(second, 1), **options)


@pytest.mark.slow
@pytest.mark.parametrize("pair", pairs((*INTERPRETED, "gemm")))
def test_ptxas_takes_a_pair_of_the_benchmark(pair, assemble):
    for strategy in STRATEGIES:
        fused = fuse(*(benchmark_job(name).kernel for name in pair.split("+")), strategy)
        assert fused.name in assemble(fused.text)


def test_matrix_instructions_pass_through_in_order():
    gemm = benchmark_job("gemm").kernel

    def matrix_steps(function):
        steps = (step for step in function.instructions() if step.opcode == "wmma")
        return [(step.modifiers, re.findall(r"\d+", " ".join(step.defines()))) for step in steps]

    wanted = matrix_steps(gemm.module.function[gemm.name])
    assert {modifiers[0] for modifiers, _ in wanted} == {"load", "mma", "store"}
    for strategy in STRATEGIES:
        fused = fuse(
            job(**CORNERS["barriers"], block=gemm.block, grid=2).kernel,
            replace(gemm, grid=None),
            strategy,
        )
        found = matrix_steps(fused.module.function[fused.name])
        # A merged graph has copies of each, among which the original order must be.
        remaining = iter(found)
        assert all(step in remaining for step in wanted)
        assert all(step in wanted for step in found)


@cache
def example_jobs(flags):
    """Each kernel's first launch, with a copy of what lay behind each pointer."""
    jobs = {}
    for program, arguments in TINY.items():
        executor, loads = Executor(), []
        options = ProgramOptions(arguments, flags.split())
        for step in capture(EXAMPLES / "cuda" / program, options).operations:
            loads += [step] * isinstance(step, Load)
            if isinstance(step, Launch) and (program, step.kernel) not in jobs:
                jobs[program, step.kernel] = job_of(step, loads[step.module], executor.memory)
            executor.execute(step)
    return list(jobs.values())


def job_of(launch, load, memory):
    parameters, values = load.module.function[launch.kernel].parameters, []
    for parameter, offset in zip(parameters, layout(parameters)[0].values(), strict=True):
        value = launch.arguments[offset : offset + parameter.size]
        if memory.view(address := int.from_bytes(value, "little"), 1) is not None:
            value = memory.view(address, memory.nearest(address).end - address).copy()
        values.append(value)
    return Job(load.text, launch.kernel, launch.grid, launch.block, tuple(values), launch.shared)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("flags", ["", "-lineinfo", "-G", "--use_fast_math"])
def test_the_cuda_examples_with_one_another(flags, strategy, check, assemble):
    jobs, partners = example_jobs(flags), set()
    for first, second in product(jobs, repeat=2):
        x, y, z = first.block
        if first.block != second.block or (strategy == "horizontal" and x * y * z % 32):
            continue
        grid = tuple(map(min, first.grid, second.grid))
        fused = check(replace(first, grid=grid), replace(second, grid=grid), strategy)
        if first.name not in partners:
            assert fused.name in assemble(fused.text, "-O1")
        partners.add(first.name)
    assert len(partners) >= 15
