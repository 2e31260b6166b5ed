"""How well do timed SMs predict the RTL's cycles? `make bench-timed-model` runs this.

Each example runs at two sizes, under each scheduler and under `barrier` with free launches. An
error is (timed - RTL) / RTL of a run's total cycles. No key of the model is fitted to these runs.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gridloom.host.config_file import load_config
from gridloom.host.cuda import Capture, ProgramOptions, capture, read_capture
from gridloom.sim.runs import run
from gridloom.spec.config import Config

EXAMPLES = Path(__file__).parents[1] / "cuda"
SIZES = {
    "stencil": ("48 3", "96 6"),
    "needleman_wunsch": ("64 2", "128 4"),
    "lu": ("48", "96"),
    "gaussian": ("24", "48"),
    "matmul_chain": ("32", "64"),
    "fft": ("10 2", "11 6"),
    "network": ("1 2", "4 2"),
    "bfs": ("600", "4096"),
    "reduction": ("5000", "32768"),
    "streams": ("1000 4", "8192 6"),
}
SCHEDULERS = ("barrier", "prelaunch", "maestro", "dats")
TARGET = 0.15


def examples() -> Iterator[tuple[str, Capture]]:
    for name, sizes in SIZES.items():
        for size in sizes:
            yield f"{name} {size}", capture(EXAMPLES / f"{name}.cu", ProgramOptions(size.split()))


def cycles(program: Capture, config: Config, sm: str) -> np.ndarray:
    """Under each scheduler, and last with free launches."""
    result = run(program, config, sm=sm, schedulers=SCHEDULERS)
    return np.array([*(result.runs[name].cycles for name in SCHEDULERS), result.free_launch_cycles])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="*", type=Path, help="in place of the examples")
    parser.add_argument("--config", default="small")
    arguments = parser.parse_args()
    config = load_config(arguments.config)
    given = [(path.stem, read_capture(path)) for path in arguments.captures]

    titles = ["Program", "RTL cycles", *(f"`{name}`" for name in SCHEDULERS), "Free launches"]
    print("|", " | ".join([*titles, "With `simple`"]), "|\n" + "|---" * (len(titles) + 1) + "|")
    rows = []
    for name, program in given or examples():
        real = cycles(program, config, "rtl")
        errors = cycles(program, config, "timed") / real - 1
        simple = cycles(program, config.updated({"timing": "simple"}), "timed") / real - 1
        rows.append([*errors, simple[:-1].mean()])
        cells = " | ".join(f"{error:+.1%}" for error in rows[-1])
        print(f"| {name} | {real[0]:,} | {cells} |", flush=True)
    means = np.abs(rows).mean(axis=0)
    print("| Mean, without signs | |", " | ".join(f"{mean:.1%}" for mean in means), "|")
    print(
        f"\nThe schedulers' mean is {means[: len(SCHEDULERS)].mean():.1%} (target: {TARGET:.0%})."
    )


if __name__ == "__main__":
    main()
