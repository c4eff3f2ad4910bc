"""Every error at once, none that follows from another, and the warnings of `arr check`."""

import json
import re
from itertools import permutations
from pathlib import Path

import pytest
from click.testing import CliRunner
from sampling import full

import arrlang
from arrlang.cli.main import main
from arrlang.frontend.api import check_module, make_source, read_source
from arrlang.frontend.import_path import Given, ImportPath, source_files
from arrlang.frontend.parse.lexer import tokenize
from arrlang.frontend.printer import show_signature
from arrlang.frontend.survey.api import survey
from arrlang.lang.stack import deep

EXAMPLES = Path(__file__).parents[2] / "examples"


def diagnostics(text, folder=None):
    source = make_source(text, "test.arr")
    return deep(survey, source, ImportPath.of(source, folder)).diagnostics


# A line's comment names the codes that it must get. No other line may get any.
CASES = r"""
a = (1 +  -- SyntaxError
b = not 'x'  -- TypeMismatch
c = absent + missing  -- UnknownName
d = "open  -- SyntaxError
e = 1 § 2  -- SyntaxError
f = (a 1, b + c, d ! 2, show e, mempty == a)
g = (f, not 'x')  -- TypeMismatch

f :: Int -> Int
f x = x +  -- SyntaxError
g = f True  -- TypeMismatch
h = f 1

f 0 = 1
f 1 = ]  -- SyntaxError
f n = n
mean x = ,  -- SyntaxError
g = (f 1, mean True)

f x = 1 + x
 g y = y  -- SyntaxError
h = g 1

f p = p { x = 1
g y = y  -- SyntaxError
h = g 1

data P = P { x :: Absent }  -- UnknownName
data Q = Q P
data Maybe = Just Int Int | | Other  -- SyntaxError
f :: Q -> Int
f (Q p) = x p
g = Just 1 2
h = not 'x'  -- TypeMismatch

class Big a where size :: a -> Int
instance Big Int where size = (  -- SyntaxError
instance Big Bool where sise _ = 1  -- UnknownName
instance Big Doubel where size _ = 1  -- UnknownName
f = size (1 :: Int) + size True + size (1 :: Double)

class C a where
  m, n :: a -> Int
instance C Int where
  m _ = True  -- TypeMismatch
  n _ = absent  -- UnknownName

module M (f, absent) where  -- UnknownName
import Absent (g)  -- ImportError
import qualified Missing as Q  -- ImportError
import NN (rellu)  -- UnknownName
f = (g, Q.h, relu 1)
k = other  -- UnknownName

module M (f where  -- SyntaxError
f = not 'x'  -- TypeMismatch

f :: Int  -- UnknownName
g = f + 1
h = 1
k = 2
h = 3  -- DuplicateName
import NN  -- SyntaxError

infixl 6 <+>, ,  -- SyntaxError
a <+> b = a + b
f = 1 <+> id . id $ 2

f = g + not 'x'  -- TypeMismatch
{- never closed  -- SyntaxError
g = 1

module M (f, P (..)) where
import NN  -- UnusedName
import Stats ()
data P = P { x :: Int, y :: Int }
f P {..} sum _z = sum + x + a where (a, b) = (1, 2)  -- UnusedName
g n = g n  -- UnusedName
_h = 1
main = 1

f x = \x -> x  -- UnusedName ShadowedName
g f = let (a, b) = (f, 1) in a + b  -- ShadowedName
h xs = lenght ys  -- UnknownName
"""


@pytest.mark.parametrize("text", CASES.strip().split("\n\n"))
def test_each_line_gets_what_it_names(text):
    lines = enumerate(text.splitlines(), 1)
    wanted = [(n, code) for n, line in lines for code in line.partition("  -- ")[2].split()]
    assert [(d.span.line, d.code) for d in diagnostics(text)] == wanted


def test_an_imported_module_is_surveyed_too(tmp_path):
    (tmp_path / "Lib.arr").write_text("module Lib (f, g) where\nf = (\ng :: Int\ng = True\nh x = 1")
    found = diagnostics("import Lib\na = f 1\nb = not g", tmp_path)
    places = [(Path(d.span.source.name).name, d.span.line) for d in found]
    assert places == [("Lib.arr", 2), ("Lib.arr", 4), ("test.arr", 3)]


def test_the_examples_get_no_warning():
    for file in source_files(EXAMPLES):
        assert diagnostics(read_source(file).text, file.parent) == []


@full
def test_one_slip_gives_one_error_and_the_compilers_own():
    text = re.sub(r"(?m)^\w+ ::.*\n", "", read_source(EXAMPLES / "spheres/spheres.arr").text)
    tokens = [
        t for t in tokenize(make_source(text, "")) if t.kind == "VARID" and t.indentation > 24
    ]
    assert len(tokens) > 100
    for token, slip in zip(tokens[::12], ["absent", "(", "'x' ,", '"'] * 99, strict=False):
        damaged = text[: token.span.start] + slip + text[token.span.end :]
        with pytest.raises(arrlang.CompileError) as caught:
            deep(check_module, make_source(damaged, "test.arr"), None)
        errors = [d for d in diagnostics(damaged) if d.severity == "error"]
        assert errors == [caught.value.diagnostic]


def test_check_goes_on_to_the_shapes_and_prints_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        "f :: Num a => Vector 2 a -> Vector 3 a -> [a]",
        "f xs ys = xs + ys",
        "g unused = f [1, 2] [1, 2, 3] :: [Int]",
        "h = absent :: Int",
        "k = h + 1 :: Int",
        "noDefault :: (Integral a, Fractional a) => a -> a",
        "noDefault = id",
    ]
    Path("A.arr").write_text("\n".join(lines))
    Path("B.arr").write_text("import A\nb = k")
    done = CliRunner().invoke(main, ["check", "--json", ".", "C.arr"])
    found = [(x["file"], x["line"], x["code"]) for x in json.loads(done.output)]
    assert done.exit_code == 1 and found == [
        ("A.arr", 2, "ShapeMismatch"),
        ("A.arr", 3, "UnusedName"),
        ("A.arr", 4, "UnknownName"),
        ("C.arr", None, "FileError"),
    ]


@pytest.mark.filterwarnings("error")
def test_only_check_warns_of_names(tmp_path):
    (file := tmp_path / "M.arr").write_text("main = let unused = 1 in (\\x x' -> x') 1 2")
    assert CliRunner().invoke(main, ["run", str(file)]).output == "2\n"
    assert arrlang.load(file).main() == 2
    done = CliRunner().invoke(main, ["check", str(file)])
    assert done.exit_code == 0 and done.output.count("UnusedName") == 2


BEFORE = "data P = P Int\ninfixl 6 +.\na +. _ = a\nk = 1\nf (P n) = n + k\n"
BEFORE += "g = sum [1 +. 2 == 3 +. 4]"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("P Int", "P Bool"),
        ("k = 1", "k = 1.5 :: Double"),
        ("infixl 6", "infixl 3"),
        ("k = 1", "k = 1\nsum = or"),
        ("k = 1", "k = 1\nf :: P -> Bool"),
        ("k = 1", "\n-- A comment.\nk = ("),
    ],
)
def test_an_earlier_survey_changes_nothing_but_the_speed(old, new):
    def outcome(text, earlier=None):
        found = deep(survey, make_source(text, "test.arr"), Given(), earlier=earlier)
        types = [(x.span, x.comment, show_signature(x)) for x in found.program.own]
        return found, (found.diagnostics, types)

    for first, second in permutations([BEFORE, BEFORE.replace(old, new)]):
        earlier, before = outcome(first)
        assert outcome(second, earlier)[1] == outcome(second)[1] != before
