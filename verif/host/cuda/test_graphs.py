"""Stream capture, without a program."""

import pytest

from gridloom.host.cuda._recorder import Recorder
from gridloom.host.cuda._refusal import Code, RefusalError
from gridloom.host.cuda._server.graphs import Graphs


@pytest.mark.parametrize(("awaited", "spoiled"), [(None, [1, 2]), (1, [1]), (2, [2])])
def test_a_wait_spoils_every_capture_that_it_covers(awaited, spoiled):
    graphs = Graphs(Recorder())
    graphs.begin(1)
    graphs.begin(2)
    graphs.forbid(3, "a wait")
    with pytest.raises(RefusalError) as refusal:
        graphs.forbid(awaited, "a wait")
    assert refusal.value.code == Code.STREAM_CAPTURE_UNSUPPORTED
    assert [stream for stream in (1, 2) if graphs.status(stream) == 2] == spoiled
