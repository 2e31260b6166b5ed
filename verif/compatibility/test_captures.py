"""The first release's captures open whole, and compute what they did."""

import json
import typing
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path

import pytest

from gridloom.host.cuda import read_capture, replay, write_capture
from gridloom.host.cuda.operations import Launch, Load, Operation
from gridloom.host.inputs import read_input
from gridloom.sim.runs import run
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError
from gridloom.verif.marks import quick_at

HERE = Path(__file__).parent
# These follow from the programs' sources.
PRINTED = {
    "plain": "first 107\n107 196\n1010101 9\n",
    "streams": "609 -11\n",
    "managed": "2016\n5032\n9048\n",
    "nested": "1234 9 1234 9\n",
    "deplink": "3 6 10\n",
    "choices": "42 0x1p-26\n",
    "gather": "4098 3971\n",
    "stopped": "",
}


def recorded(operation, name):
    """A field as expected/ has it."""
    if name == "op":
        return type(operation).__name__
    value = getattr(operation, name)
    if isinstance(operation, Load) and name in ("text", "module"):
        return zlib.crc32(value.encode()) if name == "text" else value.name
    if isinstance(value, tuple):
        return list(value)
    return value.hex() if isinstance(value, bytes) else value


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize("name", PRINTED)
def test_a_capture_opens_whole_and_computes_the_same(stored, monkeypatch, name, rewritten):
    monkeypatch.setenv("GRIDLOOM_NVCC", "absent")
    path = stored / f"{name}.capture"
    if rewritten:
        write_capture(read_capture(path), path)
    capture = read_capture(path)
    expected = json.loads((stored / f"expected/{name}.json").read_text())
    assert capture.stdout.decode() == PRINTED[name]
    assert (capture.name, capture.complete) == (expected["name"], expected["complete"])
    # With the fields that the file leaves out, so that their defaults cannot change either.
    for operation, entry in zip(capture.operations, expected["operations"], strict=True):
        assert {field: recorded(operation, field) for field in entry} == entry
    assert [copy.hex() for copy in replay(capture)] == expected["copies"]
    assert read_input(capture, Config()).flat.blocks == expected["blocks"]


@pytest.mark.filterwarnings("ignore::gridloom.spec.errors.InputWarning")
@pytest.mark.parametrize("name", quick_at(PRINTED, "streams", "deplink"))
def test_a_capture_runs_to_checked_schedules(stored, name):
    runs = run(stored / f"{name}.capture", free_launches=False).runs
    assert {"barrier", "maestro"} <= runs.keys()


def test_every_operation_field_and_choice_is_in_some_capture():
    captures = [read_capture(path) for path in HERE.glob("*/*.capture")]
    operations = [operation for capture in captures for operation in capture.operations]
    assert {capture.complete for capture in captures} == {False, True}
    for kind in typing.get_args(Operation):
        for field in fields(kind):
            values = [getattr(one, field.name) for one in operations if type(one) is kind]
            assert any(value != field.default for value in values), (kind, field.name)
            if typing.get_origin(field.type) is typing.Literal:
                assert set(values) == set(typing.get_args(field.type))
    assert any(isinstance(one, Launch) and one.wave > 1 for one in operations)


def test_a_newer_capture_is_refused(stored):
    with (
        zipfile.ZipFile(stored / "plain.capture") as old,
        zipfile.ZipFile(stored / "new.capture", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"format":1', b'"format":99'))
    with pytest.raises(InputError, match="has format 99, and this Gridloom reads"):
        read_capture(stored / "new.capture")
