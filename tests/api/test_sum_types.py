"""Sum types, `Integer` and `Char`, on their way to and from Python."""

import enum
import pickle
import warnings
from collections import namedtuple

import numpy as np
import pytest

import arrlang
from arrlang import ArgumentError, Just, Left, Right, evaluate

SOURCE = """
data Way = North | East | South | West deriving (Eq, Enum)
data Switch = Off | On deriving Eq
data Point = Point { x :: Double, y :: Double }
data Shape = Circle Double | Rect { w :: Double, h :: Double } | Dot Point | Empty
data Pair = Int :| Int

class Sized a where size :: a -> Double
instance Sized Shape where
  size (Circle r) = 3 * r * r
  size (Rect a b) = a * b
  size (Dot p) = x p
  size Empty = 0
instance Sized Point where size = y

turn :: Way -> Way
turn way = toEnum (mod (fromEnum way + 1) 4)
turns ways = map turn ways
flips = map (\\s -> if s == On then Off else On)
sizes shapes = map size shapes
same v = v
double :: [Integer] -> Integer -> ([Integer], Integer)
double ns n = (map (* 2) ns, 2 * n)
shout :: Char -> String -> (Char, String)
shout c text = (succ c, text ++ [c])
deep :: Maybe (Maybe Int) -> Maybe (Maybe Int)
deep m = m
rows :: [Maybe [Double]] -> [Maybe [Double]]
rows = map (fmap (* 2))
"""
M = arrlang.compile(SOURCE)


def plain(value):
    if isinstance(value, np.ndarray | list):
        return [plain(row) for row in value]
    return value.item() if isinstance(value, np.generic) else value


def test_an_integer_is_an_int():
    for _ in range(2):  # the second call is native
        ns, n = M.double(np.arange(3), 2**61)
        assert (ns.dtype, ns.tolist(), n, type(n)) == (np.int64, [0, 2, 4], 2**62, int)
    with pytest.raises(ArgumentError, match="does not fit"):
        M.double(np.arange(3), 2**63)


def test_characters_are_strs():
    assert M.shout("é", "h\0\U0001f600") == ("ê", "h\0\U0001f600é")
    assert M.shout("a", "") == ("b", "a")
    assert evaluate("transpose m", m=["abc", "def"]) == ["ad", "be", "cf"]
    assert evaluate("elem c s", c="b", s="abc") is True


def test_an_enumeration_is_an_int_enum():
    assert issubclass(M.Way, enum.IntEnum) and M.Way.__name__ == "Way"
    assert [M.turn(way) for way in (M.North, "East", 3)] == [M.East, M.South, M.North]
    assert M.turn(0) is M.Way.East
    for ways in [M.West, "North"], [M.West, 0], np.array([3, 0]), np.array(["West", "North"]):
        assert M.turns(ways).tolist() == [0, 1]
    switches = M.flips(np.array([0, 1]))
    assert (switches.dtype, switches.tolist()) == (np.int8, [1, 0])
    assert M.flips(switches, out=switches).tolist() == [0, 1]
    assert evaluate("compare 1 2") is M.LT


def test_constructors_are_named_tuples():
    flipped = namedtuple("Point", "y x")(1, 7)
    shapes = [M.Circle(1), M.Rect(h=2, w=3), M.Dot(flipped), M.Empty]
    assert M.sizes(shapes).tolist() == [3, 6, 7, 0]
    shapes[2] = M.Dot(M.Point(7, 1))
    back = M.same([shapes, shapes])
    assert (back.dtype, back.shape, back[1].tolist()) == (object, (2, 4), shapes)
    assert M.sizes(back[0]).tolist() == [3, 6, 7, 0]
    assert (
        repr(back[0, 1:].tolist()) == "[Rect(w=3.0, h=2.0), Dot(_0=Point(x=7.0, y=1.0)), Empty()]"
    )
    assert Left(1) == M.Left(1) != Right(1)
    assert repr(M[":|"](1, 2)) == ":|(_0=1, _1=2)"


def test_nested_maybes_lose_nothing():
    assert [M.deep(m) for m in (None, Just(None), Just(3), 3)] == [None, Just(None), *[Just(3)] * 2]
    units = arrlang.function("id :: [Maybe ()] -> [Maybe ()]")
    assert units([(), None]).tolist() == [(), None]
    assert units([(), ()]).tolist() == [(), ()]


def test_arguments_give_their_types_to_inference():
    assert evaluate("map (fromMaybe 0) ms", ms=[1.5, None]).tolist() == [1.5, 0]
    assert evaluate("fromMaybe 0 m", m=np.float32(2)).dtype == np.float32
    assert evaluate("fmap (+ 1) e", e=Right(2)) == Right(3)
    pairs = [("ab", Left((1, None))), ("cd", Right(M.On))]
    texts, eithers = evaluate("reverse pairs", pairs=pairs)
    assert list(zip(texts, eithers, strict=True)) == pairs[::-1]


def test_types_of_one_name_stay_apart():
    other = arrlang.compile("data Shape = Circle Int | Square")
    assert [M.same(M.Circle(1)), M.same(other.Circle(1))] == [(1.0,), (1,)]
    assert type(M.same(other.Circle(1))[0]) is int


def test_a_record_keeps_its_instances():
    assert M.size(M.Point(1, 2)) == 2
    assert M.sizes([M.Point(1, 2), M.Point(3, 4)]).tolist() == [2, 4]


def test_rows_are_missing_without_being_ragged():
    assert plain(M.rows([None, [1, 2], [3.0, 4]])) == [None, [2, 4], [6, 8]]
    assert plain(M.rows([None])) == [None] and plain(M.rows([])) == []
    some = arrlang.function(r"map (\n -> if n > 0 then Just (iota n) else Nothing)")
    assert plain(some([0, 2, 0, 2])) == [None, [0, 1], None, [0, 1]]
    with pytest.raises(arrlang.RunError, match="RaggedRows"):
        some([0, 2, 3])
    inner = r"map (\n -> if n > 0 then Just [Just (iota 2) <* Just n | n > 0] else Nothing) ns"
    assert plain(evaluate(inner, ns=[0, 1])) == [None, [[0, 1]]]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("turn", [4], "holds 4, and a Way is from 0 to 3"),
        ("turn", [2**70], "from 0 to 3"),
        ("turns", [np.array([0, 256])], "holds 256"),
        ("flips", [np.array([-1], np.int8)], "holds -1"),
        ("turn", ["Up"], "no constructor of Way"),
        ("turn", [1.0], "should be `Way`"),
        ("turn", [M.On], "should be `Way`, but it is `Switch`"),
        ("turn", [(0,)], "should be `Way`, but it is a tuple"),
        ("turn", [None], "should be `Way`, but it is None"),
        ("double", [[1], 1.5], "should be `Integer`"),
        ("double", [np.zeros(1, np.int32), 1], "astype"),
        ("shout", ["ab", ""], "whose length is not 1"),
        ("shout", [97, ""], "should be `Char`"),
        ("shout", ["a", np.array([0x110000], np.uint32)], "from 0 to 1114111"),
        ("same", [["a", "bc"]], "strings of lengths 1 and 2"),
        ("same", [[M.Empty, Left(1)]], "not of one type"),
        ("sizes", [[M.Circle("r")]], "Double"),
        ("rows", [[[1], None, [1, 2]]], "rows of lengths 1 and 2"),
    ],
)
def test_a_wrong_argument(name, arguments, words):
    with pytest.raises(ArgumentError, match=words):
        M[name](*arguments)


def test_values_pickle(run_python):
    values = [M.West, M.Rect(1.0, 2.0), M.Empty, Just(None), Left(M.On), M[":|"](1, 2)]
    assert [type(v) for v in pickle.loads(pickle.dumps(values))] == list(map(type, values))
    script = f"import pickle; print(pickle.loads({pickle.dumps(values)!r}))"
    assert run_python(script) == str(values)


def test_out_report_and_gradients():
    with pytest.raises(ArgumentError, match="holds a Maybe, which `out` cannot receive"):
        M.deep(None, out=np.zeros(()))
    assert "sizes" in str(M.sizes.report([M.Circle(1), M.Empty]))
    loss = arrlang.function("sum . map (maybe 0 (^ 2))")
    assert arrlang.grad(loss)([3.0, None]).tolist() == [6, None]
    assert arrlang.grad(loss)([3, None]).tolist() == [6, None]
    assert arrlang.grad(M.size)(M.Rect(2, 3)) == M.Rect(3, 2)


def test_a_missing_case_warns_once():
    with pytest.warns(arrlang.ArrWarning, match="no case for `Nothing`") as caught:
        assert arrlang.compile("f (Just v) = v + 1").f(1) == 2
        f = arrlang.function(r"\m -> case m of Just v -> v")
        assert (f(1), f(1.5)) == (1, 1.5)
    assert [(w.message.code, w.filename) for w in caught] == [("MissingCase", __file__)] * 2
    with warnings.catch_warnings(action="error"), pytest.raises(arrlang.ArrWarning):
        arrlang.compile("f (Just v) = v")
