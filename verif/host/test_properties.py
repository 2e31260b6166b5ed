"""Any value comes back from its file, in whatever order and however the file was saved."""

import json
from dataclasses import fields
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridloom.host.config_file import load_config
from gridloom.host.gpu_bench._sizes import whole_number
from gridloom.host.launch_list import read_launch_list
from gridloom.host.scenarios import read_scenarios
from gridloom.host.seer import load_weights
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import InputError
from gridloom.spec.seer import CLASSES, FEATURES, WEIGHTS
from gridloom.verif.properties import examples, saved
from gridloom.verif.signoff.fuzzing.invariants import check_workload
from gridloom.verif.signoff.fuzzing.writers import toml_text

NUMBERS = [key for key in fields(Config) if "low" in key.metadata]
SIDES = st.lists(st.integers(1, 4), min_size=1, max_size=3)


@pytest.fixture
def save(tmp_path):
    def save(data, text):
        (tmp_path / "file").unlink(missing_ok=True)
        (tmp_path / "file").write_bytes(data.draw(saved(text)))
        return tmp_path / "file"

    return save


def shuffled(data, table):
    order = data.draw(st.randoms(use_true_random=True))
    return dict(order.sample(list(table.items()), len(table)))


@examples(30)
@given(st.data(), st.sampled_from(list(PRESETS)), st.sampled_from(NUMBERS), st.integers(-1, 33))
def test_a_key_is_taken_or_named_alike_from_a_file_and_from_set(save, data, preset, key, power):
    value = data.draw(st.sampled_from([2**power // 1, power, key.metadata["high"] + 1]))
    table = PRESETS[preset].as_dict() | {key.name: int(value)}
    path = save(data, toml_text(shuffled(data, table)))
    try:
        config = load_config(preset, [f" {key.name} = {int(value)}"])
    except InputError as error:
        assert key.name in error.cause
        with pytest.raises(InputError) as caught:
            load_config(path)
        assert caught.value.cause == error.cause and caught.value.line
    else:
        assert key.metadata["low"] <= value <= key.metadata["high"]
        assert config.as_dict() == load_config(path).as_dict() == table


LAUNCHES = st.fixed_dictionaries(
    {
        "name": st.text('é #"\\[', max_size=4).map("a{}a".format),
        "blocks": SIDES,
        "threads": SIDES,
        "cycles": st.integers(1, 2**32 - 1),
        "registers": st.integers(0, 255),
        "stream": st.sampled_from(["0", "a", "b"]),
    }
)


@examples(20)
@given(st.data(), st.lists(LAUNCHES, min_size=1, max_size=4))
def test_a_launch_list_comes_back_in_the_order_of_its_streams(save, data, launches):
    read = read_launch_list(
        save(data, toml_text({"launch": [shuffled(data, t) for t in launches]}))
    )
    check_workload(read)
    for number, (launch, row) in enumerate(zip(launches, read.launches.tolist(), strict=True)):
        grid, block = (*launch["blocks"], 1, 1)[:3], read.first_block[number]
        assert row == (*grid, prod(launch["threads"]), launch["registers"], 0)
        assert (read.names[block], read.cycles[block]) == (launch["name"], launch["cycles"])
        assert read.streams.names[read.streams.steps["stream"][number]] == launch["stream"]
        for before, other in enumerate(launches[:number]):
            if {other["stream"], launch["stream"]} != {"a", "b"}:
                assert read.level[read.first_block[before]] < read.level[block]


WORDS = st.integers(1, 2**32 - 1)
PLACED = st.fixed_dictionaries(
    {"threads": WORDS, "shared_bytes": WORDS, "sm": st.lists(WORDS, min_size=1, max_size=3)}
)


@examples(20)
@given(st.data(), st.lists(st.lists(PLACED, min_size=1, max_size=2), min_size=1, max_size=3))
def test_scenarios_come_back(save, data, scenarios):
    lines = (json.dumps({"launches": [shuffled(data, one) for one in own]}) for own in scenarios)
    assert scenarios == [
        [
            {"threads": x.threads, "shared_bytes": x.shared_bytes, "sm": [*x.sm]}
            for x in one.launches
        ]
        for one in read_scenarios(save(data, "\n".join(lines)))
    ]


@examples(15)
@given(st.data(), st.binary(min_size=WEIGHTS, max_size=WEIGHTS), st.sampled_from([None, 2]))
def test_weights_come_back(save, data, raw, indent):
    weights = np.frombuffer(raw, np.int8)
    tables = dict(zip(FEATURES, weights.reshape(-1, CLASSES, CLASSES).tolist(), strict=True))
    document = {"format": "gridloom-seer-weights", "version": 1, "tables": shuffled(data, tables)}
    path = save(data, json.dumps(shuffled(data, document), indent=indent))
    assert load_weights(path).tobytes() == raw


FORMULAS = st.recursive(
    st.sampled_from(["blocks", "0", "3", "-7", "1000"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} + {}", "{}-{}", "({} * {})", "{} // {}", "{} % {}", "min({}, {})"]),
        inner,
        inner,
    ),
    max_leaves=5,
)


@examples(40)
@given(FORMULAS)
def test_a_kernel_lists_formula_has_the_value_that_python_gives_it(formula):
    try:
        expected = eval(formula, {"blocks": 12})
    except ZeroDivisionError:
        with pytest.raises(InputError, match="divides by zero"):
            whole_number("length", formula, {"blocks": 12}, -(2**63), 2**63)
    else:
        assert whole_number("length", formula, {"blocks": 12}, -(2**63), 2**63) == expected
