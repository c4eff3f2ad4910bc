"""From what a caller passes to the types that a function is specialised at."""

import pytest

from arrlang.frontend.api import check_expression, instantiate, make_source
from arrlang.frontend.hints import Exact, Fields, Number, Unknown
from arrlang.frontend.printer import show_binding, show_type
from arrlang.frontend.types import Array, Scalar, substitute
from arrlang.frontend.verify import verify
from arrlang.lang.diagnostics import ArgumentError
from arrlang.lang.dtypes import DType
from arrlang.lang.stack import deep

INT, FLOAT, BOOL = Number("int"), Number("float"), Number("bool")


def array(dtype, rank=1):
    type_ = Scalar(DType[dtype])
    for _ in range(rank):
        type_ = Array(type_)
    return Exact(type_)


def specialised(program, hints):
    binding = program.exports["it"]
    types = instantiate(program, binding, hints)
    return show_type(substitute(binding.type, dict(zip(binding.variables, types, strict=True))))


def expression(text, variables, arguments=(), after=None):
    program = deep(check_expression, make_source(text, "<text>"), variables, arguments, after)
    verify(program)
    return program


FITS = [
    ("it x = x", [Unknown()], "Int -> Int"),
    ("it x = sqrt x", [INT], "Double -> Double"),
    ("it x = x", [Number("complex", 1)], "[Complex Double] -> [Complex Double]"),
    ("it k = map (* k)", [FLOAT, array("Half")], "Half -> [Half] -> [Half]"),
    ("it a b = a + b", [INT, array("Float", 2)], "[[Float]] -> [[Float]] -> [[Float]]"),
    ("it a b = a + b", [FLOAT, Number("int", 1)], "[Double] -> [Double] -> [Double]"),
    ("it m = m :: [[Bool]]", [Number(None, 1)], "[[Bool]] -> [[Bool]]"),
    ("it = flatten", [array("Int8", 3)], "[[[Int8]]] -> [Int8]"),
    ("it = fst", [Fields((BOOL, FLOAT))], "(Bool, Double) -> Bool"),
    ("it = head", [Fields((array("Int8"), array("Bool")))], "[(Int8, Bool)] -> (Int8, Bool)"),
    ("data P a = P a Int\nit (P a _) = a", [Fields((FLOAT, INT))], "P Double -> Double"),
]


@pytest.mark.parametrize(("text", "hints", "type_"), FITS)
def test_fits(text, hints, type_, check):
    assert specialised(check(text), hints) == type_


MISFITS = [
    ("it xs = xs :: [Float]", [array("Double")], "`xs.astype(np.float32)`"),
    ("it xs = sqrt xs", [array("Int32")], "`xs.astype(np.float64)`"),
    ("it m = meanAxis 0 m", [array("Int32", 2)], "`m.astype(np.float64)`"),
    ("it a b = dot a b", [array("Int8"), array("Int16")], "`b.astype(np.int8)`"),
    ("it m = m :: [[Int]]", [array("Int64")], "rank is 1, not 2"),
    ("it = iota", [FLOAT], "argument 1 of `it` should be `Int`, but it is a Python float"),
    ("it n = even n", [FLOAT], "argument `n`"),
    ("it = fst", [Fields((INT, INT, INT))], "a tuple of 3"),
    ("data P = P Int Int\nit (P a _) = a", [Fields((INT,))], "should be `P`"),
    ("it = not", [BOOL, BOOL], "takes 1 argument, but is given 2"),
]


@pytest.mark.parametrize(("text", "hints", "words"), MISFITS)
def test_does_not_fit(text, hints, words, check):
    with pytest.raises(ArgumentError) as caught:
        specialised(check(text), hints)
    assert words in str(caught.value)


def test_variables_are_known_before_lifting():
    variables = {"m": array("Float", 2), "bias": array("Float"), "k": INT}
    program = expression("k * m + bias", variables)
    type_ = specialised(program, list(variables.values()))
    assert type_ == "[[Float]] -> [Float] -> Float -> [[Float]]"
    assert "stretch 1 bias" in show_binding(program.exports["it"])


def test_arguments_follow_the_variables():
    hints = [FLOAT, array("Float")]
    program = expression("\\xs -> xs / s where s = k", {"k": hints[0]}, hints[1:])
    assert program.exports["it"].parameters[0] == "k"
    assert specialised(program, hints) == "Float -> [Float] -> [Float]"


def test_an_expression_sees_earlier_definitions(check):
    binding = expression("twice not", {}, after=check("twice f = f . f")).exports["it"]
    assert show_type(binding.type) == "Bool -> Bool"
