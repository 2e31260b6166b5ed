"""What was fused, in words."""

from ...host.plural import counted
from ...spec.fusion import FusionReport

_SHOWN_LAUNCHES = 3


def fusion_summary(report: FusionReport) -> str:
    options, fused = report.options, report.fused
    if not fused:
        return "Fused nothing" + (": there is only one launch." if report.launches < 2 else ".")
    passes = {"slicing": options.slice, "weaving": options.weave}
    off = [name for name, on in passes.items() if on is False]
    how = options.strategy + (f", without {' or '.join(off)}" if off else "")
    left = report.launches - fused
    return (
        f"Fused {counted(fused, 'pair')} ({how}), so {report.launches:,} launches became {left:,}."
    )


def fusion_rows(report: FusionReport) -> list[tuple[str, str, str]]:
    """For each kind of pair: its kernels, its launches, and what came of it."""
    rows = []
    for pairs in report.pairs:
        places = ", ".join(f"{at}+{at + 1}" for at in pairs.launches[:_SHOWN_LAUNCHES])
        if (more := len(pairs.launches) - _SHOWN_LAUNCHES) > 0:
            places += f" and {more:,} more"
        about = "an estimated " * (pairs.registers_from == "estimate")
        registers = counted(pairs.registers or 0, "register")
        outcome = pairs.reason or f"fused, with {about}{registers}"
        rows.append((f"{pairs.first} + {pairs.second}", places, outcome))
    return rows
