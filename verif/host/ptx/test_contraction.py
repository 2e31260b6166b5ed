"""Products are fused where ptxas may fuse them, and nowhere else."""

import pytest

from gridloom.host import ptx
from gridloom.host.ptx.contraction import contracted


def after(body):
    module = contracted(ptx.parse(f".version 8.0 .target sm_75 .entry k() {{ {body}; }}"))
    assert ptx.parse(ptx.to_text(module)) == module
    steps = map(ptx.instruction_text, module.kernels[0].instructions())
    return "; ".join(steps).replace("%negated$", "n")


@pytest.mark.parametrize(
    ("body", "fused"),
    [
        ("mul.f32 t, a, b; @p add.f32 d, c, t", "@p fma.rn.f32 d, a, b, c"),
        ("mul.f32 t, a, b; unused: add.f32 d, t, c", "fma.rn.f32 d, a, b, c"),
        ("mul.f32 t, a, b; @p bra on; on: add.f32 d, t, c", "@p bra on; fma.rn.f32 d, a, b, c"),
        (
            "bra far; back: add.f32 d, t, c; ret; far: mul.f32 t, a, b; bra back",
            "bra far; fma.rn.f32 d, a, b, c; ret; bra back",
        ),
        ("mul.f64 t, a, b; sub.f64 a, c, t", "neg.f64 n0, a; fma.rn.f64 a, n0, b, c"),
        (
            "mul.ftz.f32 t, a, b; sub.ftz.f32 d, t, c",
            "neg.ftz.f32 n0, c; fma.rn.ftz.f32 d, a, b, n0",
        ),
        (
            "mul.f32 t, a, b; add.f32 d, t, c; add.f32 e, t, d",
            "fma.rn.f32 d, a, b, c; fma.rn.f32 e, a, b, d",
        ),
        (
            "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 e, t, u",
            "mul.f32 u, c, d; fma.rn.f32 e, a, b, u",
        ),
    ],
)
def test_fused(body, fused):
    assert after(body) == fused


@pytest.mark.parametrize(
    "body",
    [
        "mul.rn.f32 t, a, b; add.f32 d, t, c",
        "mul.f32 t, a, b; add.rn.f32 d, t, c",
        "mul.f32 t, a, b; add.f32 d, t, c; st.f32 [p], t",
        "mul.f32 t, a, b; mov.f32 b, c; add.f32 d, t, c",
        "mul.f32 a, a, b; add.f32 d, a, c",
        "mul.f32 t, a, b; add.f32 d, t, t",
        "@p mul.f32 t, a, b; add.f32 d, t, c",
        "mul.f32 t, a, b; @p bar.sync 0; add.f32 d, t, c",
        "mul.f32 t, a, b; @p ld.f32 c, [q]; add.f32 d, t, c",
        "mul.f32 t, a, b; again: add.f32 d, t, c; @p bra again",
        "mul.f32 t, a, b; bra again; not.b32 c, c; again: add.f32 d, t, c",
        "mul.f32 t, a, b; @p bra again; ret; again: add.f32 d, t, c",
        "mul.f32 t, a, b; @p trap; add.f32 d, t, c",
    ],
)
def test_left_alone(body):
    assert after(body) == body.replace("again: ", "")
