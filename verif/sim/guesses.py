"""Made-up programs on whose launches SEER may speculate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.family import spawning
from ...spec.seer import CLASSES, CONTEXTS
from ...spec.speculation import Guess
from ...spec.workload import LAUNCH, Workload

_Pairs = Sequence[tuple[int, int]]


def chain(
    cycles: Sequence[Sequence[int]], guesses: Mapping[int, tuple[_Pairs, _Pairs]], head: int
) -> Workload:
    """Launches of blocks with these cycles, each of which follows all of the launch before it.

    A guess is its `known` and its `real` pairs. Every block has its first store after `head`.
    """
    sizes = [len(launch) for launch in cycles]
    blocks = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    parents, children = _rows(
        [e for n in range(1, len(sizes)) for e in product(*blocks[n - 1 : n + 1])]
    ).T
    return Workload(
        name="chain",
        launches=np.array([(size, 1, 1, 32, 0, 0) for size in sizes], LAUNCH),
        cycles=np.concatenate(cycles).astype(np.uint32),
        first_store=np.full(sum(sizes), head, np.uint32),
        child_start=np.searchsorted(parents, np.arange(sum(sizes) + 1)),
        children=children,
        level=np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes),
        names=["k"] * sum(sizes),
        guesses={
            n: Guess(parent=n - 1, context=0, tree=0, size=0, known=_rows(known), real=_rows(real))
            for n, (known, real) in guesses.items()
        },
    )


def with_guesses(workload: Workload, seed: int) -> Workload:
    """Most launches that follow another of their stream become guesses, and blocks share SMs.

    Some of the edges between the two are `real`, and some of those `known`.
    """
    rng, first, guesses = np.random.default_rng(seed), workload.first_block, {}
    edges = np.stack([workload.parent_of_edges(), workload.children], axis=1)
    launches = np.searchsorted(first, edges, "right") - 1
    stream = workload.issue.steps["stream"][workload.steps()[0]]
    phase = workload.phase_of_nodes()[first[:-1]]
    spawns = spawning(workload)
    for launch in range(1, len(workload.launches)):
        pair = [launch - 1, launch]
        if np.ptp(stream[pair]) or np.ptp(phase[pair]) or spawns[pair].any() or rng.random() < 0.2:
            continue
        between = edges[(launches == pair).all(axis=1)] - first[pair]
        real = between[rng.random(len(between)) < rng.choice([0.1, 0.5, 1])]
        known = real[rng.random(len(real)) < rng.choice([0, 0, 0.5])]
        context, tree, size = rng.integers([CONTEXTS, CLASSES, CLASSES]).tolist()
        guesses[launch] = Guess(
            parent=launch - 1,
            context=context,
            tree=tree,
            size=size,
            known=_rows(known),
            real=_rows(real),
        )
    # Launches must outlast the loading of the weights, and a survey.
    cycles = workload.cycles + rng.integers(900, size=workload.blocks, dtype=np.uint32)
    work, first_store = rng.integers(cycles + 1, size=(2, workload.blocks), dtype=np.uint32)
    return replace(workload, guesses=guesses, cycles=cycles, work=work, first_store=first_store)


def _rows(pairs: Any) -> NDArray[np.uint32]:
    return np.array(pairs, np.uint32).reshape(-1, 2)
