"""Which launches are fused, why others are not, and what the fused kernel is given."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.cuda import Device, DeviceArray, find_nvcc, read_capture, replay, write_capture
from gridloom.host.cuda.operations import Allocate, HostWrite, Launch, Load
from gridloom.host.deplink import DepLink
from gridloom.host.gpu_bench import read_cases
from gridloom.host.launch_fusion import _kernels, fuse_launches
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError, InputError
from gridloom.spec.fusion import STRATEGIES, FusionOptions


@pytest.fixture
def arrays(device):
    return [device.array(np.arange(64, dtype="u4") + 100 * n) for n in range(4)]


def outcomes(device, *arguments, **options):
    """For each pair that was tried, why it was left alone or else None."""
    report = fuse_launches(device.capture(), *arguments, **options)[1]
    return dict(sorted((at, pairs.reason) for pairs in report.pairs for at in pairs.launches))


def of_kind(capture, kind):
    return [one for one in capture.operations if isinstance(one, kind)]


@pytest.mark.parametrize(
    ("second", "kinds"),
    [((2, 1), None), ((2, 0), "RAW"), ((1, 2), "WAR"), ((0, 2), "WAW"), ((1, 0), "RAW, WAR")],
)
def test_any_hazard_keeps_two_launches_apart(device, arrays, second, kinds):
    device.launch("add", 2, 32, arrays[0], arrays[1], 1)
    device.launch("add", 2, 32, *(arrays[n] for n in second), 2)
    assert outcomes(device) == {0: kinds and f"the second may depend on the first ({kinds})"}


def test_a_hazard_behind_a_join_counts(device):
    wide, other = device.zeros(64 * 32, "u4"), device.zeros(64 * 32, "u4")
    offset = device.zeros(1, "u8")
    for _ in range(4):
        device.launch("scatter", 64, 32, wide, offset)
    device.launch("add", 64, 32, other, other, 1)
    assert outcomes(device) == {
        **dict.fromkeys(range(3), "the second may depend on the first (WAW)"),
        3: None,
    }


def test_the_analysis_decides_and_not_the_real_accesses(device, arrays):
    device.launch("scatter", 1, 32, arrays[0], device.array(np.array([200], "u8")))
    device.launch("add", 1, 32, arrays[1], arrays[0], 1)  # of the first 128 bytes
    assert "RAW" in outcomes(device)[0]


BETWEEN = {
    "synchronize": (lambda d, a: d.synchronize(), None),
    "upload for the second": (lambda d, a: d.write(a[3], 9), None),
    "upload over the first's input": (lambda d, a: d.write(a[1], 9), None),
    "free": (lambda d, a: d.free(a[1]), None),
    "download": (lambda d, a: d.read(a[1]), "the host waits between them"),
    "relay": (lambda d, a: d.copy(a[3], a[0]), "a copy or a write must come between them"),
}


@pytest.mark.parametrize("name", BETWEEN)
def test_what_may_stand_between_them(device, arrays, name):
    act, reason = BETWEEN[name]
    device.launch("add", 2, 32, arrays[0], arrays[1], 1)
    act(device, arrays)
    device.launch("add", 2, 32, arrays[2], arrays[3], 2)
    device.read(arrays[0]), device.read(arrays[2])
    assert outcomes(device) == {0: reason}
    assert outcomes(device, keep_synchronize=True)[0]


@pytest.mark.parametrize(
    ("written", "reason"),
    [((0,), None), ((1,), None), ((0, 1), "a copy or a write must come between them")],
)
def test_a_write_of_the_host_moves_like_a_copy(device, arrays, written, reason):
    managed = DeviceArray(
        device._recorder.allocate(256, "managed", "inputs"), (64,), np.dtype("u4")
    )
    halves = [replace(managed, address=managed.address + at, shape=(32,)) for at in (0, 128)]
    device.launch("add", 1, 32, arrays[0], halves[0], 1)
    device._recorder.execute(
        HostWrite(address=halves[written[0]].address, data=b"x" * 128 * len(written))
    )
    device.launch("add", 1, 32, arrays[1], halves[1], 1)
    device.read(arrays[0]), device.read(arrays[1])
    assert outcomes(device) == {0: reason}


def test_a_synchronize_counts_while_the_host_can_see_the_gpus_memory(device, arrays):
    device._recorder.allocate(4, "pinned", "stage")
    for array in arrays[:2]:
        device.launch("add", 2, 32, array, arrays[3], 1)
        device.synchronize()
    assert outcomes(device) == {0: "the host waits between them"}


def test_launches_must_be_alike(device, arrays):
    urgent = device.stream(priority=-1)
    for to, (grid, block, stream) in enumerate([(2, 32, 0), (1, 32, 0), (1, 16, 0)]):
        device.launch("add", grid, block, arrays[to], arrays[3], 1, stream=stream)
    device.launch("add", 1, 16, arrays[0], arrays[3], 1, stream=urgent)
    assert list(outcomes(device).values()) == [
        "their grids differ",
        "their blocks differ in shape",
        "their streams differ in priority",
    ]


def test_deplink_waves_stay(device, arrays):
    device.launch("greet", DepLink(1, lambda block: None), 32)
    device.launch("add", 1, 32, arrays[0], arrays[1], 1)
    assert "DepLink" in outcomes(device)[0]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("greet", "square", None),
        ("greet", "greet", "both print, and their lines would mingle"),
        ("allocate", "square", "the first uses the heap"),
        ("square", "point", "the second uses pointers to functions"),
        ("total", "square", "the first adds floats atomically"),
    ],
)
def test_kernels_that_need_a_launch_of_their_own(device, arrays, first, second, reason):
    device.launch(first, 1, 32, arrays[0])
    device.launch(second, 1, 32, arrays[1])
    found = outcomes(device)[0]
    assert found.startswith(reason) if reason else found is None


SPAWNING = """
.version 8.0
.target sm_75
.address_size 64
.extern .func (.param .b64 buffer) __cudaCDP2GetParameterBufferV2(.param .b64 kernel,
    .param .align 4 .b8 grid[12], .param .align 4 .b8 block[12], .param .b32 shared);
.extern .func (.param .b32 status) __cudaCDP2LaunchDeviceV2(.param .b64 buffer, .param .b64 stream);
.entry child(.param .u64 to) {
    .reg .b64 %to;
    ld.param.u64 %to, [to];
    red.global.add.u32 [%to], 1;
    ret;
}
.entry parent(.param .u64 to) {
    .reg .b64 %to, %child, %buffer;
    .param .b64 kernel, buffer, stream;
    .param .b32 shared, status;
    .param .align 4 .b8 ones[12];
    mov.u64 %child, child;
    st.param.b64 [kernel], %child;
    st.param.b32 [ones], 1;
    st.param.b32 [ones+4], 1;
    st.param.b32 [ones+8], 1;
    st.param.b32 [shared], 0;
    call (buffer), __cudaCDP2GetParameterBufferV2, (kernel, ones, ones, shared);
    ld.param.b64 %buffer, [buffer];
    ld.param.u64 %to, [to];
    st.u64 [%buffer], %to;
    st.param.b64 [stream], 0;
    call (status), __cudaCDP2LaunchDeviceV2, (buffer, stream);
    ret;
}
"""


def test_kernels_that_launch_from_the_device_are_left_alone(device):
    device.load(SPAWNING, registers=16)
    order = ["parent", "square", "square", "square", "parent"]
    words = [device.zeros(1, "u4") for _ in order]
    for kernel, word in zip(order, words, strict=True):
        device.launch(kernel, 1, 1, word)
    expected = [device.read(word).tobytes() for word in words]
    assert outcomes(device) == {
        0: "the first uses the device runtime",
        1: None,
        3: "the second uses the device runtime",
    }
    fused, _ = fuse_launches(device.capture())
    assert replay(fused) == expected and expected[0] == expected[4] == b"\1\0\0\0"


@pytest.mark.parametrize(
    ("strategy", "settings", "need"),
    [
        ("weave", {"shared_per_sm": 8192}, "shared memory pages"),
        ("horizontal", {"threads_per_block": 32}, "64 threads"),
    ],
)
def test_a_fused_block_must_fit(device, arrays, strategy, settings, need):
    for array in arrays[:2]:
        device.launch("biased", 1, 32, array, shared=6000)
    assert outcomes(device, strategy) == {0: None}
    assert need in outcomes(device, strategy, config=PRESETS["default"].updated(settings))[0]


def test_a_refusal_of_the_fuser_is_the_reason(device, arrays):
    for array in arrays[:2]:
        device.launch("biased", 1, 32, array, shared=200_000)
    reason = outcomes(device)[0]
    assert "shared memory" in reason and not reason.startswith(("cannot fuse", "the fused kernel"))


def test_blocks_that_wait_for_one_another_must_stay_resident(device):
    device.launch("meet", 4, 32, device.zeros(1, "u4"))
    device.launch("add", 4, 32, device.zeros(128, "u4"), device.zeros(128, "u4"), 1)
    config = PRESETS["default"].updated({"sms": 2, "warps_per_sm": 2, "threads_per_block": 64})
    assert outcomes(device, "vertical", config=config) == {0: None}
    assert "only 2 fused ones are resident" in outcomes(device, "horizontal", config=config)[0]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("sm", ["timed", "rtl"])
def test_variables_keep_their_values_and_their_modules(
    device, kernels, arrays, tmp_path, strategy, sm
):
    device.write(device.symbol("bias", "u4"), 1000)
    for array in arrays[:2]:
        device.launch("biased", 1, 32, array, shared=128)
    copy = device.load(kernels, registers=16)  # after the first fused module
    device.write(device.symbol("bias", "u4", module=copy), 2000)
    for module, array in zip((0, copy), arrays[2:], strict=True):
        device.launch("biased", 1, 32, array, shared=128, module=module)
    spare = [device.zeros(32, "u4") for _ in range(3)]
    device.launch("square", 1, 32, spare[0], module=0)
    for array in spare[1:]:
        device.launch("biased", 1, 32, array, shared=128, module=copy)
    expected = [device.read(array).tobytes() for array in (*arrays, *spare)]

    fused, report = fuse_launches(device.capture(), strategy, sm=sm)
    assert (report.fused, len(of_kind(fused, Launch))) == (3, 4)
    write_capture(fused, tmp_path / "fused")
    assert replay(read_capture(tmp_path / "fused")) == expected


def test_each_module_keeps_its_own_rounding(kernels):
    device, values = Device(), np.linspace(1, 1.01, 32, dtype="f4")
    squares = [device.array(values) for _ in range(2)]
    for contracted, array in zip((True, False), squares, strict=True):
        device.launch("square", 1, 32, array, module=device.load(kernels, fused=contracted))
    expected = [device.read(array).tobytes() for array in squares]
    fused, report = fuse_launches(device.capture())
    assert expected[0] != expected[1] and report.fused == 1
    assert replay(fused) == expected and not of_kind(fused, Load)[-1].fused


def test_each_distinct_pair_is_fused_once(device, arrays, monkeypatch):
    for step in range(7):
        device.launch("add", 1 + step // 4, 32, arrays[step % 2], arrays[3], step)
    calls, fuse = [], _kernels.fuse
    monkeypatch.setattr(_kernels, "fuse", lambda *a, **k: calls.append(k) or fuse(*a, **k))
    fused, report = fuse_launches(device.capture(), FusionOptions(slice=False))
    assert [(call["passes"].slice, call["passes"].weave) for call in calls] == [(False, True)]
    assert [pairs.launches for pairs in report.pairs] == [(0, 2, 4)]
    assert [launch.module for launch in of_kind(fused, Launch)] == [1, 1, 1, 0]


def test_where_the_count_of_registers_comes_from(device, arrays, monkeypatch):
    def registers(*arguments, **options):
        pairs = fuse_launches(device.capture(), *arguments, **options)[1].pairs[0]
        return pairs.registers, pairs.registers_from

    for array in arrays[:2]:
        device.launch("add", 2, 32, array, arrays[3], 1)
    assert (registers(), registers("vertical")) == ((32, "estimate"), (16, "estimate"))
    assert registers(sm="rtl")[1] == "compiler"
    monkeypatch.delenv("GRIDLOOM_NVCC")
    assert registers()[1] == ("ptxas" if find_nvcc() else "estimate")


@pytest.mark.parametrize("managed", [False, True])
def test_a_hazard_that_the_analysis_missed_fails_the_check(device, arrays, managed):
    stray = device.array(np.array([arrays[1].address - arrays[0].address], "u8"))
    device.launch("scatter", 1, 32, arrays[0], stray)
    device.memset(arrays[1], 0)
    device.launch("add", 1, 32, arrays[2], arrays[3], 1)
    device.read(arrays[1])
    capture = device.capture()
    if managed:
        operations = [
            replace(one, kind="managed") if isinstance(one, Allocate) else one
            for one in capture.operations[:-1]
        ]
        capture = replace(capture, operations=tuple(operations))
    with pytest.raises(CheckError, match=r"after fusion, .* other bytes \w+ allocation 2"):
        fuse_launches(capture)


def test_bad_options_are_refused(device):
    with pytest.raises(InputError, match="strategy 'diagonal' is not one of weave, "):
        fuse_launches(device.capture(), "diagonal")
    with pytest.raises(InputError, match="vertical has no passes"):
        FusionOptions("vertical", slice=False)
    with pytest.raises(InputError, match="sm 'fast' is not"):
        fuse_launches(device.capture(), sm="fast")
    assert fuse_launches(device.capture())[1].pairs == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cache", "given", "sliced"), [(8192, None, False), (65536, None, True), (8192, True, True)]
)
def test_code_that_overflows_its_cache_is_not_sliced(cache, given, sliced, monkeypatch):
    monkeypatch.delenv("GRIDLOOM_NVCC")
    device = Device()
    path = Path(__file__).parents[3] / "examples/fusion/kernels.toml"
    for case in read_cases(path, ["lu", "inverse_cdf"], blocks=1).values():
        arrays = {name: device.array(values) for name, values in case.arrays().items()}
        module = device.load(case.text, registers=32)
        device.launch(case.kernel, 1, case.block, *case.values(arrays), module=module)
    config = PRESETS["small"].updated({"code_cache_bytes": cache})

    def text(slices):
        options = FusionOptions(slice=slices)
        fused, _ = fuse_launches(device.capture(), options, config=config, sm="rtl")
        return of_kind(fused, Load)[-1].text

    assert text(given) == text(sliced) != text(not sliced)
