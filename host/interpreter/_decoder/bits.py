"""Instructions on bits, fields and bytes."""

from collections.abc import Mapping

from ...ptx.vocabulary import PERMUTATIONS
from .translation import Rule, Translation

_WORDS = ("b32", "b64")
_NUMBERS = ("u32", "u64", "s32", "s64")


def _apply(t: Translation, name: str, result: str, *sources: str, extra: int | None = None) -> None:
    """One step on operands of the given types, and perhaps on a constant after them."""
    target, *operands = t.operands(1 + len(sources))
    values = [t.source(operand, kind) for operand, kind in zip(operands, sources, strict=True)]
    values += [] if extra is None else [t.constant(extra)]
    t.write(target, result, t.compute(name, *values))


def _count(t: Translation) -> None:
    kind = t.need(*_WORDS)
    _apply(t, f"{t.opcode}.{kind}", kind if t.opcode == "brev" else "u32", kind)


def _find(t: Translation) -> None:
    kind = t.need(*_NUMBERS)
    _apply(t, f"bfind.{kind}", "u32", kind, extra=bool(t.take("shiftamt")))


def _extract(t: Translation) -> None:
    kind = t.need(*_NUMBERS)
    _apply(t, f"bfe.{kind}", kind, kind, "u32", "u32")


def _insert(t: Translation) -> None:
    kind = t.need(*_WORDS)
    _apply(t, f"bfi.{kind}", kind, kind, kind, "u32", "u32")


def _plain(t: Translation) -> None:
    kind = t.need("b32")
    _apply(t, t.opcode, kind, *[kind] * (4 if t.opcode == "lop3" else 3))


def _clamping(t: Translation) -> None:
    kind, clamps = t.need("b32", "u32", "s32"), t.need("clamp", "wrap") == "clamp"
    if t.opcode == "shf":
        _apply(t, f"shf.{t.need('l', 'r')}", kind, kind, kind, "u32", extra=clamps)
    else:
        _apply(
            t, "bmsk" if t.opcode == "bmsk" else f"szext.{kind}", kind, kind, "u32", extra=clamps
        )


def _permute(t: Translation) -> None:
    kind, mode = t.need("b32"), t.take(*PERMUTATIONS)
    result, *sources = t.operands(4)
    a, b, selectors = (t.source(operand, kind) for operand in sources)
    if mode:
        shift = t.compute("shl.b32", t.field(selectors, 0, 2), t.constant(4))
        selectors = t.compute("shr.u64", t.constant(PERMUTATIONS[mode], 2), shift)
    t.write(result, kind, t.compute("prmt", a, b, selectors))


def _dot_product(t: Translation) -> None:
    signs = (t.need("u32", "s32") == "s32") + 2 * (t.need("u32", "s32") == "s32")
    result, *sources = t.operands(4)
    a, b, c = (t.source(operand, "b32") for operand in sources)
    if t.opcode == "dp2a" and t.need("lo", "hi") == "hi":
        b = t.field(b, 16, 16)
    t.write(result, "b32", t.compute(t.opcode, a, b, c, t.constant(signs)))


def _byte_distances(t: Translation) -> None:
    """The one video instruction that CUDA's SIMD intrinsics still compile to."""
    t.need("u32", "s32")
    kind = t.need("u32", "s32")
    t.need(kind)
    result, *sources = t.operands(4)
    a, b, c = (t.source(operand, "b32") for operand in sources)
    value = t.compute("vabsdiff4", a, b, t.constant(3 * (kind == "s32")))
    if t.take("add"):
        value = t.compute("dp4a", value, t.constant(0x01010101), c, t.constant(0))
    t.write(result, "b32", value)


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(("popc", "clz", "brev"), _count),
    **dict.fromkeys(("lop3", "fns"), _plain),
    **dict.fromkeys(("shf", "bmsk", "szext"), _clamping),
    **dict.fromkeys(("dp2a", "dp4a"), _dot_product),
    "bfind": _find,
    "bfe": _extract,
    "bfi": _insert,
    "prmt": _permute,
    "vabsdiff4": _byte_distances,
}
