"""Any `.npz` or `.safetensors` as an argument."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from safetensors.numpy import save_file

from arrlang.cli.data.arguments import open_data
from arrlang.cli.data.sources import open_source
from arrlang.cli.main import main

PROGRAM = """
data Layer a = Layer {w :: [a], b :: BFloat16}
data Net a = Net {h :: [Layer a], topScale :: Int, absent :: Maybe [Int]}
main :: Net a -> Net a
main net = net
total :: [Float] -> Float
total = sum
"""
ARRAYS = {
    **{f"h.{k}.w": np.array([k], np.float32) for k in (10, *range(10))},
    **{f"h.{k}.b": np.array(0.5, ml_dtypes.bfloat16) for k in range(11)},
    "top_scale": np.array(3),
    "unused": np.zeros(2),
}
SAVERS = {
    "w.npz": lambda arrays: np.savez("w.npz", **arrays),
    "z.npz": lambda arrays: np.savez_compressed("z.npz", **arrays),
    "w.safetensors": lambda arrays: save_file(arrays, "w.safetensors", {"format": "np"}),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.arr").write_text(PROGRAM)


def arr(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.strip()


@pytest.mark.parametrize("file", SAVERS)
def test_a_record_is_filled_by_names(file):
    SAVERS[file](ARRAYS)
    layers = ",".join(f"Layer {{w = [{k}.0], b = 0.5}}" for k in range(11))
    assert arr("run", "p.arr", file) == f"Net {{h = [{layers}], topScale = 3, absent = Nothing}}"
    assert arr("run", "p.arr", "-e", "total", f"{file}:h.2.w") == "2.0"
    assert arr("eval", "(w (h x ! 10), top_scale x)", f"x={file}") == "([10.0],3)"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"h.3.w": np.zeros(2, np.float32)}, "some have the shape (1,), and some (2,)"),
        ({"h.3.b": np.array(0.5)}, "`h.3.b` in w.npz is `Double`, and should be `BFloat16`"),
        ({"h.11.w": np.zeros(1, np.float32)}, "`h.11` in w.npz has no array `b`"),
        ({"top_scale": np.array([{}])}, "pickled"),
    ],
)
def test_an_array_that_does_not_suit_is_named(change, words):
    np.savez("w.npz", **ARRAYS | change)
    assert words in arr("run", "p.arr", "w.npz", status=1)


def test_one_of_several_arrays_must_be_named():
    np.savez("w.npz", a=np.zeros(1), b=np.zeros(1))
    assert "as in `w.npz:a`" in arr("run", "p.arr", "-e", "total", "w.npz", status=1)


def test_an_expression_reads_only_the_arrays_that_it_names():
    np.savez("w.npz", a=np.ones(2), notes=np.array([{}]))
    assert arr("eval", "sum (a w)", "w=w.npz") == "2.0"


def test_safetensors_are_mapped_and_checked():
    save_file({"a": np.arange(4, dtype=np.float32)}, "w.safetensors")
    data = open_data(open_source("w.safetensors"), None)
    (array,) = data.read(next(data.guesses(None, None))).arrays
    assert not array.flags.writeable and not array.flags.owndata and array.sum() == 6
    whole = Path("w.safetensors").read_bytes()
    for damaged, words in [
        (whole[:-1], "is cut short"),
        (whole.replace(b"[4]", b"[3]"), "is damaged"),
        (b"a,b\n1,2\n3,4\n", "is not a .safetensors file"),
    ]:
        Path("x.safetensors").write_bytes(damaged)
        assert words in arr("eval", "x", "x=x.safetensors", status=1)
