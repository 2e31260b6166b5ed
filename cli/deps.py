"""`gridloom deps`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..host.cuda import ProgramOptions
from ..host.output_file import is_among, replacing
from ..host.plural import counted
from ..spec.errors import InputError
from .capture import ProgramCommand, program_options
from .console import say, say_table, showing_progress
from .options import inputs_argument

if TYPE_CHECKING:
    from ..host.dependencies import Dependencies


def _block(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([0-9]{1,12}):([0-9]{1,12})", text)):
        raise InputError(f"--explain: '{text}' is not a launch and a block, such as 3:0")
    return int(found[1]), int(found[2])


@click.command(cls=ProgramCommand)
@inputs_argument
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    metavar="EDGES.csv",
    help="The file for the edges.",
)
@click.option(
    "--explain",
    nargs=2,
    metavar="LAUNCH:BLOCK LAUNCH:BLOCK",
    help="Show the bytes and instructions behind the edge from the first block to the second.",
)
@click.option("--exact", is_flag=True, help="List the edges of the real accesses instead.")
@click.option(
    "--ptx",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Also write the PTX that the line numbers refer to.",
)
@click.option(
    "--tree", metavar="KERNEL", help="Draw which of its loads feed which addresses and branches."
)
@click.option(
    "--dot",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Also write the tree of --tree for Graphviz.",
)
@click.option("--format", metavar="F", help="A task graph's format, if its name does not tell.")
@program_options
def deps(
    sources: tuple[Path, ...],
    out: Path | None,
    explain: tuple[str, str] | None,
    exact: bool,
    ptx: Path | None,
    tree: str | None,
    dot: Path | None,
    format: str | None,
    program: ProgramOptions,
) -> None:
    """List which blocks wait for which, and say which accesses are static.

    INPUT is a CUDA program's sources, a capture, or a task graph.
    """
    from ..host.dependencies import DependencyGraph, explain_edge, find_dependencies
    from ..host.inputs import is_program

    ends = explain and (_block(explain[0]), _block(explain[1]))
    if (ends or ptx or tree is not None) and not is_program(sources):
        raise InputError("--explain, --ptx and --tree need a CUDA program or a capture")
    if dot and tree is None:
        raise InputError("--dot writes the address tree of a kernel; name that with --tree")
    if ends and exact:
        raise InputError("--explain explains the analysis's edges, so it cannot go with --exact")
    taken = dict.fromkeys(sources, "an input")
    for option, path in (("--out", out), ("--ptx", ptx), ("--dot", dot)):
        if path:
            if clashes := [what for other, what in taken.items() if is_among(path, [other])]:
                raise InputError(f"{option} would replace {clashes[0]}", path)
            taken[path] = f"the file of {option}"
    with showing_progress() as progress:
        found = find_dependencies(
            sources,
            out=out,
            exact=exact,
            guesses=not ends and tree is None,
            format=format,
            program=program,
            progress=progress,
        )
    if found.capture and ptx:
        say(f"PTX: {', '.join(map(str, found.write_ptx(ptx)))}")
    if tree is not None:
        _draw(found, tree, dot)
    if ends and found.capture and isinstance(found.graph, DependencyGraph):
        say(explain_edge(found.capture, found.graph, *ends))
    elif tree is None:
        _describe(found)
        say(f"{found.rows:,} rows of edges" + (f" in {out}" if out else "; --out writes them"))


def _draw(found: "Dependencies", kernel: str, dot: Path | None) -> None:
    from ..host.analysis import tree_dot, tree_table

    tree = found.address_tree(kernel)
    if dot:
        with replacing(dot) as partial:
            partial.write_text(tree_dot(tree), encoding="utf-8")
    if tree.nodes:
        say_table(tree_table(tree), text_columns=5)
    else:
        say(f"{kernel} does not touch global memory")
    if dot:
        say(f"Graphviz: {dot}")


def _describe(found: "Dependencies") -> None:
    from ..host.dependencies import access_table
    from ..host.interpreter import kernel_name

    for kernel in found.kernels:
        static = sum(kernel.reach(access) == "static" for access in kernel.accesses)
        say(
            f"{kernel_name(kernel.kernel)}: {static} of {len(kernel.accesses)} accesses are "
            f"static; {counted(kernel.launches, 'launch', 'launches')}"
        )
        say_table([["", *row] for row in access_table(kernel)], text_columns=6)
        say()
    if found.patterns:
        say_table(found.pattern_table(), text_columns=3)
        say()
    if found.guesses:
        say_table(found.guess_table(), text_columns=4)
        say()
