"""What is compiled once and called, and what is compiled only when a call needs it."""

import dask.array as da
import numpy as np
import pytest

import arrlang
from arrlang.driver import machine_code

RNG = np.random.default_rng(0)
TREE = "f :: Double -> Double\nf x = if x > 9 then x else sqrt (f (x + 1))\ng xs = map f xs"


def doubling(signature, first, step, count):
    lines = [f"h{k + 1} {step.replace('H', f'h{k}')}" for k in range(count)]
    head = f"module Main (h{count}) where", f"h0 :: {signature}", f"h0 {first}"
    return arrlang.compile("\n".join([*head, *lines]))[f"h{count}"]


@pytest.mark.parametrize(
    ("signature", "first", "step", "argument", "expected"),
    [
        ("Int -> Int", "x = x * x + 1", "x = H (H x)", 2, None),
        ("(Int, Int) -> (Int, Int)", "(a, b) = (b + 1, a)", "p = H (H p)", (0, 0), [2**15] * 2),
        ("[Int] -> [Int]", "= map (+ 1)", "= H . H", np.arange(3), 2**16 + np.arange(3)),
        ("[Int] -> [Int]", "xs = scanl1 max xs", "xs = H (H xs)", np.array([2, 1, 3]), [2, 2, 3]),
        ("[Int] -> [Int]", "= map (+ 2) . scanl1 max . map (subtract 1)", "= H . H", [0], [2**16]),
    ],
)
def test_code_follows_the_source_where_each_helper_calls_the_last_twice(
    signature, first, step, argument, expected
):
    if expected is None:
        expected = argument
        for _ in range(2**16):
            expected = (expected**2 + 1 + 2**63) % 2**64 - 2**63
    function = doubling(signature, first, step, 16)
    assert np.array_equal(function(argument), expected)
    assert function.ir("core", argument).count("\n") < 2000


def test_a_law_holds_across_called_functions():
    function = doubling("[Int] -> [Int]", "= map (\\x -> x * x + 1)", "= H . H", 16)
    report = function.report(np.arange(3)).to_dict()
    assert (len(report["kernels"]), report["temp_bytes"]) == (1, 0)


def test_an_argument_of_a_called_function_stays_lazy():
    long = " + ".join(f"sin (x * {k})" for k in range(300))
    m = arrlang.compile(f"""
        module Main (f) where
        large :: Double -> Double -> Double
        large x other = if x > 0 then other else {long}
        f x xs = large x (head xs) + large (2 * x) (last xs) + large (3 * x) 1
    """)
    assert m.f(0.0, np.zeros(0)) == 0 and m.f(1.0, np.arange(3.0)) == 3
    with pytest.raises(arrlang.RunError, match="EmptyArray"):
        m.f(1.0, np.zeros(0))


def test_layers_share_their_kernels_and_keep_their_own_errors():
    def network(count):
        steps = [f"    x{k + 1} = layer (w ! {k}) x{k}" for k in range(count)]
        head = "layer w x = materialize (map (map (max 0)) (matmul x w))", f"f w x0 = x{count}"
        return arrlang.compile("\n".join(["module Main (f) where", *head, "  where", *steps])).f

    w, x = RNG.random((12, 9, 9)), RNG.random((7, 9))
    few, many = network(3), network(12)
    np.testing.assert_allclose(many(w, x), np.linalg.multi_dot([x, *w]))
    assert len(many.ir("llvm", w, x)) < 2 * len(few.ir("llvm", w, x))
    with pytest.raises(arrlang.RunError, match=r"w ! 11"):
        many(w[:11], x)


def test_kernels_share_their_code_where_only_some_have_equal_sizes():
    text = """
    type M = [[Double]]
    f :: Matrix n n Double -> Matrix n n Double -> M -> (M, M, M)
    f a b c = (matmul a b, matmul (tail a) c, matmul (drop 2 b) c)
    """
    f, one = arrlang.compile(text).f, arrlang.function("matmul")
    a, b, c = RNG.random((20, 20)), RNG.random((20, 20)), RNG.random((20, 30))
    for found, expected in zip(f(a, b, c), (a @ b, a[1:] @ c, b[2:] @ c), strict=True):
        np.testing.assert_allclose(found, expected)
    assert f.ir("loop", a, b, c).count("parallel ") == one.ir("loop", a, c).count("parallel ")


def test_variables_wait_in_memory_across_many_delays():
    lines = [f"    s{k} = sum (map (* {k + 2}) xs)" for k in range(24)]
    uses = (f"(if xs ! {k} > {j} then s{k} + s{j} else 0)" for k in range(24) for j in range(3))
    text = "\n".join([f"f xs = {' + '.join(uses)} :: Int", "  where", *lines])
    f, xs = arrlang.compile(text).f, np.arange(24) % 4
    totals = (np.arange(24) + 2) * xs.sum()
    assert f(xs) == sum(totals[k] + totals[j] for k in range(24) for j in range(xs[k]))
    assert "store volatile" in f.ir("llvm", xs).split("@arr_main")[1].split("\n}")[0]


def test_other_versions_of_a_loop_are_compiled_once_when_a_call_needs_them(monkeypatch):
    modules, compilation_of = [], machine_code.compilation_of

    def recorded(request):
        modules.append(compilation_of(request))
        return modules[-1]

    monkeypatch.setattr(machine_code, "compilation_of", recorded)
    text = r"\x a b -> matmul (map (map (max 0.125)) (matmul x a)) b"
    function, whole = arrlang.function(text), []
    inputs = [[RNG.random(s) for s in ((n, 40), (40, k), (k, 30))] for n, k in [(50, 20), (1, 2)]]
    first = function(*inputs[0])
    for x, a, b in inputs * 2:
        whole.append(function(x, a, b))
        np.testing.assert_allclose(whole[-1], np.maximum(x @ a, 0.125) @ b)
    assert len(modules) == 2 and len(modules[0].llvm) < len(modules[1].llvm)
    assert np.array_equal(first, whole[2])


def test_the_gpu_and_dask_say_why_they_refuse_a_recursion():
    with pytest.raises(arrlang.CompileError, match=r"(?s)Unsupported.*GPU"):
        arrlang.compile(TREE, device="cuda")
    with pytest.raises(arrlang.CompileError, match=r"(?s)Unsupported.*Dask"):
        arrlang.compile(TREE).g(da.ones(8, chunks=2)).compute()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("g n = map iota (iota (n + LONG))\nf n = sum (map sum (g n)) + sum (concat (g 5))", 14),
        ("g m = sum (map sum m) + LONG\nf n = g (map iota (iota n)) + g (map iota [5])", 14),
        ("g xs = xs ! 1 + LONG\nf n = g (map (100 `div`) [0, n]) + g (map (8 `div`) [0 .. n])", 33),
        ("g n = iterate (* 2) (n + LONG)\nf n = g n !! 2 + head (g (n + 1))", 21),
        ("g xs = LONG + head (filter even xs)\nf n = g [n ..] + g [n + 1 .. 10 ^ 15]", 10),
        ("g n = filter even [n + LONG .. 10 ^ 15]\nf n = head (g n) + head (g (n + 1))", 10),
        ("g n = [n + LONG .. 10 ^ 15]\nf n = head (g n) + length (g 1)", 4 + 10**15),
    ],
)
def test_a_large_function_means_what_a_small_one_does(text, expected):
    zero = f"const 0 {[*range(3000)]}"
    assert arrlang.compile("module Main (f) where\n" + text.replace("LONG", zero)).f(4) == expected
