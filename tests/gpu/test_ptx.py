"""The PTX: NVIDIA's assembler accepts it, and its arithmetic is IEEE's."""

import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sampling import full

import arrlang
from arrlang.cli.main import main

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def build(source, folder):
    output = folder / "out.ptx"
    done = CliRunner().invoke(main, ["build", str(source), "--emit", "ptx", "-o", str(output)])
    assert done.exit_code == 0, done.output
    return output.read_text(encoding="ascii")


@full
def test_the_benchmark_kernels_assemble(assemble, tmp_path):
    ptx = build(BENCHMARKS / "kernels.arr", tmp_path)
    for name in arrlang.load(BENCHMARKS / "kernels.arr"):
        assert f".entry {name}_1(" in ptx
    assemble(ptx)


@pytest.mark.parametrize("name", ["law1", "law2", "law3", "law4", "inner"])
def test_the_laws_assemble(assemble, name):
    assemble(arrlang.load(BENCHMARKS / "laws.arr", device="cuda")[name].ir("asm"), "sm_75")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nothing_may_be_contracted_approximated_or_flushed(dtype):
    function = arrlang.function("\\xs -> sqrt (xs * xs + xs) / xs - xs", device="cuda")
    found = re.findall(r"\b(\w+)((?:\.\w+)*)\.f(?:32|64)\b", function.ir("asm", np.ones(2, dtype)))
    assert set(found) == {(name, ".rn") for name in ("mul", "add", "sqrt", "div", "sub")}


def test_every_barrier_is_of_the_aligned_kind():
    """On a card the other kind lets warps pass too soon: see threads.ll."""
    ptx = arrlang.function("map (reverse . cumsum)", device="cuda").ir("asm", np.ones((2, 99)))
    assert set(re.findall(r"\bbar(?:rier)?\.\S+", ptx)) == {"bar.red.popc.u32"}


def test_names_stay_text(assemble, tmp_path):
    source = tmp_path / "odd.arr"
    lines = ["größe', größe_ :: [Int] -> [Int]", "größe' é = map (+ 1) é", "größe_ = reverse"]
    source.write_text("\n".join(lines), encoding="utf-8")
    ptx = build(source, tmp_path)
    assert re.findall(r"\.entry (\w+)", ptx) == ["gr_f6__df_e_27__1", "gr_f6__df_e_5f__1"]
    assert re.search(r"^// +launch .*: gr_f6__df_e_27__1\(", ptx, re.MULTILINE)
    assemble(ptx)
