"""A library's figures are read however it is laid out, and one that is no number is named."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridloom.rtl_gen.synth._liberty import Liberty
from gridloom.spec.errors import InputError
from gridloom.verif.properties import examples, saved
from gridloom.verif.signoff.fuzzing.seeds import LIBERTY

FIGURES = st.floats(0, 1e6)


@examples(20)
@given(st.data(), FIGURES, FIGURES, st.sampled_from(["", " ", "/* cell (X) { */"]))
def test_the_figures_come_back(tmp_path, data, area, delay, gap):
    text = LIBERTY.decode().replace(": 10;", f": {area!r};").replace(" 5,", f" {delay!r},")
    content = data.draw(saved(text.replace(" (", f"{gap}(").replace(" : ", f"{gap}:{gap}")))
    (tmp_path / "a.lib").write_bytes(gzip.compress(content) if gap else content)
    library = Liberty(tmp_path / "a.lib")
    assert (library.buffer, library.flip_flops, library.area("DFF")) == ("BUF", {"DFF"}, area)
    assert library.typical_ns("DFF", "rising_edge") == delay * 1e-3


@pytest.mark.parametrize("values", [b"(3)", b'("2, \\\n3, 4")'])
def test_a_table_may_be_one_number_or_go_on_in_the_next_line(tmp_path, values):
    (tmp_path / "a.lib").write_bytes(LIBERTY.replace(b'("1, 2")', values))
    assert Liberty(tmp_path / "a.lib").typical_ns("DFF", "setup_rising") == 0.003


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"1, 2")', b'"")', "a delay of DFF is no usable number: ''"),
        (b" 5,", b" nan,", "a delay of DFF is no usable number: 'nan'"),
        (b"2.5", b"2.5.1", "the area of BUF is no usable number"),
        (b": 10", b": -1", "the area of DFF is negative"),
        (b"1ps", b"0ps", "time_unit is 0"),
        (b"1ps", b"9" * 5000 + b"ps", "time_unit is no usable number"),
    ],
    ids=range(6),
)
def test_a_bad_figure_is_refused_before_the_synthesis(tmp_path, old, new, cause):
    (tmp_path / "a.lib").write_bytes(LIBERTY.replace(old, new))
    with pytest.raises(InputError, match=cause):
        Liberty(tmp_path / "a.lib")
