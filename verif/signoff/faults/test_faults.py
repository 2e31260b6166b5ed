"""A slice of the faults, and what makes them fail."""

import pytest

from gridloom.hw.scheduler.register_file import RegisterFile
from gridloom.hw.scheduler.top import Scheduler
from gridloom.spec.schedulers import SCHEDULERS
from gridloom.verif.marks import quick_at
from gridloom.verif.signoff.faults.bench import Bench
from gridloom.verif.signoff.faults.chip import build_chip
from gridloom.verif.signoff.faults.launches import Launch
from gridloom.verif.signoff.faults.part import faults_report, run_series
from gridloom.verif.signoff.faults.pool import pool_of
from gridloom.verif.signoff.faults.trials import FAULTS
from gridloom.verif.signoff.soak.planting import plant


def series(fault, machine="least_seer", scheduler="dats", moments=1, size=2):
    return run_series(1, machine, scheduler, fault, moments, size)


def test_every_fault_around_the_scheduler():
    found = [series(fault, scheduler=name) for fault in FAULTS for name in SCHEDULERS[2:]]
    report = faults_report(found)
    assert not report.failures and "| A cyclic graph | 1 |" in report.markdown
    assert {one["fault"] for one in found if one["outcomes"]} == {*FAULTS} - {"corrupt_kernels"}


@pytest.mark.parametrize("fault", quick_at(FAULTS, "reset", "read_slverr", "stuck_b", "lost"))
def test_a_fault_around_the_gpu(fault):
    scheduler = "dats" if fault in ("cycle", "corrupt_graph", "corrupt_scratch") else "maestro"
    found = series(fault, "small", scheduler, size=1)
    assert found["outcomes"] and not found["failures"]


def test_a_hang_fails(monkeypatch):
    series("lost")

    def ring_without_a_watchdog(launch, ring=Launch.ring):
        ring(launch)
        launch.chip.write("stall_limit", 0)

    monkeypatch.setattr(Launch, "ring", ring_without_a_watchdog)
    found = series("lost")
    assert "a silent hang" in found["failures"][0] and faults_report([found]).failures


def test_a_design_that_was_not_restarted_fails_the_next_launch(monkeypatch):
    monkeypatch.setattr(Bench, "restart", lambda _: None)
    assert "in the next launch" in series("read_decerr")["failures"][0]


def restarts_while_the_memory_owes_responses(scheduler, m):
    m.d.comb += scheduler._registers.bus_idle.eq(1)


def raises_no_interrupt_for_an_error(registers, m):
    with m.If(registers.halt):
        m.d.sync += registers.irq.eq(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "planted", "fault", "symptom"),
    [
        (
            Scheduler,
            restarts_while_the_memory_owes_responses,
            "stuck_r",
            "gridloom_restart gave OK",
        ),
        (RegisterFile, raises_no_interrupt_for_an_error, "write_slverr", "a silent hang"),
    ],
)
def test_a_fault_in_the_rtl_fails(monkeypatch, request, unit, planted, fault, symptom):
    for cached in (build_chip, pool_of):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    plant(monkeypatch, unit, planted)
    assert symptom in series(fault, "smallest")["failures"][0]
