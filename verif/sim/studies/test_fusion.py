"""The sweeps' key `fuse`, and the study of fusion."""

from pathlib import Path

import pytest

from gridloom.sim.studies.fusion import report
from gridloom.sim.sweep import Page, Results, read_study, sweep
from gridloom.spec.errors import CheckError, InputError
from gridloom.spec.fusion import FusionOptions

EXAMPLES = Path(__file__).parents[3] / "examples"
DEMO = f'workloads = ["{EXAMPLES}/demo.capture"]\nschedulers = ["barrier"]\n'


def test_fuse_is_a_key_and_an_axis(tmp_path):
    study = tmp_path / "s.toml"
    study.write_text(DEMO + 'vary.fuse = [false, true, "vertical", { slice = false }]')
    assert [(p.labels["fuse"], p.reading.fuse) for p in read_study(study).points] == [
        (False, None),
        (True, FusionOptions()),
        ("vertical", FusionOptions("vertical")),
        ("slice=false", FusionOptions(slice=False)),
    ]
    for value, message in (('"up"', "one of weave"), ("{ merge = false }", "the keys are slice")):
        study.write_text(f"{DEMO}fuse = {value}")
        with pytest.raises(InputError, match=f":3: fuse.*{message}"):
            read_study(study)


@pytest.mark.slow
def test_a_point_that_was_to_be_fused_and_was_not_fails(tmp_path):
    (tmp_path / "s.toml").write_text(f"""
        analysis = "gridloom.sim.studies.fusion"
        sm = "rtl"
        schedulers = ["barrier"]
        generator = "{EXAMPLES}/studies/fusion/pair.py:pair"
        arguments = ["gelu+gelu", 1, 1]
        [vary.method]
        one_stream = {{}}
        weave = {{ fuse = true }}
        vertical = {{}}
    """)
    results = sweep(tmp_path / "s.toml", tmp_path / "out", jobs=1)
    assert [row["launches"] for row in results] == [2, 1]
    assert [(r["method"], "not fused" in r["error"]) for r in results.failed] == [
        ("vertical", True)
    ]


def row(pair, method, cycles, eligible, section="sm"):
    states = ("scoreboard_warps", "memory_warps", "fetch_warps", "barrier_warps", "issue_share")
    others = ("counter_instructions", "registers", "room_for_warps", "warps_per_sm")
    return dict.fromkeys((*states, *others), 1) | {
        **{"section": section, "pair": pair, "occupancy": "low", "method": method},
        **{"cycles": cycles, "eligible_warps": eligible, "output": pair, "launch_cycles": 50},
    }


ROWS = [
    *(row(pair, "one_stream", 400, 1) for pair in "ab"),
    *(row(pair, "two_streams", 200, 2) for pair in "ab"),
    row("a", "weave", 100, 2),
    row("b", "weave", 256, 8),
    row("a", "weave", 150, 2, "launches"),
]


def test_gains_are_geometric_means_with_free_launches():
    report(Results(ROWS), page := Page())
    assert "+25.0% against two streams and by +150.0% against one" in page.findings[0]
    assert "eligible warps by +100.0%" in page.findings[0]
    launches = [content for kind, content in page.parts if kind == "table"][-1]
    assert "33.3%" in str(launches["rows"])


def test_other_bytes_than_the_unfused_launches_fail_the_study():
    with pytest.raises(CheckError, match="a at low occupancy: weave computes other bytes"):
        report(Results([*ROWS[:-1], ROWS[-1] | {"output": "other"}]), Page())
    with pytest.raises(CheckError, match="no unfused run"):
        report(Results(ROWS[4:]), Page())
