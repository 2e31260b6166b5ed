"""Recording a bench, replaying it, and adding up its cover points."""

import gzip
from dataclasses import replace

import pytest

from gridloom.host.native.sources import ROOT, sources_of
from gridloom.spec.errors import CheckError, InputError
from gridloom.verif.lockstep import Job, Outcome
from gridloom.verif.lockstep.recording import Recording
from gridloom.verif.signoff.benches import part, runs


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return runs.recorded(Job("fifo", "tiny"), tmp_path_factory.mktemp("fifo"))


def test_a_recording_has_each_edge_and_masks_what_is_not_compared(run):
    recording = Recording.read(run.recording)
    bits = recording.pins[-1].bits.stop
    assert bits <= 32
    words = memoryview(recording.frames).cast("I")
    frames = list(zip(words[::3], words[1::3], words[2::3], strict=True))
    cycles = [(sample, mask) for reset, sample, mask in frames if not reset]
    assert frames[0][0] == 1
    assert len(cycles) == run.cycles

    def of(word, pin):
        return word >> bits - pin.bits.stop & (1 << pin.width) - 1

    for sample, mask in cycles:
        valid = next(of(sample, pin) for pin in recording.pins if pin.name == "o_valid")
        for pin in recording.pins:
            compared = not pin.inward and (valid or pin.name != "o_payload")
            assert of(mask, pin) == (of(-1, pin) if compared else 0)


@pytest.mark.parametrize("cut", [1, 7])
def test_a_recording_that_is_cut_short_is_refused(run, tmp_path, cut):
    whole, path = run.recording.read_bytes(), tmp_path / "pins.gz"
    for damaged in (whole[:-cut], gzip.compress(gzip.decompress(whole)[:-cut])):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a recording"):
            Recording.read(path)


def test_a_pass_is_kept_and_a_failure_is_not(run, tmp_path, monkeypatch):
    tried = []

    def fail(job, *_, **__):
        tried.append(job.seed)
        return Outcome(job=job, cycles=3, failure="planted")

    monkeypatch.setattr(runs, "run_job", fail)
    assert runs.recorded(Job("fifo", "tiny"), tmp_path) == run
    for _ in range(2):
        with pytest.raises(CheckError, match="planted"):
            runs.recorded(Job("fifo", "tiny", seed=987_654), tmp_path)
    assert tried == [987_654] * 2


def test_a_point_that_every_case_waives_is_a_gap(run):
    waiving = replace(run, job=Job("fifo", "other"), waived={"a rare thing": "too small"})
    reaching = replace(run, hits={**run.hits, "a rare thing": 2})
    assert part.report_of([run, waiving], []).failures == ["fifo: no case reaches 'a rare thing'"]
    report = part.report_of([reaching, waiving], ["planted"])
    assert report.failures == ["planted"]
    assert report.summary.startswith("2 of 3 cases")
    assert report.data["units"]["fifo"]["tiny"]["hits"]["a rare thing"] == 2


def test_the_sources_of_a_bench():
    sources = sources_of(ROOT / "verif/scheduler/top.py", without=ROOT / "verif/untimed")
    names = {path.relative_to(ROOT).as_posix() for path in sources}
    assert {"golden/scheduler/placer.py", "verif/bus/axi_memory.py", "hw/gridloom_ram.v"} <= names
    assert {"host/driver/__init__.py", "host/driver/links.cpp"} <= names
    assert not {"golden/sm/top.py", "cli/main.py", "verif/scheduler/test_top.py"} & names


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "case"), [("arbiter", "smallest"), ("write_port", "ordinary")])
def test_a_long_run_ends_in_resets_unless_it_has_bus_models(unit, case, tmp_path):
    run = runs.recorded(Job(unit, case, length=2.3), tmp_path)
    recording = Recording.read(run.recording)
    words = memoryview(recording.frames).cast("I")
    step = 1 + 2 * -(-recording.pins[-1].bits.stop // 32)
    resets = [n for n, reset in enumerate(words[::step]) if reset]
    assert (len(resets) > 1) == (unit == "arbiter")
    assert all(edge > run.cycles * 2 / 2.3 for edge in resets[1:])
