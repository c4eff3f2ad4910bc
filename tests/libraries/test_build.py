"""`arr build`: the header that it writes, its options, and how it fails."""

import ctypes
import re

import numpy as np
import pytest

import arrlang

SUM = "total :: [Double] -> Double\ntotal xs = sum xs\n"


def declarations(library):
    """The header's functions of the user's, each on one line, in order."""
    text = library.with_name(library.stem.removeprefix("lib") + ".h").read_text(encoding="utf-8")
    found = re.findall(r"^int (\w+\([^;]*\));", text, re.MULTILINE)
    return [" ".join(each.split()).replace("( ", "(") for each in found]


def call(library, symbol, *arguments):
    """Gives the return code, and the library's message."""
    handle = ctypes.CDLL(str(library))
    error = handle[library.stem.removeprefix("lib") + "_error"]
    error.restype = ctypes.c_char_p
    values = [a.ctypes if isinstance(a, np.ndarray) else ctypes.c_int64(a) for a in arguments]
    return handle[symbol](*values), error().decode()


def test_signatures_are_in_the_manner_of_blas(kit):
    assert declarations(kit)[:3] == [
        "kit_dot(int64_t n, const double *xs, const double *ys, double *result)",
        "kit_rowSums(int64_t m, int64_t n, const float *a, float *result)",
        "kit_positives(int64_t n, const double *xs, double **result, int64_t *result_n)",
    ]


def test_sizes_come_in_order_of_first_appearance(build):
    library = build("""
        order :: Matrix n m Int -> [Int] -> Vector 3 Int -> Vector m Int -> [Int] -> Int
        order a b c d e = length a
        pairs :: [(Int8, Vector k Word16)] -> Int
        pairs ps = length ps
        some :: Matrix m n Float -> Matrix k n Float
        some a = tail a
        halves :: Vector (n + 1) Int -> Vector (n `div` 2) Int
        halves xs = take ((length xs - 1) `div` 2) xs
        cut :: Vector (m * n) Int -> Matrix m n Int
        cut xs = chunksOf 2 xs
    """)
    assert declarations(library) == [
        "small_order(int64_t n, int64_t m, int64_t b_n, int64_t e_n, const int64_t *a, "
        "const int64_t *b, const int64_t *c, const int64_t *d, const int64_t *e, int64_t *result)",
        "small_pairs(int64_t ps_n, int64_t k, const int8_t *ps_1, const uint16_t *ps_2, "
        "int64_t *result)",
        "small_some(int64_t m, int64_t n, const float *a, float **result, int64_t *result_m, "
        "int64_t *result_n)",
        "small_halves(int64_t n, const int64_t *xs, int64_t *result)",
        "small_cut(int64_t m, int64_t n, const int64_t *xs, int64_t *result)",
    ]
    xs, result = np.arange(1, 7), np.zeros(6, np.int64)
    assert call(library, "small_halves", 5, xs, result) == (0, "")
    assert result.tolist() == [1, 2, 0, 0, 0, 0]
    code, message = call(library, "small_cut", 2, 3, xs, result)
    assert (code, result[2]) == (3, 0)
    assert "does not have the shape of `result[m][n]`" in message
    assert call(library, "small_cut", 1 << 32, 1 << 32, xs, result)[0] == 3
    assert call(library, "small_cut", 3, 2, xs, result)[0] == 0
    assert result.tolist() == xs.tolist()


def test_the_users_words_stay_text(build, tool):
    library = build(
        """
        -- */ int broken; /* a trigraph ??/
        -- a backslash \\
        -- and a change of direction \u202e
        step', step_prime, free, größe :: Int -> Int
        step' int = int + 1
        step_prime new = new + 2
        free result = result + 3
        größe _x = if _x > 0 then error "100%s \\"sure\\" é" else 4
        (*/) :: Vector this Int -> Int -> Int -> Int -> Int
        (*/) this template int64_t errno = template
        each_ :: Int
        each_ = 0
        """,
        name="odd",
    )
    assert declarations(library) == [
        "odd_step_prime_(int64_t int_, int64_t *result)",
        "odd_step_prime(int64_t new_, int64_t *result)",
        "odd_free_(int64_t result, int64_t *result_)",
        "odd_gr_u00f6_u00df_e(int64_t x, int64_t *result)",
        "odd_times_slash(int64_t this_, const int64_t *this_2, int64_t template_, "
        "int64_t int64_t_, int64_t errno_, int64_t *result)",
        "odd_each_(int64_t *result)",
    ]
    for language, standard in ("c", "c99"), ("c++", "c++11"):
        strict = [f"-std={standard}", "-Wall", "-pedantic", "-Werror", "-include", "errno.h"]
        compiler = {"c": "cc", "c++": "c++"}[language]
        tool(compiler, "-fsyntax-only", *strict, "-x", language, library.with_name("odd.h"))
    code, message = call(library, "odd_gr_u00f6_u00df_e", 1, np.zeros(1, np.int64))
    with pytest.raises(arrlang.RunError) as from_source:
        arrlang.load(library.with_name("odd.arr")).größe(1)
    assert (code, message) == (1, str(from_source.value))
    assert '100%s "sure" é' in message
    assert arrlang.load(library)["step'"](1) == 2


def test_foreign_imports_run_from_source_and_from_a_library(arr_build, build, tmp_path):
    hypot = 'foreign import ccall "hypot" side :: Double -> Double -> Double\n'
    sides = f"{hypot}sides :: [Double] -> [Double]\nsides = map (side 12)\n"
    assert arrlang.compile(sides).sides([5.0, 9.0]).tolist() == [13, 15]

    own = 'foreign import ccall "small_shift" shift :: Int8 -> Float -> Float\n'
    (tmp_path / "own.c").write_text("float small_shift(signed char k, float x) { return k + x; }")
    library = build(sides + own, "--link", tmp_path / "own.c")
    assert arrlang.load(library).sides([5.0, 9.0]).tolist() == [13, 15]
    assert arrlang.load(library).shift(-2, 0.5) == -1.5
    assert "small_shift_(" in declarations(library)[-1]
    assert not hasattr(ctypes.CDLL(str(library)), "small_shift")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("total xs = sum (xs +", "SyntaxError"),
        ("total xs = sum xs", "`total`: it is polymorphic"),
        ("total :: (Int -> Int) -> Int\ntotal f = f 1", "it takes or gives a function"),
        ("total :: [Int] -> Int\ntotal xs = fused (sum (sort xs))", "FusionFailed"),
        ('foreign import ccall "absent" f :: Int -> Int', "--link"),
    ],
)
def test_a_failed_build_leaves_the_old_files(arr_build, tmp_path, text, expected):
    old = {"small.arr": text, "libsmall.so": "old library", "small.h": "old header"}
    for name, content in old.items():
        (tmp_path / name).write_text(content)
    assert expected in arr_build(tmp_path / "small.arr", "-o", tmp_path / "libsmall.so", status=1)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == old


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-sum.arr").write_text(SUM + "twice x = x + x\n")
    return "my-sum.arr"


@pytest.mark.parametrize(
    ("options", "status", "expected"),
    [
        (["--emit", "ptx", "--cpu", "native"], 2, "no --cpu"),
        (["--target", "riscv64-linux-gnu"], 1, "cannot build for `riscv64-linux-gnu`"),
        (["--target", "x86_64-apple-darwin", "--cpu", "native"], 1, "leave out `--cpu native`"),
        (["-o", "nowhere/libsum.so", "--cpu", "native"], 1, "No such file or directory"),
        (["-o", "my-sum.arr"], 2, "cannot be a .arr file"),
        (["--emit", "obj", "--link", "-lm"], 2, "takes no --link"),
    ],
)
def test_a_wrong_option_is_explained(arr_build, source, options, status, expected):
    assert expected in arr_build(source, *options, status=status)


def test_only_linking_needs_a_c_compiler(arr_build, source, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    assert "needs a C compiler, and `cc` was not found" in arr_build(source, status=1)

    output = arr_build(source, "--emit", "asm", "--target", "x86_64-linux-gnu")
    assert "`twice` is left out, since it is polymorphic" in output
    assembly = (tmp_path / "my-sum.s").read_text()
    assert all(register in assembly for register in ("xmm", "ymm", "zmm"))
    assert "int my_sum_total(" in (tmp_path / "my-sum.h").read_text()

    arr_build(source, "--emit", "llvm", "--cpu", "native")
    assert "@my_sum_total(" in (tmp_path / "my-sum.ll").read_text()
    arr_build(source, "--emit", "obj", "--target", "arm64-apple-darwin")
    assert (tmp_path / "my-sum.o").read_bytes().startswith(b"\xcf\xfa\xed\xfe")


def test_a_message_shows_values_and_calls(build, capfd):
    library = build("""import Debug.Trace
half k = fromIntegral k / 2 :: Double
refuse k = if k < 0 then error ("100% below " ++ show (half k, k)) else error (show [1 .. k])
check :: Int -> Int
check k = if k == 0 then trace "zero" 0 else refuse k
""")
    result, loaded = np.zeros(1, np.int64), arrlang.load(library)
    assert call(library, "small_check", 0, result)[0] == 0
    assert capfd.readouterr().err == "zero\n"
    for k, message in (-3, "100% below (-1.5,-3)"), (3, "[1,2,3]"):
        _, text = call(library, "small_check", k, result)
        assert f"error[ErrorCall]: {message}\n" in text and "5:46: note: called from here" in text
        with pytest.raises(arrlang.RunError) as error:
            loaded.check(k)
        assert str(error.value) == text


def test_a_tiled_product_links_and_runs(build):
    library = build(
        "times :: Matrix m k Double -> Matrix k n Double -> Matrix m n Double\ntimes = matmul\n"
    )
    a, b = np.arange(600.0).reshape(20, 30), np.arange(1200.0).reshape(30, 40)
    np.testing.assert_array_equal(arrlang.load(library).times(a, b), a @ b)
