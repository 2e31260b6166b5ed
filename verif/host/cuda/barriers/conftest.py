from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture


@pytest.fixture(scope="session")
def exchange():
    """Captures exchange.cu, which fails unless its result equals the CPU's."""

    def captured(barrier, grid, block=32, rounds=3, **options):
        shapes = [(*shape, 1, 1)[:3] for shape in map(_tuple, (grid, block))]
        arguments = [barrier, *map(str, (rounds, *shapes[0], *shapes[1]))]
        return capture(
            Path(__file__).with_name("exchange.cu"), ProgramOptions(arguments, **options)
        )

    return captured


def _tuple(shape):
    return shape if isinstance(shape, tuple) else (shape,)
