"""What the files of a run and those of a sweep share."""

import re
from pathlib import Path

import jinja2

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def no_formula(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run.

    Apostrophes before a formula get one more, so that a reader can always undo the escape.
    """
    return f"'{cell}" if _FORMULA.match(cell) else cell


def page_templates(*folders: Path) -> jinja2.Environment:
    """For the HTML in these folders, and then in this one."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
