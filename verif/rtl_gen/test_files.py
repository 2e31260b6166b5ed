"""What `generate` writes, and what it leaves alone."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gridloom.rtl_gen import generate
from gridloom.rtl_gen.files import write_verilog
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError

ROOT = Path(__file__).parents[2]
SMALL = Config(sms=1, engines=())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_gives_back_the_configuration(kits):
    manifest = json.loads((kits("tiny") / "gridloom_scheduler.json").read_text())
    assert Config(**manifest["config"]) == kits("tiny").config


@pytest.mark.parametrize("name", ["no_engine", "gpu"])
def test_the_readme_and_the_manual_list_every_file(kits, name):
    kit = kits(name)
    assert sorted(kit.files) == sorted(kit.folder.iterdir())
    manual = (ROOT / "docs/integration.md").read_text(encoding="utf-8")
    if kit.top == "gpu":
        manual = re.sub(r".*sm_adapter.*", "", manual).replace("_scheduler", "_gpu")
    for page in ((kit / "gridloom_readme.md").read_text(encoding="utf-8"), manual):
        rows = re.findall(r"^\| (`gridloom_\w+\..*?) \|", page, re.M)
        assert set(re.findall(r"`(.*?)`", " ".join(rows))) == {path.name for path in kit.files}


def test_another_checkout_folder_and_hash_seed_give_the_same_bytes(kits, tmp_path):
    package = tmp_path / "other place/gridloom"
    for name in ("spec", "hw", "golden", "host", "rtl_gen"):
        shutil.copytree(ROOT / name, package / name)
    shutil.copy(ROOT / "__init__.py", package)
    kit = kits("tiny")
    script = f"""
import gridloom.rtl_gen, gridloom.spec.config
assert "other place" in gridloom.rtl_gen.__file__
gridloom.rtl_gen.generate(gridloom.spec.config.{kit.config!r}, "out")
"""
    env = {**os.environ, "PYTHONHASHSEED": "12345", "LC_ALL": "C", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=package.parent, env=env, check=True)
    assert contents(package.with_name("out")) == contents(kit.folder)


def test_only_its_own_names_are_replaced_and_no_link_is_followed(tmp_path):
    theirs = {"README.md": b"mine", "gridloom_ram.v": b"macros", "top.v": b"module top;"}
    for name, data in theirs.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "gridloom_scheduler.v").symlink_to("top.v")
    (tmp_path / "gridloom_driver.h").write_text("stale")
    written = generate(SMALL, tmp_path)
    after = contents(tmp_path)
    assert all(
        path.name.startswith("gridloom_") and len(after.pop(path.name)) > 9 for path in written
    )
    assert after == theirs


def test_a_folder_in_the_way_stops_it_before_anything_is_written(tmp_path):
    (tmp_path / "gridloom_driver.h").mkdir()
    with pytest.raises(InputError, match=r"gridloom_driver\.h: cannot write here: a folder"):
        generate(SMALL, tmp_path)
    assert os.listdir(tmp_path) == ["gridloom_driver.h"]


def test_write_verilog_writes_no_kit(tmp_path):
    assert write_verilog(SMALL, tmp_path) == tmp_path / "gridloom_scheduler.v"
    assert sorted(os.listdir(tmp_path)) == ["gridloom_scheduler.json", "gridloom_scheduler.v"]


def test_a_folder_that_cannot_be_written_is_refused_before_generating(tmp_path, monkeypatch):
    monkeypatch.delattr("gridloom.rtl_gen.files.to_verilog")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write here: file is not a folder"):
        generate(SMALL, tmp_path / "file/out")


def test_an_unknown_top(tmp_path):
    with pytest.raises(InputError, match="no top 'chip'"):
        generate(SMALL, tmp_path, top="chip")


@pytest.mark.parametrize("command", ["gen", "synth --target xc7"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--config h100", "sms = 132 must be at most 64"),
        ("--set lanes=2", "lanes = 2 must be at least 4"),
        ("--set sms=64 --set local_per_thread=65536", "local_per_thread = 65536 makes"),
    ],
)
def test_an_impossible_gpu_is_refused_before_anything_is_written(tmp_path, command, options, cause):
    line = f"{command} --top gpu {options} --out out".split()
    program = Path(sys.executable).with_name("gridloom")
    done = subprocess.run([program, *line], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr and not os.listdir(tmp_path)
