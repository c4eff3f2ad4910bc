"""Imports, exports, the library and its cache."""

from dataclasses import replace

import pytest

from arrlang.frontend import hir
from arrlang.frontend.api import check_sources
from arrlang.frontend.printer import show_binding, show_signature
from arrlang.frontend.verify import verify
from arrlang.lang.cache import cached
from arrlang.lang.diagnostics import CompilerBug
from arrlang.lang.stack import deep


@pytest.fixture
def folder(tmp_path):
    files = {
        "Shapes.arr": (
            "module Shapes (Box (..), area, (<+>)) where\n"
            "infixr 5 <+>\n"
            "data Box = Box { side :: Double }\n"
            "area box = side box ^ secret\n"
            "secret = 2\n"
            "a <+> b = (a, b)"
        ),
        "Layers.arr": "relu = True",
        "Kit.arr": "module Kit (relu, module NN) where\nimport NN\nrelu = True",
        "Again.arr": "module Again (module NN) where\nimport NN",
        "Fields.arr": "area = True",
        "Deep/Both.arr": "module Deep.Both (module Shapes) where\nimport Shapes",
        "Math.arr": "mine = True",
        "Ping.arr": "import Pong",
        "Pong.arr": "import Ping",
    }
    (tmp_path / "Deep").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


IMPORTS = {
    "import Kit\nit = relu": "Bool",
    "import Again\nimport Layers\nit = relu": "Bool",
    "import Layers\nimport NN\nit = relu": "Bool",
    "import Shapes\nit = area (Box 1)": "Double",
    "import Shapes ((<+>))\nit a = a <+> a <+> True": "a -> (a, (a, Bool))",
    "import Shapes (Box (side))\nit = side": "Box -> Double",
    "import Shapes hiding (area)\nimport Fields\nit = area": "Bool",
    "import qualified Shapes as S\nit box = box { S.side = 1 } :: S.Box": "Box -> Box",
    "import Shapes\nimport Deep.Both\nit = area": "Box -> Double",
    "import Shapes\narea = False\nit = area": "Bool",
    "import Math\nit = (mine, exp 1 :: Float)": "(Bool, Float)",
    "sum = True\nit = (sum, Prelude.sum [1 :: Int])": "(Bool, Int)",
}


@pytest.mark.parametrize("text", IMPORTS)
def test_import(text, check, folder):
    assert show_signature(check(text, folder).exports["it"]) == IMPORTS[text]


BAD_IMPORTS = {
    "import Shapes\nit = secret": "`secret` is not defined",
    "import Shapes (aera)": "did you mean `area`?",
    "import Shapes\nimport Fields\nit = area": "both Shapes and Fields",
    "import qualified Shapes as S\nit = area": "write `S.area`",
    "import Ping": "Ping imports Pong imports Ping",
    "import Arr.Array": "there is no module",
    "import Absent": "Absent.arr",
    "module M (absent) where": "does not define",
}


@pytest.mark.parametrize("text", BAD_IMPORTS)
def test_bad_import(text, error_of, folder):
    assert BAD_IMPORTS[text] in str(error_of(text, folder))


def test_only_the_export_list_is_exported(check):
    program = check("module Pair (b) where\n(a, b) = (1, 2)")
    assert (program.name, list(program.exports)) == ("Pair", ["b"])
    assert [binding.name for binding in program.own] == ["Pair.a", "Pair.b"]


def test_a_module_may_share_a_name_with_the_library_s(check):
    program = check("module Arr.Base where\nid = True")
    assert show_signature(program.groups["Arr.Base.id"].bindings[0]) == "a -> a"
    assert show_signature(program.exports["id"]) == "Bool"


def test_a_program_can_be_checked_again_without_its_files(check, folder):
    program = check("import Deep.Both\nit = area (Box 2)", folder)
    for file in folder.rglob("*.arr"):
        file.unlink()
    again = deep(check_sources, program.sources)
    assert again.sources == program.sources
    assert show_binding(again.exports["it"]) == show_binding(program.exports["it"])


def test_later_definitions_shadow_earlier_ones_without_changing_them(check):
    first = check("x = True\nold = x")
    second = check("x = [old]", after=first)
    third = check("it = (x, old)", after=second)
    assert show_signature(third.exports["it"]) == "([Bool], Bool)"


def test_the_whole_library_verifies_and_prints(check):
    program = check("")
    deep(verify, program, program.groups)
    for name, group in program.groups.items():
        assert any(name in show_binding(binding) for binding in group.bindings)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"name": "Main.absent"}, "not in scope"), ({"types": ()}, "takes 1 types")],
)
def test_the_verifier_is_live(change, words, check):
    program = check("it = id")
    [binding] = program.own
    broken = hir.Group((replace(binding, body=replace(binding.body, **change)),), False)
    with pytest.raises(CompilerBug, match=words):
        verify(replace(program, groups={**program.groups, "Main.it": broken}))


def test_a_damaged_or_unwritable_cache_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("ARR_CACHE_DIR", str(tmp_path))
    assert cached("entry", lambda: 1) == 1
    assert cached("entry", lambda: 2) == 1
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert cached("entry", lambda: 3) == 3
    monkeypatch.setenv("ARR_CACHE_DIR", str(file))
    assert cached("entry", lambda: 4) == 4


def test_a_warm_start_does_not_import_lark(check, run_python):
    check("")
    script = """
        import sys
        from arrlang.frontend.api import check_module, make_source
        check_module(make_source("it = sum [1]", "test.arr"), None)
        print("lark" in sys.modules)
    """
    assert run_python(script) == "False"
