"""Seeded pairs of kernels without races, whose control flow is hard to merge.

Each kernel draws its own few features, so that many lack barriers, or exits, or divergence. Both
kernels of a pair use the same names for everything.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from random import Random

import numpy as np

from ..cuda import _random_pieces as common
from . import _pieces as pieces
from .jobs import Job

_BLOCKS = (
    *((32, 1, 1), (64, 1, 1), (96, 1, 1), (128, 1, 1), (32, 3, 1), (16, 4, 1), (8, 4, 2)),
    *((4, 4, 6), (40, 1, 1), (5, 3, 3), (24, 3, 1), (7, 1, 1)),
)
_GRIDS = ((2, 1, 1), (3, 1, 1), (1, 2, 2))
_DEEPEST = 3
_THREAD, _WARP, _BLOCK = range(3)
_LEVELS = ("thread", "warp", "block")

_OPTIONS = (
    *("barrier", "barrier reduction", "counted barrier", "arrival", "shuffle", "vote", "lock"),
    *("static shared", "dynamic shared", "local", "variable", "carry", "product", "call"),
    *("switch", "tangle", "break", "special"),
)
_USUAL = {"barrier": 0.7, "shuffle": 0.55, "static shared": 0.6, "break": 0.8}
FEATURES = (
    *_OPTIONS,
    *(f"{level} {what}" for level in _LEVELS for what in ("branch", "loop", "exit")),
    *("continue", "generic", "literal mask", "register mask", "tile mask", "shrinking mask"),
    *("barrier after exit", "shuffle after exit", "nested loop", "early return"),
    *(f"{what} in call" for what in ("barrier", "shuffle", "static shared", "special", "exit")),
)
"""What `reached` can report."""


def generate_pair(seed: int, statements: int = 16, *, traced: bool = False) -> tuple[Job, Job]:
    """Launches of one shape, each on its own array. Every fifth pair is of a kernel with itself.

    `traced` kernels are the same, but also note what they reach.
    """
    rng = Random(seed)
    grid, block = rng.choice(_GRIDS), rng.choice(_BLOCKS)
    threads, jobs = math.prod(block), []
    # Only where both kernels are uniform can they share their barriers.
    finest = rng.choice((_THREAD, _THREAD, _THREAD, _WARP, _BLOCK))
    for side in range(2):
        if side == 0 or seed % 5:
            module = _Module(rng, block, finest, traced)
            text = module.text(rng.randint(statements // 2, statements))
        words = common.OWN_START + math.prod(grid) * threads * common.OWN_WORDS
        array = np.random.default_rng([seed, side]).integers(1 << 32, size=words, dtype=np.uint32)
        array[[common.LOCK, pieces.REACHED, pieces.REACHED + 1]] = 0
        scalars = [struct.pack("<I", value) for value in (rng.getrandbits(32), rng.randrange(9))]
        tail = [rng.randbytes(module.tail[2])] if module.tail[2] else []
        shared = 4 * threads + rng.choice((0, 4, 100)) if "dynamic shared" in module.options else 0
        jobs.append(Job(text, "random", grid, block, (array, *scalars, *tail), shared))
    return jobs[0], jobs[1]


def reached(array: bytes) -> set[str]:
    """The features that some thread of a traced kernel ran, from the array that it left."""
    (bits,) = struct.unpack_from("<Q", array, 4 * pieces.REACHED)
    return {feature for at, feature in enumerate(FEATURES) if bits >> at & 1}


@dataclass(frozen=True)
class _Scope:
    """Who runs a statement equally often: a thread, the lanes of `mask`, or a block.

    Threads that have exited do not count.
    """

    level: int
    mask: str = "-1"

    def within(self, level: int) -> "_Scope":
        return _Scope(min(self.level, level), self.mask)


class _Module:
    """What a kernel and its functions have in common."""

    def __init__(self, rng: Random, block: tuple[int, int, int], finest: int, traced: bool) -> None:
        self.rng, self.block, self.finest, self.traced = rng, block, finest, traced
        self.threads = math.prod(block)
        self.options = [option for option in _OPTIONS if rng.random() < _USUAL.get(option, 0.45)]
        if self.threads <= 32 or "static shared" not in self.options or rng.random() < 0.3:
            self.options = [o for o in self.options if o not in ("counted barrier", "arrival")]
        if finest != _THREAD or rng.random() < 0.6:
            self.options = [option for option in self.options if option != "lock"]
        self.exits = rng.random() < 0.5
        # A counted barrier would wait for ever for a warp that has wholly exited.
        counted = "counted barrier" in self.options or "arrival" in self.options
        self.spares_first_lanes = counted or rng.random() < 0.2
        self.has_exited = False
        self.tail = rng.choice(pieces.TAILS)
        self.labels = (f"L{number}" for number in count())
        self.functions: list[tuple[str, _Scope, str]] = []
        self.left = 0

    def text(self, statements: int) -> str:
        self.left = statements
        static = pieces.STATIC.format(threads=self.threads) * ("static shared" in self.options)
        outside = "call" in self.options or self.rng.random() < 0.3
        body = _Body(self, called=False).kernel("" if outside else static)
        bound = self.rng.choice(("", "", "", ".maxntid 256, 1, 1", ".reqntid {}, {}, {}"))
        parameters = f".param .u64 array, .param .u32 first, .param .u32 second{self.tail[0]}"
        parts = (
            common.HEAD,
            pieces.VARIABLES.format(k=self.rng.getrandbits(32)) * ("variable" in self.options),
            pieces.DYNAMIC * ("dynamic shared" in self.options),
            static * outside,
            *(text for _, _, text in self.functions),
            f".visible .entry random({parameters}) {bound.format(*self.block)}\n{{\n{body}\n}}\n",
        )
        return "\n".join(filter(None, parts))


class _Body:
    """Writes the kernel or one function."""

    def __init__(self, module: _Module, *, called: bool) -> None:
        self._module, self._rng, self._called = module, module.rng, called
        # A function that needs nothing of its kernel can stay a call.
        pure = called and self._rng.random() < 0.3
        kept = ("local", "variable", "carry", "product", "switch", "break", "call")
        self._options = [option for option in module.options if option in kept or not pure]
        self._exits = module.exits and not pure
        self._lines = [pieces.REGISTERS]
        self._targets: list[tuple[str, str, _Scope]] = []
        """Where the threads of a scope may jump together: the feature, the label, the scope."""
        self._loops = 0

    def kernel(self, declarations: str) -> str:
        self._add(declarations)
        self._add("ld.param.u64 base, [array]; ld.param.u32 big, [first];")
        self._add("ld.param.u32 small, [second]; mov.b32 sum, big;")
        self._add(f"{pieces.THREAD}\n{pieces.PLACE}\n{self._module.tail[1]}")
        self._begin()
        self._add(pieces.FILL_STATIC * ("static shared" in self._options))
        self._add(pieces.FILL_DYNAMIC * ("dynamic shared" in self._options))
        while self._module.left > 0:
            self._statement(0, _Scope(_BLOCK))
        self._add(f"finish: {pieces.FOLD} {pieces.KEEP} {self._rng.choice(('ret;', 'exit;', ''))}")
        return "\n".join(self._lines)

    def function(self, name: str, depth: int, scope: _Scope) -> str:
        self._add("ld.param.u64 base, [in_base];")
        self._add(" ".join(f"ld.param.b32 {one}, [in_{one}];" for one in pieces.PASSED))
        if "special" in self._options:
            self._note("special in call")
            self._add(pieces.THREAD)
        self._begin()
        self._targets = [("early return", "finish", scope)]
        self._statements(depth, scope)
        self._add(f"finish: {pieces.FOLD} st.param.b32 [out], sum; ret;")
        parameters = "".join(f", .param .b32 in_{one}" for one in pieces.PASSED)
        heading = f".func (.param .b32 out) {name}(.param .b64 in_base{parameters})"
        return "\n".join([heading, "{", *self._lines, "}"])

    def _begin(self) -> None:
        self._add(pieces.DERIVED)
        for number in range(5):
            factor = self._rng.getrandbits(32) | 1
            self._add(f"mad.lo.u32 v{number}, id, {factor}, sum;")
        self._add("add.u32 sum, sum, v0;")
        self._add(pieces.SLOT * ("static shared" in self._options))
        self._add(pieces.FILL_LOCAL * ("local" in self._options))

    def _add(self, template: str, mask: str = "-1") -> None:
        rng, threads = self._rng, self._module.threads
        names = {name: f"v{rng.randrange(5)}" for name in "deabc"}
        literal = rng.choice((rng.randrange(40), 1 << rng.randrange(32), rng.getrandbits(32), -1))
        operand = rng.choice((literal, literal, "big", "small", "id", names["c"], names["c"]))
        label = next(self._module.labels)
        values = {"k": literal, "x": operand, "L": label, "P": f"product{label}", "m": mask}
        sizes = {"threads": threads, "rounded": -(-threads // 32) * 32, "bit": rng.randrange(8, 32)}
        if template:
            self._lines.append(template.format(**names, **values, **sizes))

    def _note(self, feature: str, guard: str = "") -> None:
        if self._module.traced and feature in FEATURES:
            place, bit = 4 * pieces.REACHED, 1 << FEATURES.index(feature)
            self._lines.append(f"{guard} red.global.or.b64 [base+{place}], {bit};")

    def _piece(self, feature: str, template: str, mask: str = "-1") -> None:
        self._note(feature)
        self._note(f"{feature} in call" * self._called)
        self._note(f"{feature} after exit" * self._module.has_exited)
        self._add(f"{template} mad.lo.u32 sum, sum, 33, {{d}};", mask)

    def _test(self, level: int) -> None:
        """Sets `p`, alike for all the threads of that level."""
        special = pieces.SPECIAL_TESTS * ("special" in self._options)
        tests = ((*pieces.THREAD_TESTS, *special), pieces.WARP_TESTS, pieces.BLOCK_TESTS)
        self._add(self._rng.choice(tests[level]))

    def _level(self) -> int:
        return max(self._module.finest, self._rng.choice((_THREAD, _THREAD, _WARP, _BLOCK, _BLOCK)))

    def _statements(self, depth: int, scope: _Scope) -> None:
        for _ in range(self._rng.randint(1, 3)):
            self._statement(depth + 1, scope)

    def _statement(self, depth: int, scope: _Scope) -> None:
        self._module.left -= 1
        rng, kind = self._rng, self._rng.random()
        targets = [target for target in self._targets if target[2] == scope or not target[2].level]
        if kind < 0.36 and depth < _DEEPEST and self._module.left > 0:
            rng.choice(self._shapes(scope))(depth, scope)
        elif 0.36 < kind < 0.46 and self._exits:
            self._exit(scope)
        elif 0.46 < kind < 0.62 and targets and "break" in self._options:
            feature, label, wanted = rng.choice(targets)
            self._test(max(self._level(), wanted.level))
            self._note(feature, "@p")
            self._add(f"@p bra {label};")
        else:
            together = self._collectives(scope)
            choices = together if together and rng.random() < 0.55 else self._solitary()
            feature = rng.choice([*choices, *["barrier"] * 2 * ("barrier" in choices)])
            self._piece(feature, rng.choice(choices[feature]), scope.mask)
            if scope.level == _BLOCK and rng.random() < 0.3:
                self._add("mad.lo.u32 even, even, 5, small;")

    def _solitary(self) -> dict[str, tuple[str, ...]]:
        choices = {
            "static shared": pieces.SHARED,
            "dynamic shared": pieces.OF_POOL,
            "local": pieces.LOCAL,
            "variable": pieces.OF_VARIABLES,
            "carry": pieces.CARRIES,
            "product": pieces.PRODUCTS,
            "special": pieces.SPECIAL,
            "lock": (pieces.LOCK,),
        }
        choices = {name: some for name, some in choices.items() if name in self._options}
        if "static shared" in choices and "local" in choices:
            choices["generic"] = pieces.GENERIC
        return {**choices, "arithmetic": pieces.ARITHMETIC, "global": pieces.GLOBAL}

    def _collectives(self, scope: _Scope) -> dict[str, tuple[str, ...]]:
        module, choices = self._module, dict[str, tuple[str, ...]]()
        static, dynamic = (f"{kind} shared" in self._options for kind in ("static", "dynamic"))
        if scope.level >= _WARP:
            full = scope.mask == "-1"
            first_stays = full and (module.spares_first_lanes or not module.exits)
            whole = full and not module.exits and module.threads % 32 == 0
            choices["vote"] = (*pieces.VOTES, *[pieces.WARP_EXCHANGE] * static)
            choices["shuffle"] = (
                *pieces.SHUFFLES,
                *[pieces.FROM_FIRST_LANE] * first_stays,
                *pieces.OF_WHOLE_WARPS * whole,
            )
        if scope.level == _BLOCK:
            exchanges = (*pieces.EXCHANGES * static, *[pieces.POOL_EXCHANGE] * dynamic)
            choices["barrier"] = (*pieces.BARRIERS, *exchanges * 3)
            choices["barrier reduction"] = pieces.REDUCTIONS
            choices["counted barrier"], choices["arrival"] = pieces.COUNTED, (pieces.ARRIVAL,)
        return {name: some for name, some in choices.items() if name in self._options}

    def _shapes(self, scope: _Scope) -> list[Callable[[int, _Scope], None]]:
        shapes: list[Callable[[int, _Scope], None]] = [self._branch, self._loop] * 2
        optional = {"switch": self._switch, "tangle": self._tangle, "call": self._call}
        shapes += [shape for name, shape in optional.items() if name in self._options]
        shapes += [self._call] * ("call" in self._options)
        lanes_meet = "shuffle" in self._options or "vote" in self._options
        if lanes_meet and scope.level >= _WARP and self._module.finest == _THREAD:
            shapes += [partial(self._masked, kind) for kind in ("register", "tile", "shrinking")]
            shapes += [partial(self._masked, "literal")] * (scope.mask == "-1")
        return shapes

    def _exit(self, scope: _Scope) -> None:
        level = self._level()
        self._test(level)
        if self._module.spares_first_lanes and min(level, scope.level) < _BLOCK:
            level = _THREAD
            self._add("setp.ne.and.u32 p, lane, 0, p;")
        elif level == _BLOCK:
            # Or else few blocks would get far.
            self._add("setp.eq.and.u32 p, place, 1, p;")
        self._module.has_exited |= min(level, scope.level) < _BLOCK
        self._note(f"{_LEVELS[min(level, scope.level)]} exit", "@p")
        self._note("exit in call" * self._called, "@p")
        ways = [f"{pieces.KEEP} @p exit;", f"@!p bra {{L}}; {pieces.KEEP} exit; {{L}}:"]
        ways += [f"{pieces.KEEP} @p ret;", "@p bra finish;"] * (not self._called)
        self._add(self._rng.choice(ways))

    def _branch(self, depth: int, scope: _Scope) -> None:
        level = self._level()
        self._test(level)
        self._note(f"{_LEVELS[level]} branch")
        self._arms(depth, scope.within(level), scope.within(level))

    def _arms(self, depth: int, if_false: _Scope, if_true: _Scope) -> None:
        otherwise, end = next(self._module.labels), next(self._module.labels)
        self._add(f"@p bra {otherwise};")
        self._statements(depth, if_false)
        if self._rng.random() < 0.5:
            self._add(f"bra {end}; {otherwise}:")
            self._statements(depth, if_true)
            otherwise = end
        self._add(f"{otherwise}:")

    def _masked(self, kind: str, depth: int, scope: _Scope) -> None:
        """Parts of a warp that each keep together."""
        mask = f"m{depth}"
        inner = _Scope(_WARP, mask)
        self._note(f"{kind} mask")
        if kind == "literal":
            self._add("setp.ge.u32 p, lane, 12;")
            self._arms(depth, _Scope(_WARP, "0xfff"), _Scope(_WARP, "0xfffff000"))
        elif kind == "register":
            self._test(_THREAD)
            self._add(f"vote.sync.ballot.b32 t, !p, {scope.mask}; @p not.b32 t, t;")
            self._add(f"and.b32 {mask}, t, {scope.mask};")
            self._arms(depth, inner, inner)
        elif kind == "tile":
            self._add(f"and.b32 t, lane, 24; shl.b32 t, 255, t; and.b32 {mask}, t, {scope.mask};")
            self._statements(depth, inner)
        else:
            top, end, rounds = next(self._module.labels), next(self._module.labels), f"n{depth}"
            self._add(f"mov.b32 {mask}, {scope.mask}; shr.u32 {rounds}, sum, 30;")
            self._add(f"{top}: sub.s32 {rounds}, {rounds}, 1; setp.lt.s32 p, {rounds}, 0;")
            self._add(f"vote.sync.ballot.b32 t, !p, {mask}; and.b32 {mask}, {mask}, t;")
            self._add(f"@p bra {end};")
            self._statements(depth, inner)
            self._add(f"bra {top}; {end}:")

    def _loop(self, depth: int, scope: _Scope) -> None:
        level, rounds, outer = self._level(), f"n{depth}", self._targets
        top, onward, end = (next(self._module.labels) for _ in range(3))
        source = self._rng.choice((("{a}", "id"), ("wide",), ("even", "small", "2"))[level])
        self._add(f"add.u32 {rounds}, {source}, {{k}}; and.b32 {rounds}, {rounds}, 3;")
        step = f"sub.s32 {rounds}, {rounds}, 1; setp.lt.s32 p, {rounds}, 0;"
        tested_first = self._rng.random() < 0.5
        self._add(f"{top}: {step} @p bra {end};" if tested_first else f"{top}:")
        self._note(f"{_LEVELS[level]} loop")
        self._note("nested loop" * bool(self._loops))
        # A loop with a uniform count may still be left by single threads.
        inner = scope.within(min(level, self._level()) if self._rng.random() < 0.3 else level)
        again = top if tested_first else onward
        self._targets = [*outer, ("continue", again, inner), ("break", end, inner)]
        self._loops += 1
        self._statements(depth, inner)
        self._targets, self._loops = outer, self._loops - 1
        self._add(f"bra {top};" if tested_first else f"{onward}: {step} @!p bra {top};")
        self._add(f"{end}: add.u32 sum, sum, {rounds};")

    def _tangle(self, depth: int, scope: _Scope) -> None:
        """A loop with two ways in."""
        first, second = next(self._module.labels), next(self._module.labels)
        level, rounds = self._level(), f"n{depth}"
        self._note("tangle")
        self._test(level)
        self._add(f"mov.b32 {rounds}, 1; @p bra {second};")
        for label in (first, second):
            self._add(f"{label}:")
            self._statement(depth + 1, scope.within(level))
        self._add(f"sub.s32 {rounds}, {rounds}, 1; setp.ge.s32 p, {rounds}, 0; @p bra {first};")

    def _switch(self, depth: int, scope: _Scope) -> None:
        table, end, *cases = (next(self._module.labels) for _ in range(5))
        level = self._level()
        self._note("switch")
        self._add(f"{table}: .branchtargets {', '.join([*cases, end])};")
        self._add(f"and.b32 t, {('{a}', 'wide', 'even')[level]}, 3; brx.idx t, {table};")
        for label in cases:
            self._add(f"{label}:")
            self._statement(depth + 1, scope.within(level))
            self._add(self._rng.choice((f"bra {end};", "")))
        self._add(f"{end}:")

    def _call(self, depth: int, scope: _Scope) -> None:
        module = self._module
        inner = _Scope(scope.level, "-1" if scope.mask == "-1" else "m4")
        known = [name for name, needs, _ in module.functions if needs == inner]
        if known and self._rng.random() < 0.6:
            name = self._rng.choice(known)
        else:
            name = f"function{next(module.labels)}"
            text = _Body(module, called=True).function(name, depth, inner)
            module.functions.append((name, inner, text))
        self._note("call")
        values = {one: scope.mask if one == "m4" else one for one in pieces.PASSED}
        self._lines += [
            "{ .param .b32 returned; .param .b64 to_base; st.param.b64 [to_base], base;",
            *(f".param .b32 to_{one}; st.param.b32 [to_{one}], {values[one]};" for one in values),
            f"call (returned), {name}, (to_base, {', '.join(f'to_{one}' for one in values)});",
            "ld.param.b32 sum, [returned]; }",
        ]
