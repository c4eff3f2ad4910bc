import pytest
from click.testing import CliRunner

from arrlang.cli.main import main


@pytest.fixture
def piped(tmp_path, monkeypatch):
    """Runs the REPL on some lines, in a folder of its own, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*lines, arguments=(), status=0):
        result = CliRunner().invoke(main, arguments, "\n".join(lines), catch_exceptions=False)
        assert result.exit_code == status and "CompilerBug" not in result.output, result.output
        return result.output.splitlines()

    return run
