"""The little that the flow itself needs to know of a Liberty file."""

import gzip
import math
import re
import zlib
from fnmatch import fnmatchcase
from pathlib import Path

from ...spec.errors import InputError

SPECIAL_CELLS = ("*lpflow*", "*probe*", "*dly*")
"""Level shifters, probes and delay cells have the function of a plain gate, but are none."""

_LARGEST = 1e15
_NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3}


class Liberty:
    """A library of standard cells, plain or gzipped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.bytes = path.read_bytes()
            if self.bytes.startswith(b"\x1f\x8b"):
                self.bytes = gzip.decompress(self.bytes)
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read the Liberty file: {cause}", path) from error
        self.bytes = self.bytes.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        text = re.sub(r"/\*.*?(?:\*/|\Z)", "", self.bytes.decode("latin-1"), flags=re.DOTALL)

        head, *rest = re.split(r'\bcell\s*\(\s*"?([^\s")]+)"?\s*\)', text)
        name = re.search(r'\blibrary\s*\(\s*"?([^")]*)', head)
        if not name or not rest:
            raise InputError("this is not a Liberty file: it has no library of cells", path)
        if text.count("{") != text.count("}"):
            raise InputError("the Liberty file is cut short: its braces do not balance", path)
        self.name, self._cells = name[1].strip(), dict(zip(rest[::2], rest[1::2], strict=True))
        self.flip_flops = {n for n, body in self._cells.items() if re.search(r"\bff\s*\(", body)}
        if not self.flip_flops:
            raise InputError("the library has no flip-flop", path)
        buffers = [
            name
            for name, body in self._cells.items()
            if not any(fnmatchcase(name, pattern) for pattern in SPECIAL_CELLS)
            and len(re.findall(r"\bpin\s*\(", body)) == 2
            and re.search(r'\bfunction\s*:\s*"\(?\w+\)?"', body)
            and re.search(r'direction\s*:\s*"?input', body)
        ]
        if not buffers:
            raise InputError("the library has no buffer", path)
        self.buffer = min(buffers, key=self.area)
        """The smallest, which drives about as strongly as a flip-flop."""
        unit = re.search(r'time_unit\s*:\s*"?(\d+)\s*([pnu]s)', head)
        self.unit_ns = self._number(unit[1], "time_unit") * _NANOSECONDS[unit[2]] if unit else 1.0
        if not self.unit_ns:
            raise InputError("the library's time_unit is 0", path)
        # The flow asks for these only after minutes of synthesis.
        for cell in self._cells:
            self.area(cell)
        for cell in sorted(self.flip_flops):
            self.typical_ns(cell, "rising_edge")
            self.typical_ns(cell, "setup_rising")

    def area(self, cell: str) -> float:
        found = re.search(r'\barea\s*:\s*"?([\d.eE+-]+)', self._cells.get(cell, ""))
        area = self._number(found[1], f"the area of {cell}") if found else 0.0
        if area < 0:
            raise InputError(f"the area of {cell} is negative", self._path)
        return area

    def typical_ns(self, cell: str, timing_type: str) -> float:
        """The middle entry of a timing arc's table, for the slower of its two edges."""
        middles = [0.0]
        for arc in re.split(r"\btiming\s*\(", self._cells[cell])[1:]:
            if re.search(rf'timing_type\s*:\s*"?{timing_type}', arc):
                table = r"(?:cell_rise|cell_fall|_constraint)\s*\([^}]*?values\s*\(([^)]*)\)"
                for values in re.findall(table, arc):
                    rows = re.findall(r'"([^"]*)"', values) or [values]
                    row = rows[(len(rows) - 1) // 2].split(",")
                    middles.append(self._number(row[(len(row) - 1) // 2], f"a delay of {cell}"))
        return max(middles) * self.unit_ns

    def _number(self, text: str, what: str) -> float:
        """A backslash continues a line."""
        try:
            number = float(text.replace("\\", ""))
        except ValueError:
            number = math.nan
        if not abs(number) < _LARGEST:
            raise InputError(f"{what} is no usable number: {text.strip()[:40]!r}", self._path)
        return number
