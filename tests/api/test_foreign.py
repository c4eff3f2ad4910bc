"""Truths, narrow integers and arrays, to and from C. The answers for numbers are GHC's."""

import ctypes
import ctypes.util
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from manual import ROOT

import arrlang
from arrlang.cli.main import main

C = """
long arr_test_same(long x) { return x; }
int arr_test_int(int x) { return x; }
_Bool arr_test_positive(double x) { return x > 0; }
_Bool arr_test_third(int x) { return x % 3 == 0; }
int arr_test_last(long a, long b, long c, long d, long e, long f, long g, int h) { return h; }
"""
SOURCE = """
foreign import ccall "isalpha" isAlpha :: Int32 -> Bool
foreign import ccall "arr_test_same" isSet :: Int -> Bool
foreign import ccall "arr_test_same" lowByte :: Int -> Int8
foreign import ccall "arr_test_int" ofBool :: Bool -> Int32
foreign import ccall "arr_test_int" ofInt8 :: Int8 -> Int32
foreign import ccall "arr_test_int" ofWord16 :: Word16 -> Int32
foreign import ccall "arr_test_positive" isPositive :: Double -> Bool
foreign import ccall "arr_test_third" third :: Int32 -> Word8
foreign import ccall "arr_test_last" eighth
  :: Int -> Int -> Int -> Int -> Int -> Int -> Int -> Int32 -> Bool

letters :: [Int32] -> [Bool]
letters cs = map isAlpha cs

positives :: [Double] -> [Bool]
positives xs = map isPositive xs
"""


@pytest.mark.parametrize("is_built", [False, True])
def test_what_crosses_to_c_and_back(tmp_path, monkeypatch, is_built):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.c").write_text(C)
    (tmp_path / "c.arr").write_text(SOURCE)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "c.c", "-o", "c.so"], check=True)
    ctypes.CDLL(str(tmp_path / "c.so"), ctypes.RTLD_GLOBAL)
    if is_built:
        words = ["build", "c.arr", "--cpu", "native", "--link", str(tmp_path / "c.so")]
        done = CliRunner().invoke(main, [*words, "-o", "libcrossing.so"])
        assert done.exit_code == 0, done.output
    m = arrlang.load("libcrossing.so" if is_built else "c.arr")
    assert m.isAlpha(65) is True
    assert m.letters(range(128)).tolist() == [chr(c).isalpha() for c in range(128)]
    assert [m.isSet(n) for n in (0, 1, 2, 256, 2**32)] == [False, True, True, True, True]
    assert [m.eighth(*[1] * 7, n) for n in (0, 512)] == [False, True]
    xs = np.linspace(-1, 1, 1001)
    assert m.positives(xs).tolist() == (xs > 0).tolist()
    assert [m.third(n) for n in (3000, 3001)] == [1, 0]
    assert (m.ofBool(True), m.ofInt8(-1), m.ofWord16(65535), m.lowByte(511)) == (1, -1, 65535, -1)


ON_ARRAYS = """
double arr_test_rows(const double *m, long rows, long columns, double *totals) {
    double all = 0;
    for (long i = 0; i < rows * columns; i++) totals[i / columns] += m[i], all += m[i];
    return all;
}
void arr_test_turn(int n, double *z) {
    for (int i = 0; i < n; i++) { double x = z[2 * i]; z[2 * i] = -z[2 * i + 1]; z[2 * i + 1] = x; }
}
"""


def test_arrays_go_by_address_and_c_changes_no_argument(tmp_path):
    (tmp_path / "c.c").write_text(ON_ARRAYS)
    subprocess.run(["cc", "-shared", "-fPIC", "c.c", "-o", "c.so"], check=True, cwd=tmp_path)
    ctypes.CDLL(str(tmp_path / "c.so"), ctypes.RTLD_GLOBAL)
    m = arrlang.compile("""
        foreign import ccall "arr_test_rows" rows :: Matrix m n Double -> (Double, Vector m Double)
        foreign import ccall "arr_test_turn(n, out=arg1)"
          turn :: Vector n (Complex Double) -> Vector n (Complex Double)
        columns ms = map (snd . rows . transpose) ms
        both zs = (turn zs, zs)
    """)
    cube = np.arange(24.0).reshape(2, 3, 4)
    total, totals = m.rows(cube[0, ::-1, ::2])
    assert (total, totals.tolist()) == (30, [18, 10, 2])
    assert np.array_equal(m.columns(cube), cube.sum(1))
    zs = np.array([1 + 2j, 3j])
    assert [x.tolist() for x in (*m.both(zs), zs)] == [[-2 + 1j, -3], *[[1 + 2j, 3j]] * 2]


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ('"f(arg2)" f :: [Int] -> Int', "no `arg2`"),
        ('"f(k)" f :: Vector n Int -> Int', "the size `k`"),
        ('"f(n; 1)" f :: Vector n Int -> Int', "cannot be passed"),
        ('"f(arg1)" f :: Vector n Int -> Vector n Int', "needs an `out`"),
        ('"f(out=arg1)" f :: [Int] -> [Double]', "another type"),
        ("f :: [Int] -> [Int]", "must give the shape"),
    ],
)
def test_a_call_that_does_not_fit_its_type_is_refused(declaration, words):
    with pytest.raises(arrlang.CompileError, match=words):
        arrlang.compile(f"foreign import ccall {declaration}")


@pytest.mark.skipif(not ctypes.util.find_library("lapack"), reason="LAPACK is not installed")
@pytest.mark.parametrize("is_built", [False, True])
def test_the_example_calls_lapack(tmp_path, is_built):
    path, name = ROOT / "examples/lapack.arr", ctypes.util.find_library("lapack")
    if is_built:
        words = ["build", str(path), "--cpu", "native", "--link", f"-l:{name}"]
        done = CliRunner().invoke(main, [*words, "-o", str(path := tmp_path / "libsolve.so")])
        assert done.exit_code == 0, done.output
    else:
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    m, a, b = arrlang.load(path), np.random.default_rng(0).random((9, 9)), np.arange(9.0)
    np.testing.assert_allclose(m.solve(a, b), np.linalg.solve(a, b))
    np.testing.assert_allclose(m.eigenvalues(a + a.T), np.linalg.eigvalsh(a + a.T))
    with pytest.raises(arrlang.RunError, match="singular"):
        m.solve(0 * a, b)
