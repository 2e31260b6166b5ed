"""Finding the best way to fuse pairs of kernels on a real GPU."""

import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ...spec.errors import CheckError, InputError, InputWarning
from ...spec.progress import Progress, silent
from ..launch_limits import check_register_cap
from ._case import Case
from ._gpu import Gpu
from ._instance import Instance
from ._plan import Launch, Plan, Streams
from ._results import BASELINES, ONE_STREAM, TWO_STREAMS, UNTUNED, Trial, Tuning
from ._sitting import Candidate, Sitting
from ._variants import VARIANTS, Build, Cap, Variant, build_alone, build_fused, in_parallel

# The most with which an SM of 65,536 registers holds 8, 6, 5, 4 and 3 blocks of 256 threads.
CAPS = (32, 40, 48, 64, 80)


def tune(
    cases: Mapping[str, Case],
    pairs: Sequence[tuple[str, str]] | None = None,
    *,
    variants: Mapping[str, Variant] = VARIANTS,
    caps: Sequence[int] = CAPS,
    rounds: int = 11,
    batch: int = 8,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Tuning:
    """Checks and times each variant of each pair on the first GPU.

    `pairs` are by default all ordered ones. A variant makes a `Fused` of two `Kernel`s, or raises
    `FusionError`. It, and the separate kernels, are tried without a cap and with each of `caps`.
    A figure is the median of `rounds` batches of `batch` runs. `jobs` processes compile.

    Wrong outputs do not raise: see `Tuning.failures`. Without a GPU, it raises `ToolError`.
    """
    pairs = list(itertools.product(cases, cases) if pairs is None else dict.fromkeys(pairs))
    _check_request(cases, pairs, variants, caps, {"rounds": rounds, "batch": batch, "jobs": jobs})
    every: list[Cap] = [None, *sorted(set(caps))]
    with closing(Gpu()) as gpu:
        sitting = Sitting(gpu, rounds, batch)
        progress("Filling the buffers", None, None)
        # A kernel that is paired with itself has a second set of buffers.
        keys = [((a, 0), (b, int(a == b))) for a, b in pairs]
        instances = {(n, c): Instance(gpu, cases[n], c) for n, c in sorted({*sum(keys, ())})}
        sides = [(instances[a], instances[b]) for a, b in keys]
        originals = {name: one for (name, copy), one in instances.items() if not copy}

        work = [partial(build_alone, gpu, one, cap) for one in originals.values() for cap in every]
        built = iter(in_parallel(work, jobs, "Compiling the kernels", progress))
        binaries = {name: {cap: b for cap in every if (b := next(built))} for name in originals}
        for one in instances.values():
            one.learn(binaries[one.case.name][None])
        alone = {name: _alone(sitting, one, binaries[name]) for name, one in originals.items()}

        fusions = [
            partial(build_fused, gpu, variant, *both, every)
            for both in sides
            for variant in variants.values()
        ]
        builds = iter(in_parallel(fusions, jobs, "Fusing and compiling", progress))
        tuning = Tuning(
            gpu=gpu.facts,
            variants=tuple(variants),
            caps=tuple(every),
            rounds=rounds,
            batch=batch,
            alone=alone,
        )
        for done, (first, second) in enumerate(sides):
            progress("Checking and timing", done, len(sides))
            candidates = list(_separate(first, second, binaries, alone))
            for name in variants:
                candidates += [_fused(name, cap, build) for cap, build in next(builds).items()]
            try:
                pair = sitting.pair(first, second, candidates)
            except CheckError as error:
                return replace(tuning, stopped=f"{first.case.name}+{second.case.name}, {error}")
            tuning = replace(tuning, pairs=(*tuning.pairs, pair))
            gpu.unload()
    if cached := [pair.name for pair in tuning.pairs if pair.buffer_bytes <= gpu.facts["l2_bytes"]]:
        others = f" and of {len(cached) - 1} more" * (len(cached) > 1)
        message = f"the buffers of {cached[0]}{others} fit the L2 cache, which is not flushed"
        warnings.warn(message, InputWarning, stacklevel=2)
    return tuning


def _check_request(
    cases: Mapping[str, Case],
    pairs: Sequence[tuple[str, str]],
    variants: Mapping[str, Variant],
    caps: Sequence[int],
    counts: Mapping[str, int | None],
) -> None:
    if not pairs or not variants:
        raise InputError("there must be at least one pair and one variant")
    if unknown := [name for pair in pairs for name in pair if name not in cases]:
        raise InputError(f"there is no kernel {unknown[0]}; there are {', '.join(cases)}")
    if taken := [name for name in variants if name in (*BASELINES, "best")]:
        raise InputError(f"a variant cannot be called {taken[0]}")
    for cap in caps:
        check_register_cap(cap)
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"{name} must be at least 1, not {count}")


def _alone(sitting: Sitting, instance: Instance, binaries: Mapping[Cap, bytes]) -> list[Trial]:
    """A kernel's times under each cap with which it can be launched."""
    candidates = [
        Candidate(Trial("alone", (cap,)), Plan((instance.launch(binary),)))
        for cap, binary in binaries.items()
    ]
    checked = [sitting.checked(one, [instance]) for one in candidates]
    return [one.trial for one in sitting.timed(checked, sitting.rounds) if one.plan]


def _separate(
    first: Instance,
    second: Instance,
    binaries: Mapping[str, Mapping[Cap, bytes]],
    alone: Mapping[str, Sequence[Trial]],
) -> Iterator[Candidate]:
    """The baselines get each cap for both kernels, and for each the cap that suits it alone."""
    a, b = first.case.name, second.case.name
    own_a, own_b = (min(alone[name], key=lambda trial: trial.median).caps[0] for name in (a, b))
    choices = dict.fromkeys([*((c, c) for c in binaries[a] if c in binaries[b]), (own_a, own_b)])

    def candidate(variant: str, caps: tuple[Cap, Cap], streams: Streams) -> Candidate:
        launches: tuple[Launch, ...] = (
            first.launch(binaries[a][caps[0]]),
            second.launch(binaries[b][caps[1]]),
        )
        return Candidate(Trial(variant, caps, streams), Plan(launches, streams))

    yield candidate(ONE_STREAM, (own_a, own_b), "one")
    for streams in ("joined", "free"):
        yield candidate(UNTUNED, (None, None), streams)
        yield from (candidate(TWO_STREAMS, caps, streams) for caps in choices)


def _fused(variant: str, cap: Cap, build: Build) -> Candidate:
    trial = Trial(variant, (cap,))
    if build.launch:
        return Candidate(trial, Plan((build.launch,)), build.text)
    trial = replace(trial, status="wrong" if build.invalid else "refused", cause=build.cause)
    return Candidate(trial, None)
