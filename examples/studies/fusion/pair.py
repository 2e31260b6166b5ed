"""Two of the kernels of examples/fusion, each launched once on data of its own."""

from functools import cache
from pathlib import Path

from gridloom.host.cuda import Capture, Device
from gridloom.host.gpu_bench import Case, read_cases

KERNELS = Path(__file__).parents[2] / "fusion" / "kernels.toml"


@cache
def _case(name: str, blocks: int) -> Case:
    return read_cases(KERNELS, [name], blocks=blocks)[name]


def pair(names: str, blocks: int, streams: int) -> Capture:
    """`names` is such as `gelu+lu`. The program copies every buffer back, the inputs too."""
    device, cases = Device(), [_case(name, blocks) for name in names.split("+")]
    # The RTL SM's compiler finds its own count of registers.
    modules = {case.name: device.load(case.text, registers=32) for case in dict.fromkeys(cases)}
    queues = [device.stream() for _ in range(streams)]
    buffers = [
        {name: device.array(values) for name, values in case.arrays(copy).items()}
        for copy, case in enumerate(cases)
    ]
    for number, (case, own) in enumerate(zip(cases, buffers, strict=True)):
        device.launch(
            case.kernel,
            case.grid,
            case.block,
            *case.values(own),
            shared=case.shared,
            stream=queues[number % streams],
            module=modules[case.name],
        )
    for own in buffers:
        for array in own.values():
            device.read(array)
    return device.capture(names)
