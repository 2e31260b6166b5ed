"""A workload in a line."""

from ...host.plural import counted
from ...spec.workload import Waypoint, Workload


def describe(workload: Workload) -> str:
    """Its shape and scale."""
    flat = workload.flat
    shape = (
        f"{counted(flat.blocks, 'block')}, {counted(workload.edges, 'edge')}, "
        f"{counted(workload.levels, 'level')}, {counted(len(flat.launches), 'launch', 'launches')}"
    )
    if nested := workload.nested:
        blocks = counted(len(nested.cycles), "block")
        shape += f" ({len(nested.launches):,} from the device, with {blocks})"
    if workload.analysis_seconds is not None:
        transfers, waits = (len(workload.nodes_of(k)) for k in (Waypoint.TRANSFER, Waypoint.WAIT))
        return (
            f"{shape}; between them {counted(transfers, 'transfer')} and "
            f"{counted(waits, 'host wait')}; analysed in {workload.analysis_seconds:.3f} s"
        )
    if workload.scale is None:
        return f"{shape}; cycles as given"
    return f"{shape}; scale {workload.scale:.6g} cycles per unit of weight"
