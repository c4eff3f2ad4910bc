"""The process that runs the slow checks, on one text at a time."""

import asyncio
import pickle
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from pathlib import Path

from ... import __file__ as package
from ...lang.source import Source
from ..slow import Findings

# With -P, no file in the project's folder can stand in for a module of Python's.
_PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]); from arrlang.editor.slow import serve; serve()"
)
_LONGEST_LINE = 1 << 30


class Background:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def findings(self, sources: Sequence[Source]) -> AsyncGenerator[Findings, None]:
        """If its task is cancelled, the work is stopped."""
        async with self._turn:
            found = Findings(is_complete=False)
            try:
                process = self._process = self._process or await _start()
                assert process.stdin and process.stdout
                process.stdin.write(pickle.dumps(sources).hex().encode() + b"\n")
                while not found.is_complete and (line := await process.stdout.readline()):
                    found = pickle.loads(bytes.fromhex(line.decode()))
                    yield found
            finally:
                if not found.is_complete:
                    self.stop()

    def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._process = None


async def _start() -> asyncio.subprocess.Process:
    command, pipe = ["-P", "-c", _PROGRAM, str(Path(package).parents[1])], asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        sys.executable, *command, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
    )
