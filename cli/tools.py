"""`gridloom tools`."""

import click

from ..spec.errors import ToolError
from .console import say_table, showing_progress


@click.command()
@click.argument("action", type=click.Choice(["install"]), required=False, metavar="[install]")
@click.option("--if-missing", is_flag=True, help="Install nothing if both simulators are found.")
def tools(action: str | None, if_missing: bool) -> None:
    """Show the compilers and simulators that were found, or install the simulators.

    `install` puts Verilator and Icarus Verilog from conda-forge in a user folder, without root.
    """
    from ..host.cuda import include_folder, require_nvcc
    from ..host.native.cache import cache_folder
    from ..host.native.programs import require_compiler
    from ..host.native.sources import ROOT
    from ..sim import tools
    from ..sim.conda import tools_folder

    if action == "install" and not (if_missing and tools.find_verilator() and tools.find_icarus()):
        with showing_progress() as progress:
            tools.install(progress=progress)

    rows = []
    for name, require in (
        ("C++ compiler", require_compiler),
        ("nvcc", require_nvcc),
        ("Verilator", tools.require_verilator),
        ("Icarus Verilog", tools.require_icarus),
    ):
        try:
            tool = require()
            rows.append((name, f"{tool.version} at {' '.join(tool.command)}"))
        except ToolError as missing:
            rows.append((name, str(missing)))
    rows += [("Tools folder", str(tools_folder())), ("Build cache", str(cache_folder()))]
    rows += [("CUDA headers", str(include_folder())), ("Examples", str(ROOT / "examples"))]
    say_table(rows, text_columns=2)
