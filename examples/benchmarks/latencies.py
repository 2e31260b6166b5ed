"""Measure the latencies by which kernels are woven. `make bench-latencies` runs this.

latencies.cu times a loop of dependent instructions at two lengths. Their difference is free of the
loop and of reading the clock.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from gridloom.host.config_file import load_config
from gridloom.host.cuda import capture, require_nvcc
from gridloom.host.native.programs import run_tool
from gridloom.spec.errors import GridloomError

SOURCE = Path(__file__).with_suffix(".cu")
FIELDS = {
    "integer": ["add, xor"],
    "floating": ["fma.rn.f32"],
    "slow": ["div.rn.f32", "sqrt.rn.f32", "neg, ex2.approx.ftz.f32"],
    "shared": ["ld.shared"],
    "shuffle": ["shfl.sync.bfly"],
    "memory": ["ld.global, past the L1"],
    "atomic": ["atom.global.add"],
    "matrix": ["wmma.mma, 16 x 16 x 16"],
    "barrier": ["bar.sync, 8 warps"],
}
"""Each field of `Latencies` is the mean of these chains."""
_RUNS = 5


class Chain(NamedTuple):
    title: str
    links: int
    short: int
    long: int

    @property
    def latency(self) -> float:
        return (self.long - self.short) / self.links


def _chains(printed: str) -> list[Chain]:
    rows = (line.split("\t") for line in printed.splitlines())
    return [Chain(title, *map(int, numbers)) for title, *numbers in rows]


def on_gpu() -> dict[str, float]:
    """The median of several runs."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "latencies")
        run_tool([*require_nvcc().command, "-arch=native", "-DREAL_GPU", "-o", program, SOURCE])
        runs = [_chains(run_tool([program])) for _ in range(_RUNS)]
    return {
        same[0].title: statistics.median(chain.latency for chain in same)
        for same in zip(*runs, strict=True)
    }


def on_rtl(config: str = "small") -> dict[str, float]:
    """The program prints the interpreter's clock, so the cycles are taken from the RTL's copies."""
    from gridloom.host.gpu_driver import load_program
    from gridloom.sim.harness import simulate_gpu

    program = capture(SOURCE)
    contents = simulate_gpu(load_program(program, load_config(config)), "barrier").contents
    assert contents
    cycles = [int(copy.view("<u4")[0]) for copy in contents.readbacks]
    chains = zip(_chains(program.stdout.decode()), cycles[::2], cycles[1::2], strict=True)
    return {one.title: one._replace(short=short, long=long).latency for one, short, long in chains}


def fields(measured: dict[str, float]) -> dict[str, int]:
    """Those that the machine has."""
    return {
        field: round(statistics.mean(measured[title] for title in titles))
        for field, titles in FIELDS.items()
        if titles[0] in measured
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sm", choices=["rtl", "gpu"], default="rtl", help="ours, or a real one")
    parser.add_argument("--config", default="small", help="of the RTL")
    options = parser.parse_args()
    try:
        measured = on_gpu() if options.sm == "gpu" else on_rtl(options.config)
    except GridloomError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    print("| Chain | Cycles |\n|---|---:|")
    for title, cycles in measured.items():
        print(f"| {title} | {cycles:.1f} |")
    found = fields(measured)
    print("\n" + ", ".join(f"{field}={cycles}" for field, cycles in found.items()))
    if "matrix" not in found:
        print("This SM has no matrix unit.")


if __name__ == "__main__":
    main()
