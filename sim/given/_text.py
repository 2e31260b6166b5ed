"""Finding the modules of Verilog text, and their instances, without parsing the rest."""

import re
from collections import Counter
from functools import cached_property

_NAME = r"(?:\\\S+|[A-Za-z_][\w$]*)"
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(\\\S+)', re.S)
_MODULE = re.compile(
    rf"(?<![\w$\\])(module|primitive)\s+({_NAME}).*?(?<![\w$\\])end\1(?![\w$])", re.S
)
_INSTANCE = re.compile(rf"(?<![^\s;)])({_NAME})(?=\s*#\s*\(|\s+{_NAME}\s*(?:\[[^\]\n]*\]\s*)?\()")


class Text:
    """`modules` has the place of each definition. Names lack the backslash that escapes them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _NOT_CODE.sub(lambda found: found[1] or " " * len(found[0]), text)
        """The text with spaces for its comments and strings."""
        self.modules = {
            found[2].removeprefix("\\"): slice(*found.span())
            for found in _MODULE.finditer(self.code)
        }

    @cached_property
    def instances(self) -> Counter[str]:
        """How many there are of each module. Some keywords count as modules too."""
        return Counter(name.removeprefix("\\") for name in _INSTANCE.findall(self.code))

    def module(self, name: str) -> str:
        return self.text[self.modules[name]]

    def is_hollow(self, name: str) -> bool:
        """The module is a black box, with ports and no logic."""
        return not re.search(r"\b(always|assign)\b|\.\w+\s*\(", self.code[self.modules[name]])
