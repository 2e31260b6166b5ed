"""The commands that the manual shows. Each is valid, and the slow tests run them page by page."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from gridloom.cli.main import cli
from gridloom.host.cuda import find_nvcc
from gridloom.sim.sweep import shipped_studies

ROOT = Path(__file__).parents[2]
PAGES = [str(path.relative_to(ROOT)) for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))]
GPU = "it needs a GPU"
# What is not run here, and why.
LEFT_OUT = {
    r"^make |^pip ": "`make test-install` installs, and the demo has its own tests",
    r"^gridloom tune |^\./fft |instructions\.take|^nvcc -I FOLDER": GPU,
    r"^dask |--cluster": "the sweep's tests start their own cluster",
    r"^gridloom synth ": "`make bench-silicon` runs each target",
    r"^gridloom verify$": "`make verify` does",
}
# What the manual shows as failing a check, and the words of that failure.
FAILING = {"hazards=adjacent_raw": "its real accesses need it to wait"}
SPMV = "examples/studies/seer/spmv.cu"
# The files that a page takes its reader to have, and commands that make them.
OWN_FILES = {
    "graph.csv": "cp examples/cholesky.csv graph.csv",
    "launches.toml": "cp examples/streams.toml launches.toml",
    "app.cu": "cp examples/cuda/stencil.cu app.cu; cp examples/cuda/example.h .",
    "util.c": "mkdir include; echo 'int one(void) { return 1; }' > util.c",
    "a.ptx": "nvcc -ptx examples/fusion/gelu.cu -o a.ptx",
    "b.ptx": "nvcc -ptx examples/fusion/harris.cu -o b.ptx",
    "app.ptx": "nvcc -ptx -Dharris=blur examples/fusion/harris.cu -o app.ptx",
    "one.capture": f"gridloom capture {SPMV} --out one.capture -- mesh 32 12 576",
    "two.capture": f"gridloom capture {SPMV} --out two.capture -- band 64 4 1280 1",
    "rtl/gridloom_gpu.v": "gridloom gen --top gpu --config fpga --set sms=1 --out rtl",
}
SHOWN_FILES = {
    "machine.toml": ("docs/configuration.md", "toml"),
    "study.toml": ("docs/sweeps.md", "toml"),
    "paths.cu": ("docs/deplink.md", "cuda"),
}


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [block for its, block in found if its == language]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.join(words) for line in lines if (words := shlex.split(line, comments=True))]


def check(line):
    """Raises what click does for a command or an option that does not exist."""
    _, name, *words = shlex.split(line)
    own = words[: words.index("--")] if "--" in words else words
    context = click.Context(cli)
    cli.resolve_command(context, [name])[1].make_parser(context).parse_args(own)
    for path in re.findall(r"(?<= )examples/\S+", line):
        assert (ROOT / path).exists(), path


def test_each_command_has_only_options_and_examples_that_exist():
    lines = [line for page in PAGES for line in commands(page) if line.startswith("gridloom ")]
    assert len(lines) > 50
    for line in lines:
        check(line)
    for line in ("gridloom walk", "gridloom gen --to x", "gridloom run examples/none.cu"):
        with pytest.raises((click.UsageError, AssertionError)):
            check(line)


def test_each_make_target_exists():
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    targets = set(re.findall(r"(?:`|^(?=make \S+ +#))make ([a-z][a-z-]*)[ `]", text, re.MULTILINE))
    assert "demo" in targets
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)


def test_no_command_hides_in_a_block_without_a_language():
    for page in PAGES:
        assert not any(re.search("^gridloom ", b, re.MULTILINE) for b in blocks(page, "")), page


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a folder that has the examples, and gives what it printed."""
    for name in ("examples", "host"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for name, (page, language) in SHOWN_FILES.items():
        (tmp_path / name).write_text(blocks(page, language)[0])
    folders = [Path(sys.executable).parent, find_nvcc().path.parent, os.environ["PATH"]]
    env = os.environ | {"PATH": os.pathsep.join(map(str, folders))}

    def run(line):
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True)
        said = (done.stdout + done.stderr).decode()
        failure = next((words for part, words in FAILING.items() if part in line), "")
        assert done.returncode == bool(failure) and failure in said, f"{line}\n{said[-3000:]}"
        return done.stdout.decode()

    yield run
    shutil.rmtree(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)))
def test_a_pages_commands_run_in_their_order(page, shell, tmp_path):
    for line in commands(page):
        if any(re.search(pattern, line) for pattern in LEFT_OUT):
            continue
        for name, recipe in OWN_FILES.items():
            if re.search(rf" {name}\b", line) and not (tmp_path / name).exists():
                shell(recipe)
        # `make test-install` runs the shipped studies.
        study = re.match(r"gridloom sweep (?:mine/studies/)?(\w+)", line)
        if study and study[1] in shipped_studies() and "--copy" not in line:
            line = line.replace("DIR", ".") + " --dry-run"
        shell(line)


@pytest.mark.slow
def test_the_programs_that_fuse_and_sweep_run(shell, tmp_path):
    shell(commands("docs/fusion.md")[0])
    for page, index in (("docs/fusion.md", 0), ("docs/sweeps.md", 1)):
        (tmp_path / "main.py").write_text(blocks(page, "python")[index])
        printed = shell("python main.py")
    assert ".entry" in (tmp_path / "both.ptx").read_text() and "'cycles':" in printed
