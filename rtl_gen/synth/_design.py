"""The generated Verilog as the flows need it: its hierarchy, its names, and registers around it."""

import re
from bisect import bisect_right
from pathlib import Path

WRAPPER = "registered_ports"
INSTANCE = "dut"

_TARGET = r"(?:^|\))\s+(\w+)(\[[\d:]+\])?\s+<=\s"


class Design:
    """One file from `to_verilog`, in which every module has one instance."""

    def __init__(self, path: Path, top: str) -> None:
        self.file, self.top = path.name, top
        self._lines = path.read_text().split("\n")
        self._starts = starts = [
            n for n, line in enumerate(self._lines) if line.startswith("module ")
        ]
        self._names = [re.split(r"[ (]", self._lines[start])[1] for start in starts]
        self._texts = {
            name: "\n".join(self._lines[start:end])
            for name, start, end in zip(self._names, starts, [*starts[1:], None], strict=True)
        }
        self.paths: dict[str, str] = {}
        """Each module's instance, such as `core.placer`. The top's is empty."""
        self._walk(top, "")

    def _walk(self, module: str, path: str) -> None:
        self.paths[module] = path
        for child, name in re.findall(r"^  (\w+) (\w+) \($", self._texts[module], re.M):
            self._walk(child, f"{path}.{name}".lstrip("."))

    def ram_bits(self) -> dict[str, int]:
        """The size of each RAM, by the path of its instance."""
        pattern = r"\.ADDRESS_BITS\((\d+)\), \.WIDTH\((\d+)\)"
        return {
            path: int(width) << int(address_bits)
            for module, path in self.paths.items()
            for address_bits, width in re.findall(pattern, self._texts[module])
        }

    def register_at(self, line: int) -> tuple[str, str] | None:
        """The instance and the name of the register whose `always` block starts on this line."""
        module = self._names[bisect_right(self._starts, line - 1) - 1]
        found = re.search(_TARGET, " ".join(self._lines[line : line + 6]))
        if module not in self.paths or not found:
            return None
        name = re.sub(r"_bits?(_\d+)+$", "", found[1])
        return self.paths[module], name.replace("__", ".")

    def unit_of(self, name: str) -> str:
        """The innermost instance in a flattened name."""
        name = name.removeprefix(f"{INSTANCE}.")
        return max(
            (p for p in self.paths.values() if name.startswith(f"{p}.")), key=len, default=""
        )

    def wrapper(self, *, registered: bool = True) -> str:
        """A module that gives each port but the clock a register, so that every path is timed.

        Unless it is `registered`, it passes them straight through.
        """
        pattern = r"^  (input|output) \w+ (\[\d+:0\] )?(\w+)"
        ports = re.findall(pattern, self._texts[self.top], re.M)
        ports = [port for port in ports if port[2] != "clk"]
        lines = [f"module {WRAPPER} (clk, {', '.join(name for *_, name in ports)});", "input clk;"]
        for direction, width, name in ports:
            if not registered:
                lines.append(f"{direction} {width}{name};")
            elif direction == "input":
                lines += [f"input {width}{name};", f"reg {width}{name}_inner;"]
                lines += [f"always @(posedge clk) {name}_inner <= {name};"]
            else:
                lines += [f"output reg {width}{name};", f"wire {width}{name}_inner;"]
                lines += [f"always @(posedge clk) {name} <= {name}_inner;"]
        pins = ", ".join(f".{name}({name}{'_inner' * registered})" for *_, name in ports)
        return "\n".join([*lines, f"{self.top} {INSTANCE} (.clk(clk), {pins});", "endmodule", ""])
