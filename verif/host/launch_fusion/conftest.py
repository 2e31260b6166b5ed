from pathlib import Path

import pytest

from gridloom.host.cuda import Device


@pytest.fixture(autouse=True)
def without_ptxas(monkeypatch):
    monkeypatch.setenv("GRIDLOOM_NVCC", "none")


@pytest.fixture
def kernels():
    return Path(__file__).with_name("kernels.ptx")


@pytest.fixture
def device(kernels):
    device = Device()
    device.load(kernels, registers=16)
    return device
