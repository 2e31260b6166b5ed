"""A slice of the fuzzing that needs no atheris, and the part failing on planted bugs."""

import textwrap

import pytest

from gridloom.host.graphs._formats import stg
from gridloom.verif.marks import slow_at
from gridloom.verif.signoff.fuzzing.mutator import Mutator
from gridloom.verif.signoff.fuzzing.part import run
from gridloom.verif.signoff.fuzzing.readers import READERS
from gridloom.verif.signoff.fuzzing.trial import ACCEPTED, REFUSED, trials


def verdicts(name, folder, count):
    """Of so many changed seeds, without the guidance of coverage."""
    reader = READERS[name]
    mutator = Mutator(1, seeds := reader.seeds())
    with trials(reader, folder) as trying:
        changed = (reader.mutate(mutator, mutator.random.choice(seeds)) for _ in range(count))
        return set(map(trying.verdict, changed))


@pytest.mark.parametrize("name", slow_at(READERS, "sweep_results", "ptx_fusion"))
def test_any_input_gives_a_sound_value_or_an_input_error(name, tmp_path):
    reader = READERS[name]
    with trials(reader, tmp_path) as trying:
        assert ACCEPTED in map(trying.verdict, reader.seeds())
    assert reader.source_files()
    assert verdicts(name, tmp_path, reader.runs // 150) <= {ACCEPTED, REFUSED}


def test_a_missing_check_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(stg, "_whole", lambda word, *_: int(word))
    assert any(one.startswith("ValueError") for one in verdicts("stg", tmp_path, 50))


def test_a_value_that_breaks_an_invariant_is_found(tmp_path, monkeypatch):
    def unclamped(graph, scale):
        return graph.weights.astype("u4"), scale

    monkeypatch.setattr("gridloom.host.graphs._build.to_cycles", unclamped)
    with trials(READERS["stg"], tmp_path) as trying:
        assert trying.verdict(b"1\n1 0 0\n").startswith(
            "AssertionError at verif/signoff/fuzzing/inv"
        )


PLANTED = """
    import ctypes, subprocess, sys
    from unittest.mock import patch

    from gridloom.host.graphs._formats import stg
    from gridloom.verif.signoff.fuzzing.readers import READERS as REAL

    def planted(bug):
        def whole(word, *place, real=stg._whole):
            if len(word) > 30:
                bug()
            return real(word, *place)

        def use(path):
            with patch.object(stg, "_whole", whole):
                REAL["stg"].use(path)

        return REAL["stg"]._replace(use=use, runs=2000)

    READERS = {
        "sound": planted(lambda: None),
        "exception": planted(lambda: [][0]),
        "hang": planted(lambda: all(iter(lambda: 1, 0))),
        "native": planted(lambda: ctypes.string_at(0)),
        "memory": planted(lambda: bytearray(3 << 30)),
        "program": planted(lambda: subprocess.run([sys.executable, "-c", ""])),
    }
"""


@pytest.mark.slow
def test_the_part_fails_on_each_kind_of_planted_bug(tmp_path, monkeypatch):
    pytest.importorskip("atheris")
    (tmp_path / "planted_readers.py").write_text(textwrap.dedent(PLANTED))
    monkeypatch.syspath_prepend(tmp_path)
    report = run(tmp_path / "out", seed=1, jobs=1, table="planted_readers")
    assert {failure.split(" at ")[0].split(" (")[0] for failure in report.failures} == {
        "exception: IndexError",
        "hang: a hang",
        "native: a crash, with status -11",
        "memory: MemoryError",
        "program: RuntimeError",
    }
    assert "| `sound` | 2,000 |" in report.markdown and "no findings" not in report.summary
    assert len((tmp_path / "out/hang/work/input.stg").read_bytes()) > 30
