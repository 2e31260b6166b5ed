"""The check on a real GPU, with stand-ins for the GPU and for its workers."""

import sys

import numpy as np

from gridloom.verif.fusion import on_gpu
from gridloom.verif.fusion.jobs import VARIANTS, Interpreted

WORKER = """#!/bin/sh
shift 3
for name; do
    printf '%s\\tweave\\t' "$name"
    case $name in 2) kill -ALRM $$;; 3) exit 1;;
    4) printf 'differs\\tthere\\n';; *) printf 'equal\\t\\n';; esac
done
"""


class StandIn:
    """As a real one, it keeps a module's variables for equal code until `unload`."""

    def __init__(self):
        self._machine, self._modules = Interpreted(), {}

    def assemble(self, text):
        self._modules.setdefault(text, self._machine.load(text))
        return text

    def symbol(self, binary, name):
        return self._machine.symbol(self._modules[binary], name)

    def allocate(self, size):
        return self._machine.allocate(bytes(size))

    def read(self, address, size):
        return self._machine._view(address, size)

    def write(self, address, data):
        np.copyto(self.read(address, data.nbytes), data)

    def resources(self, launch):
        assert launch.binary in self._modules

    def run(self, plan):
        (one,) = plan.launches
        module = self._modules[one.binary]
        self._machine.launch(module, one.kernel, one.grid, one.block, one.shared, one.arguments)

    def unload(self):
        self._modules.clear()


def test_a_worker_gives_a_verdict_for_each_strategy(monkeypatch, capsys):
    monkeypatch.setattr(on_gpu, "Gpu", StandIn)
    on_gpu._work(["waits in a function + waits in a function"])
    verdicts = [line.split("\t")[1:3] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == [["apart", "ran"], *([name, "equal"] for name in VARIANTS)]


def test_a_worker_that_hangs_or_fails_is_replaced(tmp_path, monkeypatch, capsys):
    worker = tmp_path / "worker"
    worker.write_text(WORKER)
    worker.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(worker))
    assert on_gpu._check(["1", "5"], 2)
    assert not on_gpu._check(list("12345"), 1)
    *lines, total = capsys.readouterr().out.splitlines()[3:]
    assert [line.split("\t")[2] for line in lines] == [
        "equal",
        "hangs",
        "fails",
        "differs",
        "equal",
    ]
    assert total == "2 equal, 1 hangs, 1 fails, 1 differs"
