"""The manual's examples run as written, and give what it shows.

`pycon` blocks are doctests, which share their variables down a page. `console` blocks are `arr`
commands with their output, and `haskell` blocks are whole modules.
"""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrlang

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "docs/language.md", "docs/fusion.md"]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    """Each fenced block's text, and the number of lines before it."""
    text = read(page)
    for found in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield found[1], text.count("\n", 0, found.start(1))


def portable(output):
    """The output without what depends on the CPU: a report's lanes and estimated times."""
    return re.sub(r"\d+ lanes|about \S+ \S+ on one core", "...", output).strip()


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return portable(want.replace("<BLANKLINE>", "")) == portable(got)


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, encoding="utf-8", timeout=120
    )


@pytest.mark.parametrize("page", PAGES)
def test_the_python_examples(page):
    examples = []
    for block, line in blocks(page, "pycon"):
        marked = re.sub(r"\n(?=\n)", "\n<BLANKLINE>", block)
        for example in doctest.DocTestParser().get_examples(marked):
            example.lineno += line
            examples.append(example)
    messages = []
    runner = doctest.DocTestRunner(Checker(), verbose=False)
    results = runner.run(doctest.DocTest(examples, {}, page, page, 0, None), out=messages.append)
    assert not results.failed, "".join(messages)
    assert results.attempted == read(page).count("\n>>> ")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        pytest.param(command, shown, id=command)
        for page in PAGES
        for block, _ in blocks(page, "console")
        for command, shown in re.findall(r"^\$ arr (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
    ],
)
def test_the_shell_examples(command, shown):
    done = python("-m", "arrlang", *shlex.split(command))
    assert portable(done.stdout + done.stderr) == portable(shown)


@pytest.mark.parametrize("source", [source for source, _ in blocks(PAGES[1], "haskell")])
def test_the_modules_compile(source):
    assert list(arrlang.compile(source))


def test_every_key_of_a_report_is_described():
    def keys(data):
        if isinstance(data, list):
            return {key for item in data for key in keys(item)}
        if isinstance(data, dict):
            return {*data, *keys([v for key, v in data.items() if key != "op_counts"])}
        return set()

    report = arrlang.function("sum . materialize . map (+ 1)").report(np.ones(9), measure=True)
    tables = read("docs/fusion.md").partition("### The data")[2]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == keys(report.to_dict())


def test_the_library_page_is_current():
    done = python("scripts/library_page.py", "--check")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_demo_runs():
    done = python("examples/demo.py")
    assert done.returncode == 0, done.stderr
    assert "loss: 1 kernel, no intermediate array" in done.stdout
