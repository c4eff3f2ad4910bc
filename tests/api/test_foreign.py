"""Truths and narrow integers, to and from C. The answers are GHC's."""

import ctypes
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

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
