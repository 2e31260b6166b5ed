"""`gridloom tune`."""

import itertools
import statistics
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..spec.errors import CheckError, InputError
from .console import say, say_table, showing_progress

if TYPE_CHECKING:
    from ..host.gpu_bench import Pair, Tuning

_COUNT = click.IntRange(min=1)
_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("kernels", metavar="KERNELS.toml", type=_PATH)
@click.argument("names", metavar="[A B]", nargs=-1)
@click.option("--out", type=_PATH, required=True, metavar="DIR", help="The folder for the outputs.")
@click.option(
    "--ablation",
    is_flag=True,
    help="Also merging alone, with slicing and with weaving, and weaving with no register budget.",
)
@click.option(
    "--cap",
    "caps",
    type=int,
    multiple=True,
    metavar="N",
    help="A register cap to try besides none. May be repeated.  [default: 32, 40, 48, 64, 80]",
)
@click.option("--blocks", type=_COUNT, metavar="N", help="Replace the file's `blocks`.")
@click.option(
    "--rounds", type=_COUNT, default=11, metavar="N", show_default=True, help="Batches to a figure."
)
@click.option(
    "--batch", type=_COUNT, default=8, metavar="N", show_default=True, help="Runs to a batch."
)
@click.option(
    "--jobs", type=_COUNT, metavar="N", help="Compilers at once.  [default: one for each core]"
)
def tune(
    kernels: Path,
    names: tuple[str, ...],
    out: Path,
    ablation: bool,
    caps: tuple[int, ...],
    blocks: int | None,
    rounds: int,
    batch: int,
    jobs: int | None,
) -> None:
    """Find the best way to fuse two kernels, on a real GPU.

    It checks each strategy's outputs at each register cap, and times it against two streams.
    KERNELS.toml describes the kernels and their inputs. Without A and B, it takes all pairs.
    """
    from ..host import gpu_bench
    from ..sim.out_folder import check_outputs, replacing_outputs

    if len(names) not in (0, 2):
        raise click.UsageError("Name two kernels, or none for all pairs.")
    with showing_progress(counts=True) as progress:
        progress("Reading the kernels", None, None)
        cases = gpu_bench.read_cases(kernels, names, blocks=blocks)
        pairs = [(names[0], names[1])] if names else list(itertools.product(cases, cases))
        check_outputs(out, gpu_bench.Tuning.file_names(pairs))
        tuning = gpu_bench.tune(
            cases,
            pairs,
            variants={**gpu_bench.VARIANTS, **(gpu_bench.ABLATION if ablation else {})},
            caps=caps or gpu_bench.CAPS,
            rounds=rounds,
            batch=batch,
            jobs=jobs,
            progress=progress,
        )
        if not tuning.failures and not any(pair.best for pair in tuning.pairs):
            raise InputError("\n".join(["nothing could be fused:", *_refusals(tuning)]))
        files = tuning.files()
        with replacing_outputs(out, files, progress) as folder:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
    _say_tuning(tuning)
    say(f"Table: {out / 'tuning.csv'}\nFused kernels: {out / 'ptx'}")
    if tuning.failures:
        raise CheckError("\n".join(["not every variant is right:", *tuning.failures]))


def _gain(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup - 1:+.1%}"


def _refusals(tuning: "Tuning") -> list[str]:
    return [
        f"{pair.name}, {name}: {trial.cause}"
        for pair in tuning.pairs
        for name, trial in pair.outcomes().items()
        if trial.status == "refused"
    ]


def _pair_row(pair: "Pair", variants: tuple[str, ...]) -> list[str]:
    outcomes = pair.outcomes()
    streams = outcomes["two_streams"]
    cap = pair.chosen[pair.best].caps[0] if pair.best else None
    return [
        pair.name,
        f"{pair.best or ''}" + f", cap {cap}" * bool(cap),
        f"{streams.median:.1f}" if streams.samples else streams.status,
        *(_gain(pair.speedup(name)) or outcomes[name].status for name in variants),
    ]


def _say_tuning(tuning: "Tuning") -> None:
    spreads = [trial.spread for pair in tuning.pairs for trial in pair.chosen.values()]
    if not spreads:
        return
    alone = ", ".join(f"{name} {trials[0].median:.1f}" for name, trials in tuning.alone.items())
    say(f"{tuning.gpu['name']}. Microseconds alone: {alone}.\n")
    names = ("one_stream", *tuning.variants)
    rows = [_pair_row(pair, names) for pair in tuning.pairs]
    say_table([["pair", "best", "two_streams (us)", *names], *rows], text_columns=2)

    rows, losses = [], []
    for name in (*tuning.variants, "best"):
        if found := tuning.speedups(name):
            figures = (tuning.geomean(name), min(found.values()), max(found.values()))
            uncapped = tuning.geomean(name, "two_streams_uncapped")
            rows.append([name, str(len(found)), *map(_gain, (*figures, uncapped))])
            if lost := sorted((s, pair) for pair, s in found.items() if s < 1):
                listed = ", ".join(f"{pair}={_gain(speedup)}" for speedup, pair in lost)
                losses.append(f"{name} loses {len(lost)}: {listed}")
    say("\nGain over two streams:")
    say_table([["", "pairs", "geomean", "least", "most", "geomean if they have no cap"], *rows])
    say()
    for line in (*losses, *(f"Refused: {refusal}" for refusal in _refusals(tuning))):
        say(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    typical, most = statistics.median(spreads), max(spreads)
    say(f"A time's quartiles are {typical:.2%} apart in the median, and at most {most:.2%}.")
