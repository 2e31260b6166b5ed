"""Edits of a generated top, as its user might make them."""

import re
from collections.abc import Callable
from pathlib import Path

Edit = Callable[[str], str]

_PORT = re.compile(r"^  (input|output) (?:wire|reg) (?:\[(\d+):0\] )?(\w+)", re.M)
_STAGES = Path(__file__).with_name("stages.v")


def replaced(pattern: str, replacement: str) -> Edit:
    """The first match only."""

    def edit(text: str) -> str:
        text, count = re.subn(pattern, replacement, text, count=1)
        if not count:
            raise ValueError(f"the generated Verilog no longer has {pattern}")
        return text

    return edit


def rewired(logic: str) -> Edit:
    """Put `logic` between the top's body and each port that it names as `inner_PORT`."""

    def edit(text: str) -> str:
        header, rest = text.split("\n);\n", 1)
        body, rest = rest.split("endmodule", 1)
        wires = ""
        for _, top_bit, port in _PORT.findall(header):
            if re.search(rf"\binner_{port}\b", logic):
                header, is_reg = re.subn(rf"reg( \S+)? {port}\b", rf"wire\1 {port}", header)
                wires += f"  {'reg' if is_reg else 'wire'} [{top_bit or 0}:0] inner_{port};\n"
                body = re.sub(rf"(?<![.\w]){port}\b", f"inner_{port}", body)
        return f"{header}\n);\n{wires}{body}{logic}\nendmodule{rest}"

    return edit


def staged(**stages: str) -> Edit:
    """Put a module of stages.v on each of these streams, such as `m_axi_ar="fifo"`."""

    def edit(text: str) -> str:
        ports = _PORT.findall(text.split("\n);\n", 1)[0])
        logic = "".join(_stage(kind, stream, ports) for stream, kind in stages.items())
        return rewired(logic)(text) + _STAGES.read_text()

    return edit


def _stage(kind: str, stream: str, ports: list[tuple[str, str, str]]) -> str:
    prefix = stream if "axi" in stream else f"{stream}_"
    own = {name: (way, int(bit or 0) + 1) for way, bit, name in ports if name.startswith(prefix)}
    ends = ("inner_", "") if own.pop(f"{prefix}valid")[0] == "output" else ("", "inner_")
    del own[f"{prefix}ready"]
    pins = [
        f".{side}_valid({end}{prefix}valid), .{side}_ready({end}{prefix}ready), "
        f".{side}_data({{{', '.join(end + name for name in own)}}})"
        for side, end in zip("io", ends, strict=True)
    ]
    width = sum(width for _, width in own.values())
    return f"  edit_{kind} #({width}) {stream}_stage (.clk(clk), .rst(rst), {', '.join(pins)});\n"


def counting(event: str, logic: str) -> Edit:
    """`rewired`, with `count` for the cycles so far in which `event` held."""
    counter = (
        f"  reg [31:0] count;\n  always @(posedge clk) count <= rst ? 0 : count + ({event});\n"
    )
    return rewired(counter + logic)


def dropping(stream: str, number: int) -> Edit:
    """Lose one item of an outward stream."""
    return counting(
        f"inner_{stream}valid && inner_{stream}ready",
        f"assign {stream}valid = inner_{stream}valid && count != {number};\n"
        f"assign inner_{stream}ready = {stream}ready || count == {number};",
    )


def doubling(stream: str, number: int) -> Edit:
    """Offer one item of an outward stream twice."""
    return counting(
        f"{stream}valid && {stream}ready",
        f"assign inner_{stream}ready = {stream}ready && count != {number};",
    )


def passing(port: str, expression: str) -> Edit:
    """Pass an output through an expression, in which `@` is its true value."""
    return rewired(f"assign {port} = {expression.replace('@', f'inner_{port}')};")
