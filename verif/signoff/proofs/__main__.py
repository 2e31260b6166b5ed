"""`python -m gridloom.verif.signoff.proofs NAME...` runs single proofs."""

from pathlib import Path

import click

from ....spec.errors import ToolError
from .part import all_proofs
from .runner import run_proof


@click.command(help="Run these proofs, and list what each assumes, asserts and reaches.")
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(all_proofs())))
@click.option("--out", type=Path, default="out/signoff/proofs", help="For counterexamples.")
def main(names: tuple[str, ...], out: Path) -> None:
    failures = []
    for name in names:
        try:
            result = run_proof(all_proofs()[name], out, click.echo)
        except ToolError as error:
            raise click.ClickException(str(error)) from error
        lines = [f"assumes: {text}" for text in result.assumptions]
        lines += [f"asserts: {text}" for text in result.assertions]
        lines += [f"reaches in cycle {at}: {text}" for text, at in result.covers.items() if at]
        click.echo("".join(f"  {line}\n" for line in lines), nl=False)
        failures += result.failures
    if failures:
        raise click.ClickException("\n".join(failures))


if __name__ == "__main__":
    main()
