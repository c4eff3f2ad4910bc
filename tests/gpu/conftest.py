"""These tests run on a simulated GPU, or with `pytest --card` on the machine's own."""

import gc
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from gpu import simulator

from arrlang.backend.cuda.driver import gpu_at


def _used_bytes(driver):
    gpu = gpu_at(0)
    with gpu:
        gpu.trim()
    return driver.used_bytes()


@pytest.fixture
def device():
    """The simulator, or None. A test must break none of its rules, and leave no array behind."""
    if simulator.ON_A_CARD:
        yield None
        return
    driver = simulator.install()
    before = _used_bytes(driver)
    driver.launches.clear()
    driver.calls.clear()
    yield driver
    if _used_bytes(driver) > before:
        gc.collect()
    driver.check()
    assert _used_bytes(driver) <= before


@pytest.fixture
def simulated(device):
    return device or pytest.skip("it looks inside the simulator")


@pytest.fixture
def assemble(tmp_path):
    """Runs `ptxas`, from NVIDIA's wheel or its toolkit."""
    wheel = Path(sysconfig.get_path("platlib"), "nvidia").glob("*/bin/ptxas")
    ptxas = next(wheel, None) or shutil.which("ptxas") or pytest.skip("there is no ptxas")

    def run(ptx, card="sm_90"):
        (tmp_path / "in.ptx").write_text(ptx, encoding="ascii")
        command = [ptxas, "-O1", "--warning-as-error", f"-arch={card}", "in.ptx"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run
