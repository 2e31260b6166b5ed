"""A warp that some lanes may leave while others still synchronize.

Barriers and shuffles do not wait for a thread that has ended. But one that has merely gone on to
the other kernel has not ended, so it must attend them, or be dropped from their masks. Lanes that
wait for one another from different places hang under ptxas, which parks some at a point of
reconvergence. So such a warp runs a copy of the kernel that is cut at each synchronization.

Between the pieces the whole warp holds a roll call. Each lane names the mask that it waits with,
or none for a barrier. It goes on when all in that mask have named it too, or left. When no lane
names one, the whole warp arrives at the barrier.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..ptx import Instruction, Integer, Name, Operand, Statement
from ._barriers import Attendance
from ._code import code
from ._graph import JOIN, Graph, Node, Unit, add_node, add_switch
from ._kernels import FusionError
from ._syncs import Sync, barrier_operands, may_wait, needs_whole_warp, sync_of

RESUME = "%f_resume"
"""Which piece a lane runs next."""

_ALONE = Name("%lanemask_eq")


class RollCall:
    """`nodes` is the copy. A whole warp enters it by `entries`, at a test of the original.

    A lane has left once it is at `farewell`, the node that follows the kernel's own.
    """

    def __init__(
        self, graph: Graph, tests: Iterable[int], farewell: int, attendance: Attendance | None
    ) -> None:
        self.nodes = dict(sorted(graph.nodes.items()))
        self._barrier = attendance and attendance.barrier
        self._pieces: list[int] = []
        self._counted: list[Instruction] = []
        self._latch, call = (self._add((), 0) for _ in range(2))
        self.nodes[self._latch] = Node((JOIN,), (call,))

        for number, node in graph.nodes.items():
            self._cut(number, node)
        (rest,) = self.nodes[farewell].successors
        rest = rest if attendance else self._pause(Integer(0), rest)
        self.nodes[farewell] = Node((Unit(code("mov.u32 %f_here, 0;")),), (rest,))
        self.entries: Mapping[int, int] = {
            test: self._add(
                [*code("mov.u32 %f_here, 1; mov.u32 %f_count, 0;"), *self._naming(_ALONE, test, 0)],
                call,
            )
            for test in tests
        }
        self.nodes[call] = self._call()

    def _add(self, steps: Sequence[Statement], *successors: int, test: str = "") -> int:
        if test:
            successors = (add_node(self.nodes, Node((), successors, Name(test))),)
        return add_node(self.nodes, Node((Unit(tuple(steps)),), successors))

    def _naming(self, mask: Operand, piece: int, barrier: int) -> list[Statement]:
        self._pieces.append(piece)
        values = {
            "%f_key": mask,
            RESUME: Integer(len(self._pieces) - 1),
            "%f_which": Integer(barrier),
        }
        return [Instruction("mov", ("b32",), (Name(name), value)) for name, value in values.items()]

    def _pause(self, mask: Operand, piece: int, barrier: int = 0) -> int:
        return self._add(self._naming(mask, piece, barrier), self._latch)

    def _cut(self, number: int, node: Node) -> None:
        """From the node's end to its start, so that each part knows what follows it."""
        if not node.sync:
            return
        (following,) = node.successors
        for unit in reversed(node.units):
            if not unit.sync:
                following = add_node(self.nodes, Node((unit,), (following,)))
                continue
            for step in reversed(unit.instructions):
                following = self._before(step, following, spins=Sync.SPIN in unit.sync)
        self.nodes[number] = Node((), (following,))

    def _before(self, step: Instruction, following: int, *, spins: bool) -> int:
        sync = sync_of(step)
        if step == self._barrier:
            return self._pause(Integer(0), following)
        if sync == Sync.COUNTED:
            number, threads = barrier_operands(step)
            if "red" in step.modifiers or not isinstance(number, Integer):
                raise FusionError(
                    f"{step.place}: threads may leave before a barrier with a computed number, "
                    "or one with a count that reduces"
                )
            self._counted.append(replace(step, operands=(number, Name("%f_count"))))
            count = Instruction("mov", ("b32",), (Name("%f_count"), threads))
            return self._add([count], self._pause(Integer(0), following, len(self._counted)))
        if sync == Sync.MASKED:
            narrowed = replace(step, operands=(*step.operands[:-1], Name("%f_mask")))
            piece = self._add([*code("and.b32 %f_mask, %f_key, %f_live;"), narrowed], following)
            return self._pause(step.operands[-1], piece)
        piece = self._add([step], following)
        if sync == Sync.BARRIER or needs_whole_warp(step):
            return self._pause(Integer(-1), piece)
        # The lane that this one waits for may be waiting for a roll call.
        return self._pause(_ALONE, piece) if spins and may_wait(step) else piece

    def _call(self) -> Node:
        resume = add_switch(self.nodes, Name(RESUME), self._pieces, "%f_p")
        masks = self._add(
            code("""
                match.any.sync.b32 %f_same, %f_key, -1;
                not.b32 %f_t, %f_same;
                and.b32 %f_t, %f_t, %f_live;
                and.b32 %f_t, %f_t, %f_key;
                setp.ne.u32 %f_p, %f_t, 0;
                setp.eq.or.u32 %f_p, %f_key, 0, %f_p;"""),
            self._latch,
            resume,
            test="%f_p",
        )
        arrivals = [self._add([self._barrier] if self._barrier else [], resume)]
        for step in self._counted:
            left = code("setp.eq.u32 %f_p, %f_here, 0;")
            arrivals.append(self._add([step, *left], self._latch, resume, test="%f_p"))
        barrier = add_switch(self.nodes, Name("%f_theirs"), arrivals, "%f_p")
        if self._counted:
            told = code("""
                bfind.u32 %f_lane, %f_live;
                shfl.sync.idx.b32 %f_theirs, %f_which, %f_lane, 31, -1;
                shfl.sync.idx.b32 %f_count, %f_count, %f_lane, 31, -1;
                setp.ne.u32 %f_p, %f_live, 0;
                selp.b32 %f_theirs, %f_theirs, 0, %f_p;""")
            barrier = self._add(told, barrier)
        call = code("""
            setp.ne.u32 %f_p, %f_here, 0;
            vote.sync.ballot.b32 %f_live, %f_p, -1;
            setp.eq.u32 %f_p, %f_key, 0;
            vote.sync.all.pred %f_p, %f_p, -1;""")
        return Node((), (self._add(call, barrier, masks, test="%f_p"),))
