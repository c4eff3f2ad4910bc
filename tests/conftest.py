"""Every run of the tests starts from an empty cache, and leaves the user's own alone."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap

import pytest


def pytest_addoption(parser):
    parser.addoption("--card", action="store_true", help="use the GPU, and not its simulator")


def pytest_configure(config):
    # Importing a test may already use the cache. Workers of pytest-xdist inherit the folder.
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="arr-cache-")
        config.add_cleanup(folder.cleanup)
        os.environ["ARR_CACHE_DIR"] = folder.name
        # Or each process that a test starts would compile the compiler's source again.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        # A shell starts a job in the background with Ctrl-C ignored, and its tests would never end.
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("card"):
        from gpu import simulator

        simulator.ON_A_CARD = True


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process, with more environment variables, and gives its output."""

    def run(script, **variables):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
