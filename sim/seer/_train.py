"""The function behind `gridloom train`."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...host.cuda import ProgramOptions
from ...host.cuda.operations import Capture
from ...host.inputs import Input, input_files, is_program, read_input
from ...host.native.sources import ROOT
from ...host.output_file import check_output
from ...host.seer import load_weights, write_weights
from ...spec.config import PRESETS, Config
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ...spec.seer import weight_numbers
from ...spec.workload import Workload
from ._episodes import Policy, Program, Query
from ._fit import fit

_TRAINING_SET = ROOT / "examples" / "studies" / "seer" / "training.toml"
_ROUNDS = 5
_EXPLORATION = 0.01
"""How often a query that the weights call unsafe is called safe, to see what follows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """What `train` gives."""

    weights: NDArray[np.int8]
    seed: int
    programs: int
    """Those that had a guess."""
    guesses: int
    examples: int
    """Queries on which something was at stake, over all rounds."""


def train(
    sources: Iterable[Input | Workload] = (),
    config: Config | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    program: ProgramOptions | None = None,
    progress: Progress = silent,
) -> Training:
    """Learn weights for SEER's predictor. The same inputs and seed give the same weights.

    Args:
        sources: Each is a CUDA program, as its sources or its capture; a study's TOML file, for all
            of its programs; or the `Workload` of a program on a machine with the engine `seer`.
            With none, the shipped training set.
        config: The machine whose episodes are modelled; by default the preset `small`.
        out: The file to write, for `predictor=FILE`.
        program: The options of each program that is not in a study.

    Raises:
        InputError: An input or `out` cannot be used, or there is nothing to learn from.
    """
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    config = (config or PRESETS["small"]).updated({"engines": "maestro,seer", "hazards": "all"})
    given = list(sources) or [_TRAINING_SET]
    inputs = list(_inputs(given, program or ProgramOptions()))
    if out is not None:
        named = [one for one in (*given, *(s for s, _ in inputs)) if not isinstance(one, Workload)]
        check_output(out, [path for one in named for path in input_files(one)])
    programs = []
    for done, (source, options) in enumerate(inputs):
        progress("Running the programs", done, len(inputs))
        if not isinstance(source, Workload):
            source = read_input(source, config, program=options)
        if source.guesses:
            programs.append(Program(source, config))
    if not programs:
        raise InputError(
            "there is nothing to learn from: no launch waits for the one before it because of "
            "addresses that data decides"
        )

    weights, examples = _learn(programs, Random(seed), progress)
    guesses = sum(len(one.guesses) for one in programs)
    about = {"seed": seed, "programs": len(programs), "guesses": guesses, "examples": examples}
    if out is not None:
        write_weights(weights, out, about=about)
    return Training(weights=weights, **about)


def _inputs(
    sources: Sequence[Input | Workload], program: ProgramOptions
) -> Iterator[tuple[Input | Workload, ProgramOptions]]:
    for source in sources:
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml":
            if program != ProgramOptions():
                raise InputError("a study gives its programs their options itself", source)
            yield from _programs_of(Path(source))
        elif isinstance(source, Workload | Capture) or is_program(source):
            yield source, program
        else:
            path = Path(source if isinstance(source, str | os.PathLike) else source[0])
            cause = (
                "is no CUDA program, capture or study" if os.path.exists(path) else "no such file"
            )
            raise InputError(cause, path)


def _programs_of(study: Path) -> Iterator[tuple[Input, ProgramOptions]]:
    from ..sweep import read_study

    for source in dict.fromkeys(point.source for point in read_study(study).points):
        if source.kind == "generator" or not is_program(source.paths):
            raise InputError("only programs and captures can be trained on", study)
        yield source.paths, source.program


def _learn(
    programs: Sequence[Program], random: Random, progress: Progress
) -> tuple[NDArray[np.int8], int]:
    """History depends on what was tried, so each round plays the weights of the one before."""
    losses: dict[Query, list[float]] = defaultdict(lambda: [0.0, 0.0])
    weights, examples = load_weights("neighbours"), 0
    for done in range(_ROUNDS):
        policy = _policy(weights, random)
        for number, program in enumerate(programs):
            progress("Training", done * len(programs) + number, _ROUNDS * len(programs))
            for query, if_unsafe, if_safe in program.play(policy, random):
                if if_unsafe or if_safe:
                    losses[query][0] += if_unsafe
                    losses[query][1] += if_safe
                    examples += 1
        if not losses:
            raise InputError("there is nothing to learn from: no block could ever start early")
        weights = fit(losses)
    return weights, examples


def _policy(weights: NDArray[np.int8], random: Random) -> Policy:
    numbers = weights.tolist()

    @cache
    def safe(query: Query) -> bool:
        return bool(sum(numbers[n] for n in weight_numbers(query[0], query[1:])) > 0)

    return lambda query: safe(query) or random.random() < _EXPLORATION
