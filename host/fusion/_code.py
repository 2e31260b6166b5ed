"""Writing a few lines of PTX."""

from functools import lru_cache

from ..ptx import Directive, Statement, Variable, parse

CALL_EDGE = Directive("pragma", ('"call edge"',))
"""After the labels at both ends of an inlined function. ptxas contracts nothing across a call."""

_SCRATCH = {
    "pred": ("p", "q", "second"),
    "b32": (
        *("key", "same", "live", "t", "mask", "count", "threads", "size_a", "size_b", "base"),
        *("offset", "which", "lane", "word", "before", "here", "resume", "theirs"),
        *(f"{stem}_{axis}" for stem in ("tid", "ntid") for axis in "xyz"),
    ),
    "b64": ("base64", "address"),
}
SCRATCH = tuple(
    Variable(f"%f_{name}", "reg", kind) for kind, names in _SCRATCH.items() for name in names
)
"""The registers of the code that fusion adds. A kernel's own begin with `%a_` or `%b_`."""


@lru_cache(maxsize=1024)
def code(text: str) -> tuple[Statement, ...]:
    return parse(f".version 8.0\n.target sm_75\n.func f() {{{text}}}").functions[0].body or ()
