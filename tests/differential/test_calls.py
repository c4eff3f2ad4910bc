"""The forms of `call_forms.py` reach the compiler's calls, and a call means what inlining does."""

from types import SimpleNamespace

import numpy as np
import pytest
from differential import executors
from differential.expectations import cases_of
from differential.generator import stream
from differential.shrinker import shrink

import arrlang
from arrlang.backend import jit
from arrlang.driver.compilation import Compilation
from arrlang.driver.request import Options


@pytest.fixture(scope="module")
def programs():
    return stream(0, 40, calling=True)


def _compiled(source, calls_functions):
    request = executors.request_for(SimpleNamespace(source=source), Options())
    with executors.lowest_thresholds(calls_functions):
        made = Compilation(request, jit.host_target())
        function = executors.executable(made)

    def call(*arguments):
        return function(SimpleNamespace(given=SimpleNamespace(flattened=arguments)))

    return made, call


def test_recursion_of_each_shape_is_generated(programs):
    def calls_in(term):
        return [part for part in term.walk() if part.form == "invoke"]

    terms = [term for found in programs if found.recurses for term in found.terms]
    groups = [term for term in terms if term.form == "recursion"]
    assert any(len(group.note) > 1 for group in groups)
    assert any(len(calls_in(group.parts[0])) > 1 for group in groups)
    assert any(term.callee == ":" and term.parts[1].form == "invoke" for term in terms)
    assert any(term.form == "unending" for term in terms)
    lambdas = (term.parts[0] for term in terms if term.callee == "map")
    assert any(part.form == "recursion" for function in lambdas for part in function.walk())


def test_a_recursion_shrinks(programs):
    large = max((found for found in programs if found.recurses), key=lambda p: len(p.terms))
    small = shrink(large, lambda candidate: candidate.recurses)
    assert small.recurses and len(small.terms) < len(large.terms) / 4
    executors.checked(small.source)


def test_a_target_without_a_stack_passes_over_only_what_needs_one(programs):
    def is_passed_over(found):
        function = executors.gpu(found)
        return all(function(case) is None for case in cases_of(found))

    def has_procedures(found):
        return bool(Compilation(executors.request_for(found, Options()), jit.host_target()).calls)

    short = sorted((found for found in programs if found.recurses), key=lambda p: len(p.terms))
    assert is_passed_over(next(filter(has_procedures, short)))
    assert not is_passed_over(next(found for found in short if not has_procedures(found)))


@pytest.mark.parametrize("calls_functions", [False, True])
def test_the_lowest_thresholds_share_a_small_function(calls_functions):
    source = "g xs = sum (map abs xs)\nf :: [Int] -> [Int] -> Int\nf xs ys = g xs * g ys"
    made, f = _compiled(source, calls_functions)
    assert f(np.array([1, -2]), np.array([3, -4, 5])) == (36,)
    assert (len(made.calls), len(made.loops.kernels)) == ((1, 0) if calls_functions else (0, 1))


def test_a_function_that_could_be_called_takes_and_gives_ragged_rows():
    source = (
        "g m = sum (map sum m) * length m\n"
        "h ns = map (\\i -> [1 .. i]) (cumsum ns)\n"
        "f :: [Int] -> (Int, [Int])\n"
        "f ns = (g rows + g (reverse rows), concat (h ns) ++ concat (h (take 1 ns)))\n"
        "  where rows = map (\\i -> [1 .. i]) ns"
    )
    total, joined = _compiled(source, True)[1](np.array([1, 2]))
    assert (total, joined.tolist()) == (16, [1, 1, 2, 3, 1])


def test_a_map_of_no_calls_has_inner_sizes():
    source = "g xs = cumsum (1 : xs)\nf :: [[Int]] -> [[Int]]\nf m = map (g . g) m"
    made, f = _compiled(source, True)
    assert made.calls and f(np.zeros((0, 3), int))[0].shape == (0, 5)


def test_a_call_whose_size_is_known_still_fails():
    source = "g xs = cumsum (tail xs)\nf :: [Int] -> Int\nf xs = length (g xs) + length (g [1, 2])"
    made, f = _compiled(source, True)
    assert made.calls and f(np.array([1, 2, 3])) == (3,)
    with pytest.raises(arrlang.RunError, match="EmptyArray"):
        f(np.array([], int))
