"""The manual's examples run as written, and give what it shows.

`python` and `pycon` blocks share their variables down a page. `console` blocks are `arr` commands
with their output. `haskell` blocks are whole modules; one that opens
with `-- NAME.arr` is that file for the page's other examples. So is a `csv` block that follows
its file's name.
"""

import ast
import os
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from importlib.metadata import distribution
from itertools import takewhile

import numpy as np
import pytest
from click.testing import CliRunner
from manual import ROOT, blocks, failures, portable, read
from packaging.requirements import Requirement
from sampling import sampled

import arrlang
from arrlang.cli.main import main

FOUND = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]
PAGES = sorted(str(path.relative_to(ROOT)) for path in FOUND)


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, encoding="utf-8", timeout=300, **options
    )


def pages_with(languages):
    return [page for page in PAGES if any(blocks(page, languages))]


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    """An empty working folder, but for the examples and the files that the page shows."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for _, source, _ in blocks(page, "haskell"):
        if named := re.match(r"-- ([\w/]+\.arr)\n", source):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(source, encoding="utf-8")
    for name, table in re.findall(r"(?s)`(\w+\.csv)`[^`]*```csv\n(.*?)```", read(page)):
        (tmp_path / name).write_text(table, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def skip_without_a_gpu(page, output):
    if page != "docs/errors.md" and "error[NoDevice]" in output:
        pytest.skip("the page needs a GPU")


@pytest.mark.parametrize("page", pages_with("python|pycon"))
def test_the_python_examples(page, folder):
    try:
        failed = failures(page)
    except arrlang.ArrError as error:
        failed = str(error)
    skip_without_a_gpu(page, failed)
    assert not failed, failed


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_first_pages_need_only_a_plain_install(page, folder):
    """With `-S`, Python sees Arr and its required packages, and none of the extras."""
    site = folder / "site"
    site.mkdir()
    (site / "arrlang").symlink_to(ROOT)
    pending = tomllib.loads(read("pyproject.toml"))["project"]["dependencies"]
    for requirement in map(Requirement, pending):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = distribution(requirement.name)
            pending += package.requires or []
            for top in {file.parts[0] for file in package.files} - {"..", *os.listdir(site)}:
                (site / top).symlink_to(package.locate_file(top))
    plain = {"env": os.environ | {"PYTHONPATH": str(site)}}
    assert "No module named 'pytest'" in python("-S", "-c", "import pytest", **plain).stderr
    done = python("-S", ROOT / "tests/manual.py", page, **plain)
    assert done.returncode == 0, done.stderr


def shell(command):
    """The output of `[echo TEXT |] [NAME=VALUE ..] arr ARGUMENT ..`."""
    words, piped = shlex.split(command), None
    if words[0] == "echo":
        piped, words = words[1] + "\n", words[3:]
    settings = dict(word.split("=", 1) for word in takewhile(lambda word: word != "arr", words))
    done = CliRunner().invoke(main, words[len(settings) + 1 :], piped, settings, False)
    return done.output


@pytest.mark.parametrize("page", pages_with("console"))
def test_the_shell_examples(page, folder):
    for _, block, _ in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            output = shell(command)
            skip_without_a_gpu(page, output)
            assert portable(output) == portable(shown), command


def test_the_prompts_of_the_repl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turns = re.findall(
        r"^    arr> (.*\n)((?:    (?!arr>).*\n)*)", read("docs/repl.md"), re.MULTILINE
    )
    typed, shown = map("".join, zip(*turns, strict=True))
    assert CliRunner().invoke(main, [], typed).output == textwrap.dedent(shown)


@pytest.mark.parametrize("page", sorted({*pages_with("haskell")} - {"docs/errors.md"}))
def test_the_modules_compile(page, folder):
    for _, source, _ in blocks(page, "haskell"):
        arrlang.compile(source, path=folder)


def phrases():
    rows = re.findall(r"^\| `(.+?)` \| `+ ?(.+?) ?`+ \|", read("docs/numpy.md"), re.MULTILINE)
    assert len(rows) == read("docs/numpy.md").count("\n| `")
    return [[cell.replace("\\|", "|") for cell in row] for row in rows]


@pytest.mark.parametrize(("in_numpy", "in_arr"), sampled(phrases(), 6))
def test_a_phrase_means_the_same_on_both_sides(in_numpy, in_arr):
    variables = {}
    exec(next(blocks("docs/numpy.md", "python"))[1], variables)
    words = set(re.findall(r"\w+", in_arr)) - {"np"}
    ours = arrlang.evaluate(
        in_arr, **{name: variables[name] for name in sorted(words & {*variables})}
    )
    *statements, last = in_numpy.split("; ")
    exec("\n".join(statements), variables)
    np.testing.assert_allclose(ours, np.asarray(eval(last, variables)), 1e-12, 1e-12, strict=True)


def codes_in_the_source():
    """Python gives a code first to whatever makes the error; Arr puts it before the message."""
    code, found = r"[A-Z]+[a-z][A-Za-z]+", set()
    packages = tomllib.loads(read("pyproject.toml"))["tool"]["setuptools"]["packages"]
    folders = [ROOT.joinpath(*package.split(".")[1:]) for package in packages]
    for path in [*ROOT.glob("stdlib/**/*.arr"), *(p for f in folders for p in f.glob("*.py"))]:
        text = path.read_text(encoding="utf-8")
        for form in rf"error\[({code})\]", rf'(?<!")"({code}): [a-z{{]', rf'CODE = "({code})"':
            found.update(re.findall(form, text))
        for node in ast.walk(ast.parse(text if path.suffix == ".py" else "")):
            match node:
                case ast.Call(callee, [ast.Constant(str() as first), _, *_]):
                    if re.search("(?i)error|fail|diagnostic", ast.unparse(callee)):
                        found.update(re.findall(f"^{code}$", first))
    return found - {
        "Call",
        "Code",
        "OtherVersion",
        "Request",
        "Unreachable",
    }  # never shown


def test_the_errors_page_has_the_codes_of_the_source():
    sections = re.findall(r"^### (\w+)\n((?:(?!#).*\n)*)", read("docs/errors.md"), re.MULTILINE)
    assert {code for code, _ in sections} == codes_in_the_source()
    for code, text in sections:
        assert set(re.findall(r"error\[(\w+)\]", text)) <= {code}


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
    done = python("scripts/library_page.py", "--check", cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")
