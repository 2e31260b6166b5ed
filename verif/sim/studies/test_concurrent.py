"""The study of two concurrent kernels: its placements are the placer's, and are checked."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from gridloom.host.cuda import ProgramOptions
from gridloom.sim.runs import run
from gridloom.sim.studies.concurrent import measure, report
from gridloom.sim.sweep import Results
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError

PAIR = Path(__file__).parents[3] / "examples/studies/concurrent/pair.cu"
CONFIG = PRESETS["small"].updated({"placement": "most_room", "managed_page": 16384})


def measured(result, case, threads):
    labels = {"case": case, "with_first": 1, "second_threads": threads}
    return measure(SimpleNamespace(run=result, labels=labels, config=CONFIG))


@pytest.mark.parametrize(
    ("threads", "case", "other", "sms"),
    [(33, "separate", "sharing", "1 1 1 1"), (32, "sharing", "separate", "1 0 1 0")],
)
def test_one_more_thread_changes_the_placement(threads, case, other, sms):
    program = ProgramOptions(["1", "2", "4", "2", "1", str(threads)])
    result = run(PAIR, CONFIG, sm="rtl", schedulers=["prelaunch"], program=program).runs[
        "prelaunch"
    ]
    figures = measured(result, case, threads)
    assert (figures["first_sms"], figures["second_sms"]) == ("0", sms)
    with pytest.raises(CheckError, match="the kernels should"):
        measured(result, other, threads)
    log = result.log.copy()
    log["end"][0] = log["start"][-1]
    with pytest.raises(CheckError, match="was not placed while"):
        measured(replace(result, log=log), case, threads)


class Recorder:
    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        return lambda *arguments, **_: self.calls.append((name, *arguments))


def test_each_slowdown_is_against_the_same_kernel_alone():
    times = {"first_alone": (100, None), "alone_32": (None, 10), "alone_33": (None, 20)}
    times |= {"separate": (110, 30), "sharing": (150, 90)}
    shared = {"workload": "L1", "warp_scheduler": "greedy_oldest", "placement": "most_room"}
    shared |= dict.fromkeys(("first_sms", "second_sms", "second_threads", "issue_share"), 0)
    rows = [
        {**shared, "case": case, "first_cycles": a, "second_cycles": b, "counter_migrated_pages": 0}
        for case, (a, b) in times.items()
    ]
    report(Results(rows), page := Recorder())
    table = [call[1] for call in page.calls if call[0] == "table"][1]
    figures = [(row["First"], row["Second"], row["Second, published"]) for row in table]
    assert figures == [(1.1, 1.5, 1.00), (1.5, 9.0, 1.33)]
    assert any(call[0] == "finding" and "by 3.0 (L1)" in call[1] for call in page.calls)

    report(Results(rows[1:]), page := Recorder())
    assert [call[0] for call in page.calls] == ["text"]
