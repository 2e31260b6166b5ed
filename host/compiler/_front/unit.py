"""What is known of a whole kernel as it is translated."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ....spec.config import Config
from ...interpreter import function_addresses
from ...ptx import Instruction, Module, Variable, layout
from ...ptx.reach import reachable_functions
from ...rounding import round_up
from .._builder import Builder
from .._ir import Value
from .._pool import LaunchPool, Shape

_RESERVED = Variable("%reserved_smem_offset_1", "shared", "b64", shape=(128,))
"""Where cooperative groups keep their scratch space."""


class Refusal(NamedTuple):
    instruction: Instruction
    cause: str


class Unit:
    def __init__(
        self,
        module: Module,
        kernel: str,
        block: Shape,
        config: Config,
        symbols: Mapping[str, int],
        pool: LaunchPool | None,
    ) -> None:
        self.module, self.block, self.config, self.pool = module, block, config, pool
        self.functions = reachable_functions(module, kernel)
        self.kernel = self.functions[0]
        known = math.prod(side for side in block if side is not None)
        self.most_threads = self.kernel.most_threads if None in block else known
        self.children: set[int] = set()
        """Those of `pool` that it may launch."""
        self.addresses = {**function_addresses(module), **symbols}
        self.arguments, self.argument_bytes = layout(self.kernel.parameters)
        self.code = Builder()
        self.exit = self.code.new_block()
        self.refusals: list[Refusal] = []
        self.windows: set[int] = set()
        """Those in which it makes generic addresses."""
        self.whole_doubles: set[Value] = set()
        """The high words of doubles that were made from integers."""
        self.translated = self.local_bytes = 0
        self.approximate = self.atomics = self.float_atomics = self.prints = False
        self.shared: dict[tuple[str | None, str], int] = {}
        """Addresses by function, which is None for the module's own, and name."""
        self.scratch = self.shared_bytes = 0
        self._place_shared()

    def _place_shared(self) -> None:
        """The static variables, then a word for each barrier if any reduces, then the dynamic."""
        instructions = [one for function in self.functions for one in function.instructions()]
        used = {name for one in instructions for name in one.uses()}
        owned: list[tuple[str | None, Variable]] = [(None, v) for v in self.module.variables]
        owned += ((f.name, v) for f in self.functions for v in f.variables)
        owned = [(owner, v) for owner, v in owned if v.space == "shared" and v.name in used]
        owned += [(None, _RESERVED)] * (_RESERVED.name in used)
        end = 0
        for owner, variable in owned:
            if None not in variable.shape:
                self.shared[owner, variable.name] = start = round_up(end, variable.alignment)
                end = start + variable.size
        if any(one.opcode in ("bar", "barrier") and "red" in one.modifiers for one in instructions):
            self.scratch = round_up(end, 4)
            end = self.scratch + 4 * 16
        if dynamic := [(owner, v) for owner, v in owned if None in v.shape]:
            end = round_up(end, max(16, *(variable.alignment for _, variable in dynamic)))
            self.shared |= {(owner, variable.name): end for owner, variable in dynamic}
        self.shared_bytes = end
