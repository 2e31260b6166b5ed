"""What the SM's units send to each other. A set of warps has a bit for each warp slot."""

from enum import IntEnum

from amaranth.lib.data import StructLayout
from amaranth.utils import exact_log2

from ...spec import isa
from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import DESCRIPTOR, WARP_STATES, index_bits
from ...spec.resources import capacity
from ..bus.layouts import LINE_ADDRESS_BITS, LINE_BITS
from ..scheduler.layouts import STATUS_BITS

REGISTER_BITS = isa.INSTRUCTION["d"]
INSTRUCTION = StructLayout(isa.INSTRUCTION)
HEADER = StructLayout(DESCRIPTOR)
BARRIER = StructLayout({name: isa.BARRIER[name] for name in ("number", "warps")})
SM_SETTINGS = StructLayout(
    dict.fromkeys(("code_address", "local_address", "data_first", "data_last"), 32)
    | {"round_robin": 1}
)
FLOAT_OPERATION = StructLayout({"a": 32, "b": 32, "c": 32, "rounding": 2, "flush": 1})
LINE_WRITE = StructLayout({"data": LINE_BITS, "line": LINE_ADDRESS_BITS, "strobes": 16})
ANSWER = StructLayout({"line": LINE_BITS, "hit": 1})


class Level(IntEnum):
    """Why a thread waits. Those of the least level run first."""

    READY = 0
    YIELDED = 1
    SYNCED = 2
    BARRIER = 3
    ENDED = 4


LEVEL_BITS = 3


class SmLayouts:
    """The sizes and layouts that depend on the configuration."""

    def __init__(self, config: Config) -> None:
        self.lanes, self.beats = config.lanes, WARP_THREADS // config.lanes
        self.blocks, self.warps, self.register_pages, self.shared_pages = capacity(config)
        self.sm_bits = index_bits(config.sms)
        self.warp_bits = warp = index_bits(self.warps)
        self.block_bits = block = index_bits(self.blocks)
        self.slot_bits = slot = exact_log2(config.scoreboard_slots)
        self.beat_bits = exact_log2(self.beats)
        self.row_bits = row = index_bits(config.registers_per_sm // self.lanes)
        """A row of the register file has one register of one beat."""
        self.page_shift = exact_log2(config.register_page // WARP_THREADS)
        self.pages_per_warp = max(1, (isa.ZERO + 1) >> self.page_shift)
        self.register_page_bits = index_bits(self.register_pages)
        shared_page, shared_count = index_bits(self.shared_pages), self.shared_pages.bit_length()
        tag, pc, data = index_bits(config.slots), isa.PC_BITS, 32 * self.lanes

        self.speculates = "seer" in config.engines
        self.memory_row_bits = 32 - exact_log2(4 * self.lanes)
        """A row of global memory has a word for each lane."""
        self.look = StructLayout({"block": block, "row": self.memory_row_bits})

        self.block = StructLayout(
            {"parameters": 32, "x": 32, "y": 16, "z": 16, "tag": tag}
            | ({"speculative": 1} if self.speculates else {})
        )
        self.end = StructLayout({"tag": tag, "status": STATUS_BITS, "pc": pc})
        self.fault = StructLayout({"block": block, "status": STATUS_BITS, "pc": pc})
        self.activity = StructLayout(
            {"instructions": 1} | dict.fromkeys(WARP_STATES, self.warps.bit_length())
        )

        self.opening = StructLayout({"block": block, "tag": tag})
        self.start = StructLayout({"block": block, "warps": self.warps, "entry": pc})
        self.constant = StructLayout({"value": 32, "index": REGISTER_BITS, "block": block})
        self.page = StructLayout({"block": block, "index": shared_page, "page": shared_page})
        self.context = StructLayout(
            {
                "mask": WARP_THREADS,
                "pages": self.pages_per_warp * self.register_page_bits,
                "registers": REGISTER_BITS,
                "shared_pages": shared_count,
                "block": block,
                "number": warp,  # within its block
            }
        )
        self.new_context = StructLayout({"context": self.context, "warp": warp})

        self.fetched = StructLayout({"instruction": INSTRUCTION, "pc": pc, "warp": warp})
        registers = dict.fromkeys("dabc", REGISTER_BITS)
        self.decoded = StructLayout({"warp": warp, **registers, "writes": 1})
        self.claim = StructLayout({"warp": warp, "register": REGISTER_BITS, "far": 1})
        self.release = StructLayout({"warp": warp, "slot": slot})
        self.issue = StructLayout({"warp": warp, "drain": 1, "fresh": 1})
        self.barrier = StructLayout({"warp": warp, "barrier": BARRIER})

        # What a beat has besides its operands.
        self.control = StructLayout(
            {
                "opcode": isa.INSTRUCTION["opcode"],
                "mode": isa.INSTRUCTION["mode"],
                "drain": 1,
                "pc": pc,
                "warp": warp,
                "block": block,
                "shared_pages": shared_count,
                "beat": max(1, self.beat_bits),
                "lanes": self.lanes,
                "writes": 1,
                "target": row,
                "slot": slot,
            }
        )
        self.beat = StructLayout(dict.fromkeys("abc", data) | self.control.members)
        source = StructLayout({"row": row, "zero": 1})
        self.step = StructLayout(
            dict.fromkeys(("value", "mask", "ballot"), 32)
            | dict.fromkeys("abc", source)
            | {"source": 2, "number": warp, "level": LEVEL_BITS, "control": self.control}
        )
        self.write = StructLayout({"data": data, "lanes": self.lanes, "target": row})
        self.result = StructLayout(self.write.members | self.release.members | {"release": 1})
        self.path = StructLayout({"mask": 32, "ballot": 32, "level": LEVEL_BITS})
        self.resume = StructLayout(
            {"path": self.path, "pc": pc, "origin": pc, "warp": warp, "block": block, "whole": 1}
        )
