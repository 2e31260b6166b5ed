"""Layout means nothing in PTX, and a constant has one value however it is spelt."""

import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from gridloom.host import ptx
from gridloom.verif.properties import examples, saved

TEXT = Path(__file__).parents[1].joinpath("cuda/programs/scale.ptx").read_text()
GAPS = (" ", "\t", "\n", " /* ; } */ ", " // ; {\n")


@examples(15)
@given(st.data(), st.randoms(use_true_random=True))
def test_space_and_comments_change_nothing(tmp_path, data, random):
    bare = re.sub("//.*", "", TEXT)
    spaced = re.sub(r"\s+|(?<=[,;\[({])|(?=[,;\])}])", lambda _: random.choice(GAPS), bare)
    (tmp_path / "a.ptx").write_bytes(data.draw(saved(spaced)))
    assert ptx.read_ptx(tmp_path / "a.ptx") == ptx.parse(TEXT)


@examples(40)
@given(
    st.lists(st.integers(0, 2**20), min_size=3, max_size=3),
    st.sampled_from(["{}", "{}U", "0x{:X}", "0{:o}", "0b{:b}"]),
    st.sampled_from(["{} + {} * {}", "({} - {}) * -{}", "{} - {} - {}", "~{} + {} * {} >> 3"]),
)
def test_a_constant_has_the_value_that_python_gives_it(numbers, spelling, formula):
    written = formula.format(*map(spelling.format, numbers))
    module = ptx.parse(f".version 8.0\n.target sm_75\n.global .s64 x = {written};")
    assert module.variables[0].initializer == (ptx.Integer(eval(formula.format(*numbers))),)
