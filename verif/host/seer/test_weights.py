"""The built-in predictors, and files of weights."""

import json
from itertools import product

import numpy as np
import pytest

from gridloom.host.seer import load_weights, write_weights
from gridloom.spec.errors import InputError
from gridloom.spec.seer import WEIGHTS, distance_class, weight_numbers


@pytest.fixture
def file(tmp_path):
    write_weights(
        load_weights("random"), tmp_path / "w.json", about={"note": "é [\n1 ]", "seeds": [1, 2]}
    )
    return tmp_path / "w.json"


@pytest.mark.parametrize(("name", "nearest"), [("always_safe", 0), ("neighbours", 2)])
def test_a_simple_predictor_looks_only_at_the_nearest_busy_bin(name, nearest):
    weights = load_weights(name).astype(int)
    for gap, value in product(range(64), range(8)):
        score = weights[weight_numbers(distance_class(0, [gap]), [value] * 6)].sum()
        assert (score > 0) == (gap >= nearest)


def test_random_weights_follow_their_seed():
    plain, zero, other = map(load_weights, ("random", "random:0", "random:1"))
    assert plain.shape == (WEIGHTS,) and plain.min() < -100 and plain.max() > 100
    assert (plain == zero).all() and (plain != other).mean() > 0.9


def test_a_file_keeps_the_weights_and_their_origin(file):
    assert (load_weights(file) == load_weights("random")).all()
    assert load_weights(str(file)).dtype == np.int8
    document = json.loads(file.read_text())
    assert document["about"] == {"note": "é [\n1 ]", "seeds": [1, 2]}
    assert document["tables"]["size"][2][5] == load_weights(file)[weight_numbers(5, [0, 2])[1]]


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format"], "other", "not a file of SEER's weights"),
        (["version"], 2, "'version' is 2, and Gridloom reads 1"),
        (["version"], True, "'version' is true"),
        (["tables", "extra"], [], "exactly the members tree, size"),
        (["tables", "size"], [[0] * 8], "table 'size' must be a list of 8 rows"),
        (["tables", "size", 3], [0] * 9, "row 3 of table 'size' must be a list of 8 weights"),
        *(
            (["tables", "tally", 7, 0], bad, "row 7 of table 'tally' has")
            for bad in (128, 0.5, "1", True, None, [])
        ),
    ],
)
def test_a_wrong_member_is_named(file, path, value, cause):
    member = document = json.loads(file.read_text())
    for key in path[:-1]:
        member = member[key]
    member[path[-1]] = value
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"w.json: .*{cause}"):
        load_weights(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a" 1}', "w.json:2: not valid JSON"),
        ('{"version": 1, "version": 1}', "'version' is given twice"),
        ("[" * 200_000, "nested too deeply"),
        ("[]", "not a file of SEER's weights"),
    ],
    ids=["syntax", "twice", "deep", "a list"],
)
def test_other_text_is_refused(file, text, cause):
    file.write_text(text)
    with pytest.raises(InputError, match=cause):
        load_weights(file)


def test_a_bad_seed_is_refused():
    with pytest.raises(InputError, match="needs a whole number as its seed"):
        load_weights("random:-1")


@pytest.mark.parametrize("weights", [[0] * 383, [200] * WEIGHTS, [0.5] * WEIGHTS])
def test_weights_that_do_not_fit_leave_the_file_alone(file, weights):
    before = file.read_bytes()
    with pytest.raises(InputError, match="384 weights, each a whole number"):
        write_weights(weights, file)
    assert file.read_bytes() == before
