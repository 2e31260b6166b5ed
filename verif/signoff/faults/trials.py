"""Each kind of fault, and what it must end in.

A trial gets a bench that has its launch loaded. It gives the outcome, and leaves the design ready
for the next launch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ....sim.harness._session import read_errors
from ....spec.errors import CheckError
from ..soak.draws import pick, sized
from . import images
from .bench import DONE, ERROR, Bench, require
from .chip import FOR_EVER, Channel, Kind
from .pool import Known

_PROMPT = 32
"""The edges within which a retirement that is refused has raised the interrupt."""
_SLVERR, _DECERR = 2, 3


def _interrupted(bench: Bench, *, by: Callable[[Bench], None]) -> str:
    bench.launch.ring()
    edges, rng = bench.known.tally.edges, bench.rng
    near = sized(rng, 1, min(edges, 100)) - 1
    bench.launch.run(pick(rng, (near, edges - near, *rng.integers(edges, size=6).tolist())))
    by(bench)
    return "abandoned"


def _refused(bench: Bench, *, channel: Channel, response: int) -> str:
    length = pick(bench.rng, (1, 1, FOR_EVER))
    bench.arm(Kind.REFUSE, channel, length, response)
    bench.expect_error("read_error" if channel == Channel.R else "write_error")
    bench.restart()
    return "error"


def _slowed(bench: Bench, *, channel: Channel | None) -> str:
    """One channel rests once, or all do at random."""
    if channel is None:
        bench.chip.inject(Kind.JITTER, 0, int(bench.rng.integers(1 << 32)), sized(bench.rng, 2, 30))
    else:
        bench.arm(Kind.CLOSE, channel, sized(bench.rng, 1, 900))
    limit = bench.launch.settings["stall_limit"]
    bench.launch.settings["stall_limit"] *= 1 if channel is not None else 20
    try:
        bench.expect_success()
    finally:
        bench.launch.settings["stall_limit"] = limit
    require(bench.chip.tally().struck, "the stall held nothing up")
    return "right"


def _stuck(bench: Bench, *, channel: Channel) -> str:
    chip = bench.chip
    bench.arm(Kind.CLOSE, channel, FOR_EVER)
    bench.expect_error("stall")
    if channel == Channel.DISPATCH:
        bench.restart()
        return "error"
    chip.drop_cores()
    result = chip.driver_restart()
    require(result == "E_TIMEOUT", f"with the bus stuck, gridloom_restart gave {result}")
    require(read_errors(chip) == bench.errors, "the restart that cannot end hides the error")
    if bench.rng.random() < 0.5:  # the bus comes back
        chip.inject(Kind.NONE)
        bench.restart()
        return "error"
    bench.reset()
    return "reset"


def _lost(bench: Bench) -> str:
    bench.arm(Kind.LOSE, Channel.RETIRE)
    bench.expect_error("stall")
    bench.restart()
    return "error"


def _doubled(bench: Bench) -> str:
    chip, launch = bench.chip, bench.launch
    bench.arm(Kind.DOUBLE, Channel.RETIRE, sized(bench.rng, 1, 300))
    require(bench.run_to_end(), "more blocks ran than there are")
    if not chip.read("error"):  # one retirement is still to come
        chip.write("irq_enable", ERROR)
        chip.write("irq_status", DONE)
        launch.run(2 * launch.settings["stall_limit"])
        require(chip.tally().irq, "the double was never reported")
    tally = chip.tally()
    is_prompt = tally.raised - tally.struck <= _PROMPT
    require(bench.has_failed() and tally.struck, f"it ended in {bench.errors} without the double")
    if not tally.reused:
        require(is_prompt and "bad_retire" in bench.errors, f"it ended late in {bench.errors}")
        require(chip.driver_fault()[1] == tally.tag, "error_retire has another tag")
    bench.restart()
    return "error" if is_prompt else "late"


def _cyclic(bench: Bench) -> str:
    cyclic = images.with_cycle(bench.rng, bench.launch.workload)
    bench.load(bench.known, bench.launch.image_of(cyclic))
    bench.expect_error("stall", "bad_graph")
    bench.restart()
    return "error"


def _circular(bench: Bench) -> str:
    images.add_circular_wait(bench.rng, bench.launch.words, bench.launch.image)
    bench.expect_error("stall")
    bench.restart()
    return "error"


def _corrupt(bench: Bench, *, part: str, spoil: Callable[..., None] = images.add_noise) -> str:
    spoil(bench.rng, bench.launch.words, _words_of(bench.known, part))
    return _any_end(bench)


def _cut_short(bench: Bench) -> str:
    image = bench.launch.image
    bench.load(bench.known, replace(image, commands=int(bench.rng.integers(1, image.commands))))
    return _any_end(bench)


def _any_end(bench: Bench) -> str:
    if not bench.run_to_end():
        bench.restart()
        return "abandoned"
    if bench.has_failed():
        bench.restart()
        return "error"
    # No restart follows, since software would see no reason for one.
    chip = bench.chip
    require(not chip.tally().under_way, "the memory had not answered all by `done`")
    require(chip.read("dispatched_low") == chip.read("retired_low"), "blocks still ran at `done`")
    try:
        bench.launch.checked()
    except CheckError:
        return "undetected"
    return "right"


def _words_of(known: Known, part: str) -> list[range]:
    launch = known.launch
    return launch.kernel_words() if part == "kernels" else images.parts_of(launch.image)[part]


@dataclass(frozen=True)
class Fault:
    """A row of the results."""

    group: str
    trial: Callable[[Bench], str]
    suits: Callable[[Known], object] = lambda _: True


def _using(channel: Channel) -> Callable[[Known], object]:
    return lambda known: known.tally.transfers[channel]


def _has_graph(known: Known) -> bool:
    return known.launch.scheduler == "dats" and len(images.graph_blocks(known.launch.workload)) > 0


_STALLED = [channel for channel in Channel if channel != Channel.RETIRE]
FAULTS = {
    "reset": Fault("Reset in mid-run", partial(_interrupted, by=Bench.reset)),
    "restart": Fault("Restart in mid-run", partial(_interrupted, by=Bench.restart)),
    **{
        f"{access}_{name}": Fault(
            f"SLVERR or DECERR on a {access}",
            partial(_refused, channel=channel, response=response),
            _using(channel),
        )
        for access, channel in (("read", Channel.R), ("write", Channel.B))
        for name, response in (("slverr", _SLVERR), ("decerr", _DECERR))
    },
    "jitter": Fault("Channels that stall for a time", partial(_slowed, channel=None)),
    **{
        f"slow_{c.name.lower()}": Fault(
            "Channels that stall for a time", partial(_slowed, channel=c), _using(c)
        )
        for c in _STALLED
    },
    **{
        f"stuck_{c.name.lower()}": Fault(
            "Dispatch never ready" if c == Channel.DISPATCH else "An AXI channel that is stuck",
            partial(_stuck, channel=c),
            _using(c),
        )
        for c in _STALLED
    },
    **{
        f"corrupt_{part}": Fault(
            f"Corrupt {part}", partial(_corrupt, part=part), partial(_words_of, part=part)
        )
        for part in (*images.PARTS, "kernels")
    },
    "corrupt_order": Fault(
        "Commands out of place", partial(_corrupt, part="commands", spoil=images.misplace_command)
    ),
    "corrupt_count": Fault(
        "A doorbell for too few commands", _cut_short, lambda known: known.launch.image.commands > 1
    ),
    "cycle": Fault("A cyclic graph", _cyclic, _has_graph),
    "circular_wait": Fault("A wait that is never met", _circular),
    "doubled": Fault("A doubled retirement", _doubled, _using(Channel.RETIRE)),
    "lost": Fault("A retirement that never comes", _lost, _using(Channel.RETIRE)),
}
