"""Seeding faults in a queue, and judging them."""

from dataclasses import replace

import pytest

from gridloom.spec.errors import InputError
from gridloom.verif.lockstep import Job, run_job
from gridloom.verif.lockstep.runner import generated_verilog
from gridloom.verif.lockstep.units import bench_for
from gridloom.verif.signoff.benches.four_states import FourStateReplay
from gridloom.verif.signoff.benches.runs import recorded
from gridloom.verif.signoff.mutation.design import design_of
from gridloom.verif.signoff.mutation.equivalence import is_equivalent
from gridloom.verif.signoff.mutation.faults import Edit, Fault, draw, edits_of
from gridloom.verif.signoff.mutation.notes import Notes, Survivor, Suspect
from gridloom.verif.signoff.mutation.part import report_of
from gridloom.verif.signoff.mutation.population import population
from gridloom.verif.signoff.mutation.seeding import with_fault, with_faults
from gridloom.verif.signoff.mutation.trial import try_faults
from gridloom.verif.signoff.mutation.twins import twin_of
from gridloom.verif.signoff.mutation.wording import text_of

OVERFLOW = Suspect(
    module="fifo", kind="term dropped", fault="write: i_valid & i_ready becomes i_valid & 1"
)
NO_RESET = Suspect(module="fifo", kind="reset dropped", fault="oldest: reset dropped")


@pytest.fixture(scope="module")
def fifo():
    return design_of(Job("fifo", "tiny"))


@pytest.fixture(scope="module")
def sample(fifo):
    return draw(population([fifo]), 12, 1)


@pytest.fixture(scope="module")
def planted(fifo):
    """The last is harmless: two pointers that differ in their lap bit alone also differ by it."""
    (compare,) = (cell for cell in fifo.modules[fifo.top].cells if cell.type == "$xor")
    harmless = Fault(fifo, fifo.top, compare, Edit("operator swapped", type="$sub"))
    return [OVERFLOW.find([fifo]), NO_RESET.find([fifo]), harmless]


@pytest.fixture(scope="module")
def caught(sample, planted, tmp_path_factory):
    return try_faults([*sample, *planted], tmp_path_factory.mktemp("fifo"), 1)


def test_the_netlist_is_that_of_the_bench(fifo):
    assert fifo.verilog({}) == generated_verilog(bench_for(fifo.job), fifo.top).read_text()


def test_a_seed_gives_the_same_faults_and_each_changes_the_verilog(fifo, sample):
    again, other = (draw(population([fifo]), 12, seed) for seed in (1, 2))
    assert [text_of(f) for f in again] == [text_of(f) for f in sample] != list(map(text_of, other))
    assert fifo.verilog({}) not in map(with_fault, sample)


def test_the_bench_catches_faults_and_nothing_else(sample, planted, caught):
    assert [fault in caught for fault in planted] == [True, True, False]
    assert sum(fault in caught for fault in sample) >= 11


def test_icarus_finds_a_dropped_reset_in_the_first_cycles(fifo, planted, tmp_path):
    verilog = with_faults(fifo, dict(enumerate(planted)))
    replay = FourStateReplay(
        recorded(fifo.job, tmp_path).recording, verilog, fifo.top, tmp_path, 50
    )
    assert replay.first_difference() is replay.first_difference("+fault=2") is None
    assert replay.first_difference("+fault=1") < 10


def test_a_survivor_needs_a_reason_and_a_reason_a_survivor(planted, caught):
    overflow, _, harmless = planted
    note, stale = (
        Survivor(module="fifo", fault=text_of(fault), reason="Some")
        for fault in (harmless, overflow)
    )

    def failures(sample, *notes):
        return "\n".join(report_of(sample, planted, caught, Notes(notes)).failures)

    assert not failures([overflow] * 19 + [harmless], note)
    assert "catch 94.7% of" in failures([overflow] * 18 + [harmless], note)
    assert not failures([overflow, harmless], replace(note, proof="fifo"))
    assert "has no reason" in failures([overflow])
    assert "but is caught" in failures([overflow], note, stale)


def test_only_a_harmless_fault_is_proved_so(planted):
    assert [is_equivalent(fault, "gridloom_fifo") for fault in planted[1:]] == [False, True]


def test_a_suspect_that_is_gone_is_an_error(fifo):
    with pytest.raises(InputError, match="cannot have the fault"):
        Suspect(module="fifo", kind="reset dropped", fault="middle: reset dropped").find([fifo])


def test_the_notes_can_be_read():
    assert all(note.reason for note in Notes.read().survivors)


@pytest.mark.slow
def test_the_real_bench_fails_in_the_cycle_that_the_replay_gives(sample, planted, caught, tmp_path):
    kinds = {fault.edit.kind: fault for fault in sample}
    for fault in [*kinds.values(), *planted]:
        (path := tmp_path / "faulty.v").write_text(with_fault(fault))
        outcome = run_job(Job("fifo", "tiny", verilog=path), tmp_path)
        assert outcome.passed == (fault not in caught), text_of(fault)
        if fault in caught:  # Icarus may see an X sooner, and a reset's edge is no cycle
            assert outcome.cycles < caught[fault].edge


@pytest.mark.slow
def test_a_fault_in_an_instance_has_a_twin_only_where_the_logic_is_the_same(fifo):
    reader, instance = design_of(Job("line_reader", "ordinary")), "gridloom_line_reader_buffer"
    twins = {
        text_of(fault): twin and text_of(twin)
        for cell in reader.modules[instance].cells
        for edit in edits_of(cell)
        for fault in [Fault(reader, instance, cell, edit)]
        for twin in [twin_of(fault, instance, fifo)]
    }
    assert twins["o__valid: reset dropped"] == "o_valid: reset dropped"
    assert twins["oldest: reset dropped"] is None  # it has another width
