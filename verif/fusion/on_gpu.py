"""Hold fused kernels against their separate launches on a real GPU.

    python -m gridloom.verif.fusion.on_gpu --seeds 300

The interpreter forgives some things that a GPU does not, such as lanes that come to an aligned
barrier apart, and it only approximates how ptxas contracts products. This runs the corner cases and
generated pairs under each strategy. It needs nvcc and the `gpu` extra.

Launches run in worker processes. One that hangs or faults ends its worker, and a new one goes on
with the next pair. The status is 1 if any fused kernel differs, hangs or faults.
"""

import argparse
import os
import signal
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

from ...host.cuda.operations import Dim3
from ...host.fusion import FusionError, fuse
from ...host.gpu_bench._gpu import Gpu
from ...host.gpu_bench._plan import Launch, Plan
from ...spec.errors import CheckError, ToolError
from .corners import CORNERS, DIVERGENT, GPU_CORNERS, PARTNERS, job
from .generator import generate_pair
from .jobs import VARIANTS, Job, differences, run_apart

_PATIENCE_SECONDS = 5
_CORNERS = CORNERS | GPU_CORNERS
_GOOD = ("equal", "refused", "ran")


class _Real:
    """A GPU as a `Machine`. The process ends if a launch does not."""

    def __init__(self) -> None:
        self.gpu = Gpu()

    def load(self, text: str) -> bytes:
        return self.gpu.assemble(text)

    def symbol(self, module: bytes, name: str) -> int:
        return self.gpu.symbol(module, name)

    def allocate(self, contents: bytes) -> int:
        address = self.gpu.allocate(len(contents))
        self.gpu.write(address, np.frombuffer(contents, np.uint8))
        return address

    def read(self, address: int, size: int) -> bytes:
        return self.gpu.read(address, size).tobytes()

    def launch(
        self, module: bytes, name: str, grid: Dim3, block: Dim3, shared: int, arguments: bytes
    ) -> None:
        launch = Launch(module, name, grid, block, shared, arguments)
        self.gpu.resources(launch)
        signal.alarm(_PATIENCE_SECONDS)
        self.gpu.run(Plan((launch,)))
        signal.alarm(0)


def pair_names(seeds: range) -> list[str]:
    corners = [f"{one} + {one}" for one in CORNERS]
    corners += [f"{one} + {PARTNERS[at % len(PARTNERS)]}" for at, one in enumerate(CORNERS)]
    for one, other in product(GPU_CORNERS, DIVERGENT):
        corners += [f"{one} + {other}", f"{other} + {one}"]
    return [*dict.fromkeys(corners), *map(str, seeds)]


def pair_of(name: str) -> tuple[Job, Job]:
    if name.isdecimal():
        return generate_pair(int(name))
    first, second = name.split(" + ")
    return job(**_CORNERS[first]), job(**_CORNERS[second], seed=1)


def _work(names: Sequence[str]) -> None:
    """Prints the start of a line before each run, and the rest after it."""
    machine = _Real()
    for name in names:
        first, second = pair_of(name)
        print(f"{name}\tapart\t", end="", flush=True)
        expected = run_apart(machine, first, second)
        print(f"ran\t{zlib.crc32(expected[0, 0] + expected[1, 0]):08x}")
        for strategy, options in VARIANTS.items():
            # Equal code would otherwise find its variables as the last run left them.
            machine.gpu.unload()
            print(f"{name}\t{strategy}\t", end="", flush=True)
            try:
                fused = fuse(first.kernel, second.kernel, **options)
            except FusionError as error:
                print(f"refused\t{error}")
                continue
            found = differences(machine, fused, first, second, expected)
            print(f"{'differs' if found else 'equal'}\t{'; '.join(found)}")
        machine.gpu.unload()


def _outcomes(names: Sequence[str]) -> Iterator[list[str]]:
    """The pair, the strategy, a verdict and its details, for each run."""
    while names:
        command = [sys.executable, "-m", f"{__package__}.on_gpu", "--worker", *names]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
            assert worker.stdout
            line = "\n"
            for line in worker.stdout:
                if line.endswith("\n"):
                    yield line[:-1].split("\t")
        if line.endswith("\n"):
            if worker.returncode:
                raise ToolError(f"a worker ended with status {worker.returncode}")
            return
        name, strategy, _ = line.split("\t")
        yield [name, strategy, "hangs" if worker.returncode == -signal.SIGALRM else "fails", ""]
        names = names[names.index(name) + 1 :]


def _check(names: Sequence[str], jobs: int) -> bool:
    def share(number: int) -> Counter[str]:
        verdicts = Counter[str]()
        for outcome in _outcomes(names[number::jobs]):
            verdicts[outcome[2]] += 1
            print("\t".join(outcome) + "\n", end="", flush=True)
        return verdicts

    with ThreadPoolExecutor(jobs) as pool:
        verdicts = sum(pool.map(share, range(jobs)), Counter[str]())
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return all(verdict in _GOOD for verdict in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pairs", nargs="*", help="only these: a seed, or 'CORNER + CORNER'")
    parser.add_argument("--seeds", type=int, default=300, help="how many pairs to generate")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 16))
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.pairs:
        parts = name.split(" + ")
        if not name.isdecimal() and (len(parts) != 2 or not _CORNERS.keys() >= set(parts)):
            parser.error(f"'{name}' is no seed and no pair of corners")
    try:
        if options.worker:
            return _work(options.pairs)
        Gpu().close()
        names = list(dict.fromkeys(options.pairs)) or pair_names(range(options.seeds))
        sys.exit(0 if _check(names, max(options.jobs, 1)) else 1)
    except (CheckError, ToolError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
