"""Sources and arrays as people save them, and what is said of those that cannot be read."""

import unicodedata
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from arrlang.cli.files import read_argument
from arrlang.cli.main import main

SOURCE = """-- Größe: half the sum.
größe xs = total / 2
  where
        total = sum ys
        ys = map (* 2) xs

main = größe [1, 2, 3.5]
"""
M = np.arange(6.0).reshape(2, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("m.npy", M)


def arr(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.strip()


@pytest.mark.parametrize(
    "saved",
    [
        SOURCE,
        "\ufeff" + SOURCE.replace("\n", "\r\n"),
        SOURCE.replace("\n", "\r").rstrip(),
        SOURCE.replace("        ys", "\tys"),
        SOURCE.replace("main = größe", unicodedata.normalize("NFD", "main = größe")),
    ],
    ids=["plain", "bom-crlf", "cr", "tabs", "decomposed"],
)
def test_a_source_means_the_same_however_it_is_saved(saved):
    Path("my größe.arr").write_bytes(saved.encode())
    assert arr("run", "my größe.arr") == "6.5"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_named_as_the_cause(encoding):
    Path("p.arr").write_bytes(SOURCE.encode(encoding))
    assert "p.arr is not UTF-8 text: line 1" in arr("run", "p.arr", status=1)


@pytest.mark.parametrize(
    "array",
    [M, np.asfortranarray(M), M.astype(">f4"), M > 2, M[:0], np.array(2.5), M * 1j],
    ids=["plain", "fortran", "swapped", "bool", "empty", "scalar", "complex"],
)
def test_an_array_comes_back_as_it_was_saved(array):
    np.save("in.npy", array)
    arr("eval", "x", "x=in.npy", "-o", "out.npy")
    native = array.astype(array.dtype.newbyteorder("="))
    assert_array_equal(np.load("out.npy"), native, strict=True)


@pytest.mark.parametrize("file", ["x.npy", "x.npz"])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[[1.5, -2]] :: [[BFloat16]]", np.array([[1.5, -2]], ml_dtypes.bfloat16)),
        ("3 :: BFloat16", np.array(3, ml_dtypes.bfloat16)),
        ("[] :: [BFloat16]", np.array([], ml_dtypes.bfloat16)),
        ("5 :: Word", np.array(5, np.uint64)),
    ],
)
def test_what_is_written_is_read_back_with_its_type(file, expression, expected):
    arr("eval", expression, "-o", file)
    assert_array_equal(read_argument(file), expected, strict=True)
    assert arr("eval", "x", f"x={file}") == arr("eval", expression)


def test_other_raw_bytes_are_not_taken_for_bfloat16():
    np.save("raw.npy", np.zeros(2, "V2"))
    assert "which Arr lacks" in arr("eval", "x", "x=raw.npy", status=1)


def test_records_are_read_back_from_an_archive_and_from_their_text():
    Path("p.arr").write_text(
        "data P = P {from :: BFloat16, y :: (Word, Bool)}\n"
        "make = ([P 1.5 (2, True)], 1 :+ 2)\n"
        "same :: ([P], Complex Double) -> ([P], Complex Double)\nsame v = v"
    )
    text = arr("run", "p.arr", "-e", "make")
    arr("run", "p.arr", "-e", "make", "-o", "p.npz")
    assert [*np.load("p.npz")] == ["arr_0.from_", "arr_0.y.arr_0", "arr_0.y.arr_1", "arr_1"]
    for argument in "p.npz", text, "([P {y = (2, True), from = 1.5}], 1 :+ 2)":
        assert arr("run", "p.arr", "-e", "same", argument) == text
    said = CliRunner().invoke(main, ["repl", "p.arr"], input=":read v p.npz\nsame v").output
    assert said.endswith(f"v :: ([P], Complex Double)\n{text}\n")


def test_an_input_is_mapped():
    assert isinstance(read_argument("m.npy"), np.memmap)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "is not a .npy file"),
        (lambda data: b"1,2,3\n4,5,6\n", "is not a .npy file"),
        (lambda data: data[:-5], "is cut short"),
        (lambda data: data[:30], "is damaged"),
        (lambda data: data.replace(b"(2, 3)", b"(2, 3 "), "is damaged"),
        (lambda data: data.replace(b"'<f8'", b"'|O' "), "pickled Python objects"),
    ],
)
def test_a_damaged_array_is_named_with_its_cause(damage, words):
    Path("m.npy").write_bytes(damage(Path("m.npy").read_bytes()))
    message = arr("eval", "x", "x=m.npy", status=1)
    assert "m.npy" in message and words in message


def test_a_file_of_another_kind_is_not_taken_for_an_expression():
    for name, words in [("a.npz", "is not a .npz file"), ("a.xlsx", "is a spreadsheet")]:
        Path(name).write_bytes(Path("m.npy").read_bytes())
        assert f"{name} {words}" in arr("eval", "x", f"x={name}", status=1)


def test_the_unnamed_arrays_of_an_archive_are_a_tuple():
    np.savez("both.npz", M[0], M[1])
    assert arr("eval", "x", "x=both.npz") == "([0.0,1.0,2.0],[3.0,4.0,5.0])"


def test_an_output_keeps_its_link_and_its_permissions():
    Path("m.npy").chmod(0o600)
    Path("link.npy").symlink_to("m.npy")
    arr("eval", "[1, 2]", "-o", "link.npy")
    assert Path("link.npy").is_symlink() and np.load("m.npy").tolist() == [1, 2]
    assert Path("m.npy").stat().st_mode & 0o777 == 0o600
