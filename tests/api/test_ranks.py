"""A definition without a signature lifts at the ranks of the arguments that it is given."""

import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import arrlang
from arrlang.cli.main import main

M, B = np.arange(6.0).reshape(2, 3), np.array([10.0, 20.0, 30.0])
SOURCE = """
add m b = m + b
twice m b = add (add m b) b
steps 0 m b = m
steps n m b = steps (n - 1) (m + b) b
loss m b = sum (sum (m * b))

signed :: Num a => a -> a -> a
signed m b = m + b

fromArr :: [[Double]] -> [Double] -> ([[Double]], [Double])
fromArr m b = (add m b, add b b)
"""


@pytest.fixture(scope="module")
def module():
    return arrlang.compile(SOURCE)


def test_from_python(module):
    np.testing.assert_array_equal(module.add(M, B), M + B)
    np.testing.assert_array_equal(module.add(B, M), M + B)
    np.testing.assert_array_equal(module.add(M, M), M + M)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(module.add))(M, B), M + B)
    assert str(module.add.report(M, B)).startswith("add: 1 kernel")
    assert module.add.type == "Num a => a -> a -> a"


def test_through_other_definitions(module):
    np.testing.assert_array_equal(module.twice(M, B), M + 2 * B)
    np.testing.assert_array_equal(module.steps(3, M, B), M + 3 * B)
    lifted, plain = module.fromArr(M, B)
    np.testing.assert_array_equal(lifted, M + B)
    np.testing.assert_array_equal(plain, B + B)


def test_a_gradient(module):
    np.testing.assert_array_equal(arrlang.grad(module.loss, 1)(M, B), M.sum(axis=0))


def test_a_signature_is_kept_to(module):
    with pytest.raises(arrlang.ArgumentError, match="rank is 1, not 2"):
        module.signed(M, B)


def test_the_command_line_and_the_repl(tmp_path):
    (path := tmp_path / "Add.arr").write_text("add m b = m + b")
    ran = CliRunner().invoke(main, ["run", str(path), "-e", "add", "[[1,2],[3,4]]", "[10,20]"])
    lines = "add m b = m + b\nb = [10, 20]\nadd [[1, 2], [3, 4]] [10, 20]\nadd [[1, 2], [3, 4]] b"
    typed = CliRunner().invoke(main, [], lines + "\nmax b")
    assert [ran.output.strip(), *typed.output.splitlines()[:2]] == ["[[11,22],[13,24]]"] * 3
    assert "`maximum b`" in typed.output


def test_a_definition_that_fits_as_it_is_keeps_its_result_with_a_warning():
    with pytest.warns(Warning, match="NumberAsRow"):
        module = arrlang.compile("add m b = m + b\nmain = add [[1, 2], [3, 4]] [10, 20]")
    assert module.main().tolist() == [[11, 12], [23, 24]]


def test_too_many_copies_leave_the_plain_error():
    doubling = [f"f{k + 1} m b = f{k} (f{k} m b) b" for k in range(40)]
    module = arrlang.compile("\n".join(["f0 m b = m + b", *doubling]))
    with pytest.raises(arrlang.ArgumentError, match="rank is 1, not 2"):
        module.f40(M, B)
