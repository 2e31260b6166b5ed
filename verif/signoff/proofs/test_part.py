"""A slice of the proofs, and what keeps the rest from going stale."""

from pathlib import Path

import pytest

from gridloom.verif.marks import quick_at
from gridloom.verif.signoff.proofs.part import all_proofs, report
from gridloom.verif.signoff.proofs.runner import run_proof

DOCS = Path(__file__).parents[3] / "docs"
SLICE = ["register_port", "queue", "arbiter", "write_port", "line_reader", "scoreboard"]
SLICE += ["dats_ready_set_4", "launch_table", "launcher_block_tally", "seer_attempt_table"]


@pytest.mark.parametrize("name", quick_at(SLICE, "register_port", "dats_ready_set_4"))
def test_it_holds_reaches_its_covers_and_refutes_its_faults(name, tmp_path):
    found = report([run_proof(all_proofs()[name], tmp_path)])
    assert not found.failures
    assert found.summary.startswith("1 unbounded")


def test_every_seeded_fault_still_fits_the_source():
    for proof in all_proofs().values():
        for fault in proof.faults:
            sound = fault.function.__code__
            with fault.planted():
                assert fault.function.__code__ is not sound
            assert fault.function.__code__ is sound


def test_the_manual_has_every_proof():
    text = "".join(page.read_text() for page in DOCS.glob("proofs*.md"))
    assert [name for name in all_proofs() if f"`{name}`" not in text] == []
