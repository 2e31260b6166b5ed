import subprocess

import pytest

from gridloom.host.cuda import require_nvcc
from gridloom.host.fusion import fuse
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart


@pytest.fixture(scope="session")
def check():
    """Fuses two jobs, holds the result to the oracle in the interpreter, and returns it."""

    def run(first, second, strategy="weave", **options):
        expected = run_apart(Interpreted(), first, second)
        fused = fuse(first.kernel, second.kernel, strategy, **options)
        assert differences(Interpreted(), fused, first, second, expected) == []
        return fused

    return run


@pytest.fixture(scope="session")
def assemble(tmp_path_factory):
    """Has ptxas take some PTX for an H100, and returns what it says of it."""
    folder, ptxas = tmp_path_factory.mktemp("ptxas"), require_nvcc().path.with_name("ptxas")

    def run(text, *flags):
        (folder / "fused.ptx").write_text(text)
        command = [ptxas, "-arch=sm_90", "-v", *flags, "fused.ptx", "-o", "fused.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run
