"""The REPL on a real pseudo-terminal, as an emulator shows it to the user."""

import os
import sys

import pexpect
import pyte
import pytest

UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"
LINES, COLUMNS = 100, 100


class User:
    def __init__(self, folder):
        home = str(folder / "home")
        variables = {"HOME": home, "XDG_STATE_HOME": home, "TERM": "xterm-256color"}
        variables |= {"LINES": str(LINES), "COLUMNS": str(COLUMNS)}  # pytest-xdist sets its own
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "arrlang"],
            env=os.environ | variables | {"NO_COLOR": ""},
            cwd=folder,
            dimensions=(LINES, COLUMNS),
            encoding="utf-8",
        )
        self.screen = pyte.Screen(COLUMNS, LINES)
        self.screen.write_process_input = self.process.send  # it reports the cursor's position
        self.stream = pyte.Stream(self.screen)
        self.wait_for_ending("arr>")

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display if line.strip()]

    def wait_until(self, holds):
        while not holds():
            try:
                self.stream.feed(self.process.read_nonblocking(1 << 16, timeout=30))
            except pexpect.ExceptionPexpect:
                pytest.fail("\n".join(["the screen stayed as this:", *self.lines]))

    def wait_for_ending(self, *lines):
        self.wait_until(lambda: self.lines[-len(lines) :] == list(lines))

    def types(self, keys, *ending):
        self.process.send(keys)
        self.wait_for_ending(*ending)


@pytest.fixture
def start(tmp_path):
    users = []
    yield lambda: users.append(User(tmp_path)) or users[-1]
    for user in users:
        user.process.close(force=True)


def test_entries_of_several_lines(start):
    user = start()
    user.types("f :: Int -> Int\r", "arr> f :: Int -> Int", "arr|")
    user.types("f 0 = 1\rf n\r  | n > 0 = 2 * n\r\r", "arr|   | n > 0 = 2 * n", "arr>")
    user.types("h = a * b\x1b\r  where\r    a = 2\r    b = 3\rh\r", "6", "arr>")
    user.types("sum [f 0,\r", "arr> sum [f 0,", "arr|")
    user.types("f 20]\r", "arr|   f 20]", "41", "arr>")
    user.types("g :: Int -> Int\rg n = n + it\rg 1\r", "42", "arr>")
    user.types("\x1b[200~a = b\nb = 7\x1b[201~\r\ra\r", "7", "arr>")  # a paste
    user.types("\x1b[200~a + 1\nit + 1\x1b[201~\r", "8", "9", "arr>")


def test_ctrl_c_stops_a_computation_and_keeps_the_definitions(start):
    user = start()
    user.types('foreign import ccall "putchar" put :: Int32 -> Int32\r', "arr>")
    user.types("spin n = if n < 0 then n else spin (mod (3 * n + 1) 1000)\r5\r", "5", "arr>")
    # The C function shows that the native code has started.
    user.types("spin (put (put 33 - 23))\r", "!")
    user.types(CTRL_C, "interrupted", "arr>")
    user.types("half typed", "arr> half typed")
    user.types(CTRL_C, "arr> half typed", "arr>")
    user.types("spin (-it)\r", "-5", "arr>")


def test_completion_shows_types(start, tmp_path):
    (tmp_path / "stats.arr").write_text("tally1 = True\ntally2 = not\n")
    user = start()
    user.types(":loa\t", "arr> :load")
    user.types(" st\t", "arr> :load stats.arr")
    user.types("\r", "Loaded stats.arr: 2 definitions.", "arr>")
    user.process.send("tal\t")
    menu = [["tally1", "Bool"], ["tally2", "Bool -> Bool"]]
    user.wait_until(lambda: [line.split(maxsplit=1) for line in user.lines[-2:]] == menu)


def test_colours_and_a_history_that_outlasts_the_session(start):
    user = start()
    user.types("if True then 6 * 7 else 0\r", "42", "arr>")
    typed = user.screen.buffer[1]
    assert (typed[5].data, typed[5].fg, typed[18].fg) == ("i", "magenta", "cyan")
    user.types(":plot eye 2\r", "2 x 2, from 0 (dark) to 1 (light)", "arr>")
    picture = user.screen.buffer[4]
    assert (picture[0].bg, picture[39].bg) == ("fde725", "440154")
    user.process.send(CTRL_D)
    user.process.expect(pexpect.EOF)
    assert user.process.wait() == 0

    user = start()
    user.types(UP, "arr> :plot eye 2")
    user.types(UP + "\r", "42", "arr>")
