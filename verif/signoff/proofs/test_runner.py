"""The proofs' machinery fails when it should."""

from dataclasses import replace

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from gridloom.hw.ram import Ram
from gridloom.verif.signoff.proofs.part import all_proofs, report
from gridloom.verif.signoff.proofs.proof import Fault, Proof
from gridloom.verif.signoff.proofs.runner import run_proof


class Dial(wiring.Component):
    """Counts to 5, and stays there."""

    step: In(1)
    count: Out(3)
    unreset: Out(1)

    def elaborate(self, platform):
        m = Module()
        stuck = Signal(reset_less=True)
        m.d.sync += stuck.eq(stuck & self.step)
        m.d.comb += self.unreset.eq(stuck)
        with m.If(self.step & (self.count != 5)):
            m.d.sync += self.count.eq(self.count + 1)
        return m


OVERRUNS = Fault("overruns", Dial.elaborate, "!= 5", "!= 6")


def dial(*more, **options):
    def harness(h):
        h.check("at most 5", h.unit.count <= 5)
        h.cover("5", h.unit.count == 5)
        for add in more:
            add(h)

    return Proof("dial", "3 bits", Dial, harness, **{"faults": [OVERRUNS], "reach": 20} | options)


def test_a_planted_fault_fails_a_proof_with_a_waveform(tmp_path):
    proof = all_proofs()["queue"]
    with proof.faults[0].planted():
        result = run_proof(proof, tmp_path)
    assert not result.proved
    assert "fails in cycle" in result.failures[0]
    assert " o_valid $end" in (tmp_path / "queue.vcd").read_text()
    assert "not proved" in report([result]).markdown


def test_an_unreached_cover_and_an_unrefuted_fault_fail_the_part(tmp_path):
    result = run_proof(dial(lambda h: h.assume("idle", ~h.unit.step)), tmp_path)
    assert report([result]).failures == [
        "dial: the cover '5' is not reached in 20 cycles",
        "dial: the fault 'overruns' is not refuted in 20 cycles",
    ]


def test_no_power_up_value_is_assumed(tmp_path):
    result = run_proof(dial(lambda h: h.check("low", ~h.unit.unreset)), tmp_path)
    assert "'low' fails in cycle 1" in result.failures[0]


@pytest.mark.parametrize("case", ["unwritten", "collision"])
def test_a_ram_may_give_anything_where_its_contract_ends(tmp_path, case):
    def harness(h):
        ram = h.unit
        h.m.d.comb += [ram.write_data.eq(0), ram.write_address.eq(0), ram.read_address.eq(0)]
        h.assume("", ~ram.read | (h.ever(ram.write) if case == "collision" else ~ram.write))
        h.check("zero", ~h.past(ram.read) | (ram.read_data == 0))
        h.cover("read", ram.read)

    result = run_proof(Proof("ram", "", lambda: Ram(2, 2), harness, [OVERRUNS]), tmp_path)
    assert "'zero' fails" in result.failures[0]


@pytest.mark.slow
def test_a_bounded_proof_says_so_and_sees_only_so_far(tmp_path):
    def late(h):
        h.check("not 5 twice", ~(h.past(h.past(h.unit.count == 5))))

    assert "**for 8 cycles**" in report([run_proof(dial(late, depth=8), tmp_path)]).markdown
    assert "fails in cycle 8" in run_proof(dial(late, depth=9), tmp_path).failures[0]


@pytest.mark.slow
@pytest.mark.parametrize(("fair", "holds"), [(True, True), (False, False)])
def test_progress_needs_its_fairness(tmp_path, fair, holds):
    def arrives(h):
        h.progress("5", h.unit.count < 5, fair=[h.unit.step] if fair else [], rounds=5)

    assert run_proof(dial(arrives), tmp_path).proved == holds


@pytest.mark.slow
def test_a_lemma_is_proved_and_refutes_no_fault(tmp_path):
    def harness(h, most):
        h.check("true even with the fault", h.unit.count != 7)
        h.lemma("inside", h.probe("count", 3) <= most)
        h.cover("5", h.unit.count == 5)

    true, false = (
        run_proof(replace(dial(), harness=lambda h, most=most: harness(h, most)), tmp_path)
        for most in (5, 4)
    )
    assert true.failures == ["dial: the fault 'overruns' is not refuted in 20 cycles"]
    assert "'inside' fails" in false.failures[0]


@pytest.mark.slow
@pytest.mark.parametrize("false", ["first", "second"])
def test_each_step_is_proved_without_the_later_ones(tmp_path, false):
    def steps(h):
        h.lemma("first", h.unit.count < (5 if false == "first" else 6))
        h.then()
        h.check("second", h.unit.count < 5)

    assert f"'{false}' fails in cycle 6" in run_proof(dial(steps), tmp_path).failures[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "induction", "failure"),
    [
        (lambda h: h.past(h.unit.count) != 7, 1, None),
        (lambda h: h.past(h.past(h.unit.count)) != 7, 1, "does not follow by induction"),
        (lambda h: h.past(h.past(h.unit.count)) != 7, 2, None),
        (lambda h: h.unit.count != 4, 2, "does not follow by induction"),
        (lambda h: h.unit.count != 0, 2, "fails in cycle 1"),
    ],
)
def test_an_induction_needs_its_base_and_its_step(tmp_path, rule, induction, failure):
    result = run_proof(dial(lambda h: h.check("it", rule(h)), induction=induction), tmp_path)
    assert [text.partition(": see")[0] for text in result.failures] == (
        [f"dial: 'it' {failure}"] if failure else []
    )


@pytest.mark.slow
def test_a_hint_narrows_the_covers_and_not_the_proof(tmp_path):
    def idle(h):
        h.hint("idle", ~h.unit.step)

    assert "is not reached" in run_proof(dial(idle), tmp_path).failures[0]
    assert not run_proof(dial(idle, lambda h: h.check("0", h.unit.count == 0)), tmp_path).proved


@pytest.mark.slow
def test_running_out_of_time_is_no_pass(tmp_path):
    def far(h):
        ticks = Signal(40)
        h.m.d.sync += ticks.eq(ticks + 1)
        h.check("false, but only after years", ~ticks.all())

    result = run_proof(dial(far, seconds=1), tmp_path)
    assert not result.proved
    assert result.failures == [
        "dial: the assertions: no answer in 1 CPU seconds on 'false, but only after years'"
    ]


def test_a_fault_whose_text_has_gone_is_an_error():
    with pytest.raises(ValueError, match="has '!= 9' 0 times"):
        with Fault("stale", Dial.elaborate, "!= 9", "").planted():
            pass
