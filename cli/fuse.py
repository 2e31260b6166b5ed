"""`gridloom fuse`."""

from dataclasses import replace
from pathlib import Path

import click

from ..host.output_file import is_among
from ..spec.errors import InputError
from ..spec.fusion import STRATEGIES
from .console import say


def _shape(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    sides = [side.strip() for side in text.split(",")]
    if len(sides) > 3 or not all(
        side.isdecimal() and len(side) < 10 and int(side) for side in sides
    ):
        raise click.BadParameter(f"'{text}' is not one to three numbers above 0, such as 16,16")
    return (*map(int, sides), 1, 1)[:3]


@click.command()
@click.argument("first", metavar="A.ptx[:KERNEL]")
@click.argument("second", metavar="B.ptx[:KERNEL]")
@click.option(
    "--strategy",
    type=click.Choice(STRATEGIES, case_sensitive=False),
    default="weave",
    show_default=True,
    help="Mixed in each thread, one after the other, or in separate threads.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    required=True,
    metavar="FUSED.ptx",
    help="The file to write.",
)
@click.option("--name", metavar="NAME", help="The fused kernel's.  [default: A_B]")
@click.option("--block", callback=_shape, metavar="X[,Y[,Z]]", help="The block of both kernels.")
@click.option(
    "--shared",
    type=click.IntRange(0),
    nargs=2,
    metavar="A B",
    help="Each kernel's bytes of dynamic shared memory.  [default: half of the launch's each]",
)
@click.option(
    "--latencies",
    type=click.Choice(["h100", "gridloom"], case_sensitive=False),
    default="h100",
    show_default=True,
    help="The SM to weave for.",
)
@click.option(
    "--live-registers",
    type=click.IntRange(0),
    metavar="N",
    help="Weave only where the two keep at most this many busy between them.  [default: 26]",
)
@click.option("--max-registers", type=int, metavar="N", help="A cap for ptxas.")
@click.option(
    "--max-shared",
    type=click.IntRange(0),
    metavar="BYTES",
    help="Refuse more shared memory for a block.  [default: 232448, an H100's]",
)
@click.option(
    "--max-instructions",
    type=click.IntRange(1),
    metavar="N",
    help="Refuse a larger merged graph.  [default: 100000]",
)
@click.option("--no-merge", is_flag=True, help="Do not merge the control-flow graphs.")
@click.option("--no-weave", is_flag=True, help="Join merged blocks end to end.")
@click.option("--no-slice", is_flag=True, help="Leave basic blocks whole.")
@click.option("--no-deadlock-avoidance", is_flag=True, help="The result may then hang.")
def fuse(
    first: str,
    second: str,
    strategy: str,
    out: Path,
    name: str | None,
    block: tuple[int, int, int] | None,
    shared: tuple[int, int] | None,
    latencies: str,
    no_merge: bool,
    no_weave: bool,
    no_slice: bool,
    no_deadlock_avoidance: bool,
    **limits: int | None,
) -> None:
    """Fuse two independent kernels into one, and say how to launch it.

    They must have the same grid and block, and neither may write what the other reads or writes.
    A file with one kernel needs no KERNEL.
    """
    from ..host import fusion

    if strategy != "weave" and (no_merge or no_weave or no_slice):
        raise InputError(f"the strategy {strategy} has no such pass to switch off")
    a, b = (
        replace(fusion.read_kernel(place), block=block, shared=size)
        for place, size in zip((first, second), shared or (None, None), strict=True)
    )
    if is_among(out, [a.module.name, b.module.name]):
        raise InputError("is an input, and would be lost; choose another --out", out)
    fused = fusion.fuse(
        a,
        b,
        strategy,
        passes=fusion.Passes(
            merge=not no_merge,
            weave=not no_weave,
            slice=not no_slice,
            avoid_deadlock=not no_deadlock_avoidance,
        ),
        latencies=fusion.LATENCIES[latencies],
        name=name,
        **{key: value for key, value in limits.items() if value is not None},  # type: ignore[arg-type]
    )
    fused.write(out)
    say(f"{out}: kernel {fused.name}, {fused.instructions:,} instructions")
    for note in fused.launch_notes():
        say(note)
