"""A named tuple that stands for a record is matched by name, on every way in."""

from collections import namedtuple

import dask.array as da
import numba
import numpy as np
import pytest
from click.testing import CliRunner

import arrlang
from arrlang.cli.main import main

SOURCE = """
data P = P { x :: Int, y :: Int }
data Box = Box { from :: P, scale' :: Double, _tag :: Bool }
data Pair = Pair Int Int

gap :: P -> Int
gap p = x p - y p

gaps :: [P] -> [Int]
gaps ps = map gap ps

points :: [Int] -> [P]
points ns = map (\\n -> P n (10 * n)) ns

size :: (Int, Box) -> Double
size (k, b) = if _tag b then scale' b * fromIntegral (k * gap (from b)) else 0

box :: Box
box = Box (P 5 1) 0.5 True

minus :: Pair -> (Int, Int) -> Int
minus (Pair a b) (c, d) = 10 * (a - b) + c - d
"""
XY, YX = namedtuple("P", "x y"), namedtuple("P", "y x")
FIVES, ONES = np.full(4, 5), np.full(4, 1)


@pytest.fixture(scope="module", params=["source", "library"])
def module(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("records") / "records.arr"
    file.write_text(SOURCE)
    if request.param == "source":
        return arrlang.load(file)
    library = file.with_name("librecords.so")
    done = CliRunner().invoke(main, ["build", str(file), "-o", str(library), "--cpu", "native"])
    assert done.exit_code == 0, done.output
    return arrlang.load(library)


def test_each_order_of_names_has_its_own_way_into_the_native_entry(module, monkeypatch):
    points = [YX(y=1, x=5), XY(x=5, y=1), (5, 1), YX(y=np.int64(1), x=5)]
    assert [module.gap(p) for p in points] == [4] * 4
    monkeypatch.setattr(module.gap, "prepare", None, raising=False)
    assert [module.gap(p) for p in points] == [4] * 4


def test_nested_records_and_names_that_python_lacks(module):
    box = namedtuple("Box", ["scale_", "from_", "_tag"], rename=True)(0.5, YX(y=1, x=5), True)
    for value in [box, module.box(), (YX(y=1, x=5), 0.5, True)] * 2:
        assert module.size((3, value)) == 6


def test_arrays_of_records(module):
    mixed = [YX(y=1, x=5), XY(x=5, y=1), (5, 1), YX(y=1, x=5)]
    for value in [YX(y=ONES, x=FIVES), YX(y=[1] * 4, x=FIVES), mixed] * 2:
        assert module.gaps(value).tolist() == [4] * 4


def test_out(module):
    out = YX(y=np.zeros(2, int), x=np.zeros(2, int))
    assert module.points([1, 2], out=out) is out
    assert (out.x.tolist(), out.y.tolist()) == ([1, 2], [10, 20])


def test_where_arr_has_no_names_the_order_counts(module):
    assert [module.minus(YX(3, 1), YX(7, 4)) for _ in range(2)] == [23, 23]


@pytest.mark.parametrize("names", ["a b", "y z", "X Y"])
def test_other_names_are_refused(module, names):
    class_ = namedtuple("Q", names)
    value = class_(*[ONES] * len(class_._fields))
    for call in lambda: module.gaps(value), lambda: module.points(ONES, out=value):
        with pytest.raises(arrlang.ArgumentError, match=r"has the fields .*, and `P` has x, y"):
            call()


def test_further_names_are_ignored(module):
    wide = namedtuple("Wide", "z y x")(None, ONES, FIVES)
    table = np.rec.fromarrays([ONES, FIVES], names="y, x")
    for value in [wide, wide._asdict(), table] * 2:
        assert module.gaps(value).tolist() == [4] * 4


def test_numba(module):
    gap, gaps = module.gap, module.gaps
    both = numba.njit(lambda a, b: (gap(YX(1, 5)), gap(XY(5, 1)), gaps(YX(b, a))[0]))
    assert both(FIVES, ONES) == (4, 4, 4)


def test_dask():
    lazy = YX(y=da.from_array(ONES, chunks=2), x=FIVES)
    assert arrlang.compile(SOURCE).gaps(lazy).compute(scheduler="sync").tolist() == [4] * 4


def test_a_record_of_the_library_in_an_expression():
    options = namedtuple("Conv1d", "groups1 dilation1 padding1 stride1")(1, 2, (3, 4), 5)
    assert [arrlang.evaluate("NN.stride1 c", c=options) for _ in range(2)] == [5, 5]
