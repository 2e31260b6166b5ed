"""Any graph comes back from each format's independent writer, however its file was saved."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridloom.spec.errors import InputError
from gridloom.verif.properties import examples, saved
from gridloom.verif.signoff.fuzzing.writers import GRAPH_WRITERS, Task

NAMES = st.builds(
    str.__add__, st.sampled_from("aZé0"), st.text("""a世0_.,;:"'<&#{>-""", max_size=11)
)
NUMBERED = ("stg", "mtx")


@st.composite
def graphs(draw, format, least=1):
    """Its tasks in any order, with some edges twice."""
    names = draw(st.lists(NAMES, min_size=least, max_size=6, unique=True))
    names = [str(n + 1) for n in range(len(names))] if format in NUMBERED else names
    tasks = []
    for at, name in enumerate(names):
        parents = draw(st.lists(st.sampled_from(names[:at]), max_size=3)) if at else []
        tasks.append(Task(name, draw(st.integers(1, 2**32 - 1)), parents))
    return draw(st.permutations(tasks))


@pytest.mark.parametrize("format", GRAPH_WRITERS)
@examples(20)
@given(data=st.data())
def test_a_graph_comes_back(read, format, data):
    tasks = data.draw(graphs(format))
    content = data.draw(saved(GRAPH_WRITERS[format](tasks)))
    content = gzip.compress(content) if data.draw(st.booleans()) else content
    assert read("graph", content, format=format, scale=1) == {
        name: (1 + len(set(above)) if format == "mtx" else weight, " ".join(sorted(set(above))))
        for name, weight, above in tasks
    }


@pytest.mark.parametrize("format", [name for name in GRAPH_WRITERS if name != "mtx"])
@examples(5)
@given(data=st.data())
def test_any_cycle_is_named(read, format, data):
    first, second, *rest = data.draw(graphs(format, 2))
    ring = [one._replace(parents=[other.name]) for one, other in [(first, second), (second, first)]]
    with pytest.raises(InputError, match=r"has a cycle: .* -> "):
        read("graph", GRAPH_WRITERS[format](ring + rest), format=format, scale=1)
