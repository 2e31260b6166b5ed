"""What is installed is what is in the checkout."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGES = ("spec", "hw", "golden", "host", "rtl_gen", "sim", "verif", "cli")


def test_the_wheel_lacks_no_module_or_data_file(tmp_path):
    # From a copy, because setuptools would also pack what earlier builds left in the checkout.
    source = tmp_path / "source"
    for name in (*PACKAGES, "examples/studies", "examples/cuda"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    for name in ("__init__.py", "py.typed", "examples/cholesky.csv"):
        shutil.copy(ROOT / name, source / name)
    files = {path for path in source.rglob("*") if path.is_file()}
    # A folder of verif that is no package holds only tests, which users do not need.
    expected = {
        f"gridloom/{path.relative_to(source).as_posix()}"
        for path in files
        if not path.is_relative_to(source / "verif") or path.with_name("__init__.py") in files
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)

    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    done = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        missing = sorted(expected - set(wheel.namelist()))
        wheel.extractall(tmp_path / "installed")
    assert not missing, "add these to `packages` or `package-data` in pyproject.toml"

    # Reading a study requires each of its inputs to exist.
    code = "from gridloom.sim.sweep import *\nfor n in shipped_studies(): print(read_study(n).path)"
    paths = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "installed")
    assert paths.count(b"/installed/") == len(list(ROOT.glob("examples/studies/*.toml"))) > 0


def test_every_dependency_is_pinned_without_an_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    text = (ROOT / "requirements.txt").read_text()
    assert "://" not in text
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    for needed in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]
    ):
        pinned = pins.get(canonicalize_name(needed.name))
        assert pinned and pinned in needed.specifier, f"{needed}: run `make pin`"


def test_no_test_lies_in_a_package_that_imports():
    # pytest imports a test's packages under the checkout's name, which may be no identifier.
    for test in ROOT.glob("verif/**/test_*.py"):
        for folder in test.relative_to(ROOT).parents:
            init = ROOT / folder / "__init__.py"
            assert not (init.exists() and re.search("^from ", init.read_text(), re.M)), test
