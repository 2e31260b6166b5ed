"""Any run comes back from its capture."""

from dataclasses import asdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gridloom.host.cuda import Device, read_capture, replay, write_capture
from gridloom.verif.properties import examples

STEPS = st.one_of(st.binary(min_size=4, max_size=4), st.integers(0, 255), st.none())


@examples(20)
@given(st.text('aé世/"\\\n', min_size=1), st.lists(STEPS, max_size=6))
def test_a_capture_comes_back_and_gives_the_same_copies(tmp_path, name, steps):
    """A step writes its bytes, fills with its number, or else reads."""
    device, held, copies = Device(), bytes(4), []
    array = device.zeros(4, np.uint8, name=name)
    for step in steps:
        if step is None:
            device.read(array)
            copies.append(held)
        elif isinstance(step, int):
            device.memset(array, step)
            held = bytes([step] * 4)
        else:
            device.write(array, list(step))
            held = step
    write_capture(written := device.capture(name), tmp_path / "file")
    back = read_capture(tmp_path / "file")
    assert list(map(asdict, back.operations)) == list(map(asdict, written.operations))
    assert (back.name, replay(back)) == (name, copies)
