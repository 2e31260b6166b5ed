"""Writers of the formats that Gridloom only reads. They share no code with the readers."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr


class Task(NamedTuple):
    name: str
    weight: int
    parents: Sequence[str]


def csv_text(tasks: Sequence[Task]) -> str:
    rows = [(name, str(weight), " ".join(parents)) for name, weight, parents in tasks]
    cells = (('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    return "task,cycles,parents\n" + "".join(",".join(row) + "\n" for row in cells)


def stg_text(tasks: Sequence[Task]) -> str:
    """The names must be numbers."""
    rows = (f"{name} {weight} {len(above)} {' '.join(above)}\n" for name, weight, above in tasks)
    return f"{len(tasks)}\n{''.join(rows)}"


def dot_text(tasks: Sequence[Task]) -> str:
    def quoted(name: str) -> str:
        return '"' + name.replace('"', '\\"') + '"'

    lines = ["digraph g {"]
    for name, weight, parents in tasks:
        lines += [f"{quoted(name)} [weight = {weight}];"]
        lines += [f"{{ {' '.join(map(quoted, parents))} }} -> {quoted(name)};"]
    return "\n".join([*lines, "}\n"])


def dax_text(tasks: Sequence[Task]) -> str:
    lines = ["<adag>"]
    for name, weight, parents in tasks:
        lines += [f'<job id={quoteattr(name)} runtime="{weight}"/>']
        above = "".join(f"<parent ref={quoteattr(parent)}/>" for parent in parents)
        lines += [f"<child ref={quoteattr(name)}>{above}</child>"]
    return "\n".join([*lines, "</adag>\n"])


def wfcommons_text(tasks: Sequence[Task]) -> str:
    workflow = {
        "specification": {"tasks": [{"id": one.name, "parents": one.parents} for one in tasks]},
        "execution": {"tasks": [{"id": one.name, "runtimeInSeconds": one.weight} for one in tasks]},
    }
    return json.dumps({"workflow": workflow}, indent=1, ensure_ascii=False)


def mtx_text(tasks: Sequence[Task]) -> str:
    """The names must be 1 to N, and each above its parents'. The format has no weights."""
    entries = [f"{one.name} {parent} 0.5\n" for one in tasks for parent in one.parents]
    sizes = f"{len(tasks)} {len(tasks)} {len(entries)}\n"
    return "%%MatrixMarket matrix coordinate real general\n" + sizes + "".join(entries)


GRAPH_WRITERS: Mapping[str, Callable[[Sequence[Task]], str]] = {
    "csv": csv_text,
    "stg": stg_text,
    "dot": dot_text,
    "dax": dax_text,
    "wfcommons": wfcommons_text,
    "mtx": mtx_text,
}


def toml_text(table: Mapping[str, Any]) -> str:
    """A list of tables at the top has [[headers]], and all else is inline."""
    plain, headed = [], []
    for key, value in table.items():
        if value and isinstance(value, list) and all(isinstance(one, dict) for one in value):
            for one in value:
                headed += [f"[[{_key(key)}]]", *map(_pair, one.items())]
        else:
            plain.append(_pair((key, value)))
    return "".join(f"{line}\n" for line in plain + headed)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _pair(pair: tuple[str, Any]) -> str:
    return f"{_key(pair[0])} = {_value(pair[1])}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(map(_pair, value.items()))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return "1979-05-27" if value is None else str(value)  # TOML has no null, but it has dates
