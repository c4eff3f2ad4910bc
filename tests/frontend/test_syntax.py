"""Two spellings of a program must give the same HIR."""

from fractions import Fraction

import pytest

from arrlang.frontend.api import make_source, read_source
from arrlang.lang.diagnostics import CompileError

SAME = {
    "let block": ("it = let a = 1\n         b = a\n     in b", "it = let { a = 1; b = a } in b"),
    "in at the margin": ("it = let a = 1\n         in a", "it = let { a = 1 } in a"),
    "a bracket closes a block": ("it = (let a = 1 in a, 2)", "it = ((let { a = 1 } in a), 2)"),
    "a comma closes a block": ("it = [a | let a = 1, a > 0]", "it = [a | let { a = 1 }, a > 0]"),
    "else closes a block": (
        "it c = if c then case c of d -> d else c",
        "it c = if c then (case c of { d -> d }) else c",
    ),
    "where after alternatives": (
        "it x = case x of\n  y -> z\n  where z = x",
        "it x = case x of { y -> z } where { z = x }",
    ),
    "nested cases": (
        "it a = case a of\n  0 -> case a of\n    1 -> 2\n  _ -> 3",
        "it a = case a of { 0 -> case a of { 1 -> 2 }; _ -> 3 }",
    ),
    "empty where": ("it = 1 where\nother = 2", "it = 1; other = 2"),
    "tab stops": ("it = a where\n\ta = b\n        b = 1", "it = a where { a = b; b = 1 }"),
    "braces at the top": ("module Main where { it = 1 ;; }", "it = 1"),
    "line ends and a mark": ("\ufeffit =\r\n  1\rb = 2", "it = 1; b = 2"),
    "comments": ("{-# INLINE it #-}\nit = {- a {- b -} -} 1 -- c", "it = 1"),
    "precedence": ("it a = a + a * a ^ 2 ^ 3", "it a = a + (a * (a ^ (2 ^ 3)))"),
    "left association": ("it a = a - a - a", "it a = (a - a) - a"),
    "minus": ("it a = - a ^ 2 + a", "it a = negate (a ^ 2) + a"),
    "a later fixity": (
        "it = 1 +. 2 +. 3\ninfixr 2 +.\na +. b = a",
        "it = (+.) 1 ((+.) 2 3)\n(+.) a b = a",
    ),
    "a local fixity": (
        "it = 1 # 2 # 3 where { infixr 1 #; a # b = a }",
        "it = 1 # (2 # 3) where { a # b = a }",
    ),
    "dashes in an operator": ("a --> b = a", "(-->) a b = a"),
    "backticks": ("it a = a `max` 1", "it a = max a 1"),
    "a lambda extends right": ("it = id $ \\x -> x + 1", "it = id (\\x -> (x + 1))"),
    "ranges": ("it n = [1,3..n]", "it n = enumFromThenTo 1 3 n"),
    "literals": ("it = [0xfF, 0o17, 0b101, 1_000]", "it = [255, 15, 5, 1000]"),
    "fields in any order": (
        "data P = P { x, y :: Int }\nit = P { y = 2, x = 1 }",
        "data P = P Int Int\nit = P 1 2",
    ),
    "print": ("main :: IO ()\nmain = print . abs $ 1", "main = print (abs 1)"),
    "qualified aliases": ("import qualified Data.List as L\nit = L.sum", "it = sum"),
}


@pytest.mark.parametrize("name", SAME)
def test_same_meaning(name, hir_of):
    first, second = SAME[name]
    assert hir_of(first) == hir_of(second)


def test_a_fraction_is_exact(check):
    assert check("it = 12.5e-3").exports["it"].body.value == Fraction(1, 80)


def test_a_huge_exponent_stays_beyond_every_float(check):
    assert 10**309 < check("it = 1e999999999999").exports["it"].body.value < 10**500


def test_desugaring_ignores_what_the_user_shadows(hir_of):
    text = hir_of("negate = 1\nenumFromTo = 2\nit n = [-n .. n]")
    assert "Arr.Enum.enumFromTo @a (Arr.Base.negate @a n) n" in text


def test_negative_zero_is_not_a_literal(hir_of):
    assert "negate @Double (0 :: Double)" in hir_of("it = -0 :: Double")
    assert "= -2 :: Double" in hir_of("it = -2 :: Double")
    assert "negate @(Complex Float)" in hir_of("it = -2 :: Complex Float")


def test_a_section_evaluates_its_operand_outside_the_lambda(check):
    section = check("it xs = (/ sum xs)").exports["it"].body.body
    assert [argument.span.text for argument in section.arguments] == ["sum xs"]


def test_a_binding_keeps_what_the_user_wrote(check):
    binding = check("""
        -- Not this.

        -- | Twice
        -- over.
        it :: Vector n Double  -- the input
           -> Int -> Double
        it xs 0 = 0
        it _ k = 1
    """).exports["it"]
    assert binding.comment == "Twice\nover."
    assert binding.signature == "Vector n Double -> Int -> Double"
    assert binding.parameters == ("xs", "k")


def test_groups_are_true_cycles(check):
    program = check("""
        ping :: Int -> Int
        ping n = if n == 0 then base else pong (n - 1)
        pong n = ping n
        base = 7
    """)
    cycle = program.groups["Main.pong"]
    assert [binding.name for binding in cycle.bindings] == ["Main.ping", "Main.pong"]
    assert cycle.is_recursive
    assert not program.groups["Main.base"].is_recursive


def test_foreign_symbols(check):
    program = check("""
        foreign import ccall unsafe "math.h cbrt" root :: Double -> Double
        foreign import ccall lgamma :: Double -> Double
    """)
    assert [binding.body.symbol for binding in program.own] == ["cbrt", "lgamma"]


def test_unreadable_files(tmp_path):
    (tmp_path / "latin.arr").write_bytes(b"-- caf\xe9")
    with pytest.raises(CompileError, match="not UTF-8"):
        read_source(tmp_path / "latin.arr")
    with pytest.raises(CompileError, match="cannot read"):
        read_source(tmp_path / "absent.arr")
    with pytest.raises(CompileError, match="2 MB"):
        make_source("-" * 3_000_000, "long.arr")
