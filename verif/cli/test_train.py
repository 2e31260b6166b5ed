from pathlib import Path

import pytest

SPMV = Path(__file__).parents[2] / "examples/studies/seer/spmv.cu"


@pytest.mark.slow
def test_a_program_and_its_capture_give_the_same_weights_and_they_run(gridloom):
    assert "Guesses: 5." in gridloom(f"train {SPMV} --out one.json -- mesh 32 6 560").stdout
    gridloom(f"capture {SPMV} --out spmv.capture -- mesh 32 6 560")
    gridloom("train spmv.capture --out other.json --config small")
    assert Path("one.json").read_text() == Path("other.json").read_text()
    gridloom("run spmv.capture --config small --scheduler seer --set predictor=one.json")


def test_a_missing_input_is_named(gridloom):
    assert "absent.capture" in gridloom("train absent.capture --out w.json", status=2).stderr
    assert not Path("w.json").exists()
