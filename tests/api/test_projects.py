"""The import path, as each command and each of Python's functions sees it."""

import os
import pickle
import shutil

import pytest
from click.testing import CliRunner

import arrlang
from arrlang.cli.main import main

FILES = {
    "src/Lib/Util.arr": "module Lib.Util where\nk = 2 :: Int",
    "src/Lib/Math.arr": "module Lib.Math where\nmine = True",
    "src/Lib/Stats.arr": "module Lib.Stats where\nimport Lib.Util\nimport Math ()\nmain = k + 1",
    "src/Stats.arr": "own = 4 :: Int",
    "a/much/longer/path/Util.arr": "k = 7 :: Int",
    "tests/T.arr": "import qualified Lib.Stats as S\nmain = S.main",
    "tests/Stats.arr": "import Stats\nmain = own",
    "tests/.hidden/Broken.arr": "(",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


def arr(line, typed=None, status=0, **variables):
    done = CliRunner().invoke(main, line.split(), typed, variables, False)
    assert done.exit_code == status, done.output
    return done.output.strip()


def test_every_command_takes_the_path():
    assert arr("run -I src tests/T.arr") == arr("-I src run tests/T.arr") == "3"
    assert arr("run tests/T.arr", ARR_PATH=f"absent{os.pathsep}src") == "3"
    assert arr("eval -Isrc Lib.Stats.main") == "3"
    assert arr("-I src", "import Lib.Stats\nmain") == "3"
    assert arr("repl -I src tests/T.arr", "import Lib.Util\n:r\nmain").endswith("3")
    assert "main" in arr("explain -I src tests/T.arr --ir hir")
    assert "wrote T.ll" in arr("build -I src tests/T.arr --emit llvm")
    assert "does not exist" in arr("run -I absent tests/T.arr", status=2)


def test_a_header_says_where_the_project_starts(monkeypatch):
    assert arr("repl src/Lib/Stats.arr", "import Lib.Math\nmine").endswith("True")
    monkeypatch.chdir("src/Lib")
    program = arrlang.load("Stats.arr").__reduce__()[1][2]
    assert program["modules"] == ["", "Lib.Util"]  # `Math` is the library's


def test_a_test_may_have_the_name_of_what_it_tests():
    assert arr("run -I src tests/Stats.arr") == "4"


def test_check_takes_folders_and_goes_on_after_an_error():
    assert arr("check src tests tests/T.arr").count(": ok") == 6
    output = arr("check tests/T.arr src/Stats.arr -I a", status=1)
    assert "looked for tests/Lib/Stats.arr, a/Lib/Stats.arr" in output
    assert "src/Stats.arr: ok" in output
    os.mkdir("empty")
    assert "no .arr file under empty" in arr("check empty", status=1)


def test_a_pickle_holds_each_module_under_its_own_name():
    text = "import Util\nimport qualified Lib.Util as L\nmain = 10 * k + L.k"
    module = arrlang.compile(text, path=["src", "a/much/longer/path"])
    stored = pickle.dumps([module, module.main, arrlang.function("(+ Lib.Util.k)", path="src")])
    shutil.rmtree("src")
    shutil.rmtree("a")
    module, definition, expression = pickle.loads(stored)
    assert (module.main(), definition(), expression(1)) == (72, 72, 3)


def test_a_pickle_without_the_names_of_its_modules_opens():
    sources = [("p/M.arr", "import A.B\nimport B\nmain = x + y"), ("p/A/B.arr", "x = 1")]
    fields = {"sources": [*sources, ("p/B.arr", "y = 2")], "schedule": "locality"}
    assert arrlang._restore(1, "module", fields).main() == 3


def test_load_takes_a_path_beside_its_file_or_as_its_file():
    assert arrlang.load("tests/T.arr", path="src").main() == 3
    assert arrlang.load(path="src/Lib/Stats.arr").main() == 3
    with pytest.raises(arrlang.CompileError, match="absent, which is not a folder"):
        arrlang.load("tests/T.arr", path=["src", "absent"])
    with pytest.raises(arrlang.ArgumentError, match="not a int"):
        arrlang.compile("", path=3)
