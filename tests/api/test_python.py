"""`compile`, `load`, `function` and `evaluate`, and the objects that they give."""

import gc
import inspect
import json
import pickle
import pydoc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arrlang

SOURCE = """
    module Stats (sumSquares, at, answer, apply, (<+>)) where

    -- The sum of the squares.
    sumSquares xs = sum (map square xs)

    square x = x * x

    at :: Vector n Double -> Int -> Double
    at xs i = xs ! i

    answer = 42
    apply f x = f x
    a <+> b = a + 2 * b
"""
XS = np.arange(100.0)


@pytest.fixture(scope="module")
def stats():
    return arrlang.compile(SOURCE)


def test_a_module_offers_its_exports(stats):
    assert list(stats) == ["sumSquares", "at", "answer", "apply", "<+>"]
    assert stats.sumSquares is stats["sumSquares"] and "at" in stats and "at" in dir(stats)
    assert (stats.sumSquares(XS), stats.answer(), stats["<+>"](1, 2)) == (XS @ XS, 42, 5)
    assert not hasattr(stats, "square")
    with pytest.raises(KeyError, match="did you mean `sumSquares`"):
        stats["sumSquare"]
    with pytest.raises(arrlang.ArgumentError, match="takes or gives a function"):
        stats.apply.ir("core")


def test_functions_show_their_types(stats):
    assert repr(stats.at) == "<Arr function at :: Vector n Double -> Int -> Double>"
    assert "at :: Vector n Double" in repr(stats)
    assert str(inspect.signature(stats.at)) == "(xs, i, *, out=None)"
    manual = pydoc.render_doc(stats.sumSquares)
    assert "sumSquares :: Num a => [a] -> a" in manual and "The sum of the squares." in manual


def test_expressions():
    assert_array_equal(arrlang.function(r"\a -> map (* a)")(2.0, XS), 2 * XS)
    assert arrlang.evaluate("sum (xs * ys)", xs=XS, ys=XS) == XS @ XS
    assert arrlang.evaluate("expression + out", expression=1, out=2) == 3
    matrix, bias = XS.reshape(20, 5), np.arange(5.0)
    for left, right in [(matrix, bias), (bias, bias), (matrix, bias)]:
        assert_array_equal(arrlang.evaluate("m + bias", m=left, bias=right), left + right)
        assert_array_equal(arrlang.function(r"\a b -> a + b")(left, right), left + right)


def test_errors_come_at_once_and_have_positions():
    with pytest.raises(arrlang.CompileError) as caught:
        arrlang.compile("f :: Int\nf = True")
    assert (caught.value.code, caught.value.line, caught.value.column) == ("TypeMismatch", 2, 5)
    with pytest.raises(arrlang.CompileError, match="ShapeMismatch"):
        arrlang.compile("f :: Vector n Int -> Vector n Int\nf xs = 0 : xs")
    with pytest.raises(arrlang.CompileError, match="SyntaxError"):
        arrlang.function("map (+ 1")


def test_a_run_error_gives_its_values_and_the_next_call_works(stats):
    with pytest.raises(arrlang.RunError, match=r"123.*100") as caught:
        stats.at(XS, 123)
    assert caught.value.line == 10
    assert stats.at(XS, 7) == 7


def test_wrong_options():
    with pytest.raises(ValueError, match="cuda"):
        arrlang.compile("x = 1", device="gpu")
    with pytest.raises(ValueError, match="lexical"):
        arrlang.compile("x = 1", schedule="fast")
    with pytest.raises(ValueError, match="at least 1"):
        arrlang.set_threads(0)
    with pytest.raises(TypeError, match="str"):
        arrlang.compile(b"x = 1")


def test_every_stage_and_the_report(stats):
    texts = [stats.sumSquares.ir(s, XS) for s in ("hir", "core", "tensor", "loop", "llvm", "asm")]
    assert len(set(texts)) == 6 and "define" in texts[4] and ".text" in texts[5]
    assert "define" in stats.sumSquares.ir("llvm")
    with pytest.raises(ValueError, match="llvm"):
        stats.sumSquares.ir("wasm")
    report = json.loads(json.dumps(stats.sumSquares.report(XS).to_dict()))
    assert report["temp_bytes"] == 0 and len(report["kernels"]) == 1


def test_the_thread_count_changes_no_bit(stats):
    values = np.random.default_rng(0).normal(size=3_000_001)
    results = set()
    for count in (1, 2, 5, None):
        arrlang.set_threads(count)
        assert count in (None, arrlang.get_threads())
        results.add(stats.sumSquares(values))
    assert len(results) == 1


def test_first_calls_from_many_threads():
    total = arrlang.function("sum . map (+ 1)")
    arrays = [np.ones(100_000, dtype) for dtype in ("i8", "f8", "f4") * 4]
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(total, arrays)) == {200_000}


def test_files_are_loaded_with_their_imports_and_pickle_by_value(tmp_path):
    (tmp_path / "Helper.arr").write_text("module Helper where\noffset = 5\n")
    (tmp_path / "main.arr").write_text("import Helper\nshift x = x + offset\n")
    module = arrlang.load(tmp_path / "main.arr")
    assert module.shift(1) == 6
    stored = pickle.dumps([module, module.shift, arrlang.function("(* 3)")])

    (tmp_path / "Helper.arr").write_text("module Helper where\noffset = 9\n")
    assert arrlang.load(str(tmp_path / "main.arr")).shift(1) == 10
    old_module, old_shift, triple = pickle.loads(stored)
    assert (old_module.shift(1), old_shift(1), triple(2)) == (6, 6, 6)
    with pytest.raises(arrlang.CompileError, match=r"absent\.arr"):
        arrlang.load(tmp_path / "absent.arr")


def test_c_functions_are_found_in_the_process():
    module = arrlang.compile("""
        foreign import ccall "cbrt" cubeRoot :: Double -> Double
        foreign import ccall "not_in_any_library" absent :: Double -> Double
    """)
    assert module.cubeRoot(8) == pytest.approx(2)
    with pytest.raises(arrlang.CompileError, match="not_in_any_library"):
        module.absent(1)


def test_code_is_freed_with_its_function():
    function = arrlang.function("(+ 1)")
    assert function(1) == function(1) == 2
    watcher = weakref.ref(*function._executables.values())
    del function
    gc.collect()
    assert watcher() is None


def test_importing_and_checking_need_no_llvm(run_python):
    script = """
        import sys, arrlang
        print("numpy" in sys.modules, end=" ")
        arrlang.compile("f :: Int -> Int\\nf x = x + 1")
        print("llvmlite" in sys.modules)
    """
    assert run_python(script) == "False False"


def test_an_expression_names_library_modules_in_full():
    assert arrlang.evaluate("NN.relu xs", xs=[-1.0, 2.0]).tolist() == [0, 2]
    with pytest.raises(arrlang.CompileError, match=r"write `NN\.relu`"):
        arrlang.evaluate("relu 1")


def test_arguments_go_by_position_or_by_name(stats):
    assert stats.at(XS, i=1) == stats.at(i=1, xs=XS) == XS[1]
    with pytest.raises(arrlang.ArgumentError, match="no argument named `j`"):
        stats.at(XS, j=1)
