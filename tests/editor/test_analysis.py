"""The editor's questions, as functions on text. A `¦` marks the cursor."""

import pytest

from arrlang.editor import outline
from arrlang.editor.completion import complete
from arrlang.editor.hints import diagnostics, hints
from arrlang.editor.hover import as_markdown, hover
from arrlang.editor.positions import Position, Positions
from arrlang.editor.project import Project, file_of
from arrlang.editor.references import Refusal, references, rename
from arrlang.editor.slow import findings
from arrlang.frontend.api import make_source

SHAPES = """module Lib.Shapes (Shape (..), area, Big (..)) where
-- A flat thing.
data Shape = Dot | Box { side :: Double }  -- in metres
class Big a where size :: a -> Int
-- How much it covers.
area Dot = 0
area (Box s) = s * s
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "Lib").mkdir()
    (tmp_path / "Lib/Shapes.arr").write_text(SHAPES)
    (tmp_path / "Other.arr").write_text("import qualified Lib.Shapes as S\nx = S.area S.Dot\n")
    return Project([tmp_path])


@pytest.fixture
def at(project, tmp_path):
    def run(text):
        project.buffers[tmp_path / "Main.arr"] = text.replace("¦", "")
        return project.analysis(tmp_path / "Main.arr"), text.find("¦")

    return run


def slowly(analysis):
    return [*findings(analysis.survey.program.sources)][-1]


@pytest.mark.parametrize(("encoding", "units"), [("utf-8", 16), ("utf-16", 11), ("utf-32", 10)])
def test_positions_count_the_editors_own_text(encoding, units):
    text = "\ufeff\te\u0301 '😀' \u1112\u1161x\r\n\rb\fc\u2028d"
    positions, source = Positions(text, encoding), make_source(text, "").text
    x = Position(0, units + {"utf-8": 5}.get(encoding, 1))
    for letter, position in ("x", x), ("c", Position(2, 2)):
        assert positions.position(source.index(letter)) == position
        assert positions.offset(position) == source.index(letter)
    assert positions.offset(Position(0, 99)) == source.index("\n")
    assert positions.offset(Position(9, 0)) == len(source)


HOVERS = {
    "f :: Matrix m n Int -> [Int]\nf rows = map sum ¦rows": "rows :: Matrix m n Int",
    "f x = ¦y where\n  -- Half of it.\n  y = x / 2 :: Float": "y :: Float\n\nHalf of it.",
    "f = ¦g 1 where g a = a + 1  -- the next": "g :: Num a => a -> a\n\nthe next",
    "f (a, b) = not ¦a && absent": "a :: Bool",
    "f = ¦q where (q, r) = (True, 'x')": "q :: Bool",
    "import Lib.Shapes\nf = ¦area (": "area :: Shape -> Double\n\nHow much it covers.",
    "import Lib.Shapes\nf = ¦side": "side :: Shape -> Double\n\nin metres",
    "import Lib.Shapes\nf :: ¦Shape\nf = Dot": "data Shape = Dot | Box",
    "f :: Int -> Int\nf x = x +\ng = ¦f": "f :: Int -> Int",
    "f a = a `¦div` 2": "div :: Integral a => a -> a -> a",
}


@pytest.mark.parametrize("text", HOVERS)
def test_hover(text, at):
    assert hover(*at(text)).plain().startswith(HOVERS[text])


def test_a_comment_stays_text():
    text = "# *a* <b>[c](http://d) `e*f`\n- 1. &amp; `"
    wanted = "\\# \\*a\\* \\<b\\>\\[c\\](http\\://d) `e*f`\n\\- 1\\. \\&amp; \\`"
    assert as_markdown(text) == wanted


@pytest.mark.parametrize(
    ("text", "file", "line"),
    [
        ("f = ¦reverse", "stdlib/", "reverse"),
        ("f = ¦Just", "stdlib/", "data Maybe"),
        ("f :: ¦Monoid a => a\nf = mempty", "stdlib/", "class"),
        ("import ¦NN", "stdlib/NN.arr", ""),
        ("import Lib.Shapes\ninstance Big Int where ¦size _ = 1", "Shapes.arr", "class Big"),
        ("import Lib.Shapes (¦area)", "Shapes.arr", "area Dot"),
        ("x = 1\nf x =\n  ¦x", "Main.arr", "f x"),
    ],
)
def test_definition(text, file, line, at):
    analysis, offset = at(text)
    target = analysis.occurrence_at(offset).target
    path = file_of(target.source)
    assert file in path.as_posix() and target.source.text.split("\n")[target.line - 1].startswith(
        line
    )


def test_one_can_go_on_from_a_file_of_the_library(at, project):
    analysis, offset = at("import NN\nf = ¦relu")
    target = analysis.occurrence_at(offset).target
    inside = project.analysis(file_of(target.source))
    assert diagnostics(inside) == [] and hover(inside, target.start).code.startswith("relu ::")


def test_references_reach_files_that_are_not_open(at, project):
    found = references(project, *at("import Lib.Shapes\nf = ¦area Dot\ng area = area"))
    places = [(file_of(x.span.source).name, x.span.line) for x in found]
    assert places == [("Main.arr", 2), *(("Shapes.arr", n) for n in (1, 6, 7)), ("Other.arr", 2)]


def renamed(project, cursor, new):
    texts = {}
    for file, edits in rename(project, *cursor, new).items():
        text = project.source(file).text
        for span, replacement in reversed(edits):
            text = text[: span.start] + replacement + text[span.end :]
        texts[file.name] = text
    return texts


@pytest.mark.parametrize(
    ("text", "new", "wanted"),
    [
        ("f :: Int -> Int\nf 0 = 1\n¦f n = n `g` f 0\ng f = (f +)", "h", None),
        ("f = a + b where (¦a, b) = (1, 2)", "c", "f = c + b where (c, b) = (1, 2)"),
        ("infixl 6 +.\na ¦+. b = (+.) b a", "<+>", "infixl 6 <+>\na <+> b = (<+>) b a"),
        ("data P = P {x :: Int}\nf P {x} = ¦x", "y", "data P = P {x :: Int}\nf P {x = y} = y"),
        ("data P = P {¦x :: Int}\nf P {x} = x", "y", "data P = P {y :: Int}\nf P {y = x} = x"),
        ("data ¦P = P\nf :: P\nf = P", "Q", "data Q = P\nf :: Q\nf = P"),
        (
            "f ¦x = let a = x\n          b = a\n  in b",
            "xyz",
            "f xyz = let a = xyz\n            b = a\n  in b",
        ),
        ("f ¦x = x\ng = (", "y", "f y = y\ng = ("),
    ],
)
def test_rename(text, new, wanted, at, project):
    wanted = wanted or "h :: Int -> Int\nh 0 = 1\nh n = n `g` h 0\ng f = (f +)"
    assert renamed(project, at(text), new) == {"Main.arr": wanted}


def test_a_rename_crosses_modules(at, project):
    texts = renamed(project, at("import Lib.Shapes (area)\nf = ¦area"), "cover")
    assert texts["Shapes.arr"] == SHAPES.replace("area", "cover")
    assert texts["Main.arr"] == "import Lib.Shapes (cover)\nf = cover"
    assert "S.cover S.Dot" in texts["Other.arr"]


@pytest.mark.parametrize(
    ("text", "new", "why"),
    [
        ("f ¦x = \\y -> x + y", "y", "clash"),
        ("f ¦x = x + pi", "pi", "clash"),
        ("¦f = 1\ng = 2", "g", "declared twice"),
        ("¦f 0 = 1\ng n = n", "g", "clash"),
        ("import Lib.Shapes\nf = ¦area\ng = id", "id", "clash"),
        ("data P = P {¦x :: Int}\nf P {..} = x", "y", "error"),
        ("¦f = 1\ng = f (", "h", "has an error"),
        ("f = ¦sum", "total", "standard library"),
        ("¦f = 1", "where", "keyword"),
        ("¦f = 1", "G", "lower case"),
        ("foreign import ccall ¦cbrt :: Double -> Double", "root", "C name"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(text, new, why, at, project):
    with pytest.raises(Refusal, match=why):
        rename(project, *at(text), new)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("zz = 1\nf zeta = ze¦\ng zed = 1", ["zeta", "zeroBits"]),
        ("f alpha = let beta = 1 in beta + ¦", ["beta", "alpha", "f"]),
        ("f alpha = (alp¦", ["alpha"]),
        ("import qualified Lib.Shapes as S\nf = S.¦", ["Box", "Dot", "area"]),
        ("f :: Int -> Dou¦", ["Double"]),
        ("import Li¦", ["Lib.Shapes", "LinAlg"]),
        ("import Lib.Shapes (ar¦)", ["area"]),
        ("f = 1 -- su¦", []),
        ('f = "su¦"', []),
    ],
)
def test_completion(text, first, at, project):
    names = [choice.name for choice in complete(project, *at(text)).choices]
    assert names[: len(first) or None] == first


def test_symbols_and_words(at):
    analysis, _ = at(
        "data P = P { x :: a }\ntype T = Int\nf n = g n {- a\n b -} where g = id\nh = ("
    )
    tree = [
        (x.name, x.extent.line, [c.name for c in x.children]) for x in outline.symbols(analysis)
    ]
    assert tree == [("P", 1, ["P", "x"]), ("T", 2, []), ("f", 3, ["g"]), ("h", 5, [])]
    roles = {word.span.text: word.role for word in outline.words(analysis)}
    wanted = {"T": "type", "f": "function", "n": "parameter", "b -}": "comment", "where": "keyword"}
    assert wanted.items() <= roles.items()


def test_an_unsaved_import_counts_and_its_error_shows_at_the_import(at, project, tmp_path):
    text = "import Lib.Shapes\nf = area Dot"
    assert diagnostics(at(text)[0]) == []
    project.buffers[tmp_path / "Lib/Shapes.arr"] = SHAPES.replace("= 0", "= absent")
    [found] = diagnostics(at(text)[0])
    assert (found.span.text, found.related[0][0].text) == ("Lib.Shapes", "absent")


def test_the_slow_findings_give_sizes_and_the_fate_of_each_array(at):
    text = (
        "f :: Vector n Double -> Double\n"
        "f xs = maximum ys - sum (map abs ys) where ys = materialize (xs ++ [1])\n"
        "g xs = foldl' (\\a i -> zipWith (+) (update i 0 a) (reverse a)) xs [1 .. 9] :: [Int]\n"
        "broken = ("
    )
    analysis, _ = at(text)
    found = slowly(analysis)
    assert hover(analysis, text.index("ys"), found).code == "ys :: Vector (n + 1) Double"
    assert "In `f`, this is fused into `sum`." in hover(analysis, text.index("map"), found).plain()
    labels = {(text[: x.offset].split()[-1].lstrip("("), x.label) for x in hints(analysis, found)}
    assert ("materialize", "stored: `materialize` asks for it") in labels
    assert ("[Int]", "g :: [Int] -> [Int]") in labels
    assert any(word == "update" and label.startswith("copied") for word, label in labels)
