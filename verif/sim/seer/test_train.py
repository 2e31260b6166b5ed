import json
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, find_nvcc
from gridloom.host.seer import load_weights
from gridloom.sim.seer import score, train
from gridloom.sim.seer._history import History
from gridloom.spec.errors import InputError
from gridloom.spec.seer import LEAST_CREDIT
from gridloom.verif.sim.guesses import chain
from gridloom.verif.sim.machines import SPECULATING, checked

ROOT = Path(__file__).parents[3]
CONFIG = SPECULATING.updated({"throttle": "off", "launch_cycles": 10, "memory_latency": 9})
BLOCKS = CONFIG.sms * CONFIG.blocks_per_sm * 3 // 2


def banded(reach):
    """Each block reads from the blocks within `reach` of it."""
    real = [(p, c) for p in range(BLOCKS) for c in range(BLOCKS) if abs(p - c) <= reach]
    cycles = [[2000 + 700 * ((n + step) % 5) for n in range(BLOCKS)] for step in range(9)]
    return chain(cycles, dict.fromkeys(range(1, 9), ([], real)), head=1900)


def test_the_weights_follow_the_examples_when_the_rtl_runs_them(tmp_path):
    """What is safe where a block needs one parent is wrong where it needs many."""
    scores = {}
    for taught in (0, BLOCKS):
        train([banded(taught)], CONFIG, out=tmp_path / "weights.json")
        config = CONFIG.updated({"predictor": tmp_path / "weights.json"})
        scores[taught] = [score(checked(banded(met), config, "seer")) for met in (0, BLOCKS)]
    assert scores[0][0].precision > 0.9 and scores[0][0].recall > 0.8
    assert scores[0][1].squashes > 0 == scores[BLOCKS][1].attempts


def test_the_seed_decides_the_weights(tmp_path):
    programs = [banded(0), banded(1)]
    one, same, other = (train(programs, CONFIG, seed=s, out=tmp_path / f"{s}") for s in (3, 3, 4))
    assert one.weights.tolist() == same.weights.tolist() != other.weights.tolist()
    assert load_weights(tmp_path / "3").tolist() == one.weights.tolist()
    about = json.loads((tmp_path / "4").read_text())["about"]
    assert about == {"seed": 4, "programs": 2, "guesses": 16, "examples": other.examples}


def test_the_models_throttle_rests_once_for_each_squash_too_many():
    history = History()
    for _ in range(2 - LEAST_CREDIT):
        history.note(0, 1, squashed=True)
    assert [history.rests() for _ in range(4)] == [True, True, False, False]


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        (["absent.capture"], {}, "absent.capture: no such file"),
        ([ROOT / "examples/cholesky.csv"], {}, "is no CUDA program, capture or study"),
        ([ROOT / "examples/studies/sizing.toml"], {}, "only programs and captures"),
        ([chain([[5], [5]], {}, head=1)], {}, "nothing to learn from: no launch waits"),
        ([], {"program": ProgramOptions(["1"])}, "a study gives its programs their options"),
        ([banded(0)], {"seed": -1}, "the seed must be 0 or more"),
        ([banded(0)], {"out": "."}, "must be a file, not a folder"),
        (["mine.cu"], {"out": "./mine.cu"}, "would replace one of the inputs"),
        (["mine.toml"], {"out": "mine.toml"}, "would replace one of the inputs"),
        (["mine.toml"], {"out": "mine.cu"}, "would replace one of the inputs"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(sources, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"mine.cu": "int main() {}", "mine.toml": 'workloads = ["mine.cu"]', "old.json": "{}"}
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        train(sources, **{"out": "old.json"} | options)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.slow
def test_the_shipped_weights_are_reproduced(tmp_path):
    if "13.0" not in find_nvcc().version:
        pytest.skip("another release of nvcc makes other code, whose blocks take other times")
    train(out=tmp_path / "trained.json")
    assert (tmp_path / "trained.json").read_text() == (ROOT / "host/seer/trained.json").read_text()
