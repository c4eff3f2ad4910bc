"""Building libraries, and running the tools that use them."""

import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from arrlang.cli.main import main

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def tool():
    """Runs a program and gives its output. The test is skipped if the program is missing."""

    def run(name, *arguments, **options):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        command = [name, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def arr_build(tool):
    """Runs `arr build`, which must end with `status`, and gives all that it printed."""
    tool("cc", "--version")

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["build", *map(str, arguments)])
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def build(arr_build, tmp_path):
    """Builds a library for this machine's CPU from source text, and gives its path."""

    def run(text, *options, name="small"):
        source, library = tmp_path / f"{name}.arr", tmp_path / f"lib{name}.so"
        source.write_text(text, encoding="utf-8")
        arr_build(source, "-o", library, "--cpu", "native", *options)
        return library

    return run


@pytest.fixture(scope="session")
def kit(arr_build, tmp_path_factory):
    """The portable library of kit.arr."""
    library = tmp_path_factory.mktemp("kit") / "libkit.so"
    arr_build(HERE / "kit.arr", "-o", library)
    return library


@pytest.fixture(scope="session")
def compile_client(tool):
    """Compiles a client with every warning fatal, beside the libraries and against them."""

    def run(source, *libraries, compiler="cc"):
        folder = libraries[0].parent
        program = folder / source.stem
        standard = "-std=c++11" if source.suffix == ".cpp" else "-std=c99"
        warnings = [standard, "-Wall", "-Wextra", "-pedantic", "-Werror"]
        linking = [*libraries, f"-Wl,-rpath,{folder}", "-pthread", "-lm", "-ldl"]
        tool(compiler, *warnings, "-O1", "-I", folder, "-o", program, source, *linking)
        return program

    return run
