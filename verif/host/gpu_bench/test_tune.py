"""The tuner and its command, on a stand-in for the GPU."""

import csv
import json
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from gridloom.cli.main import main
from gridloom.host import gpu_bench
from gridloom.host.fusion import FusionError, fuse
from gridloom.host.gpu_bench import read_cases
from gridloom.host.ptx import parse, read_ptx, to_text
from gridloom.spec.errors import InputError, InputWarning

PAIR = [("flip", "shift")]
tune = partial(gpu_bench.tune, caps=[32, 64], rounds=3, jobs=1)


def named(*names):
    return {name: partial(fuse, name=name) for name in names}


def spoiled(old, new):
    """A variant that fuses a changed copy of the second kernel."""

    def variant(first, second):
        text = to_text(second.module)
        changed = replace(second, module=parse(text.replace(old, new)))
        return fuse(first, changed, name="spoiled")

    return variant


def command(*words):
    with pytest.raises(SystemExit) as ended:
        main(["tune", "--jobs=1", "--cap=32", *map(str, words)])
    return ended.value.code


def test_the_fastest_variant_and_cap_win(kernels, gpu):
    costs = {("a", None): 19, ("a", 64): 18, ("b", 32): 16, ("b", None): 25, ("b", 64): 30}
    gpu.cost = lambda kernel, cap, _: costs.get((kernel, cap), 40 if kernel == "a" else 10)
    tuning = tune(read_cases(kernels), PAIR, variants=named("a", "b"))
    (pair,) = tuning.pairs
    assert (pair.best, pair.chosen["a"].caps, pair.chosen["b"].caps) == ("b", (64,), (32,))
    assert ".entry b" in pair.ptx and ".maxnreg 32" in pair.ptx
    assert tuning.geomean() == pytest.approx(20 / 16) and pair.speedup("a") == 20 / 18
    assert gpu.closed and not tuning.failures


def test_two_streams_get_their_best_caps_and_schedule(kernels, gpu):
    fast = {("flip", 32), ("shift", 64)}
    gpu.cost = lambda kernel, cap, streams: 10 - 2 * ((kernel, cap) in fast) - (streams == "free")
    (pair,) = tune(read_cases(kernels), PAIR, variants=named("a")).pairs
    baseline = pair.chosen["two_streams"]
    assert (baseline.caps, baseline.streams, baseline.median) == ((32, 64), "free", 14)
    assert pair.speedup() == 1.4 and pair.speedup(against="two_streams_uncapped") == 1.8


def test_luck_in_the_search_does_not_reach_the_figure(kernels, gpu):
    search = 3  # after each kernel alone
    gpu.cost = lambda kernel, *_: 5 if kernel == "lucky" and len(gpu.orders) == search else 10
    (pair,) = tune(read_cases(kernels), PAIR, variants=named("a", "lucky"), rounds=5).pairs
    assert pair.best == "lucky" and pair.chosen["lucky"].samples == (10,) * 5
    order = gpu.orders[-1]
    count = len(set(order))
    rounds = [tuple(order[at : at + count]) for at in range(0, len(order), count)]
    assert len(set(rounds)) > 1 and all(sorted(one) == list(range(count)) for one in rounds)


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("shl.b32", "shr.b32", "output[0]"),
        ("st.global.u32", "ld.global.u32 x, [at]; //", "output[0]"),
        ("ret;", "st.global.u32 [at+256], x; ret;", "output[64]"),
        ("ret;", "ld.param.u64 at, [from]; st.global.u32 [at+252], 2000; ret;", "input[63]"),
    ],
    ids=["value", "no store", "past the end", "input"],
)
def test_a_wrong_variant_cannot_win(kernels, gpu, old, new, place):
    gpu.cost = lambda kernel, *_: 1 if kernel == "spoiled" else 10
    tuning = tune(read_cases(kernels), PAIR, variants={**named("a"), "bad": spoiled(old, new)})
    (failure,) = tuning.failures
    assert failure.startswith(f"flip+shift, bad with cap none: the second kernel's {place} differs")
    assert tuning.pairs[0].best == "a" and tuning.geomean("bad") is None


def test_a_kernel_paired_with_itself_has_other_buffers_and_values(kernels, gpu):
    def swapped(first, second):
        """Each half reads the other's input."""
        fused = fuse(first, second)
        kept = ("module", "name", "block", "shared", "launch_notes")
        return SimpleNamespace(
            **{name: getattr(fused, name) for name in kept},
            arguments=lambda a, b: fused.arguments(b[:8] + a[8:], a[:8] + b[8:]),
        )

    variants = {**named("a"), "swapped": swapped}
    tuning = tune(read_cases(kernels), [("flip", "flip")], variants=variants)
    assert [failure.split()[1] for failure in tuning.failures] == ["swapped"]


def test_what_cannot_be_built_or_launched_is_left_out(kernels, gpu):
    def refusing(first, second):
        raise FusionError("they clash")

    gpu.assembles = lambda kernel, cap: cap != 32 and (kernel, cap) != ("invalid", None)
    gpu.fits = lambda kernel, cap: (kernel, cap) != ("a", None)
    variants = {**named("a", "invalid"), "refusing": refusing}
    tuning = tune(read_cases(kernels), PAIR, variants=variants)
    outcomes = tuning.pairs[0].outcomes()
    assert outcomes["a"].caps == (64,) and outcomes["refusing"].cause == "they clash"
    assert tuning.failures == ["flip+shift, invalid with cap none: ptxas failed"]
    assert "invalid" not in tuning.pairs[0].chosen


def test_a_fault_keeps_the_pairs_before_it(kernels, gpu):
    variants = {"wild": spoiled("shl.b32", "trap; shl.b32")}
    tuning = tune(read_cases(kernels), variants=variants)
    assert [pair.name for pair in tuning.pairs] == ["flip+flip"]
    assert tuning.failures == ["flip+shift, wild with cap none: it faulted"]


@pytest.mark.parametrize(
    ("new", "cause"),
    [("ret; xor.b32", "changes none of its buffers"), ("trap; xor.b32", "it faulted")],
)
def test_a_kernel_that_cannot_be_checked_is_refused(kernels, gpu, new, cause):
    source = kernels.with_name("flip.ptx")
    source.write_text(source.read_text().replace("xor.b32", new))
    with pytest.raises(InputError, match=f"kernel flip, run alone: .*{cause}"):
        tune(read_cases(kernels), PAIR)


def test_a_kernel_whose_runs_differ_is_refused(kernels, gpu):
    run, runs = gpu.run, iter(range(100))

    def racy(plan):
        run(plan)
        output = int.from_bytes(plan.launches[0].arguments[8:16], "little")
        gpu.memory.view(output + 20, 1)[0] = next(runs)

    gpu.run = racy
    with pytest.raises(InputError, match=r"two runs differ at output\[5\]"):
        tune(read_cases(kernels), PAIR)


def test_buffers_that_fit_the_cache_get_a_warning(kernels, gpu):
    gpu.facts["l2_bytes"] = 1024
    with pytest.warns(InputWarning, match=r"flip\+shift fit the L2 cache"):
        tune(read_cases(kernels), PAIR, variants=named("a"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": [("flip", "flop")]}, "no kernel flop"),
        ({"pairs": []}, "at least one pair"),
        ({"caps": [8]}, "from 16 to 255, not 8"),
        ({"batch": 0}, "batch must be at least 1"),
        ({"variants": named("two_streams")}, "cannot be called two_streams"),
    ],
)
def test_a_bad_request_is_refused(kernels, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(read_cases(kernels), **options)


def test_the_command_reports_all_pairs(kernels, gpu, tmp_path, capsys):
    costs = {"flip": 10, "shift": 10, "flip_flip": 10, "shift_shift": 25}
    gpu.cost = lambda kernel, *_: costs.get(kernel, 20)
    assert command(kernels, "--out", tmp_path / "out") == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "weave 4 +12.5% -20.0% +100.0%" in printed
    assert "weave loses 1: shift+shift=-20.0%" in printed

    whole = json.loads((tmp_path / "out/tuning.json").read_text())
    assert whole["version"] == 1 and whole["geomeans"]["best"] == pytest.approx(1.6**0.25)
    with (tmp_path / "out/tuning.csv").open() as file:
        best = [row for row in csv.DictReader(file) if row["best"] == "1"]
    assert [float(row["speedup"]) for row in best] == [2, 1, 1, 0.8]
    assert read_ptx(tmp_path / "out/ptx/shift+flip.ptx").kernels[0].name == "shift_flip"


def test_the_command_fails_on_a_wrong_variant(kernels, gpu, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(gpu_bench.ABLATION, "merge", spoiled("shl.b32", "shr.b32"))
    assert command(kernels, "flip", "shift", "--ablation", "--out", tmp_path / "out") == 1
    assert "merge with cap none: the second kernel's output[0]" in capsys.readouterr().err
    with (tmp_path / "out/tuning.csv").open() as file:
        statuses = {row["variant"]: row["status"] for row in csv.DictReader(file)}
    assert statuses.pop("merge") == "wrong" and set(statuses.values()) == {"ok"}
    assert {"merge_slice", "merge_weave", "horizontal", "one_stream"} < set(statuses)


def test_the_command_says_why_nothing_fuses(kernels, gpu, tmp_path, capsys):
    kernels.write_text(kernels.read_text().replace("block = 32", "block = 16", 1))
    assert command(kernels, "flip", "shift", "--out", tmp_path / "out") == 2
    assert "nothing could be fused:\nflip+shift, weave: cannot fuse" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def _without_driver(flags):
    raise RuntimeError("Failed to dlopen libcuda.so.1")


@pytest.mark.parametrize(
    ("bindings", "cause"),
    [
        (None, "needs an NVIDIA GPU and the `gpu` extra"),
        (SimpleNamespace(cuInit=_without_driver), "no NVIDIA GPU can be used: Failed to dlopen"),
    ],
)
def test_the_command_needs_a_gpu(kernels, tmp_path, capsys, monkeypatch, bindings, cause):
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", bindings)
    assert command(kernels, "--out", tmp_path / "out") == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()
