"""A study's points are the product of its axes, and a journal loses only what was torn."""

import io
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from gridloom.sim.sweep import read_study
from gridloom.sim.sweep._journal import Journal
from gridloom.verif.properties import examples, saved
from gridloom.verif.signoff.fuzzing.writers import toml_text

TEXTS = st.text('a世"\n')
AXES = st.dictionaries(
    st.sampled_from(["sms", "launch_cycles", "memory_latency"]),
    st.lists(st.integers(1, 256), min_size=1, max_size=3, unique=True),
    min_size=1,
)


@examples(12)
@given(st.data(), AXES)
def test_the_points_are_the_product_of_the_axes(write, data, axes):
    table = {"workloads": ["graph.csv"], "schedulers": ["dats"], "vary": axes}
    path = write("study.toml", "")
    path.write_bytes(
        data.draw(saved(toml_text(dict(data.draw(st.permutations([*table.items()]))))))
    )
    found = [tuple(getattr(point.config, key) for key in axes) for point in read_study(path).points]
    assert sorted(found) == sorted(product(*axes.values()))


@examples(30)
@given(st.data(), st.dictionaries(TEXTS, st.integers() | TEXTS, max_size=4))
def test_a_journal_cut_anywhere_keeps_its_whole_lines_and_can_go_on(data, values):
    journal = Journal(file := io.BytesIO())
    for key, value in values.items():
        journal.add(key, value)
    cut = data.draw(st.integers(0, len(file.getvalue())))
    whole = file.getvalue()[: cut + 1].count(b"\n")
    Journal(torn := io.BytesIO(file.getvalue()[:cut])).add("later", 1)
    assert Journal(torn).values == dict([*values.items()][:whole]) | {"later": 1}
