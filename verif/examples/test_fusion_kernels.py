"""The kernels of the fusion benchmark compute what they say."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, special

import gridloom
from gridloom.host.cuda import Device, find_nvcc
from gridloom.host.gpu_bench import Scalar, read_cases

KERNELS = Path(gridloom.__file__).parent / "examples" / "fusion" / "kernels.toml"

pytestmark = pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")


def gelu(input, **_):
    return {"output": input * special.ndtr(input)}


def inverse_cdf(probabilities, **_):
    return {"quantiles": special.ndtri(probabilities)}


def lu(matrix, lower, upper, rows, columns):
    return {"matrix": matrix - (lower.reshape(rows, 32) @ upper.reshape(32, columns)).ravel()}


def tensor(dx, dy, side):
    window = np.ones((side, side))
    return (ndimage.correlate(one, window, mode="constant") for one in (dx * dx, dx * dy, dy * dy))


def harris(image, width, height, sensitivity, **_):
    image = image.reshape(height, width)
    xx, xy, yy = tensor(ndimage.sobel(image, 1), ndimage.sobel(image, 0), 3)
    return {"response": np.pad((xx * yy - xy * xy - sensitivity * (xx + yy) ** 2)[2:-2, 2:-2], 2)}


def shi_tomasi(gradient_x, gradient_y, width, radius, **_):
    xx, xy, yy = tensor(
        gradient_x.reshape(-1, width), gradient_y.reshape(-1, width), 2 * radius + 1
    )
    return {"score": np.linalg.eigvalsh(np.stack([xx, xy, xy, yy], -1).reshape(-1, 2, 2))[:, 0]}


def bucket_sort(keys, pivots, **_):
    keys = keys.reshape(-1, 256)
    buckets = np.searchsorted(pivots, keys, side="right") - 1
    return {
        "sorted": np.take_along_axis(keys, np.argsort(buckets, kind="stable"), 1),
        "starts": (buckets[:, None, :] < np.arange(32)[:, None]).sum(2),
    }


@cache
def case_of(name, blocks):
    return read_cases(KERNELS, [name], blocks=blocks)[name]


@pytest.mark.parametrize("blocks", [3, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("reference", [gelu, harris, lu, inverse_cdf, bucket_sort, shi_tomasi])
def test_a_kernel_agrees_with_scipy(reference, blocks):
    case, device = case_of(reference.__name__, blocks), Device()
    inputs = case.arrays()
    buffers = {name: device.array(values) for name, values in inputs.items()}
    device.load(case.text, registers=32)
    device.launch(case.kernel, case.grid, case.block, *case.values(buffers))

    scalars = {one.name: one.value.item() for one in case.arguments if isinstance(one, Scalar)}
    wide = {name: values.astype(np.float64) for name, values in inputs.items()}
    for name, expected in reference(**wide, **scalars).items():
        actual = device.read(buffers[name])
        np.testing.assert_allclose(actual, expected.ravel(), rtol=1e-4, atol=1e-4)
